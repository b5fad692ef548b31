"""Describe rows by their columns and hyperedges, without any label."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp
from sklearn.utils.extmath import randomized_svd

from hyperloom.arrays import Matrix, entry_rows, reciprocal, rescaled, unit_rows
from hyperloom.boosting.families import Category, Family, Memberships, Tables
from hyperloom.boosting.inputs import Rows
from hyperloom.boosting.pairs import MOST_PAIRS, Pairs, choose_pairs
from hyperloom.boosting.state import Stored

_MOST_SPARSE_COLUMNS, _MOST_AVERAGED_COLUMNS = 128, 32
_MOST_PAIR_CELLS = 1 << 23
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
        n_pairs = min(MOST_PAIRS, _MOST_PAIR_CELLS // (len(common) * n_outputs))
        paired, pair_keys = choose_pairs(families, n_pairs)
        pairs = Pairs(paired, pair_keys).of(families)
        sizes = tuple(family.sizes for family in families + pairs)

        context = _Sizes([size - 1 for size in sizes]).around(families + pairs, len(common))
        mean_columns, mean_vectors, spectral = [], [], []
        for family in families:
            if isinstance(family, Category):
                mean_columns.append(np.empty((family.width, 0), np.float32))
                mean_vectors.append(mean_columns[-1])
                continue
            own = common[:, :_MOST_AVERAGED_COLUMNS]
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
        pairs = self._pairs.of(families)
        context = self._sizes.around(families + pairs, len(common))
        spectral = []
        for family, means, vectors in zip(
            families, self.mean_columns, self.mean_vectors, strict=True
        ):
            if isinstance(family, Memberships):
                context.append(family.means(means))
                spectral.append(_unit(family.sums(vectors)))
        scaled = (_joined(context, len(common)) - self.centre) / self.scale
        return Rows(common, rare, scaled, _joined(spectral, len(common)), families, pairs)

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self.paired, self.pair_keys)

    @cached_property
    def _sizes(self) -> "_Sizes":
        return _Sizes(self.sizes)


def _split_columns(columns: Matrix, kept: np.ndarray) -> tuple[np.ndarray, sp.csr_array]:
    if not sp.issparse(columns) and len(kept) == columns.shape[1]:
        common = np.asarray(columns, np.float32).take(kept, axis=1)
        return common, sp.csr_array((len(common), 0), dtype=np.float32)
    columns, places = sp.csr_array(columns), np.full(columns.shape[1], -1)
    places[kept] = np.arange(len(kept))
    rows, place = entry_rows(columns), places[columns.indices]
    common, is_rare = np.zeros((columns.shape[0], len(kept)), np.float32), place < 0
    common[rows[~is_rare], place[~is_rare]] = columns.data[~is_rare]
    starts = np.concatenate([[0], is_rare.cumsum()])[columns.indptr]
    entries = (columns.data[is_rare], ((places < 0).cumsum() - 1)[columns.indices[is_rare]], starts)
    return common, unit_rows(sp.csr_array(entries, (len(common), len(places) - len(kept))))


def _cleaned(family: Family, fitted: bool) -> Family:
    if isinstance(family, Category):
        return family
    matrix = sp.csr_array(family.incidence, dtype=np.float32)
    if fitted and family.links_rows:
        matrix = matrix - sp.diags_array(matrix.diagonal())
    return Memberships(family.kind, matrix)


class _Sizes:
    """How many other rows each hyperedge of each family holds."""

    def __init__(self, others: Sequence[np.ndarray]) -> None:
        self._others = others
        self._logs = Tables([np.log1p(sizes.clip(0)) for sizes in others]) if others else None

    def around(self, families: Sequence[Family], n_rows: int) -> list[np.ndarray]:
        """Return the mean log size of each row's hyperedges, and how many hold other rows."""
        if self._logs is None:
            return []
        columns = []
        for family, others, logs in zip(
            families, self._others, self._logs.sums(families, n_rows), strict=True
        ):
            if isinstance(family, Category):
                columns.append(logs)
            else:
                degrees = family.sums((others > 0) | family.links_rows)
                columns += [logs * family.shares, np.log1p(degrees)]
        return [np.array(columns, np.float32).T]


def _mean_of_others(family: Memberships, values: np.ndarray) -> np.ndarray:
    """Return the mean over each fitted row's hyperedges, without the row, as if it were new."""
    own = family.incidence.multiply(family.pooling.T).sum(axis=1)[:, None]
    others = family.incidence.sum(axis=1)[:, None] - own
    totals = family.incidence @ (family.pooling @ values) - own * values
    return totals * reciprocal(others * (others > 1e-4 * own))


def _spectral_vectors(family: Memberships, seed: int) -> np.ndarray:
    """Return leading eigenvectors of the walk over given hyperedges: the rows' communities."""
    matrix = family.incidence
    count = min(_MOST_VECTORS, min(matrix.shape) // 10, _MOST_VECTOR_CELLS // max(matrix.shape))
    if family.kind == "neighbors" or not count:
        return np.empty((matrix.shape[0], 0), np.float32)
    row_scale, edge_scale = (np.sqrt(reciprocal(matrix.sum(axis=axis))) for axis in (1, 0))
    half = rescaled(matrix, row_scale, edge_scale)
    if family.links_rows:
        # The shift favours smooth vectors over alternating ones.
        half = half + 0.3 * family.members
    return row_scale[:, None] * randomized_svd(half, count, n_iter=6, random_state=seed)[0]


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))


def _joined(blocks: Sequence[np.ndarray], n_rows: int) -> np.ndarray:
    return np.hstack([np.empty((n_rows, 0)), *blocks], dtype=np.float32)
