"""The format with the members of one hyperedge on each line."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import InputError, counted
from hyperloom.io.cells import empty, encode, matching, tidied
from hyperloom.io.files import read_text
from hyperloom.io.records import Records, text_ids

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
