"""Read an Excel workbook."""

import io
import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from hyperloom.errors import InputError
from hyperloom.io.cells import value_text
from hyperloom.io.files import ARCHIVE_ERRORS, check_archive, read_bytes
from hyperloom.io.limits import check_grid
from hyperloom.io.tables.sheet import HEAD_ROWS, Sheet, find_header

# The column and the row of a cell in a sheet's XML, unless it has only a style and no content.
_FILLED_CELL = re.compile(rb"""[<:]c\s[^<>]*?\br=["']([A-Za-z]{1,9})(\d{1,18})[^<>]*(?<!/)>""")


def read_xlsx(path: Path, encoding: str | None) -> Sheet:
    """Read the first visible sheet that holds a table."""
    data = read_bytes(path)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            check_archive(path, archive)
            for part in archive.namelist():
                _check_extent(archive.read(part), path.name, len(data))
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            titles = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
            every = (book.get_sheet_by_name(title, load_merged_cells=False) for title in titles)
            pages = [page for page in every if page.start]
            # A cover sheet has a single column or a single row.
            page = max(pages, key=lambda page: min(page.height, page.width, 2), default=None)
            if page is None:
                return Sheet([], np.arange(0))
            rows = [list(map(value_text, row)) for row in page.to_python(skip_empty_area=False)]
    except InputError:
        raise
    except (CalamineError, OSError, ValueError, *ARCHIVE_ERRORS) as error:
        raise InputError(
            f"{path.name} cannot be read as xlsx ({error}). "
            "Save it again as an Excel workbook without a password, or as CSV."
        ) from None
    top = page.start[0] if page.start else 0
    start, repairs = find_header(rows[top : top + HEAD_ROWS], path.name)
    if len(titles) > 1:
        repairs.append(f"{path.name}: read the sheet {page.name!r}, one of {len(titles)}.")
    lines = np.arange(top + start, len(rows)) + 1
    grid = np.array(rows[top + start :], dtype=object)
    return Sheet(
        [pa.array(column, pa.large_string()) for column in grid.T], lines, "row", repairs=repairs
    )


def _check_extent(xml: bytes, name: str, size: int) -> None:
    """Refuse a sheet with a far-off cell: the reader would fill the whole rectangle up to it."""
    letters, rows = set(), 0
    for cell in _FILLED_CELL.finditer(xml):
        letters.add(cell[1])
        rows = max(rows, int(cell[2]))
    last = max((one.upper() for one in letters), key=lambda one: (len(one), one), default=b"")
    columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))
    cure = f"Delete the stray cells, which reach column {last.decode()} and row {rows}."
    check_grid(name, rows, columns, size, cure)
