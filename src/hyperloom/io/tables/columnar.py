"""Read Parquet and Feather, in which a few bytes can stand for any number of rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.feather
from pyarrow.parquet import ParquetFile

from hyperloom.errors import InputError
from hyperloom.io.cells import LISTS, Cells, arrow_buffer, as_text, holds_numbers, nested_cells
from hyperloom.io.files import check_file, ending, read_bytes
from hyperloom.io.limits import check_unpacked, unpacked_limit
from hyperloom.io.tables.sheet import Sheet

_FRAME_STARTS = [0x184D2204, 0xFD2FB528]  # Of LZ4 and of Zstandard.
_ITEM_BYTES = 16


def read_parquet(path: Path, encoding: str | None) -> Sheet:
    """Read a file, or a folder of them. A subfolder called KEY=VALUE gives its rows a column."""
    check_file(path)
    inside = (part.relative_to(path) for part in sorted(path.rglob("*")) if part.is_file())
    parts = [part for part in inside if not any(name[0] in "._" for name in part.parts)]
    tables, size, limit = [], 0, unpacked_limit(path)
    with _reading(path, "Parquet"):
        for part in parts or [Path()]:
            file = path / part
            source = file if ending(file) == file.suffix.lower() else arrow_buffer(read_bytes(file))
            table, size = _read_part(source, size, limit)
            check_unpacked(path, size)
            for key, _, value in (name.partition("=") for name in part.parts[:-1] if "=" in name):
                value = unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
                if key not in table.column_names:
                    table = table.append_column(key, pa.repeat(value, len(table)))
            tables.append(table)
        return _sheet(pa.concat_tables(tables, promote_options="permissive") if parts else table)


def read_feather(path: Path, encoding: str | None) -> Sheet:
    data = read_bytes(path)
    # Arrow tells no sizes before it unpacks, but each compressed buffer follows its own length.
    words = np.frombuffer(data, "<i8", len(data) // 8)
    lengths = words[:-1][np.isin(words[1:] & 0xFFFFFFFF, _FRAME_STARTS)]
    check_unpacked(path, int(lengths[(lengths > 0) & (lengths < 2**48)].sum(dtype=float)))
    with _reading(path, "Feather"):
        table = pyarrow.feather.read_table(pa.BufferReader(data))
        check_unpacked(path, 4 * table.num_rows * table.num_columns + _repeated_text(table))
        return _sheet(table)


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(
            f"{path.name} cannot be read as {kind} ({error}). Copy or export it again."
        ) from None


def _sheet(table: pa.Table) -> Sheet:
    table.validate(full=True)
    rows = np.arange(1, len(table) + 1)
    return Sheet(list(map(plain_cells, table.columns)), rows, "row", table.column_names)


def _read_part(data: Path | pa.Buffer, size: int, limit: int) -> tuple[pa.Table, int]:
    """Return a file's table, and `size` plus its bytes. Past `limit`, the table is left unread."""
    file = ParquetFile(data)
    # Lists are read apart: one row of them can be of any size.
    nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
    names = [name for name in file.schema_arrow.names if name not in nested]
    # Arrow aborts the process when asked about a damaged column chunk, so only totals are used.
    leaves = [file.schema.column(at) for at in range(file.metadata.num_columns)]
    groups = [file.metadata.row_group(at) for at in range(file.num_row_groups)]
    width = sum(max(leaf.length, 4) for leaf in leaves)
    stored = sum(max(one.total_byte_size, one.num_rows * width) for one in groups)
    if size + stored > limit:
        return None, size + stored

    # A text that many rows repeat is stored once, in a dictionary that comes with the first row.
    texts = [one.path for one in leaves if one.physical_type == "BYTE_ARRAY" and one.path in names]
    packed, most = ParquetFile(data, read_dictionary=texts), 0
    for at, group in enumerate(groups):
        for cells in next(packed.iter_batches(1, [at], texts), pa.table({})).columns:
            most += group.num_rows * (pc.max(_entry_lengths(cells)).as_py() or 0)
    table = (file if size + most <= limit else packed).read(names)
    size += max(stored, table.nbytes, _repeated_text(table))
    for name in nested:
        lists, more = _read_lists(data, name, limit - size)
        table, size = table.append_column(name, lists), size + more
    return table, size


def _read_lists(data: Path | pa.Buffer, name: str, room: int) -> tuple[Cells, int]:
    """Return a nested column and its bytes, or a stand-in unless it is plain lists that fit."""
    file = ParquetFile(data)
    unread = nested_cells(file.metadata.num_rows), 0
    fields = [field for field in file.schema_arrow if field.name == name]
    if len(fields) > 1 or not _is_plain_list(fields[0].type):
        return unread
    leaf = [path[0] for path in file.reader.column_paths].index(name)
    # A scan takes little memory. It raises on a damaged chunk, about which Arrow may not be asked.
    file.reader.scan_contents([leaf])
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    if (size := _ITEM_BYTES * sum(group.column(leaf).num_values for group in groups)) > room:
        return unread
    packed = ParquetFile(data, read_dictionary=[file.schema.column(leaf).path])
    lists = packed.reader.read_all([leaf]).column(0)
    size += _repeated_text(pa.table({name: pc.list_flatten(lists)}))
    return (lists.cast(LISTS), size) if size <= room else unread


def _is_plain_list(kind: pa.DataType) -> bool:
    """Whether it is a list of texts or whole numbers, and not a vector or a list of objects."""
    if not (pa.types.is_list(kind) or pa.types.is_large_list(kind)):
        return False
    item = kind.value_type
    item = item.value_type if pa.types.is_dictionary(item) else item
    return item in (pa.string(), pa.large_string(), pa.null()) or pa.types.is_integer(item)


def _repeated_text(table: pa.Table) -> int:
    """Return the bytes that the table's dictionaries stand for."""
    parts = (part for cells in table.columns for part in cells.chunks if hasattr(part, "indices"))
    texts = (part for part in parts if not pa.types.is_primitive(part.dictionary.type))
    return sum(pc.sum(_entry_lengths(part).take(part.indices)).as_py() or 0 for part in texts)


def _entry_lengths(cells: Cells) -> Cells:
    return pc.binary_length(cells.dictionary) if hasattr(cells, "indices") else pa.array([0])


def plain_cells(cells: Cells) -> Cells:
    """Return numbers as they are and the rest as text. What has no text is refused when used."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    with suppress(pa.ArrowException):
        if _is_plain_list(cells.type) and cells.type != nested_cells(0).type:
            return cells.cast(LISTS)
        return cells if holds_numbers(cells) else as_text(cells)
    return cells
