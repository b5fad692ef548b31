"""Write a table of results as CSV, TSV, JSON Lines, Parquet or xlsx."""

import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from traceback import clear_frames
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.cells import Cells, holds_numbers, holds_text, matching

_FORMULA = r"(?s)(?:[\t\r]|\s*[-+=@]).*"
_HARMLESS = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[-+]"
_SPLITS_IN_SHEET = r'(?s)".*|.*[\t\r\n].*'
_XLSX_ROWS, _XLSX_COLUMNS, _XLSX_CHARACTERS = 1_048_575, 16_384, 32_767


def check_ending(path: Path) -> None:
    """Refuse a name whose ending `write_table` does not know."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Cannot write {path.name}. End its name in one of {', '.join(_WRITERS)}.")


def write_table(frame: pd.DataFrame, path: str | Path, exact_copy: str | None = None) -> None:
    """Write `frame` without its index, in the format that the ending of `path` names.

    If a CSV file cannot keep every value as it is, a notice points to the file `exact_copy`.
    """
    check_ending(path := Path(path))
    table, write = _as_arrow(frame), _WRITERS[path.suffix.lower()]
    if write is _write_csv:
        table, count = _without_formulas(table)
        if count:
            exact = f"use {exact_copy}" if exact_copy else "write .parquet or .xlsx"
            notify(
                f"Put an apostrophe before {counted(count, 'cell')} in {path.name} that a "
                f"spreadsheet would run as a formula. For the exact values, as a join needs them, "
                f"{exact}."
            )
    write(table, path)


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """Return what `write_table` would write into a CSV file."""
    _fill_csv(file := io.BytesIO(), _without_formulas(_as_arrow(frame))[0], ",")
    return file.getvalue()


def guarded_lines(texts: pd.Series) -> str:
    """Return one text on each line, so that each stays one cell of text when pasted in a sheet."""
    cells = _guarded(pa.array(texts, pa.string()))[0]
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return "\n".join(pc.if_else(matching(cells, _SPLITS_IN_SHEET), quoted, cells).to_pylist())


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = [pa.array(values) for _, values in frame.items()]
    columns = [
        cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
        for cells in columns
    ]
    return pa.table(columns, names=[str(name) for name in frame.columns])


def _write_parquet(table: pa.Table, path: Path) -> None:
    # Floats hardly repeat, and trying a dictionary on them takes most of the time.
    text = [name for name in table.column_names if holds_text(table[name])]
    pyarrow.parquet.write_table(table, path, use_dictionary=text)


def _write_json_lines(table: pa.Table, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in table.to_pylist())


def _write_csv(table: pa.Table, path: Path) -> None:
    with path.open("wb") as file:
        _fill_csv(file, table, "\t" if path.suffix.lower() == ".tsv" else ",")


def _fill_csv(file: BinaryIO, table: pa.Table, separator: str) -> None:
    for part in ([pa.array([name]) for name in table.column_names], table.columns):
        # Arrow quotes all text or none.
        quote = any(holds_text(c) and matching(c, r'(?s).*[",\t\r\n].*').any() for c in part)
        options = pyarrow.csv.WriteOptions(
            include_header=False,
            delimiter=separator,
            quoting_style="needed" if quote else "none",
        )
        pyarrow.csv.write_csv(pa.table(part, names=table.column_names), file, options)


def _without_formulas(table: pa.Table) -> tuple[pa.Table, int]:
    """Also return how many cells were changed."""
    guarded = [_guarded(cells) for cells in (pa.array(table.column_names), *table.columns)]
    (header, *columns), counts = zip(*guarded, strict=True)
    return pa.table(columns, names=header.to_pylist()), sum(counts)


def _guarded(cells: Cells) -> tuple[Cells, int]:
    """Put an apostrophe before text that a spreadsheet would run. Also return how often."""
    if not holds_text(cells):
        return cells, 0
    cells = cells.fill_null("")
    risky = matching(cells, _FORMULA)
    if not risky.any():
        return cells, 0
    risky = risky & ~matching(cells, _HARMLESS)
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), int(risky.sum())


def _write_xlsx(table: pa.Table, path: Path) -> None:
    import xlsxwriter  # type: ignore[import-untyped]
    from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped]

    lengths = [pc.max(pc.utf8_length(c)).as_py() or 0 for c in table.columns if holds_text(c)]
    if (
        len(table) > _XLSX_ROWS
        or table.num_columns > _XLSX_COLUMNS
        or max(lengths, default=0) > _XLSX_CHARACTERS
    ):
        raise InputError(
            f"{path.name} would not fit a sheet, which holds {_XLSX_ROWS:,} rows, "
            f"{_XLSX_COLUMNS:,} columns and {_XLSX_CHARACTERS:,} characters a cell. "
            "Write .parquet or .csv instead."
        )
    # In memory, since an archive that fails on a full disk fails again when it is collected.
    archive = io.BytesIO()
    with TemporaryDirectory(dir=path.parent) as scratch:
        options = {"constant_memory": True, "nan_inf_to_errors": True, "tmpdir": scratch}
        book = xlsxwriter.Workbook(archive, options)
        _fill_sheet(book.add_worksheet(), table)
        try:
            book.close()
        except FileCreateError as error:
            (cause,) = error.args
            clear_frames(cause.__traceback__)  # Closes the archive while its buffer is open.
            raise cause from None
    path.write_bytes(archive.getbuffer())


def _fill_sheet(sheet: Any, table: pa.Table) -> None:
    # The plain `write` would turn text into formulas and links.
    writers = [
        sheet.write_number if holds_numbers(c) else sheet.write_string for c in table.columns
    ]
    values = [(c if holds_numbers(c) else c.cast(pa.string())).to_pylist() for c in table.columns]
    for column, name in enumerate(table.column_names):
        sheet.write_string(0, column, name)
    for row, cells in enumerate(zip(*values, strict=True), 1):
        for column, value in enumerate(cells):
            if value is not None:
                writers[column](row, column, value)


_WRITERS = {
    ".csv": _write_csv,
    ".tsv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}
