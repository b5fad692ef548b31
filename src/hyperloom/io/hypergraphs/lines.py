"""The format with the members of one hyperedge on each line."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import Cells, empty, factorize, matching, normalized
from hyperloom.io.files import read_text
from hyperloom.io.hypergraphs.numbered import HMETIS_HEADER
from hyperloom.io.hypergraphs.records import Records, text_ids
from hyperloom.io.tables.delimited import checked_quotes, split_rows

# A space must follow the sign, since ids may be hashtags. Chats add fences, and Excel `sep=,`.
_COMMENT = re.compile(r"(?<![^\r\n])(?:[#%](?:[ \t][^\r\n]*)?|```\w*|sep=.)(?![^\r\n])")
_QUOTED = re.compile(r'"[^"]*"')


def read_lines(path: Path, encoding: str | None) -> Records:
    """Read one hyperedge a line. Its members are text, and may stand in quotes."""
    text, repairs = read_text(path, encoding)
    if "\0" in text:
        raise InputError(f"{path.name} is not text. Save it with one hyperedge a line, in UTF-8.")
    marked = any(mark in text for mark in "#%`=")
    text, comments = _COMMENT.subn("", text) if marked else (text, 0)
    if comments:
        repairs.append(f"{path.name}: skipped {counted(comments, 'comment line')}.")
    bare = _QUOTED.sub("_", text)
    # A tab at the end of a line separates nothing.
    tabs = "\t" in bare and re.search(r"[^\s,;] *\t[ \t]*[^\s,;]", bare)
    separator = "\t" if tabs else next((mark for mark in ",;" if mark in bare), " ")
    members, sizes, _ = split_rows(checked_quotes(text, separator, path.name), separator)
    cells, _ = normalized(members)
    if not (filled := ~empty(cells)).any():
        raise InputError(f"{path.name} is empty. Write the members of one hyperedge on each line.")
    rows, nodes = factorize(cells.filter(filled))
    if separator != " " and (spaced := matching(nodes, r"\d+(?: +\d+)+")).any():
        repairs.append(
            f"{path.name}: {nodes[int(spaced.argmax())].as_py()[:60]!r} is one id, "
            f"since {separator!r} separates the members elsewhere in the file."
        )
    lines = np.repeat(np.arange(len(sizes)), sizes)[filled]
    columns = np.cumsum(np.diff(lines, prepend=-1) > 0) - 1
    if separator == " " and _starts_as_hmetis(nodes, rows, columns):
        raise InputError(
            f"The first line of {path.name} counts the hyperedges and nodes below it, as in "
            "hMETIS. If that is its format, give it the ending .hgr. If the line is a hyperedge, "
            "put commas between the members on every line."
        )
    edges = range(1, columns[-1] + 2)
    return Records(
        path.name, nodes.to_pylist(), edges, rows, columns, order_inferred=True, repairs=repairs
    )


def _starts_as_hmetis(nodes: Cells, rows: np.ndarray, columns: np.ndarray) -> bool:
    first = " ".join(nodes.take(rows[:4][columns[:4] == 0]).to_pylist())
    if not re.fullmatch(HMETIS_HEADER, first) or not matching(nodes, r"\d{1,18}").all():
        return False
    n_edges, n_nodes, mode = [*map(int, first.split()), 0][:3]
    is_member = (columns > 0) & (columns <= n_edges)
    if mode % 10:
        is_member &= np.diff(columns, prepend=-1) == 0
    members = np.asarray(pc.cast(nodes, pa.int64()))[rows[is_member]]
    in_range = len(members) and 1 <= members.min() <= members.max() <= n_nodes
    return bool(in_range and columns[-1] == n_edges + n_nodes * (mode >= 10))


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
