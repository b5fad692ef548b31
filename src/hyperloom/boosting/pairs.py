"""Pairs of categories, each of which is read as one further category."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from hyperloom.boosting.families import Category, Family

MOST_PAIRS = 36


def choose_pairs(
    families: Sequence[Family], most: int
) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    """Pair the categories that have the most values, whose joint effects trees find the hardest."""
    categories = {i: f for i, f in enumerate(families) if isinstance(f, Category)}
    widths = {i: category.width for i, category in categories.items()}
    finest = sorted(widths, key=lambda i: -widths[i])[:MOST_PAIRS]
    chosen: dict[tuple[int, int], np.ndarray] = {}
    for i, j in sorted(combinations(finest, 2), key=lambda pair: -widths[pair[1]]):
        if len(chosen) == most:
            break
        keys = np.unique(_pair_keys(categories[i].codes, categories[j].codes, widths[j]))
        keys = keys[keys >= 0]
        # A pair says nothing new if one category decides the other.
        if len(keys) > len(np.unique(keys // widths[j])):
            chosen[i, j] = keys
    return np.array(list(chosen), np.int64).reshape(-1, 2), tuple(chosen.values())


def _pair_keys(first: np.ndarray, second: np.ndarray, width: Any) -> np.ndarray:
    """Return a number for each two codes, or -1 if one is absent. `width` is the second's."""
    return np.where(np.minimum(first, second) < 0, -1, first * np.int64(width) + second)


class Pairs:
    """The known values of all pairs of categories, in one ascending list."""

    def __init__(self, paired: np.ndarray, keys: Sequence[np.ndarray]) -> None:
        self._paired, self._widths = paired, [len(known) for known in keys]
        self._lasts = np.array([known[-1] for known in keys], np.int64)[:, None]
        self._shifts = (self._lasts + 1).cumsum(axis=0) - self._lasts - 1
        self._starts = np.cumsum([0, *self._widths])[:-1, None]
        self._keys = np.concatenate([np.empty(0, np.int64), *map(np.add, keys, self._shifts)])

    def of(self, families: Sequence[Any]) -> tuple[Category, ...]:
        if not self._widths:
            return ()
        first, second = (
            np.array([families[i].codes for i in side]) for side in self._paired.T.tolist()
        )
        keys = _pair_keys(first, second, [[families[j].width] for j in self._paired[:, 1].tolist()])
        keys = np.where((keys < 0) | (keys > self._lasts), -1, keys + self._shifts)
        places = self._keys.searchsorted(keys)
        codes = np.where(self._keys[places] == keys, places - self._starts, -1).astype(np.int32)
        return tuple(map(Category, codes, self._widths))
