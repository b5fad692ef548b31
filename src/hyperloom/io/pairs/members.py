"""A table of memberships as an incidence matrix."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import scipy.sparse as sp

from hyperloom.errors import InputError, notify
from hyperloom.io.cells import Cells, empty, factorize, value_text, with_nulls
from hyperloom.io.files import InMemory
from hyperloom.io.pairs.columns import member_columns
from hyperloom.io.pairs.rows import (
    check_known,
    complete_rows,
    group_weights,
    id_cells,
    pair_matrix,
    positions,
)
from hyperloom.io.tables import Table, read_table


def member_matrix(
    table: Table, node: str, group: str, weight: str | None, known: Cells
) -> tuple[sp.csr_array, np.ndarray, Cells]:
    """Return the memberships of the `known` nodes, and the groups' weights and ids."""
    complete = complete_rows(table, [node, group])
    # Hashing the two columns takes most of the time, and Arrow releases the GIL for it.
    with ThreadPoolExecutor(1) as pool:
        encoded = pool.submit(factorize, with_nulls(table.strings(group), ~complete))
        nodes = positions(table.strings(node), known)
    groups, group_ids = encoded.result()
    check_known(table, node, complete & (nodes < 0), "the table")
    table.note_near_duplicates(group, group_ids, "groups")
    rows, shape = np.flatnonzero(complete), (len(known), len(group_ids))
    incidence = pair_matrix(table, rows, (nodes[rows], groups[rows]), shape, weight)
    weights = group_weights(table, groups, len(group_ids))
    return incidence, weights, group_ids


def pair_frame(pairs: Any, ends: list[str]) -> pd.DataFrame | None:
    """Return a DataFrame, list or array of pairs as a table, or None if it is none of those."""
    if isinstance(pairs, list | np.ndarray) and np.array(pairs, object).shape[1:] in ((2,), (3,)):
        return pd.DataFrame(pairs).rename(columns=dict(enumerate([*ends, "weight"])))
    if not isinstance(pairs, pd.DataFrame):
        return None
    return pairs.reset_index() if pairs.shape[1] == 1 else pairs


def read_pairs_in_memory(
    pairs: Any, nodes: list[Any] | None
) -> tuple[sp.csr_array, np.ndarray, list[Any], list[Any]]:
    """Return the incidence matrix, the weights, and the user's own ids of the nodes and groups."""
    pairs = pairs.to_frame() if isinstance(pairs, pd.Series) else pairs
    if (frame := pair_frame(pairs, ["node", "group"])) is None:
        raise InputError(
            "pairs must be a DataFrame, or a list or array of (node, group) pairs, not this "
            f"{type(pairs).__name__}. For lists of members, use Hypergraph.from_edges."
        )
    table = read_table(InMemory("pairs", frame))
    n_repairs = len(table.repairs)
    node, group, weight = member_columns(table, id_cells([]))
    if table.columns == [node, group]:  # That is the documented order, which needs no notice.
        del table.repairs[n_repairs:]
    cells = table.strings(node)
    if nodes is None:
        known = id_cells(pc.unique(cells.filter(~empty(cells))).to_pylist())
        nodes = _own_ids(frame, table, node, known)
    else:
        known = id_cells([value_text(one).strip() for one in nodes])
        if (unknown := ~empty(cells) & (positions(cells, known) < 0)).any():
            raise table.fault(int(unknown.argmax()), node, "which is not in nodes=. Add it there.")
    incidence, weights, groups = member_matrix(table, node, group, weight, known)
    for repair in table.repairs:
        notify(repair)
    return incidence, weights, nodes, _own_ids(frame, table, group, groups)


def _own_ids(frame: pd.DataFrame, table: Table, column: str, texts: Cells) -> list[Any]:
    """Return the values of a column that were read as `texts`."""
    values = frame[next(name for name in frame.columns if str(name).strip() == column)]
    firsts = values.iloc[positions(texts, table.strings(column))].tolist()
    # A column of whole numbers turns into floats as soon as it has a gap.
    firsts = [int(v) if isinstance(v, float) and v.is_integer() else v for v in firsts]
    pairs = zip(firsts, texts.to_pylist(), strict=True)
    return [text if isinstance(value, str) else value for value, text in pairs]
