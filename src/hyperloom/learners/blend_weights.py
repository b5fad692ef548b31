"""The weights of a blend's members, from their raw outputs on held-out rows.

`outputs` has the shape ``(n_members, n_rows, n_outputs)``.
"""

import numpy as np
from scipy.optimize import minimize

from hyperloom.tasks import Task

_MOST_ROWS = 10_000
_SPREAD_PENALTY, _SUM_PENALTY = 1.5, 0.15
"""How strongly the weights are drawn towards the prior, and their sum towards 1."""
_NEGLIGIBLE = 0.03


def blend_weights(
    task: Task,
    outputs: np.ndarray,
    targets: np.ndarray,
    importance: np.ndarray | None = None,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """Return the non-negative weights with the least squared error: for classes, the Brier score.

    Each row's error counts by its `importance`. The weights' sum is free, and is the temperature
    that calibrates the blend. With few rows, their proportions stay near those of `prior`.
    """
    importance = np.ones(len(targets)) if importance is None else importance
    prior = np.ones(len(outputs)) if prior is None else prior
    rows = np.flatnonzero(importance)[:: max(1, np.count_nonzero(importance) // _MOST_ROWS)]
    outputs, ideal = outputs[:, rows], task.as_matrix(targets[rows])
    counts = importance[rows, None] * len(rows) / (importance[rows].sum() or 1)
    weights = _least_squares(task, outputs, ideal, counts, prior)
    # A member of next to no weight is not worth training again, storing and running.
    kept = weights >= min(_NEGLIGIBLE * weights.sum(), weights.max())
    weights[:] = 0
    weights[kept] = _least_squares(task, outputs[kept], ideal, counts, prior[kept])
    return weights


def cross_validated(
    task: Task,
    outputs: np.ndarray,
    targets: np.ndarray,
    folds: np.ndarray,
    importance: np.ndarray,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """Predict each fold with weights chosen on the others, so that choosing earns no score."""
    blended = np.zeros(outputs.shape[1:])
    for fold in np.unique(folds):
        weights = blend_weights(task, outputs, targets, importance * (folds != fold), prior)
        blended[folds == fold] = np.tensordot(weights, outputs[:, folds == fold], 1)
    return task.link.predict(blended)


def _least_squares(
    task: Task, outputs: np.ndarray, ideal: np.ndarray, counts: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    n_members, prior = len(outputs), prior / prior.sum()
    flat = outputs.reshape(n_members, ideal.size)
    least = min((counts * np.square(task.link.predict(one) - ideal)).sum() for one in outputs)
    unit = task.link.error_unit(least / max(1, len(ideal)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        prediction = task.link.predict((weights @ flat).reshape(ideal.shape))
        errors, excess = prediction - ideal, weights.sum() - 1
        uneven = weights - weights.sum() * prior
        penalty = _SPREAD_PENALTY * uneven @ uneven + _SUM_PENALTY * excess**2
        gradient = flat @ task.link.backward(prediction, counts * errors).ravel() / unit
        gradient += _SPREAD_PENALTY * (uneven - uneven @ prior) + _SUM_PENALTY * excess
        return (counts * np.square(errors)).sum() / unit + penalty, 2 * gradient

    return minimize(loss, prior, jac=True, bounds=[(1e-6, None)] * n_members).x
