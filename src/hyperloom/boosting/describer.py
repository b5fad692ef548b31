"""Describe rows by their columns and hyperedges, without any label."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from hyperloom.arrays import Matrix, dense, entry_rows, reciprocal, rescaled, unit_rows
from hyperloom.boosting.inputs import Family, Rows, averaging
from hyperloom.boosting.state import Stored

_MOST_SPARSE_COLUMNS, _MOST_AVERAGED_COLUMNS = 128, 32
_MOST_PAIRS, _MOST_PAIR_CELLS = 36, 1 << 23
_MOST_VECTORS, _MOST_VECTOR_CELLS = 128, 1 << 22


@dataclass(frozen=True)
class Describer(Stored):
    """What each hyperedge knows of its members, so that a new row can be described on its own."""

    dense_columns: np.ndarray
    paired: np.ndarray
    """The two families of each pair of categories."""
    pair_keys: tuple[np.ndarray, ...]
    sizes: tuple[np.ndarray, ...]
    mean_columns: tuple[np.ndarray, ...]
    mean_vectors: tuple[np.ndarray, ...]
    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def fit(
        cls, columns: Matrix, families: Sequence[Family], n_outputs: int = 1, seed: int = 0
    ) -> tuple["Describer", Rows]:
        """Return the describer of all rows, with labels or without, and those rows.

        `columns` are finite and about standardised; there may be none. With more outputs, fewer
        pairs of categories are formed, since each keeps a number per hyperedge and output.
        """
        kept = np.arange(columns.shape[1])
        if sp.issparse(columns):
            filled = np.bincount(columns.indices, minlength=len(kept))
            kept = np.argsort(-filled, kind="stable")[:_MOST_SPARSE_COLUMNS]
        common, rare = _split_columns(columns, kept)
        families = tuple(_cleaned(family, fitted=True) for family in families)
        n_pairs = min(_MOST_PAIRS, _MOST_PAIR_CELLS // (len(common) * n_outputs))
        paired, pair_keys = _choose_pairs(families, n_pairs)
        pairs = _pair_families(families, paired, pair_keys)
        sizes = tuple((f.incidence > 0).sum(axis=0, dtype=np.int32) for f in families + pairs)

        context = [_counts(f, size - 1) for f, size in zip(families + pairs, sizes, strict=True)]
        mean_columns, mean_vectors, spectral = [], [], []
        for family in families:
            own = common[:, : 0 if family.kind == "category" else _MOST_AVERAGED_COLUMNS]
            # The mean of the neighbours' means reaches two steps.
            values = np.hstack([own, _mean_of_others(family, own)])
            vectors = _spectral_vectors(family, seed)
            mean_columns.append(family.pooling @ values)
            mean_vectors.append(family.pooling @ vectors)
            context.append(_mean_of_others(family, values))
            spectral.append(_unit(_mean_of_others(family, vectors)))

        raw = _joined(context, len(common))
        centre, scale = raw.mean(axis=0), raw.std(axis=0)
        scale[scale < 1e-3] = 1
        tables = (tuple(mean_columns), tuple(mean_vectors))
        rows = Rows(
            common, rare, (raw - centre) / scale, _joined(spectral, len(raw)), families, pairs
        )
        return cls(kept, paired, pair_keys, sizes, *tables, centre, scale), rows

    def describe(self, columns: Matrix, families: Sequence[Family]) -> Rows:
        """Return new rows, from their columns and their memberships in the fitted hyperedges."""
        common, rare = _split_columns(columns, self.dense_columns)
        families = tuple(_cleaned(family, fitted=False) for family in families)
        pairs = _pair_families(families, self.paired, self.pair_keys)
        context = [_counts(f, size) for f, size in zip(families + pairs, self.sizes, strict=True)]
        spectral = []
        for family, means, vectors in zip(
            families, self.mean_columns, self.mean_vectors, strict=True
        ):
            context.append(averaging(family.incidence) @ means)
            spectral.append(_unit(family.incidence @ vectors))
        scaled = (_joined(context, len(common)) - self.centre) / self.scale
        return Rows(common, rare, scaled, _joined(spectral, len(common)), families, pairs)


def _split_columns(columns: Matrix, kept: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    rare = sp.csr_array(columns[:, np.setdiff1d(np.arange(columns.shape[1]), kept)])
    return np.asarray(dense(columns[:, kept]), np.float32), unit_rows(rare)


def _cleaned(family: Family, fitted: bool) -> Family:
    matrix = sp.csr_array(family.incidence, dtype=np.float32)
    if fitted and family.links_rows:
        matrix = matrix - sp.diags_array(matrix.diagonal())
    if family.kind == "category" and (np.diff(matrix.indptr) > 1).any():
        raise ValueError("A row can be in only one hyperedge of a category.")
    return Family(family.kind, matrix)


def _counts(family: Family, others: np.ndarray) -> np.ndarray:
    """Return the mean log size of a row's hyperedges, and how many of them hold other rows."""
    sizes = averaging(family.incidence) @ np.log1p(others.clip(0))
    if family.kind == "category":
        return sizes[:, None]
    degrees = family.incidence @ ((others > 0) | family.links_rows)
    return np.column_stack([sizes, np.log1p(degrees)])


