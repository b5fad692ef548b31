"""Read JSON Lines: one object a line."""

from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hyperloom.errors import InputError
from hyperloom.io.cells import Cells, nested_cells, value_text
from hyperloom.io.files import parse_json, read_text
from hyperloom.io.layout import Sheet
from hyperloom.io.limits import check_grid


def read_json_lines(path: Path, encoding: str | None) -> Sheet:
    text, repairs = read_text(path, encoding)
    records, lines = [], []
    # `splitlines` would also split at the Unicode separators that JSON strings may hold.
    for line, source in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        if not source.strip():
            continue
        try:
            if not isinstance(record := parse_json(source), dict):
                raise ValueError(f"it starts with {source.strip()[0]!r}")
        except ValueError as error:
            raise InputError(
                f"{path.name}, line {line} is not a JSON object ({getattr(error, 'msg', error)}). "
                'Write each row on one line, such as {"id": "a", "age": 31}.'
            ) from None
        records.append(record)
        lines.append(line)
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_grid(path.name, len(records), len(names), len(text), "Use the same keys on every line.")
    columns = [json_column([record.get(name) for record in records]) for name in names]
    return Sheet(columns, np.array(lines), names=names, repairs=repairs)


def json_column(values: list[Any]) -> Cells:
    """Return JSON values as numbers if all are, else as text. Nested ones are refused when used."""
    types = set(map(type, values)) - {type(None)}
    if types & {list, dict}:
        return nested_cells(len(values))
    if types <= {int, float}:
        # Whole numbers that would lose digits raise, and are kept as text.
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values, pa.float64() if float in types else pa.int64())
    return pa.array(list(map(value_text, values)), pa.large_string())
