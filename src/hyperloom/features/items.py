"""The words or list items that have a feature each."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp


@dataclass(frozen=True, eq=False)
class Items:
    """Sorted by frequency and then by name, so that their order gives no text away."""

    names: np.ndarray

    @classmethod
    def recurring(
        cls, counts: sp.csr_array, found: list[str], most: int | None = None
    ) -> tuple[Self, np.ndarray]:
        """Return the items of which `counts` has two rows or more, and how many each has."""
        rows = np.bincount(counts.indices, minlength=len(found))
        kept = sorted(np.flatnonzero(rows > 1), key=lambda at: (-rows[at], found[at]))[:most]
        return cls(np.array([found[at] for at in kept], dtype=object)), rows[kept]

    def __contains__(self, name: object) -> bool:
        return name in self._features

    def count(self, names: Iterable[str]) -> Counter[int]:
        """Return how often each feature is among `names`."""
        return Counter(self._features[name] for name in names if name in self._features)

    def select(self, counts: sp.csr_array, found: list[str]) -> sp.csr_array:
        """Return counts of the `found` items as counts of these."""
        features = np.array([self._features.get(name, -1) for name in found], dtype=np.int64)
        known = np.flatnonzero(features >= 0)
        entries = np.ones(len(known), np.float32), (known, features[known])
        selected = counts @ sp.csr_array(entries, shape=(len(found), len(self.names)))
        return selected.astype(np.float32).sorted_indices()

    @cached_property
    def _features(self) -> dict[str, int]:
        return {name: feature for feature, name in enumerate(self.names)}
