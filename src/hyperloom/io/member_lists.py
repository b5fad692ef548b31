"""The formats that list members by their ids: one hyperedge a line, and membership tables."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import blanked, empty, encode, matching, tidied
from hyperloom.io.files import read_text
from hyperloom.io.pairs import id_cells, pair_matrix, read_pairs
from hyperloom.io.records import Records, text_ids
from hyperloom.io.results import write_table
from hyperloom.io.structure import group_weights, member_columns
from hyperloom.io.tables import listed

# A space must follow the sign, since ids may be hashtags.
_COMMENT = re.compile(r"(?<![^\r\n])[#%](?:[ \t][^\r\n]*)?(?![^\r\n])")
_QUOTED = re.compile(r'"[^"]*"')


def read_lines(path: Path, encoding: str | None) -> Records:
    """Read one hyperedge a line. Its members are text, and may stand in quotes."""
    text, repairs = read_text(path, encoding)
    if "\0" in text:
        raise InputError(f"{path.name} is not text. Save it with one hyperedge a line, in UTF-8.")
    text, comments = _COMMENT.subn("", text) if "#" in text or "%" in text else (text, 0)
    if comments:
        repairs.append(f"{path.name}: skipped {counted(comments, 'comment line')}.")
    bare = _QUOTED.sub("_", text)
    # A tab at the end of a line separates nothing.
    tabs = "\t" in bare and re.search(r"[^\s,;] *\t[ \t]*[^\s,;]", bare)
    separator = "\t" if tabs else next((mark for mark in ",;" if mark in bare), " ")
    source = io.StringIO(text, newline="")
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True, strict=True)
    members, sizes = list[str](), []
    try:
        for row in reader:
            members += row
            sizes.append(len(row))
    except csv.Error as error:
        raise InputError(
            f"{path.name}, line {reader.line_num} cannot be read ({error}). "
            "Close each quote at the end of its id, and write a quote inside one twice."
        ) from None
    cells, _ = tidied(pa.array(members, pa.large_string()))
    if not (filled := ~empty(cells)).any():
        raise InputError(f"{path.name} is empty. Write the members of one hyperedge on each line.")
    rows, nodes = encode(cells.filter(filled))
    if separator != " " and (spaced := matching(nodes, r"\d+(?: +\d+)+")).any():
        repairs.append(
            f"{path.name}: {nodes[int(spaced.argmax())].as_py()[:60]!r} is one id, "
            f"since {separator!r} separates the members elsewhere in the file."
        )
    lines = np.repeat(np.arange(len(sizes)), sizes)[filled]
    columns = np.cumsum(np.diff(lines, prepend=-1) > 0) - 1
    edges = range(1, columns[-1] + 2)
    return Records(
        path.name, nodes.to_pylist(), edges, rows, columns, order_inferred=True, repairs=repairs
    )


def write_lines(records: Records, path: Path) -> None:
    ids = text_ids(records.nodes, "node", records.name).cast(pa.string())
    if (broken := matching(ids, r"(?s).*[\r\n\x00].*")).any():
        raise InputError(
            f"The node id {records.nodes[int(broken.argmax())]!r} does not fit on a line of "
            f"{path.name}. Write HIF or a table instead."
        )
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(ids, '"', '""'), '"', "")
    ids = pc.if_else(matching(ids, r'[#%]|.*[\s,;"\x{feff}].*'), quoted, ids)
    by_edge = records.incidence().T.tocsr()
    members = pa.LargeListArray.from_arrays(by_edge.indptr, ids.take(by_edge.indices))
    lines = filter(None, pc.binary_join(members, ",").to_pylist())
    path.write_text("\n".join([*lines, ""]), "utf-8", newline="\n")


def read_memberships(path: Path, encoding: str | None) -> Records:
    """Read a table of memberships. Half a pair is an isolated node or an empty hyperedge."""
    table = read_pairs(path, ["id"], id_cells([]), encoding)
    node, group, weight = member_columns(table)
    (rows, nodes), (columns, edges) = (
        encode(blanked(cells, empty(cells))) for cells in map(table.strings, (node, group))
    )
    if not len(nodes):
        raise InputError(f"Column {node!r} of {table.name} is empty. Fill in the nodes.")
    used = (node, group, weight, table.find("group_weight"))
    if unused := [column for column in table.columns if column not in used]:
        table.repairs.append(f"{table.name}: left out {listed(unused)}.")
    whole = np.flatnonzero((rows >= 0) & (columns >= 0))
    shape = len(nodes), len(edges)
    matrix = pair_matrix(table, whole, (rows[whole], columns[whole]), shape, weight).tocoo()
    weights = {"hyperedge": group_weights(table, columns, len(edges)), "membership": matrix.data}
    return Records(
        table.name,
        nodes.to_pylist(),
        edges.to_pylist(),
        matrix.row,
        matrix.col,
        {level: values for level, values in weights.items() if (values != 1).any()},
        order_inferred=True,
        repairs=table.repairs,
    )


def write_memberships(records: Records, path: Path) -> None:
    nodes = text_ids(records.nodes, "node", records.name).to_pylist()
    edges = text_ids(records.edges, "hyperedge", records.name).to_pylist()
    write_table(membership_frame(records, pd.Index(nodes), pd.Index(edges)), path)


def membership_frame(records: Records, nodes: pd.Index, edges: pd.Index) -> pd.DataFrame:
    """Return a row for each membership, then one for each isolated node and empty hyperedge."""
    matrix = records.incidence().tocoo()
    isolated, unused = (
        np.flatnonzero(np.bincount(used, minlength=count) == 0)
        for used, count in zip(matrix.coords, matrix.shape, strict=True)
    )
    rows = np.concatenate([matrix.row, isolated, np.full(len(unused), -1)])
    columns = np.concatenate([matrix.col, np.full(len(isolated), -1), unused])
    # Position -1 is not in a Series, and so becomes a missing value.
    parts = {"node": pd.Series(nodes).reindex(rows), "group": pd.Series(edges).reindex(columns)}
    if (matrix.data != 1).any():
        parts["weight"] = pd.Series(matrix.data).reindex(range(len(rows)))
    if ((weights := records.magnitudes("hyperedge")) != 1).any():
        parts["group_weight"] = pd.Series(weights).reindex(columns)
    return pd.DataFrame({name: part.reset_index(drop=True) for name, part in parts.items()})
