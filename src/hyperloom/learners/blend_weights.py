"""The weights of a blend's members, from their raw outputs on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize

from hyperloom.tasks import Task

_MOST_ROWS = 10_000
_SPREAD_PENALTY, _SUM_PENALTY = 1.5, 0.15
"""How strongly the weights are drawn towards the prior, and their sum towards 1."""
_NEGLIGIBLE = 0.03
_LUCKY_ROWS = 2
"""A member of pure noise seldom saves more than the error of this many rows."""


@dataclass(frozen=True)
class Evidence:
    """The members' `outputs`, of the shape ``(n_members, n_rows, n_outputs)``, and the truth."""

    task: Task
    outputs: np.ndarray
    targets: np.ndarray
    importance: np.ndarray
    """How much each row's error counts."""
    prior: np.ndarray
    """With few rows, the weights stay near these proportions."""

    @classmethod
    def plain(cls, task: Task, outputs: np.ndarray, targets: np.ndarray) -> Self:
        """Return the evidence in which all rows count alike, and no member is favoured."""
        return cls(task, outputs, targets, np.ones(len(targets)), np.ones(len(outputs)))

    def among(self, rows: np.ndarray) -> Self:
        parts = self.outputs[:, rows], self.targets[rows], self.importance[rows]
        return type(self)(self.task, *parts, self.prior)

    def of(self, members: Any) -> Self:
        return replace(self, outputs=self.outputs[members], prior=self.prior[members])

    def with_member(self, prediction: np.ndarray) -> Self:
        outputs = np.concatenate([self.outputs, self.task.link.outputs(prediction)[None]])
        return replace(self, outputs=outputs, prior=np.append(self.prior, 1))

    def weights(self, least_gain: float = 0) -> np.ndarray:
        """Return the weights, none negative, with the least squared error (or Brier score).

        Their sum is free, and is the temperature that calibrates the blend. With `least_gain`,
        a member gets none if the blend is worse by less than that share without it.
        """
        found, weights = self._best[0], np.zeros(len(self.outputs))
        # A member of next to no weight is not worth training again, storing and running.
        kept = np.flatnonzero(found >= min(_NEGLIGIBLE * found.sum(), found.max()))
        rest = self if len(kept) == len(found) else self.of(kept)
        for member in kept[found[kept].argsort()[:-1]] if least_gain else ():
            fewer = self.of(kept[kept != member])
            if rest._lead_over(fewer) < least_gain:
                kept, rest = kept[kept != member], fewer
        weights[kept] = rest._best[0]
        return weights

    def gain(self, members: Sequence[int]) -> float:
        """Return the share by which the blend would be worse without `members`, beyond chance."""
        others = np.delete(np.arange(len(self.outputs)), members)
        return self._lead_over(self.of(others), _LUCKY_ROWS) if len(others) else np.inf

    def cross_validated(self, folds: np.ndarray) -> np.ndarray:
        """Predict each fold with weights chosen on the others, so that choosing earns no score."""
        blended = np.zeros(self.outputs.shape[1:])
        for fold in np.unique(folds):
            weights = replace(self, importance=self.importance * (folds != fold)).weights()
            blended[folds == fold] = np.tensordot(weights, self.outputs[:, folds == fold], 1)
        return self.task.link.predict(blended)

    def _lead_over(self, other: "Evidence", lucky_rows: float = 0) -> float:
        (_, ideal, counts), error = self._sample, self._best[1]
        chance = (counts * np.square(ideal - ideal.mean(axis=0))).sum()
        # Where little can be predicted, a small fall in the error is a large part of the skill.
        scale = np.clip(3 * (chance - error), 0, error) + 0.01 * chance + 1e-12
        return float((other._best[1] - error - lucky_rows * error / max(1, len(ideal))) / scale)

    @cached_property
    def _sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Outputs, ideal predictions and importance. Sums over few outputs want rows adjacent."""
        rows = np.flatnonzero(self.importance)
        rows = rows[:: max(1, len(rows) // _MOST_ROWS)]
        counts = self.importance[rows, None] * len(rows) / (self.importance[rows].sum() or 1)
        outputs = np.ascontiguousarray(self.outputs[:, rows].transpose(0, 2, 1))
        return outputs, np.asfortranarray(self.task.as_matrix(self.targets[rows])), counts

    @cached_property
    def _best(self) -> tuple[np.ndarray, float]:
        """The best weights of all members, and their error."""
        (outputs, ideal, counts), link = self._sample, self.task.link
        flat, prior = outputs.reshape(len(outputs), ideal.size), self.prior / self.prior.sum()

        def blended(weights: np.ndarray) -> np.ndarray:
            return link.predict((weights @ flat).reshape(outputs.shape[1:]).T)

        def error(prediction: np.ndarray) -> float:
            return (counts * np.square(prediction - ideal)).sum()

        least = min(error(link.predict(one.T)) for one in outputs)
        unit = link.error_unit(least / max(1, len(ideal)))

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            prediction, excess = blended(weights), weights.sum() - 1
            uneven = weights - weights.sum() * prior
            penalty = _SPREAD_PENALTY * uneven @ uneven + _SUM_PENALTY * excess**2
            gradient = flat @ link.backward(prediction, counts * (prediction - ideal)).T.ravel()
            gradient = gradient / unit + _SPREAD_PENALTY * (uneven - uneven @ prior)
            return error(prediction) / unit + penalty, 2 * (gradient + _SUM_PENALTY * excess)

        weights = minimize(loss, prior, jac=True, bounds=[(1e-6, None)] * len(prior)).x
        return weights, error(blended(weights))
