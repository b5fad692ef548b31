"""The mean label around each row, for each family of hyperedges."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hyperloom.boosting.families import Family, Memberships, Tables
from hyperloom.boosting.inputs import Labels, Rows
from hyperloom.boosting.state import Stored
from hyperloom.parallel import in_parallel

_STEPS = {"category": (1,), "groups": (1, 2, 4), "graph": (1, 2, 4), "neighbors": (1, 2)}
"""After how many steps of spreading the labels are read."""
_FIRST_SHRINKAGE, _LATER_SHRINKAGE = 0.5, 0.05


@dataclass(frozen=True)
class LabelStatistics(Stored):
    """For each family and step, the hyperedges' mean labels, and in a last column their evidence.

    Statistics have the shape ``(n_rows, n_outputs + 1, n_statistics)``. A mean is given as its
    distance from the overall mean, and shrunk towards 0 where few labels are behind it.
    """

    tables: tuple[np.ndarray, ...]
    prior: np.ndarray

    @classmethod
    def fit(cls, rows: Rows, labels: Labels) -> tuple["LabelStatistics", np.ndarray]:
        """Return the tables of all training labels, and the held-out rows' statistics."""
        folds = in_parallel(
            lambda fold: cls.of(rows, labels, fold.known).predict(rows[fold.held_out]), labels.folds
        )
        return cls.of(rows, labels, labels.train), np.concatenate(folds)

    @classmethod
    def of(cls, rows: Rows, labels: Labels, known: np.ndarray) -> "LabelStatistics":
        prior, weights = labels.mean(known), labels.weights_of(known)[:, None]
        seeds = np.zeros((len(rows), len(prior) + 1), np.float32)
        seeds[known] = np.hstack([weights * (labels.values[known] - prior), weights])
        tables = [table for f in rows.families + rows.pairs for table in _spread(seeds, f)]
        return cls(tuple(tables), prior)

    def predict(self, rows: Rows) -> np.ndarray:
        """Return the statistics of rows whose labels were not used."""
        readings = [(f, step) for f in rows.families + rows.pairs for step in _STEPS[f.kind]]
        if not readings:
            return np.empty((len(rows), len(self.prior) + 1, 0), np.float32)
        found = self._joined.sums([family for family, _ in readings], len(rows))
        shrinkages = [_FIRST_SHRINKAGE if step == 1 else _LATER_SHRINKAGE for _, step in readings]
        found[:, :, :-1] /= found[:, :, -1:] + np.array(shrinkages, np.float32)[:, None, None]
        return found.transpose(1, 2, 0)

    @cached_property
    def _joined(self) -> Tables:
        return Tables(self.tables)


def _spread(seeds: np.ndarray, family: Family) -> list[np.ndarray]:
    sums = family.totals(seeds)
    # A large hyperedge counts as about one label, so that it cannot drown a row's small ones.
    tables = [sums / (sums[:, -1:] + 1)]
    while isinstance(family, Memberships) and len(tables) < max(_STEPS[family.kind]):
        tables.append(family.pooling @ family.means(tables[-1]))
    return [tables[step - 1] for step in _STEPS[family.kind]]
