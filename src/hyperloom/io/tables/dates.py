"""Read dates in their usual spellings, without guessing between day and month."""

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from hyperloom.io.cells import Cells, factorize, is_missing, matching, with_nulls
from hyperloom.io.tables.table import Table, convention_for

_TIME = r"(?:(?:T|,? +)\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:[12]\d{3}|\d\d)"
_YEAR_FIRST = r"[12]\d{3}(?:[-/.]\d\d?[-/.]\d\d?|年\d\d?月\d\d?日)"
# With dots, a short year needs two digits in every part: 1.2.10 is a version.
_YEAR_LAST = rf"\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\.\d\d?\.[12]\d{{3}}|[0-3]\d\.[01]\d\.\d\d"
_NAMED = rf"(?:[a-z]{{3,9}}, )?(?:{_DAY}[- ]{_MONTH}|{_MONTH} {_DAY}),?[- ]{_YEAR}"
_DATE = f"(?i)(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED}){_TIME}"
_CURE = "Write dates as 2024-01-31"


def date_like(cells: Cells) -> np.ndarray:
    """Return which cells are spelt like a date."""
    return matching(cells, _DATE)


def read_dates(table: Table, column: str) -> np.ndarray:
    """Return a column as datetime64, with NaT for gaps. Times with a zone become UTC."""
    cells = table.strings(column)
    codes, values = factorize(with_nulls(cells, is_missing(cells)))
    spelt = date_like(values)
    if not spelt.all():
        row = int((codes == spelt.argmin()).argmax())
        raise table.fault(row, column, f"where a date belongs. {_CURE}, or empty the cell.")
    text = _year_first(values, codes, table, column).to_pandas()
    dates = _parsed(text, "ISO8601")
    unread = np.isnat(dates)
    # The lenient parser would read 2024-13-01 as the 13th of January.
    lenient = unread & ~text.str.match(r"\d{4}-(?:1[3-9]|[2-9]\d)").to_numpy(dtype=bool)
    dates[lenient] = _parsed(text[lenient], "mixed")
    if (impossible := np.isnat(dates)).any():
        row = int((codes == impossible.argmax()).argmax())
        raise table.fault(row, column, f"which is not in the calendar. {_CURE}, or empty the cell.")
    return np.append(dates, np.datetime64("NaT"))[codes]


def _parsed(text: pd.Series, spelling: str) -> np.ndarray:
    dates = pd.to_datetime(text, format=spelling, errors="coerce", utc=True)
    return np.array(dates.dt.tz_localize(None), dtype="datetime64[us]")


def _year_first(values: Cells, codes: np.ndarray, table: Table, column: str) -> Cells:
    """Rewrite the dates that are all digits as year-month-day."""
    if matching(values, r"\d{4}-.*").all():
        return values
    day_first = _is_day_first(values, codes, table, column)
    for pattern, replacement in (
        (r"^(\d\d?[-/.]\d\d?[-/.])([0-6]\d)\b", r"\120\2"),
        (r"^(\d\d?[-/.]\d\d?[-/.])([7-9]\d)\b", r"\119\2"),
        (r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})", r"\3-\2-\1" if day_first else r"\3-\1-\2"),
        (r"^(\d{4})[/.年](\d\d?)[/.月](\d\d?)日?", r"\1-\2-\3"),
    ):
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def _is_day_first(values: Cells, codes: np.ndarray, table: Table, column: str) -> bool:
    parts = values.to_pandas().str.extract(r"^(\d\d?)([-/.])(\d\d?)[-/.]").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)

    def row_of(mask: pd.Series) -> int:
        return int((codes == mask.idxmax()).argmax())

    if (first > 12).any() and (second > 12).any():
        raise table.fault(
            row_of(second > 12),
            column,
            f"with the month first, but {table.line(row_of(first > 12))} has the day first. "
            f"{_CURE}.",
        )
    if (first > 12).any() or (second > 12).any():
        day_first = table.conventions.day_first[column] = bool((first > 12).any())
        return day_first
    # No country writes the month first with dots.
    if not (unclear := (first != second) & (parts[1] != ".")).any():
        return True
    if (fitted := convention_for(column, table.fitted.day_first)) is not None:
        part = "day" if fitted else "month"
        table.repairs.append(f"{table.name}: the {part} is first in {column!r}, as at fit.")
        return bool(fitted)
    raise table.fault(
        row_of(unclear), column, f"which could have the day or the month first. {_CURE}."
    )