def _mean_of_others(family: Family, values: np.ndarray) -> np.ndarray:
    """Return the mean over each fitted row's hyperedges, without the row, as if it were new."""
    own = family.incidence.multiply(family.pooling.T).sum(axis=1)[:, None]
    others = family.incidence.sum(axis=1)[:, None] - own
    totals = family.incidence @ (family.pooling @ values) - own * values
    return totals * reciprocal(others * (others > 1e-4 * own))


def _spectral_vectors(family: Family, seed: int) -> np.ndarray:
    """Return leading eigenvectors of the walk over given hyperedges: the rows' communities."""
    matrix = family.incidence
    count = min(_MOST_VECTORS, min(matrix.shape) // 10, _MOST_VECTOR_CELLS // max(matrix.shape))
    if family.kind not in ("groups", "graph") or not count:
        return np.empty((matrix.shape[0], 0), np.float32)
    row_scale, edge_scale = (np.sqrt(reciprocal(matrix.sum(axis=axis))) for axis in (1, 0))
    half = rescaled(matrix, row_scale, edge_scale)
    if family.links_rows:
        # The shift favours smooth vectors over alternating ones.
        half = half + 0.3 * family.members
    return row_scale[:, None] * randomized_svd(half, count, n_iter=6, random_state=seed)[0]


def _choose_pairs(
    families: Sequence[Family], most: int
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """Pair the categories that have the most values, whose joint effects trees find the hardest."""
    widths = {i: f.incidence.shape[1] for i, f in enumerate(families) if f.kind == "category"}
    finest = sorted(widths, key=lambda i: -widths[i])[:_MOST_PAIRS]
    chosen: dict[tuple[int, int], np.ndarray] = {}
    for i, j in sorted(combinations(finest, 2), key=lambda pair: -widths[pair[1]]):
        if len(chosen) == most:
            break
        keys = np.unique(_pair_keys(families[i], families[j])[1])
        # A pair says nothing new if one category decides the other.
        if len(keys) > len(np.unique(keys // widths[j])):
            chosen[i, j] = keys
    return np.array(list(chosen), np.int64).reshape(-1, 2), tuple(chosen.values())


def _pair_keys(first: Family, second: Family) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that have both categories, and a number for each one's two values."""
    a, b = first.incidence, second.incidence
    rows = np.intersect1d(entry_rows(a), entry_rows(b), assume_unique=True)
    return rows, a.indices[a.indptr[rows]].astype(np.int64) * b.shape[1] + b.indices[b.indptr[rows]]


def _pair_families(
    families: Sequence[Family], paired: np.ndarray, pair_keys: Sequence[np.ndarray]
) -> tuple[Family, ...]:
    pairs = []
    for (i, j), known in zip(paired, pair_keys, strict=True):
        rows, keys = _pair_keys(families[i], families[j])
        edges = np.searchsorted(known[:-1], keys)
        seen = known[edges] == keys
        entries = (np.ones(seen.sum(), np.float32), (rows[seen], edges[seen]))
        shape = (families[i].incidence.shape[0], len(known))
        pairs.append(Family("category", sp.csr_array(entries, shape)))
    return tuple(pairs)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))


def _joined(blocks: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    return np.hstack([np.empty((n_rows, 0)), *blocks], dtype=np.float32)
