"""Find what ties labelled rows to one another, but not to the rows to be answered."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, dense
from hyperloom.data import Data
from hyperloom.features import Views

_SAMPLE = 5_000
_RARELY, _MOSTLY, _AS_OFTEN = 0.1, 0.5, 0.75
_FEW_VALUES = 20
_EPOCH = pd.Timestamp("1970-01-01", tz="UTC")
_NAME_OF_TIME = re.compile(r"(.*[\W_])?(year|quarter|month|week|day|date|time|timestamp)", re.I)


class Source(NamedTuple):
    """A column or a file of groups, with a matrix of each row's groups."""

    name: Any
    memberships: sp.csr_array


def copies(data: Data, inputs: Views | np.ndarray, labelled: np.ndarray) -> np.ndarray | None:
    """Return a code that equal rows share, unless the rows to be answered have such copies too."""
    if isinstance(inputs, Views):
        codes = pd.factorize(_hashes(data, inputs.matrices.values()))[0]
    else:
        codes = pd.factorize(inputs)[0]
    labelled_copies = np.bincount(codes, labelled)[codes]
    if not (among_labelled := np.mean(labelled_copies[labelled] > 1)):
        return None
    if labelled.all():
        usual = isinstance(inputs, Views) and _repeats_by_chance(data, inputs)
    else:
        usual = np.mean(labelled_copies[~labelled] > 0) >= _AS_OFTEN * among_labelled
    return None if usual else codes


def separating_groups(data: Data, views: Views, labelled: np.ndarray) -> list[Source]:
    """Return the sources whose groups labelled rows mostly share, and unlabelled rows rarely."""
    if labelled.all():
        return []

    def separates(memberships: sp.csr_array) -> bool:
        present = memberships.astype(bool)
        counts = present.T @ labelled.astype(np.float32)
        return bool(
            np.mean((present @ (counts > 0))[~labelled]) < _RARELY
            and np.mean((present @ (counts > 1))[labelled]) > _MOSTLY
        )

    return [found for found in _sources(data, views, labelled) if separates(found.memberships)]


def separating_date(data: Data, labelled: np.ndarray) -> tuple[Any, np.ndarray, bool] | None:
    """Return a column by which the unlabelled rows come last or first, its times, and which.

    The times rise towards the unlabelled rows.
    """
    if labelled.all():
        return None
    samples = _samples(labelled)
    for frame in _frames(data):
        for name, values in frame.items():
            if values.dtype.kind in "biufm" and not _NAME_OF_TIME.fullmatch(str(name)):
                continue
            if as_times(values.iloc[:_FEW_VALUES]) is None:
                continue
            known, unknown = (as_times(values.iloc[rows]) for rows in samples)
            if known is None or unknown is None:
                continue
            for sign in (1, -1):
                if _follow(sign * unknown, sign * known) and (t := as_times(values)) is not None:
                    return name, np.nan_to_num(sign * t, nan=-np.inf), sign > 0
    return None


def as_times(values: pd.Series) -> np.ndarray | None:
    """Return numbers, dates or ISO 8601 text as numbers with NaN for gaps, and else None."""
    values = values.astype(object) if isinstance(values.dtype, pd.CategoricalDtype) else values
    if isinstance((values := values.infer_objects()).dtype, pd.PeriodDtype):
        values = values.dt.start_time
    if values.dtype.kind in "iuf":
        return values.to_numpy(float, na_value=np.nan)
    try:
        if values.dtype.kind != "m":
            values = pd.to_datetime(values, utc=True, format="ISO8601") - _EPOCH
        return values.dt.total_seconds().to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError, OverflowError):
        return None


def indicators(codes: np.ndarray) -> sp.csr_array:
    """Return the memberships of rows that each have one group, or -1 for none."""
    known = codes >= 0
    entries = (np.ones(known.sum(), bool), codes[known], np.append(0, known.cumsum()))
    return sp.csr_array(entries, shape=(len(codes), codes.max() + 1))


