"""Ridge regression on everything that describes a row, for all outputs at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse.linalg import LinearOperator, cg

from hyperloom.arrays import rescaled, unit_rows
from hyperloom.boosting.inputs import Labels, Rows, cross_fit
from hyperloom.boosting.state import Stored

_PENALTY = 3.0
"""Fixed, since choosing it on the folds would let a row's label reach its own output."""
_TOLERANCE, _MOST_STEPS = 1e-2, 20


@dataclass(frozen=True)
class Ridge(Stored):
    """A linear model of the columns, the context, the spectral vectors and the memberships.

    For classes and tags, its outputs estimate probabilities, and may leave the range from 0 to 1.
    """

    dense_weights: np.ndarray
    sparse_weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def fit(cls, rows: Rows, labels: Labels) -> tuple["Ridge", np.ndarray]:
        """Return the model of all training labels, and out-of-fold outputs of the held-out rows."""
        return cross_fit(cls.of, rows, labels)

    @classmethod
    def of(cls, rows: Rows, labels: Labels, known: np.ndarray) -> "Ridge":
        x, sparse = _inputs(rows[known])
        weights, prior = labels.weights_of(known), labels.mean(known)
        centre, roots = np.average(x, axis=0, weights=weights), np.sqrt(weights)[:, None]
        x, y = roots * (x - centre), roots * (labels.values[known] - prior)
        sparse = rescaled(sparse, rows=roots[:, 0])
        # The dense weights are eliminated exactly, which leaves an easy system for the sparse ones.
        gram = cho_factor(x.T @ x + _PENALTY * np.eye(x.shape[1]))

        def correlation(values: np.ndarray) -> np.ndarray:
            values = values - roots * (roots * values).mean(axis=0)
            return sparse.T @ (values - x @ cho_solve(gram, x.T @ values))

        scale = (sparse.power(2).sum(axis=0)[:, None] + _PENALTY) ** -0.5
        sparse_weights = scale * solve(
            lambda w: scale * (correlation(sparse @ (scale * w)) + _PENALTY * scale * w),
            scale * correlation(y),
            _TOLERANCE,
            _MOST_STEPS,
        )
        rest = y - sparse @ sparse_weights
        dense_weights = cho_solve(gram, x.T @ rest)
        intercept = prior + (roots * rest).mean(axis=0) - centre @ dense_weights
        return cls(dense_weights, sparse_weights.astype(np.float32), intercept)

    def predict(self, rows: Rows) -> np.ndarray:
        """Return the outputs of rows whose labels were not used."""
        x, sparse = _inputs(rows)
        return x @ self.dense_weights + sparse @ self.sparse_weights + self.intercept


def solve(
    apply: Callable[[np.ndarray], np.ndarray], right: np.ndarray, tolerance: float, most_steps: int
) -> np.ndarray:
    """Return x with ``apply(x) = right``, by conjugate gradients on all columns at once."""
    operator = LinearOperator(
        (right.size, right.size), lambda x: apply(x.reshape(right.shape)).ravel(), dtype=right.dtype
    )
    return cg(operator, right.ravel(), rtol=tolerance, maxiter=most_steps)[0].reshape(right.shape)


def _inputs(rows: Rows) -> tuple[np.ndarray, sp.csr_array]:
    x = np.hstack([rows.columns, rows.context])
    x *= np.sqrt(_PENALTY / max(x.shape[1], 1))
    memberships = [unit_rows(family.incidence) for family in rows.families]
    return np.hstack([x, rows.spectral]), sp.hstack([rows.rare_columns, *memberships], "csr")
