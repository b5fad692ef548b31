"""Link functions: between predictions, and the scale on which models' outputs add up."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import softmax

_FLOOR = 0.01
"""Added to each probability, so that no single member of a blend can veto an answer."""
_PATH_STEPS = 256


class Link(Protocol):
    """Outputs are on the last axis."""

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        """Return the prediction for raw outputs."""

    def outputs(self, prediction: np.ndarray) -> np.ndarray:
        """Return bounded raw outputs that give nearly this prediction."""

    def backward(self, prediction: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Carry a gradient from the prediction back to the raw outputs."""

    def variation(self, outputs: np.ndarray) -> float:
        """Return how much raw outputs vary from row to row, in ways that move the prediction."""

    def slopes(
        self, weights: np.ndarray, starts: Sequence[np.ndarray], ends: Sequence[np.ndarray], of: int
    ) -> np.ndarray:
        """Return how each member's raw outputs move one output of a blend with these `weights`.

        Each member's prediction goes from its row in `starts` to that in `ends`.
        """


class Softmax:
    """Probabilities that add up to 1."""

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(outputs, axis=-1)

    def outputs(self, prediction: np.ndarray) -> np.ndarray:
        return np.log(prediction + _FLOOR)

    def backward(self, prediction: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return prediction * (gradient - (gradient * prediction).sum(axis=-1, keepdims=True))

    def variation(self, outputs: np.ndarray) -> float:
        return float((outputs - outputs.mean(axis=1, keepdims=True)).std(axis=0).mean())

    def slopes(
        self, weights: np.ndarray, starts: Sequence[np.ndarray], ends: Sequence[np.ndarray], of: int
    ) -> np.ndarray:
        # Integrated gradients (Sundararajan et al., ICML 2017). At the end of the path alone, a
        # member that is sure would get no credit.
        along = (np.arange(_PATH_STEPS)[:, None] + 0.5) / _PATH_STEPS
        start, end = np.log(starts), np.log(ends)
        path = self.predict(start + along * (end - start))
        # The log-odds rise with this class's logit, and fall with its rivals', by their shares.
        contrast = -self.predict(np.tensordot(weights, self.outputs(path), 1))
        contrast[:, of] = 0
        contrast /= -contrast.sum(axis=1, keepdims=True)
        contrast[:, of] = 1
        gradient = weights[:, None, None] * contrast / (path + _FLOOR)
        return self.backward(path, gradient).mean(axis=1)
