"""Columns of cells as Arrow arrays: typed values as text, and text made comparable."""

import datetime
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Cells: TypeAlias = Any
"""An Arrow array or chunked array. Text has no nulls: an empty cell is ``""``."""

NA_VALUES = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "none", "missing", "\\n"}
    | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "."}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
"""What stands for a missing value, in lower case."""
_NA_CELLS = pa.array(["", *NA_VALUES])
LISTS = pa.large_list(pa.large_string())
"""The type of a column in which a file stores lists of texts or whole numbers."""


def holds_text(cells: Cells) -> bool:
    return bool(pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type))


def holds_lists(cells: Cells) -> bool:
    return bool(cells.type == LISTS)


def holds_numbers(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def as_mask(mask: Cells) -> np.ndarray:
    """Return an Arrow array of booleans as a NumPy mask."""
    return np.asarray(mask, dtype=bool)


def matching(cells: Cells, pattern: str) -> np.ndarray:
    """Return which cells match `pattern` in full."""
    return as_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def empty(cells: Cells) -> np.ndarray:
    return np.asarray(pc.binary_length(cells)) == 0


def is_missing(cells: Cells) -> np.ndarray:
    """Return which cells are empty or hold a marker such as NA."""
    return as_mask(pc.is_in(pc.ascii_lower(cells), value_set=_NA_CELLS))


def with_nulls(cells: Cells, mask: np.ndarray) -> Cells:
    """Return `cells` with nulls where `mask` is set."""
    return pc.if_else(mask, pa.scalar(None, cells.type), cells) if mask.any() else cells


def nested_cells(length: int) -> Cells:
    """Return the stand-in for a column of objects or other lists, which is refused when used."""
    return pa.nulls(length, pa.list_(pa.null()))


def factorize(cells: Cells) -> tuple[np.ndarray, Cells]:
    """Return each cell's code, -1 for null, and the distinct values as they first appear."""
    encoded = pc.dictionary_encode(cells)
    if isinstance(encoded, pa.ChunkedArray):
        encoded = encoded.combine_chunks()
    return np.asarray(encoded.indices.fill_null(-1)), encoded.dictionary


def casefolded(text: str) -> str:
    """Return `text` without its differences of case, spacing and character width."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """Return what ``'Group Weight'`` and ``'group_weight'`` have in common."""
    return re.sub(r"[-_ ]", "", casefolded(name))


def near_duplicates(values: Sequence[str]) -> tuple[str, str] | None:
    """Return two of these distinct values that are probably one, such as 'Yes' and 'yes'."""
    seen: dict[str, str] = {}
    for value in values:
        if (other := seen.setdefault(re.sub(r"\.0?$", "", casefolded(value)), value)) != value:
            return other, value
    return None


def normalized(cells: Cells) -> tuple[Cells, int]:
    """Trim each cell and compose its accents. Also return how many cells were trimmed."""
    if all(map(_is_plain, getattr(cells, "chunks", [cells]))):
        return cells, 0
    trimmed = pc.utf8_trim_whitespace(cells)
    count = pc.not_equal(pc.binary_length(trimmed), pc.binary_length(cells))
    if not pc.all(pc.string_is_ascii(trimmed), min_count=0).as_py():
        # macOS stores an accent as a character of its own, which would split one id into two.
        codes, values = factorize(trimmed)
        composed = [unicodedata.normalize("NFC", value) for value in values.to_pylist()]
        trimmed = pa.array(composed, pa.large_string()).take(codes)
    return trimmed, pc.sum(count, min_count=0).as_py()


def _is_plain(chunk: Cells) -> bool:
    """Whether the text is ASCII without white space, which one pass over its bytes shows."""
    # As signed bytes, everything beyond ASCII is negative.
    data = np.frombuffer(chunk.buffers()[2] or b"", dtype=np.int8)
    return bool(data.min(initial=127) > ord(" "))


def as_text(cells: Cells) -> Cells:
    """Return typed cells as a person would write them: 7.0 is '7', and midnight is left out."""
    if holds_text(cells):
        return cells.fill_null("")
    text = pc.cast(cells, pa.large_string())
    if pa.types.is_floating(cells.type):
        # Arrow writes long whole numbers, which are often ids, with an exponent.
        values = np.asarray(pc.cast(cells, pa.float64()))
        whole = (values == np.floor(values)) & (np.abs(values) < 2**63)
        digits = pc.cast(np.where(whole, values, 0).astype(np.int64), text.type)
        text = with_nulls(pc.if_else(whole, digits, text), np.isnan(values))
    elif pa.types.is_decimal(cells.type) or pa.types.is_timestamp(cells.type):
        text = pc.replace_substring_regex(text, r"( 00:00:00)?(\.0+)?$", "")
    return text.fill_null("")


def value_text(value: Any) -> str:
    """Return one Python value as `as_text` would write it."""
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) < 2**63:
            return str(int(value))
        case float() if np.isnan(value):
            return ""
        case datetime.datetime():
            return str(value).removesuffix(" 00:00:00")
    return str(value)


def arrow_buffer(data: str | bytes) -> pa.Buffer:
    """Return a copy of `data`, as UTF-8 if it is text, for Arrow's readers.

    Their threads let go of a buffer late. If Python owned it and is exiting by then, that crashes.
    """
    return pa.scalar(data, pa.large_binary()).as_buffer()
