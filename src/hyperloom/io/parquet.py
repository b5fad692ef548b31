"""Read Parquet, in which a few bytes can stand for any number of rows."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from hyperloom.errors import InputError
from hyperloom.io.cells import Cells, as_text, holds_numbers, nested_cells
from hyperloom.io.files import check_file
from hyperloom.io.layout import Sheet
from hyperloom.io.limits import check_unpacked, unpacked_limit


def read_parquet(path: Path, encoding: str | None) -> Sheet:
    check_file(path)
    try:
        with ParquetFile(path) as file:
            # Lists are not read at all: one row of them can be of any size.
            nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
            names = [name for name in file.schema_arrow.names if name not in nested]
            table = _within_limits(file, names, path)
        table.validate(full=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read as Parquet ({error}). Copy or export it again."
        ) from None
    columns = [*map(_plain, table.columns), *(nested_cells(len(table)) for _ in nested)]
    return Sheet(columns, np.arange(1, len(table) + 1), "row", table.column_names + nested)


def _within_limits(file: Any, names: list[str], path: Path) -> pa.Table:
    # Arrow aborts the process when asked about a damaged column chunk, so only totals are used.
    leaves = [file.schema.column(at) for at in range(file.metadata.num_columns)]
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    width = sum(max(leaf.length, 4) for leaf in leaves)
    check_unpacked(path, sum(max(one.total_byte_size, one.num_rows * width) for one in groups))

    # A text that many rows repeat is stored once, in a dictionary that comes with the first row.
    texts = [one.path for one in leaves if one.physical_type == "BYTE_ARRAY" and one.path in names]
    with ParquetFile(path, read_dictionary=texts) as packed:
        most = 0
        for at, group in enumerate(groups):
            for cells in next(packed.iter_batches(1, [at], texts), pa.table({})).columns:
                most += group.num_rows * (pc.max(_entry_lengths(cells)).as_py() or 0)
        if most <= unpacked_limit(path):
            return file.read(names)
        table = packed.read(names)
    parts = (part for cells in table.columns for part in cells.chunks if hasattr(part, "indices"))
    lengths = (_entry_lengths(part).take(part.indices) for part in parts)
    check_unpacked(path, sum(pc.sum(part, min_count=0).as_py() for part in lengths))
    return table


def _entry_lengths(cells: Cells) -> Cells:
    return pc.binary_length(cells.dictionary) if hasattr(cells, "indices") else pa.array([0])


def _plain(cells: Cells) -> Cells:
    """Return numbers as they are and the rest as text. What has no text is refused when used."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    with suppress(pa.ArrowException):
        return cells if holds_numbers(cells) else as_text(cells)
    return cells
