"""Read numbers as people write them: 1,234.5 and 1.234,5 and (12) and 25% and $2.5M."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hyperloom.errors import notify
from hyperloom.io.cells import (
    Cells,
    as_mask,
    empty,
    factorize,
    holds_numbers,
    is_missing,
    matching,
    with_nulls,
)
from hyperloom.io.tables.table import Table, convention_for

_CURRENCY = r"(?:US|R|A|C)?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY"
_MAGNITUDES = {"k": 1e3, "m": 1e6, "b": 1e9, "t": 1e12}
# Without a currency, 5m is a length and 3B a flat.
_SHORTENED = (
    rf"[-+(]?(?:{_CURRENCY}) ?-?[\d.,]+ ?(?i:[kmbt]|mm|[mbt]n|[mb]illion)\)?"
    rf"|-?[\d.,]+ ?(?i:[kmb]) ?(?:{_CURRENCY})|-?[\d.,]+[kKM]|-?\d+[.,]\d+B"
)
_SUFFIX = r"(?P<digit>\d) ?(?P<letter>[kKmMbBtT])[a-zM]*"
_EXPONENT = r"(?:[eE][-+]?\d+)?"
# The second form of grouping is the Indian one: 12,34,567.
_WITH_POINT = (
    r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[, ']\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.\d*)?|\.\d+)"
    + _EXPONENT
)
_WITH_COMMA = r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:[. ']\d{3})+)(?:,\d+)?|,\d+)" + _EXPONENT
_INFINITY = r"(?i)[-+]?(?:inf|infinity|∞)"
_PROBE_ROWS = 200
_NOT_FINITE = "which is infinite. Write a finite number, or empty the cell."


def plain_numbers(table: Table, column: str) -> np.ndarray | None:
    """Return a column that holds only gaps and numbers as programs write them, else None."""
    cells = table.cells(column)
    if holds_numbers(cells):
        return _finite(np.asarray(pc.cast(cells, pa.float64(), safe=False)), table, column)
    try:
        # A cast that fails is slow, so the first rows go ahead.
        for part in (cells[:_PROBE_ROWS], cells):
            values = np.asarray(pc.cast(with_nulls(part, empty(part)), pa.float64()))
    except pa.ArrowInvalid:
        return None
    if not _points_are_decimal(table, column) and _may_group_with_points(cells):
        return None
    if (values > np.floor(values)).any():
        table.conventions.decimal[column] = "."
    return _finite(values, table, column)


def number_like(cells: Cells) -> np.ndarray:
    """Return which cells hold a number, with either decimal mark."""
    return matching(_without_units(cells), f"{_WITH_POINT}|{_WITH_COMMA}|{_INFINITY}")


def read_numbers(table: Table, column: str) -> np.ndarray:
    """Return a column as float64, with NaN for gaps. Any other cell is an error."""
    if (values := plain_numbers(table, column)) is not None:
        return values
    cells = table.cells(column)
    missing, bare = is_missing(cells), _without_units(cells)
    point, comma = matching(bare, _WITH_POINT), matching(bare, _WITH_COMMA)
    if (stray := ~(point | comma | missing)).any():
        row = int(stray.argmax())
        if matching(bare[row : row + 1], _INFINITY)[0]:
            raise table.fault(row, column, _NOT_FINITE)
        raise table.fault(row, column, "where a number belongs. Write one, or empty the cell.")
    decimal = _decimal_mark(table, column, bare, point, comma)
    if decimal is not None:
        table.conventions.decimal[column] = decimal
    digits = with_nulls(bare, missing)
    for grouping in " '" + ("." if decimal == "," else ","):
        digits = pc.replace_substring(digits, grouping, "")
    values = np.asarray(pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()))
    if bare is not cells:
        _check_one_currency(table, column)
        values = _without_percent(values, table, column)
        if (short := matching(cells, _SHORTENED)).any():
            letters = pc.struct_field(pc.extract_regex(cells.filter(short), _SUFFIX), "letter")
            values[short] *= [_MAGNITUDES[letter.lower()] for letter in letters.to_pylist()]
    return _finite(values, table, column)


def _finite(values: np.ndarray, table: Table, column: str) -> np.ndarray:
    if (infinite := np.isinf(values)).any():
        raise table.fault(int(infinite.argmax()), column, _NOT_FINITE)
    return values


def _without_units(cells: Cells) -> Cells:
    """Return the cells without currency, percent sign and magnitude, and with any minus first."""
    if (matching(cells, r"[-+]?[\d.,]*") | is_missing(cells)).all():
        return cells
    codes, values = factorize(cells)
    if (short := matching(values, _SHORTENED)).any():
        values = pc.if_else(short, pc.replace_substring_regex(values, _SUFFIX, r"\1"), values)
    if not pc.all(pc.string_is_ascii(values)).as_py():
        values = pa.array([unicodedata.normalize("NFKC", value) for value in values.to_pylist()])
        values = pc.replace_substring_regex(values, "[\N{MINUS SIGN}\N{EN DASH}]", "-")
        values = pc.replace_substring(values, "\N{RIGHT SINGLE QUOTATION MARK}", "'")
    signs = rf"^([-+(]?) ?(?:{_CURRENCY}) ?| ?(?:{_CURRENCY}|%)(\)?)$"
    values = pc.replace_substring_regex(values, signs, r"\1\2")
    values = pc.replace_substring_regex(values, r"^\((.+)\)$|^(.+)-$", r"-\1\2")
    return values.take(codes)


def _points_are_decimal(table: Table, column: str) -> bool:
    """Whether a column of cells like 1.234 needs no further evidence."""
    # Where the decimal mark is a comma, spreadsheets separate cells with semicolons or tabs.
    if table.conventions.separator == table.fitted.separator == ",":
        return table.fitted.decimal.get(column) != ","
    return table.conventions.separator in (",", "")


def _may_group_with_points(cells: Cells) -> bool:
    """Whether there are points, and the first rows do not show that they are decimal."""
    if any("." in cell and not re.fullmatch(_WITH_COMMA, cell) for cell in cells[:20].to_pylist()):
        return False
    return bool(pc.any(pc.match_substring(cells, ".")).as_py())


def _decimal_marks(table: Table) -> set[str]:
    """Return the decimal marks that the first rows of the number columns leave no doubt about."""
    if table.decimal_marks is not None:
        return table.decimal_marks
    marks = table.decimal_marks = set()
    for column in table.text_columns():
        head = _without_units(table.cells(column)[:_PROBE_ROWS])
        point, comma = matching(head, _WITH_POINT), matching(head, _WITH_COMMA)
        if (point | comma | is_missing(head)).all():
            marks |= {
                mark for mark, only in [(".", point > comma), (",", comma > point)] if any(only)
            }
    return marks


def _decimal_mark(
    table: Table, column: str, bare: Cells, point: np.ndarray, comma: np.ndarray
) -> str | None:
    """Return the decimal mark of a column, or None if its cells have no mark at all."""
    only_point, only_comma = point > comma, comma > point
    if only_point.any() and only_comma.any():
        rare, usual = sorted([only_point, only_comma], key=np.count_nonzero)
        other = int(usual.argmax())
        raise table.fault(
            int(rare.argmax()),
            column,
            f"but {table.line(other)} holds {bare[other].as_py()!r}. "
            "Use one decimal mark, the point or the comma, in the whole column.",
        )
    if only_comma.any():
        return ","
    if only_point.any():
        return "."
    if not (unclear := point & matching(bare, ".*[.,].*")).any():
        return None
    return _ambiguous_mark(table, column, bare, int(unclear.argmax()))


def _ambiguous_mark(table: Table, column: str, bare: Cells, row: int) -> str:
    """Decide on cells like 1,234: by the other columns, the file at fit, then the separator."""
    separator, fitted = table.conventions.separator, table.fitted
    commas = matching(bare, ".*,.*").any()
    if not commas and _points_are_decimal(table, column):
        return "."
    # Where the columns differed at fit, they say nothing about each other.
    differed = column in fitted.decimal and len(set(fitted.decimal.values())) > 1
    if not differed and len(shown := _decimal_marks(table)) == 1:
        return next(iter(shown))
    mark = convention_for(column, fitted.decimal)
    # Semicolons that were not there at fit suggest a program with decimal commas.
    if mark and not (mark == "." and separator == ";" != fitted.separator):
        table.repairs.append(
            f"{table.name}: {mark!r} is the decimal mark in {column!r}, as at fit."
        )
        return str(mark)
    if separator == "," or (not commas and separator != ";"):
        notify(
            f"{table.place(row)}: nothing shows the decimal mark of column {column!r}, so "
            f"{bare[row].as_py()!r} is read as {bare[row].as_py().replace(',', '')}. If that is "
            "wrong, write all numbers with decimal points and without thousands separators."
        )
        if separator == "," and not table.decimal_marks:
            table.decimal_marks = {"."}  # One notice serves for all such columns.
        return "."
    whole = float(bare[row].as_py().replace(",", "").replace(".", ""))
    raise table.fault(
        row,
        column,
        f"which could be {whole:g} or {whole / 1000:g}. Remove the thousands "
        f"separators, or show that they are decimals with a fourth digit: {bare[row]}0.",
    )


def _check_one_currency(table: Table, column: str) -> None:
    found = pc.extract_regex(table.cells(column), f"(?P<sign>{_CURRENCY})")
    codes, signs = factorize(pc.struct_field(found, "sign"))
    if len(signs) > 1:
        raise table.fault(
            int((codes == 1).argmax()),
            column,
            f"but {table.line(int((codes == 0).argmax()))} is in {signs[0]}. "
            "Convert the column to one currency.",
        )


def _without_percent(values: np.ndarray, table: Table, column: str) -> np.ndarray:
    percent = as_mask(pc.match_substring(table.cells(column), "%"))
    if percent.any() and (unsigned := ~percent & (np.abs(values) > 1)).any():
        raise table.fault(
            int(unsigned.argmax()),
            column,
            f"but {table.line(int(percent.argmax()))} is a percentage. "
            "Write the % sign in every cell of the column, or in none.",
        )
    return np.where(percent, values / 100, values)
