"""Read records in JSON: an array of objects, or one object a line."""

from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from hyperloom.errors import InputError
from hyperloom.io.cells import LISTS, Cells, nested_cells, value_text
from hyperloom.io.files import parse_json, read_text
from hyperloom.io.limits import check_grid
from hyperloom.io.tables.sheet import Sheet


def read_json(path: Path, encoding: str | None) -> Sheet:
    text, repairs = read_text(path, encoding)
    is_array = text.lstrip().startswith("[")
    # `splitlines` would also split at the Unicode separators that JSON strings may hold.
    sources = [text] if is_array else text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    records, lines = list[Any](), []
    for line, source in enumerate(sources, 1):
        if not source.strip():
            continue
        try:
            found = parse_json(source) if is_array else [parse_json(source)]
            if strays := [one for one in found if not isinstance(one, dict)]:
                raise ValueError(f"it holds {strays[0]!r:.40}")
        except ValueError as error:
            if is_array:
                fault = f" is not a JSON array of objects ({error})"
            else:
                fault = f", line {line} is not a JSON object ({getattr(error, 'msg', error)})"
            raise InputError(
                f'{path.name}{fault}. Write each row as an object, such as {{"id": "a", "age": 31}}'
                ", on a line of its own or in one array."
            ) from None
        records += found
        lines.append(line)
    names = list(dict.fromkeys(chain.from_iterable(records)))
    check_grid(path.name, len(records), len(names), len(text), "Use the same keys in every row.")
    columns = [json_column([record.get(name) for record in records]) for name in names]
    places = np.arange(1, len(records) + 1) if is_array else np.array(lines)
    return Sheet(columns, places, "record" if is_array else "line", names, repairs=repairs)


def json_column(values: list[Any]) -> Cells:
    """Return JSON values as numbers if all are, else as text or lists of it. Objects have none."""
    types = set(map(type, values)) - {type(None)}
    if types & {list, dict}:
        lists = [v if isinstance(v, list | None) else [v] for v in values]
        if set(map(type, chain.from_iterable(filter(None, lists)))) & {list, dict, float}:
            return nested_cells(len(values))
        return pa.array([items and list(map(value_text, items)) for items in lists], LISTS)
    if types <= {int, float}:
        # Whole numbers that would lose digits raise, and are kept as text.
        with suppress(OverflowError, pa.ArrowInvalid):
            return pa.array(values, pa.float64() if float in types else pa.int64())
    return pa.array(list(map(value_text, values)), pa.large_string())
