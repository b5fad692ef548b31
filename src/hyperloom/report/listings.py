"""Lists of rows to act on. Each is a file beside the page, which can copy and save it too."""

import base64
import gzip
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hyperloom.io.results import csv_bytes, guarded_lines

DOUBTED, TO_LABEL, ERRORS = "doubted-labels.csv", "label-next.csv", "worst-errors.csv"
LISTED = 100
"""How many rows of a list the page shows."""
TRACED, NAMED = 30, 8
"""How many classes or tags lead to their wrong rows, and how many of those each one names."""
FEW_BYTES = 15_000
"""The room for the ids of one class or cluster, of which a page has many."""
_MOST_ROWS, _MOST_BYTES = 50_000, 300_000


class Listing(NamedTuple):
    """Positions of `rows`, the most pressing first, and the `table` that their file holds."""

    rows: np.ndarray
    table: pd.DataFrame

    @classmethod
    def of(cls, rows: np.ndarray, ids: np.ndarray, **columns: Any) -> "Listing":
        """`ids` are those of all rows, and the `columns` have a value for each of `rows`."""
        return cls(rows, pd.DataFrame({"id": ids[rows], **columns}))

    def shown(self) -> list[tuple[int, Any]]:
        """Return the rows that the page shows, each with its line of the table."""
        lines = self.table[:LISTED].itertuples(index=False)
        return list(zip(self.rows[:LISTED].tolist(), lines, strict=True))


class Packed(NamedTuple):
    """The first `n_rows` of a list, as gzip in base 64."""

    data: str
    n_rows: int


def packed_ids(ids: Sequence[Any], most_bytes: int = _MOST_BYTES) -> Packed:
    """Pack ids for the clipboard, one on a line."""
    cells = pd.Series(ids[:_MOST_ROWS], dtype=object).astype(str)
    return _packed(lambda count: guarded_lines(cells[:count]).encode(), len(cells), most_bytes)


def packed_table(table: pd.DataFrame) -> Packed:
    """Pack the CSV file of `table`."""
    return _packed(lambda count: csv_bytes(table[:count]), min(len(table), _MOST_ROWS), _MOST_BYTES)


def _packed(write: Callable[[int], bytes], count: int, most_bytes: int) -> Packed:
    """Pack as many of the `count` rows as fit."""
    while len(data := gzip.compress(write(count), 6, mtime=0)) > most_bytes and count > 1:
        count = max(1, int(0.95 * count * most_bytes / len(data)))
    return Packed(base64.b64encode(data).decode(), count)
