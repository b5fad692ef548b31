"""Read the formats whose cells have types: xlsx, Parquet and JSON Lines."""

import json
import zipfile
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hyperloom.errors import InputError
from hyperloom.io.cells import Cells, as_text, holds_numbers, value_text
from hyperloom.io.files import check_archive, read_text
from hyperloom.io.layout import HEAD_ROWS, Sheet, find_header, transposed


def read_xlsx(path: Path, encoding: str | None) -> Sheet:
    """Read the first visible sheet that holds a table."""
    try:
        check_archive(path)
        with CalamineWorkbook.from_path(path) as book:
            titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            every = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            pages = [page for page in every if page.start]
            # A cover sheet has a single column or a single row.
            page = max(pages, key=lambda page: min(page.height, page.width, 2), default=None)
            if page is None:
                return Sheet([], np.arange(0))
            rows = [list(map(value_text, row)) for row in page.to_python(skip_empty_area=False)]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise InputError(
            f"{path.name} cannot be read as xlsx ({error}). "
            "Save it again as an Excel workbook without a password, or as CSV."
        ) from None
    top = page.start[0] if page.start else 0
    start, repairs = find_header(rows[top : top + HEAD_ROWS], path.name)
    if len(titles) > 1:
        repairs.append(f"{path.name}: read the sheet {page.name!r}, one of {len(titles)}.")
    lines = np.arange(top + start, len(rows)) + 1
    return Sheet(transposed(rows[top + start :]), lines, "row", repairs=repairs)


def read_parquet(path: Path, encoding: str | None) -> Sheet:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet ({error}). Copy or export it again."
        ) from None
    columns = [_plain(cells) for cells in table.columns]
    return Sheet(columns, np.arange(1, len(table) + 1), "row", table.column_names)


def read_json_lines(path: Path, encoding: str | None) -> Sheet:
    text, repairs = read_text(path, encoding)
    records, lines = [], []
    # `splitlines` would also split at the Unicode separators that JSON strings may hold.
    for line, source in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not source.strip():
            continue
        try:
            if not isinstance(record := json.loads(source), dict):
                raise ValueError(f"it starts with {source.strip()[0]!r}")
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{path.name}, line {line} is not a JSON object ({getattr(error, 'msg', error)}). "
                'Write each row on one line, such as {"id": "a", "age": 31}.'
            ) from None
        records.append(record)
        lines.append(line)
    names = list(dict.fromkeys(chain.from_iterable(records)))
    try:
        columns = [_column([record.get(name) for record in records]) for name in names]
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path.name} holds half a character in {error.object[:60]!r}. Remove that \\u escape."
        ) from None
    return Sheet(columns, np.array(lines), names=names, repairs=repairs)


def _plain(cells: Cells) -> Cells:
    """Return numbers as they are and the rest as text. What has no text is refused when used."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    with suppress(pa.ArrowException):
        return cells if holds_numbers(cells) else as_text(cells)
    return cells


def _column(values: list[Any]) -> Cells:
    types = set(map(type, values)) - {type(None)}
    if types & {list, dict}:
        return pa.nulls(len(values), pa.list_(pa.null()))
    if types <= {int, float}:
        # Whole numbers that would lose digits raise, and are kept as text.
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values, pa.float64() if float in types else pa.int64())
    return pa.array(list(map(value_text, values)), pa.large_string())
