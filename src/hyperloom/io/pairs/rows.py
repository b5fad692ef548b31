"""What lists of memberships and lists of edges share: a header or none, weights and repeats."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells, empty, name_key
from hyperloom.io.files import InMemory
from hyperloom.io.tables import Table, listed, read_table
from hyperloom.io.tables.numbers import read_numbers
from hyperloom.io.tables.sheet import Sheet, looks_like_data

_HEADINGS = {"node", "group", "source", "target", "weight", "group_weight"}


def id_cells(ids: Iterable[str]) -> Cells:
    cells = pa.array(pd.Index(ids), pa.large_string())
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def read_pairs(
    path: Path | InMemory, names: Iterable[str], ids: Cells, encoding: str | None
) -> Table:
    """Read a list of pairs, whose first row is data unless it looks like a header.

    `names` are column names that mark a header, and `ids` are the nodes that mark data.
    """
    headings = {name_key(name) for name in (*_HEADINGS, *names)}

    def header_rows(sheet: Sheet, name: str) -> int:
        if sheet.row_names:
            del sheet.columns[0]
        first = sheet.row(0)
        named = [name_key(cell) in headings for cell in first if cell]
        if all(named):
            return 1
        if (positions(pa.array(first, ids.type), ids) >= 0).any():
            return 0
        if any(named):
            return 1
        if any(looks_like_data(sheet)):
            return 0
        if not len(ids):
            sheet.repairs.append(
                f"{name}: took {listed(first)} for the header. "
                "If it is a pair, put the line 'node,group' above it."
            )
        return 1

    return read_table(path, encoding, header_rows)


def positions(cells: Cells, ids: Cells) -> np.ndarray:
    """Return where each cell stands in `ids`, or -1."""
    return np.asarray(pc.index_in(cells, value_set=ids).fill_null(-1))


def complete_rows(table: Table, columns: Iterable[str]) -> np.ndarray:
    """Return which rows have both halves of their pair, and count the others in a repair."""
    partial = np.logical_or.reduce([empty(table.strings(column)) for column in columns])
    if partial.all():
        raise InputError(f"No row of {table.name} holds a whole pair. Fill in both columns.")
    if partial.any():
        table.repairs.append(
            f"{table.name}: skipped {counted(int(partial.sum()), 'row')} with half a pair, "
            f"the first at {table.line(int(partial.argmax()))}."
        )
    return ~partial


def check_known(table: Table, column: str, unknown: np.ndarray, home: str) -> None:
    """Refuse the rows marked `unknown`, whose `column` holds an id that is not in `home`."""
    if unknown.any():
        count = len(pc.unique(table.strings(column).filter(unknown)))
        raise table.fault(
            int(unknown.argmax()),
            column,
            f"which is not in {home} ({counted(count, 'unknown id')} on "
            f"{counted(int(unknown.sum()), 'line')}). Add the missing rows, remove these lines, "
            "or check --id and the spelling: '007' and '7' are different ids. At fit, "
            "--extra-nodes keeps such ids as unlabelled nodes.",
        )


def read_weights(table: Table, column: str, required: np.ndarray | bool) -> np.ndarray:
    """Return a column of weights, which may have gaps except in the rows marked `required`."""
    weights = read_numbers(table, column)
    if (bad := (weights < 0) | (np.isnan(weights) & required)).any():
        raise table.fault(int(bad.argmax()), column, "but a weight must be a number, 0 or more.")
    return weights


def first_occurrences(
    table: Table, column: str, weights: np.ndarray, rows: np.ndarray, keys: np.ndarray, what: str
) -> np.ndarray:
    """Return the first position of each distinct key. Rows that share one must agree in weight."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    earlier = rows[first][inverse]
    if (differs := weights[rows] != weights[earlier]).any():
        at = differs.argmax()
        raise table.fault(
            rows[at],
            column,
            f"but {table.line(earlier[at])} gives the same {what} the weight "
            f"{weights[earlier[at]]:g}. Give each {what} one weight, such as their sum.",
        )
    return first


def pair_matrix(
    table: Table,
    rows: np.ndarray,
    pairs: tuple[np.ndarray, np.ndarray],
    shape: tuple[int, int],
    weight_column: str | None,
) -> sp.csr_array:
    """Return the matrix with an entry for each pair, which came from these `rows` of `table`."""
    left, right = pairs
    if weight_column is None:
        matrix = sp.csr_array((np.ones(len(rows)), pairs), shape=shape)
        matrix.data[:] = 1
    else:
        required = np.zeros(len(table), dtype=bool)
        required[rows] = True
        weights = read_weights(table, weight_column, required)
        matrix = sp.csr_array((weights[rows], pairs), shape=shape)
        if matrix.nnz < len(rows):
            keys = left.astype(np.int64) * shape[1] + right
            once = first_occurrences(table, weight_column, weights, rows, keys, "pair")
            matrix = sp.csr_array((weights[rows[once]], (left[once], right[once])), shape=shape)
    if repeats := len(rows) - matrix.nnz:
        table.repairs.append(f"{table.name}: counted {counted(repeats, 'repeated pair')} once.")
    matrix.eliminate_zeros()
    return matrix


def group_weights(table: Table, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Return each group's weight, which any of its rows may give. The default is 1."""
    weights = np.ones(n_groups)
    if column := table.find("group_weight"):
        given = read_weights(table, column, required=False)
        rows = np.flatnonzero((groups >= 0) & ~np.isnan(given))
        rows = rows[first_occurrences(table, column, given, rows, groups[rows], "group")]
        weights[groups[rows]] = given[rows]
    return weights