def _sources(data: Data, views: Views, labelled: np.ndarray) -> Iterator[Source]:
    if data.hypergraph is not None:
        for group in data.hypergraph.groups:
            yield Source(group.name, data.hypergraph.incidence()[:, group.span])
    samples = _samples(labelled)
    for view, encoder in views.given.items():
        lists = {column.name: span for column, span in encoder.indicator_spans()}
        for column in encoder.columns or []:
            values = data.views[view][column.name]
            if column.kind == "list" and view in views.matrices:
                yield Source(column.name, sp.csr_array(views.matrices[view][:, lists[column.name]]))
            elif column.kind in ("category", "code", "number", "date"):
                # Most columns show on a sample that they are amounts, or that their values recur.
                known, unknown = (values.iloc[rows] for rows in samples)
                recurs = unknown.isin(known.dropna().unique()).mean() > 2 * _RARELY
                if not recurs and not _has_fractions(known):
                    yield Source(column.name, indicators(pd.factorize(values)[0]))


def _hashes(data: Data, matrices: Iterable[Matrix]) -> np.ndarray:
    """Return a number that equal rows share. Sums of integers are exact, in whatever order."""
    rng, hashes = np.random.default_rng(0), np.zeros(data.n_rows, np.uint64)

    def add(matrix: Matrix, counted: Any = 1) -> None:
        factors = rng.integers(2**64, size=matrix.shape[1], dtype=np.uint64) * counted
        if sp.issparse(matrix):
            entries = (_bits(matrix.data), matrix.indices, matrix.indptr)
            hashes[:] += sp.csr_array(entries, shape=matrix.shape) @ factors
        else:
            hashes[:] += np.concatenate([_bits(rows) @ factors for rows in disk.blocks(matrix)])

    for matrix in matrices:
        add(matrix)
    if data.hypergraph is not None:
        incidence = data.hypergraph.incidence()
        # A hyperedge with one member tells nothing about it.
        add(incidence, np.bincount(incidence.indices, minlength=incidence.shape[1]) > 1)
    return hashes


def _bits(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32, copy=False).view(np.uint32).astype(np.uint64)


def _repeats_by_chance(data: Data, views: Views) -> bool:
    """Whether the columns allow so few different rows that new ones will be copies too."""
    kinds = {column.kind for one in views.given.values() for column in one.columns or []}
    if kinds & {"text", "image"}:
        return False
    possible = 1.0
    if data.hypergraph is not None:
        possible = len(pd.unique(_hashes(data, ())))
    for values in _used_columns(data, views):
        count = len(pd.unique(values.astype(str) if values.dtype == object else values))
        possible *= math.inf if count > _FEW_VALUES and _has_fractions(values) else count
        if possible > data.n_rows:
            return False
    return True


def _used_columns(data: Data, views: Views) -> Iterator[pd.Series]:
    for view in views.needed:
        if (columns := views.encoders[view].columns) is not None:
            yield from (data.views[view][column.name] for column in columns if column.used)
        else:
            matrix = views.matrices[view]
            yield from (pd.Series(dense(matrix[:, [at]])[:, 0]) for at in range(matrix.shape[1]))


def _has_fractions(values: pd.Series) -> bool:
    return values.dtype.kind == "f" and bool((values.dropna() % 1).any())


def _follow(later: np.ndarray, earlier: np.ndarray) -> bool:
    earlier = earlier[~np.isnan(earlier)]
    if not len(earlier) or earlier.min() == earlier.max():
        return False
    middle, end = np.quantile(earlier, [0.5, 0.98])
    return bool(np.mean((later >= end) & (later > middle)) >= 1 - _RARELY)


def _samples(labelled: np.ndarray) -> list[np.ndarray]:
    """Return some labelled rows and some others, from all over the table."""
    parts = (np.flatnonzero(labelled), np.flatnonzero(~labelled))
    return [rows[:: 1 + len(rows) // _SAMPLE] for rows in parts]


def _frames(data: Data) -> list[pd.DataFrame]:
    return [view for view in data.views.values() if isinstance(view, pd.DataFrame)]
