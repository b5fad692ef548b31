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
    task: Task, outputs: np.ndarray, targets: np.ndarray, prior: np.ndarray | None = None
) -> np.ndarray:
    """Return the non-negative weights with the least squared error: for classes, the Brier score.

    Their sum is free, and is the temperature that calibrates the blend. With few rows, their
    proportions stay near those of `prior`, which are equal by default.
    """
    prior = np.ones(len(outputs)) if prior is None else prior
    step = max(1, len(targets) // _MOST_ROWS)
    outputs, ideal = outputs[:, ::step], task.as_matrix(targets[::step])
    weights = _least_squares(task, outputs, ideal, prior)
    # A member of next to no weight is not worth training again, storing and running.
    kept = weights >= min(_NEGLIGIBLE * weights.sum(), weights.max())
    weights[:] = 0
    weights[kept] = _least_squares(task, outputs[kept], ideal, prior[kept])
    return weights


def cross_validated(
    task: Task,
    outputs: np.ndarray,
    targets: np.ndarray,
    usable: np.ndarray,
    folds: np.ndarray,
    prior: np.ndarray | None = None,
) -> np.ndarray:
    """Predict each fold with weights chosen on `usable` rows of others, so as to earn no score."""
    blended = np.zeros(outputs.shape[1:])
    for fold in np.unique(folds):
        others = usable & (folds != fold)
        weights = blend_weights(task, outputs[:, others], targets[others], prior)
        blended[folds == fold] = np.tensordot(weights, outputs[:, folds == fold], 1)
    return task.link.predict(blended)


def _least_squares(
    task: Task, outputs: np.ndarray, ideal: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    n_members, prior = len(outputs), prior / prior.sum()
    flat = outputs.reshape(n_members, ideal.size)
    least = min(np.square(task.link.predict(one) - ideal).sum() for one in outputs)
    unit = task.link.error_unit(least / max(1, len(ideal)))

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        prediction = task.link.predict((weights @ flat).reshape(ideal.shape))
        errors, excess = prediction - ideal, weights.sum() - 1
        uneven = weights - weights.sum() * prior
        penalty = _SPREAD_PENALTY * uneven @ uneven + _SUM_PENALTY * excess**2
        gradient = flat @ task.link.backward(prediction, errors).ravel() / unit
        gradient += _SPREAD_PENALTY * (uneven - uneven @ prior) + _SUM_PENALTY * excess
        return np.square(errors).sum() / unit + penalty, 2 * gradient

    return minimize(loss, prior, jac=True, bounds=[(1e-6, None)] * n_members).x
