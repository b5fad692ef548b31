"""Ridge regression on everything that describes a row, for all outputs at once."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, cg

from hyperloom.arrays import rescaled, unit_rows
from hyperloom.boosting.inputs import Labels, Rows
from hyperloom.boosting.state import Stored
from hyperloom.parallel import in_parallel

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
        dense, sparse = _dense(rows), _sparse(rows)
        models = in_parallel(
            lambda known: cls._solved(dense[known], sparse[known], labels, known),
            [*(fold.known for fold in labels.folds), labels.train],
        )
        folds = [
            dense[held] @ model.dense_weights
            + sparse[held] @ model.sparse_weights
            + model.intercept
            for model, (_, held) in zip(models, labels.folds, strict=False)
        ]
        return models[-1], np.concatenate(folds)

    @classmethod
    def of(cls, rows: Rows, labels: Labels, known: np.ndarray) -> "Ridge":
        rows = rows[known]
        return cls._solved(_dense(rows), _sparse(rows), labels, known)

    @classmethod
    def _solved(
        cls, x: np.ndarray, sparse: sp.csr_array, labels: Labels, known: np.ndarray
    ) -> "Ridge":
        """Fit to the inputs of the rows `known`, and overwrite `x` on the way."""
        weights, prior = labels.weights_of(known).astype(np.float32), labels.mean(known)
        centre, roots = weights @ x / len(x), np.sqrt(weights)[:, None]
        x -= centre
        x *= roots
        y = (roots * (labels.values[known] - prior)).astype(np.float32)
        sparse = rescaled(sparse, roots[:, 0])
        # The dense weights are eliminated exactly, which leaves an easy system for the sparse ones.
        inverse = np.linalg.inv(x.T @ x + _PENALTY * np.eye(x.shape[1]))
        transposed = sparse.T

        def correlation(values: np.ndarray) -> np.ndarray:
            values = values - roots * (roots.T @ values / len(x))
            return transposed @ (values - x @ np.float32(inverse @ (x.T @ values)))

        squares = np.bincount(sparse.indices, sparse.data**2, sparse.shape[1])
        scale = np.float32((squares[:, None] + _PENALTY) ** -0.5)
        sparse_weights = scale * solve(
            lambda w: scale * (correlation(sparse @ (scale * w)) + _PENALTY * scale * w),
            scale * correlation(y),
            _TOLERANCE,
            _MOST_STEPS,
        )
        rest = y - sparse @ sparse_weights
        dense_weights = inverse @ (x.T @ rest)
        intercept = prior + (roots * rest).mean(axis=0) - centre @ dense_weights
        return cls(dense_weights, sparse_weights, intercept)

    def predict(self, rows: Rows) -> np.ndarray:
        """Return the outputs of rows whose labels were not used."""
        start, weights = rows.rare_columns.shape[1], self.sparse_weights
        found = _dense(rows) @ self.dense_weights + rows.rare_columns @ weights[:start]
        for family in rows.families:
            found += family.unit_sums(weights[start : (start := start + family.width)])
        return found + self.intercept


def solve(
    apply: Callable[[np.ndarray], np.ndarray], right: np.ndarray, tolerance: float, most_steps: int
) -> np.ndarray:
    """Return x with ``apply(x) = right``, by conjugate gradients on all columns at once."""
    operator = LinearOperator(
        (right.size, right.size), lambda x: apply(x.reshape(right.shape)).ravel(), dtype=right.dtype
    )
    return cg(operator, right.ravel(), rtol=tolerance, maxiter=most_steps)[0].reshape(right.shape)


def _dense(rows: Rows) -> np.ndarray:
    x, width = np.hstack([rows.columns, rows.context, rows.spectral]), rows.spectral.shape[1]
    x[:, : x.shape[1] - width] *= (_PENALTY / max(x.shape[1] - width, 1)) ** 0.5
    return x


def _sparse(rows: Rows) -> sp.csr_array:
    memberships = [unit_rows(family.incidence) for family in rows.families]
    return sp.hstack([rows.rare_columns, *memberships], "csr")
