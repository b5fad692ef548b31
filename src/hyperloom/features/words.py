"""Columns of prose, as the words that they hold."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import regex  # type: ignore[import-untyped]
import scipy.sparse as sp

from hyperloom.arrays import Matrix, rescaled, unit_rows
from hyperloom.features.conversions import as_text, holds_text, sample
from hyperloom.features.featurizers import FEW_VALUES, CategoryFeaturizer, Place
from hyperloom.features.items import Items
from hyperloom.text.tokens import UNSPACED, count_words, words

_MOST_WORDS = 20_000
_PHRASE, _SENTENCE = 3, 8
"""The mean number of words from which cells may be prose, and from which they are."""
_JUDGED_CELLS, _JUDGED_CHARACTERS = 500, 500
_WORD = regex.compile(
    rf"{UNSPACED}{{1,2}}|(?<!\S)\p{{P}}*(\p{{L}})[\p{{L}}\p{{M}}'\u2019-]*+\p{{P}}*(?!\S)"
)
_NO_WORD = "no known word"


@dataclass(frozen=True, eq=False)
class WordFeaturizer:
    """TF-IDF of the words that recur, at length 1. A cell without any sets the last feature."""

    words: Items
    idf: np.ndarray

    place: ClassVar[Place] = "view"

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        if not holds_text(values):
            return False
        texts = sample(values).astype(str).unique()[:_JUDGED_CELLS]
        initials = [one for text in texts for one in _WORD.findall(text[:_JUDGED_CHARACTERS])]
        length = len(initials) / len(texts)
        if length >= _SENTENCE:
            # The answers to a multiple choice can be whole sentences.
            return len(texts) > FEW_VALUES or 2 * len(texts) > values.count() > 1
        # Names, titles and addresses have capitals.
        return (
            length >= _PHRASE
            and 2 * sum(map(str.isupper, initials)) < len(initials)
            and not CategoryFeaturizer.accepts(values)
        )

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        cells, counts, found = _count_words(values)
        kept, rows = Items.recurring(counts[cells], found, _MOST_WORDS)
        return cls(kept, (1 + np.log((1 + len(values)) / (1 + rows))).astype(np.float32))

    @property
    def n_features(self) -> int:
        return len(self.idf) + 1

    def transform(self, values: pd.Series) -> Matrix:
        cells, counts, found = _count_words(values)
        known = self.words.select(counts, found)
        known.data = 1 + np.log(known.data)
        # At zero, such a cell would be the nearest neighbour of most rows.
        blank = sp.csr_array(np.diff(known.indptr)[:, None] == 0, dtype=np.float32)
        return sp.hstack([unit_rows(rescaled(known, columns=self.idf)), blank], format="csr")[cells]

    def write(self, cell: Any, out: np.ndarray) -> bool:
        if not isinstance(cell, str | None):
            return False
        counts = self.words.count(word for piece in (cell or "").split() for word in words(piece))
        values = (1 + np.log(list(counts.values()))) * self.idf[list(counts)]
        out[list(counts)], out[-1] = values / np.linalg.norm(values), not counts
        return True

    def describe(self, feature: int, value: float | None) -> Any:
        return self.words.names[feature] if feature < len(self.idf) else _NO_WORD

    def state(self) -> dict[str, Any]:
        return {"words": self.words.names, "idf": self.idf}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(Items(state["words"]), state["idf"])


def _count_words(values: pd.Series) -> tuple[np.ndarray, sp.csr_array, list[str]]:
    """Return each cell's place among the distinct texts, their counts of words, and the words."""
    cells, texts = as_text(values).fillna("").factorize()
    return cells, *count_words(texts.tolist())
