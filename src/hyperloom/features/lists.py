"""Columns whose cells each hold several values, such as a film's cast."""

import re
from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from hyperloom.arrays import Matrix, unit_rows
from hyperloom.features.conversions import holds_text, sample
from hyperloom.features.featurizers import Place
from hyperloom.features.items import Items
from hyperloom.io.cells import value_text
from hyperloom.text.tokens import count_items

_SEPARATORS = "|;,"
SEQUENCES = (list, tuple, set, frozenset, np.ndarray)
_QUOTED = r"""'([^']*)'|"([^"]*)["]"""
_PRINTED = re.compile(rf"\[\s*+(?:(?:{_QUOTED}|\d++)[,\s]*+)*+\]")
"""A list as Python, NumPy or JSON writes it into a CSV file."""
_AMOUNT = re.compile(r"\D{0,4}\d{1,3}(,\d{3})*(\.\d+)?\D{0,4}")
_MOST_WORDS = 4
"""Parts with more words than this, on average, are clauses."""
_SEVERAL, _VARYING, _RECURRING, _MOVING = 0.02, 0.02, 0.2, 0.25
"""The least shares: of cells with several parts, with an unusual number of them, and with one that
recurs; and of the recurring parts that change their position."""


@dataclass(frozen=True, eq=False)
class ListFeaturizer:
    """One indicator for each item that recurs, with a row at length 1."""

    items: Items
    separators: str
    """What cells of text are split at."""

    place: ClassVar[Place] = "indicators"

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        if not (holds_text(values) or values.dtype.kind == "O"):
            return False
        cells = sample(values).tolist()
        if 2 * sum(map(_is_list, cells)) > len(cells):
            items = Counter(item for cell in cells for item in set(_items(cell, _SEPARATORS)))
            return max(items.values(), default=0) > 1 and not any(map(_is_vector, cells))
        texts = [cell for cell in cells if isinstance(cell, str)]
        return any(_splits(texts, separator) for separator in _SEPARATORS)

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        texts = [c for c in sample(values).tolist() if isinstance(c, str) and not _is_list(c)]
        held = {mark: sum(mark in text for text in texts) for mark in _SEPARATORS}
        # Items may hold a weaker separator, as in "Smith, Ann; Lee, Bo".
        likely = [mark for mark in _SEPARATORS if 10 * held[mark] >= max(held.values()) > 0]
        separators = next((mark for mark in likely if _splits(texts, mark)), None)
        separators = separators or (likely[0] if likely else _SEPARATORS)
        counts, found = count_items(_items(cell, separators) for cell in values.tolist())
        counts.sum_duplicates()
        return cls(Items.recurring(counts, found)[0], separators)

    @property
    def n_features(self) -> int:
        return len(self.items.names)

    def transform(self, values: pd.Series) -> Matrix:
        cells = (_items(cell, self.separators, self.items) for cell in values.tolist())
        return unit_rows(self.items.select(*count_items(cells)).sign())

    def write(self, cell: Any, out: np.ndarray) -> bool:
        features = list(self.items.count(_items(cell, self.separators, self.items)))
        out[features] = max(len(features), 1) ** -0.5
        return True

    def describe(self, feature: int, value: float | None) -> Any:
        return self.items.names[feature]

    def state(self) -> dict[str, Any]:
        return {"items": self.items.names, "separators": self.separators}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Items(state["items"]), state["separators"])


def _is_list(cell: Any) -> bool:
    return bool(_PRINTED.fullmatch(cell)) if isinstance(cell, str) else isinstance(cell, SEQUENCES)


def _is_vector(cell: Any) -> bool:
    return isinstance(cell, SEQUENCES) and any(
        isinstance(item, SEQUENCES) or (isinstance(item, float | np.floating) and item % 1 > 0)
        for item in cell
    )


def _items(cell: Any, separators: str, whole: Container[str] = ()) -> list[str]:
    """Return a cell's items as text. A cell that is one of the `whole` items is not split."""
    if not isinstance(cell, str):
        values = cell if isinstance(cell, SEQUENCES) else [cell]
        parts = [value_text(value) for value in values if pd.isna(value) is not True]
    elif cell in whole:
        parts = [cell]
    elif _PRINTED.fullmatch(cell):
        parts = list(map("".join, re.findall(rf"{_QUOTED}|(\d+)", cell)))
    else:
        parts = re.split(f"[{re.escape(separators)}]", cell)
    return [part for part in map(str.strip, parts) if part]


def _splits(texts: list[str], separator: str) -> bool:
    """Whether texts split into a varying number of short parts, which recur in varying places."""
    several = [text for text in texts if separator in text]
    if len(several) < max(2, _SEVERAL * len(texts)):
        return False
    if separator == "," and all(map(_AMOUNT.fullmatch, several)):
        return False
    cells = [_items(text, separator) for text in texts]
    parts = Counter(part for cell in cells for part in cell)
    return (
        max(Counter(map(len, cells)).values()) <= (1 - _VARYING) * len(cells)
        and sum(len(part.split()) * n for part, n in parts.items()) <= _MOST_WORDS * parts.total()
        and 2 * sum(text.endswith((".", "!", "?")) for text in several) < len(several)
        and sum(any(parts[part] > 1 for part in cell) for cell in cells) >= _RECURRING * len(cells)
        and _moving_share({tuple(cell) for cell in cells if len(cell) > 1}) >= _MOVING
    )


def _moving_share(cells: set[tuple[str, ...]]) -> float:
    """Return the share of recurring parts whose place varies, counted from either end.

    In an address, a state is always the last part, however many come before it.
    """
    places = defaultdict(list)
    for cell in cells:
        for at, part in enumerate(cell):
            places[part].append((at, len(cell) - at))
    recurring = [found for found in places.values() if len(found) > 1]
    moving = [f for f in recurring if all(len(set(end)) > 1 for end in zip(*f, strict=True))]
    return len(moving) / max(len(recurring), 1)
