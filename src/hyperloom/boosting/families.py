"""Hyperedges of one origin, and what rows read from a table with an entry for each of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal, TypeAlias

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import reciprocal, rescaled


@dataclass(frozen=True)
class Category:
    """One hyperedge for each value of a column. A row is in the one of its code, or at -1 in none.

    A table has many of these, so they spare themselves the cost of sparse matrices.
    """

    codes: np.ndarray
    width: int

    kind: ClassVar[str] = "category"

    def __getitem__(self, index: np.ndarray | slice) -> "Category":
        return Category(self.codes[index], self.width)

    def unit_sums(self, table: np.ndarray) -> np.ndarray:
        """Return the entry of each row's hyperedge, or zeros if it is in none."""
        if not self.width:
            return np.zeros((len(self.codes), *table.shape[1:]), table.dtype)
        found = table.take(self.codes, axis=0)
        found[self._absent] = 0
        return found

    def totals(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the values of each hyperedge's members."""
        return self._members @ values

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=self.width + 1)[1:].astype(np.int32)

    @cached_property
    def incidence(self) -> sp.csr_array:
        present = self.codes >= 0
        entries = (np.ones(present.sum(), np.float32), self.codes[present])
        starts = np.concatenate([[0], present.cumsum()])
        return sp.csr_array((*entries, starts), (len(present), self.width))

    @cached_property
    def _members(self) -> sp.csc_array:
        return self.incidence.T

    @cached_property
    def _absent(self) -> np.ndarray:
        return (self.codes < 0).nonzero()[0]


@dataclass(frozen=True)
class Memberships:
    """A matrix of rows by hyperedges, which is read as a `Category` is.

    A row is in any number of "groups". In the other two kinds, hyperedge j stands for row j, and a
    row lists its neighbours: those in an undirected "graph", or its nearest "neighbors".
    """

    kind: Literal["groups", "graph", "neighbors"]
    incidence: sp.csr_array

    def __getitem__(self, index: np.ndarray | slice) -> "Memberships":
        return Memberships(self.kind, self.incidence[index])

    @property
    def width(self) -> int:
        return self.incidence.shape[1]

    @property
    def links_rows(self) -> bool:
        return self.kind != "groups"

    def sums(self, table: np.ndarray) -> np.ndarray:
        return self.incidence @ table

    def means(self, table: np.ndarray) -> np.ndarray:
        return (self.sums(table).T * self.shares).T

    def unit_sums(self, table: np.ndarray) -> np.ndarray:
        """Return the `sums` with each row's memberships scaled to length 1."""
        return (self.sums(table).T * reciprocal(np.sqrt(self.incidence.power(2).sum(axis=1)))).T

    def totals(self, values: np.ndarray) -> np.ndarray:
        return self.members @ values

    @cached_property
    def sizes(self) -> np.ndarray:
        return (self.incidence > 0).sum(axis=0, dtype=np.int32)

    @cached_property
    def members(self) -> sp.csr_array:
        """Hyperedges by rows: whose values each hyperedge passes on."""
        if self.links_rows:
            return sp.eye_array(self.incidence.shape[0], format="csr", dtype=np.float32)
        return self.incidence.T.tocsr()

    @cached_property
    def pooling(self) -> sp.csr_array:
        """The matrix that gives each hyperedge the mean of its `members`."""
        return rescaled(self.members, rows=reciprocal(self.members.sum(axis=1)))

    @cached_property
    def shares(self) -> np.ndarray:
        """One over each row's number of hyperedges."""
        return reciprocal(self.incidence.sum(axis=1))


Family: TypeAlias = Category | Memberships


class Tables:
    """A table for each of several families. Those of categories are all read in one step."""

    def __init__(self, tables: Sequence[np.ndarray]) -> None:
        self._starts = np.cumsum([0, *map(len, tables)])
        # The last entry is that of rows without a value.
        self._joined = np.concatenate(
            [*tables, np.zeros((1, *tables[0].shape[1:]))], dtype=np.float32
        )

    def sums(self, families: Sequence[Family], n_rows: int) -> np.ndarray:
        """Return, for each family, the sum of the entries of each row's hyperedges."""
        nowhere = np.full(n_rows, -1)
        codes = np.array([f.codes if isinstance(f, Category) else nowhere for f in families])
        found = self._joined.take(np.where(codes < 0, -1, codes + self._starts[:-1, None]), axis=0)
        for place, family in enumerate(families):
            if isinstance(family, Memberships):
                found[place] = family.sums(
                    self._joined[self._starts[place] : self._starts[place + 1]]
                )
        return found
