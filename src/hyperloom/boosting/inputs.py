"""What the models are given: families of hyperedges, described rows, and labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal, rescaled

Kind = Literal["category", "groups", "graph", "neighbors"]
Loss = Literal["softmax", "squared", "logistic"]


@dataclass(frozen=True)
class Family:
    """Hyperedges of one origin, as a matrix of rows by hyperedges.

    A row is in at most one hyperedge of a "category", and in any number of "groups". In the other
    two kinds, hyperedge j stands for row j, and a row lists its neighbours: those in an undirected
    "graph", or its nearest "neighbors".
    """

    kind: Kind
    incidence: sp.csr_array

    @property
    def links_rows(self) -> bool:
        return self.kind in ("graph", "neighbors")

    @cached_property
    def members(self) -> sp.csr_array:
        """Hyperedges by rows: whose values each hyperedge passes on."""
        if self.links_rows:
            return sp.eye_array(self.incidence.shape[0], format="csr", dtype=np.float32)
        return self.incidence.T.tocsr()

    @cached_property
    def pooling(self) -> sp.csr_array:
        """The matrix that gives each hyperedge the mean of its `members`."""
        return averaging(self.members)


@dataclass(frozen=True)
class Rows:
    """All that is known of some rows without labels. `Describer` makes it."""

    columns: np.ndarray
    rare_columns: sp.csr_array
    """What `columns` leaves out of a wide sparse matrix, with rows of length 1."""
    context: np.ndarray
    """Degrees, hyperedge sizes and the neighbours' mean columns, standardised."""
    spectral: np.ndarray
    families: tuple[Family, ...]
    pairs: tuple[Family, ...]
    """A further category for each pair of categories."""

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, index: np.ndarray | slice) -> "Rows":
        matrices = (self.columns, self.rare_columns, self.context, self.spectral)
        columns, rare_columns, context, spectral = (matrix[index] for matrix in matrices)
        families, pairs = (
            tuple(Family(family.kind, family.incidence[index]) for family in some)
            for some in (self.families, self.pairs)
        )
        return Rows(columns, rare_columns, context, spectral, families, pairs)


class Fold(NamedTuple):
    """Training rows whose labels are known, and other training rows that are answered from them."""

    known: np.ndarray
    held_out: np.ndarray


@dataclass(frozen=True)
class Labels:
    """Targets, of which only the rows `train` are ever read.

    Parameters
    ----------
    values : array of shape (n_rows, n_outputs)
        One-hot classes for the loss "softmax", one number for "squared", 0/1 tags for "logistic".
    folds : two or more
        A row is held out at most once. One that never is, such as the earliest of rows in order,
        informs the others' statistics, and gets no output.
    weights : array of shape (n_rows,), optional
    """

    values: np.ndarray
    loss: Loss
    train: np.ndarray
    folds: Sequence[Fold]
    weights: np.ndarray | None = None

    def __post_init__(self) -> None:
        if len(self.folds) < 2 or len(np.unique(self.held_out)) < len(self.held_out):
            raise ValueError("There must be two folds or more, which hold out different rows.")
        for known, held_out in self.folds:
            if not (len(known) and len(held_out)) or np.isin(held_out, known).any():
                raise ValueError("A fold needs known rows, and other rows to hold out.")
            if not np.isin(np.concatenate([known, held_out]), self.train).all():
                raise ValueError("A fold may only name training rows.")

    @cached_property
    def held_out(self) -> np.ndarray:
        """The rows that get out-of-fold outputs, fold after fold."""
        return np.concatenate([fold.held_out for fold in self.folds])

    def weights_of(self, rows: np.ndarray) -> np.ndarray:
        """Return the weights of `rows`, scaled to a mean of 1."""
        if self.weights is None or not self.weights[rows].any():
            return np.ones(len(rows))
        return self.weights[rows] / self.weights[rows].mean()

    def mean(self, rows: np.ndarray) -> np.ndarray:
        """Return the weighted mean target of `rows`."""
        return np.average(self.values[rows], axis=0, weights=self.weights_of(rows))


def cross_fit(
    fit: Callable[[Rows, Labels, np.ndarray], Any], rows: Rows, labels: Labels
) -> tuple[Any, np.ndarray]:
    """Return the `fit` to all training rows, and what each fold's fit says of its held-out rows."""
    folds = [fit(rows, labels, known).predict(rows[held_out]) for known, held_out in labels.folds]
    return fit(rows, labels, labels.train), np.concatenate(folds)


def averaging(matrix: sp.csr_array) -> sp.csr_array:
    """Return `matrix` with each row that is not empty scaled to sum to 1."""
    return rescaled(matrix, rows=reciprocal(matrix.sum(axis=1)))
