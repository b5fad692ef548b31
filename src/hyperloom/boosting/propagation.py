"""Correct a model's outputs with its errors on the rows nearby (Jia and Benson, 2020)."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal, rescaled
from hyperloom.boosting.families import Memberships
from hyperloom.boosting.inputs import Labels, Rows
from hyperloom.boosting.ridge import solve
from hyperloom.boosting.state import Stored

_CORRELATIONS = (0.5, 0.8, 0.95, 0.99)
_TOLERANCE, _MOST_STEPS = 1e-3, 100


@dataclass(frozen=True)
class ResidualPropagation(Stored):
    """The residuals that are expected in each hyperedge of the given groups and graphs.

    Residuals are taken as Gaussian with the precision ``I - correlation * S``, where S is HGNN's
    operator for groups, and the normalised adjacency for a graph. A correction is their mean given
    the known ones, times a `strength`. Both numbers are chosen on the folds.

    It suits a model that does not read the neighbours' labels. `Booster` does, and gains nothing.
    """

    table: np.ndarray
    correlation: np.ndarray
    strength: np.ndarray

    @classmethod
    def fit(
        cls, rows: Rows, labels: Labels, outputs: np.ndarray
    ) -> tuple["ResidualPropagation", np.ndarray]:
        """Return the model, and out-of-fold corrections to the `outputs` of the held-out rows."""
        errors, weights = (
            labels.values[labels.held_out] - outputs,
            labels.weights_of(labels.held_out),
        )
        residuals = np.zeros((len(rows), errors.shape[1]), np.float32)
        residuals[labels.held_out] = errors
        reading, scale = _reading(rows)
        poolings = [
            sp.csr_array((0, len(rows)), dtype=np.float32),
            *(f.pooling for f in _given(rows)),
        ]
        pooling = rescaled(sp.vstack(poolings, "csr"), columns=scale)

        def completed(known: np.ndarray, correlation: float) -> np.ndarray:
            known = np.intersect1d(known, labels.held_out[weights > 0])
            seeds, free = np.zeros_like(residuals), np.full(len(rows), correlation, np.float32)
            seeds[known], free[known] = residuals[known], 0
            step = rescaled(reading, rows=free)
            right = step @ (pooling @ seeds)
            return seeds + solve(lambda x: x - step @ (pooling @ x), right, _TOLERANCE, _MOST_STEPS)

        best_gain, correlation, strength, corrections = 0.0, 0.0, 0.0, np.zeros_like(errors)
        for tried in _CORRELATIONS:
            found = np.concatenate([completed(known, tried)[held] for known, held in labels.folds])
            overlap, size = (
                float(weights @ (found * other).sum(axis=1)) for other in (errors, found)
            )
            if overlap > 0 and (gain := overlap**2 / size) > best_gain:
                best_gain, correlation, strength, corrections = gain, tried, overlap / size, found
        table = strength * correlation * (pooling @ completed(labels.train, correlation))
        return cls(table, np.array([correlation]), np.array([strength])), strength * corrections

    def predict(self, rows: Rows) -> np.ndarray:
        """Return what to add to the outputs of rows whose labels were not used."""
        return _reading(rows)[0] @ self.table


def _given(rows: Rows) -> list[Memberships]:
    return [f for f in rows.families if isinstance(f, Memberships) and f.kind != "neighbors"]


def _reading(rows: Rows) -> tuple[sp.csr_array, np.ndarray]:
    """Return the rows' memberships over the roots of their degrees, and that factor."""
    nothing = sp.csr_array((len(rows), 0), dtype=np.float32)
    memberships = sp.hstack([nothing, *(family.incidence for family in _given(rows))], "csr")
    scale = np.sqrt(reciprocal(memberships.sum(axis=1)))
    return rescaled(memberships, rows=scale), scale
