"""Link functions: between predictions, and the scale on which models' outputs add up."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from scipy.special import expit, logit, softmax

_FLOOR = 0.01
"""Added to each probability, so that no single member of a blend can veto an answer."""
_PATH_STEPS = 256
_USUAL_BRIER = 0.3


class Link(Protocol):
    """Outputs are on the last axis."""

    exclusive: bool
    """Whether one output gains only at the cost of the others."""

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

    def error_unit(self, least_error: float) -> float:
        """Return the squared error that counts as 1 against a blend's penalties on its weights."""


class Softmax:
    """Probabilities that add up to 1."""

    exclusive = True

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

    def error_unit(self, least_error: float) -> float:
        return 1.0


class Identity:
    """Numbers, which add up as they are, once they are cut off at `low` and `high`."""

    exclusive = False

    def __init__(self, low: float = -np.inf, high: float = np.inf) -> None:
        self._bounds = low, high

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return outputs

    def outputs(self, prediction: np.ndarray) -> np.ndarray:
        return prediction.clip(*self._bounds)

    def backward(self, prediction: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient

    def variation(self, outputs: np.ndarray) -> float:
        return float(outputs.std(axis=0).mean())

    def slopes(
        self, weights: np.ndarray, starts: Sequence[np.ndarray], ends: Sequence[np.ndarray], of: int
    ) -> np.ndarray:
        return weights[:, None] * (np.arange(ends[0].shape[1]) == of)

    def error_unit(self, least_error: float) -> float:
        return least_error / _USUAL_BRIER + 1e-9


class Sigmoid:
    """Independent probabilities. Raw outputs of 0 give each one its `frequencies`."""

    exclusive = False

    def __init__(self, frequencies: np.ndarray) -> None:
        self._frequencies, self._offsets = frequencies, logit(frequencies)

    def predict(self, outputs: np.ndarray) -> np.ndarray:
        return expit(outputs + self._offsets)

    def outputs(self, prediction: np.ndarray) -> np.ndarray:
        return logit(prediction + _FLOOR * (self._frequencies - prediction)) - self._offsets

    def backward(self, prediction: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return gradient * prediction * (1 - prediction)

    def variation(self, outputs: np.ndarray) -> float:
        return Identity().variation(outputs)

    def slopes(
        self, weights: np.ndarray, starts: Sequence[np.ndarray], ends: Sequence[np.ndarray], of: int
    ) -> np.ndarray:
        return Identity().slopes(weights, starts, ends, of)

    def error_unit(self, least_error: float) -> float:
        return 1.0
