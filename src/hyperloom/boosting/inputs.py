"""What the models are given: described rows, and labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.boosting.families import Category, Family

Loss = Literal["softmax", "squared", "logistic"]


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
    pairs: tuple[Category, ...]
    """A further category for each pair of categories."""

    def __len__(self) -> int:
        return len(self.columns)

    def __getitem__(self, index: np.ndarray | slice) -> "Rows":
        matrices = (self.columns, self.rare_columns, self.context, self.spectral)
        columns, rare_columns, context, spectral = (matrix[index] for matrix in matrices)
        families = tuple(family[index] for family in self.families)
        pairs = tuple(pair[index] for pair in self.pairs)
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
        if len(self.folds) < 2 or np.bincount(self.held_out).max() > 1:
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
