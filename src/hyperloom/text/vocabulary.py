"""Which words count, and which count as the same."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import Stemmer  # type: ignore[import-not-found]
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from hyperloom.text.ragged import ones_at
from hyperloom.text.tokens import Tokens, words

_NEGATIONS = "no not nor never none nothing nobody noone nowhere neither cannot cant without"
_CONTRASTS = "but against however although though too very less least few only off down up"
_SUBJECTS = "amount back bill call detail empty fill fire front full interest mill name system"
_FUNCTION_WORDS = ENGLISH_STOP_WORDS - set(_SUBJECTS.split())
STOP_WORDS = _FUNCTION_WORDS - set(f"{_NEGATIONS} {_CONTRASTS}".split())
"""scikit-learn's English list, less the words that turn a meaning or name a subject."""
STOP_LISTS = {"english": STOP_WORDS, "english-with-negations": _FUNCTION_WORDS}


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The sorted `terms`: stems of words. `spellings` has the commonest word for each."""

    terms: np.ndarray
    spellings: np.ndarray
    stop_words: np.ndarray
    stemmer: str | None

    @classmethod
    def fit(
        cls,
        tokens: Tokens,
        stop_words: Collection[str],
        stemmer: str | None,
        min_count: int,
        min_occurrences: int = 1,
    ) -> Self:
        """Keep the terms that at least `min_count` of the texts hold, so often in all."""
        stops = {word for entry in stop_words for word in words(entry)}
        counts = tokens.by_text()
        totals = counts.sum(axis=0)
        seen = sorted(
            (-total, word)
            for total, word in zip(totals.tolist(), tokens.words, strict=True)
            if total and word not in stops
        )
        rarest_first = [word for _, word in reversed(seen)]
        spelling = dict(zip(stems_of(rarest_first, stemmer), rarest_first, strict=True))
        terms = sorted(spelling)
        parts = (terms, [spelling[term] for term in terms], sorted(stops))
        stems, spellings, stop_list = (np.array(part, dtype=object) for part in parts)
        holders = counts @ cls(stems, spellings, stop_list, stemmer).matrix(tokens.words)
        kept = np.bincount(holders.indices, minlength=len(terms)) >= min_count
        kept &= holders.sum(axis=0) >= min_occurrences
        return cls(stems[kept], spellings[kept], stop_list, stemmer)

    def __len__(self) -> int:
        return len(self.terms)

    def find(self, some_words: Sequence[str]) -> np.ndarray:
        """Return the position of each word's term, or -1 for a stop word or an unknown one."""
        position, stops = self._lookup
        stems = zip(some_words, stems_of(some_words, self.stemmer), strict=True)
        found = (-1 if word in stops else position.get(stem, -1) for word, stem in stems)
        return np.fromiter(found, np.int32, len(some_words))

    def matrix(self, some_words: Sequence[str]) -> sp.csr_array:
        """Return the matrix that turns counts of these words into counts of terms."""
        found = self.find(some_words)
        return ones_at(found[found >= 0], np.append(0, np.cumsum(found >= 0)), len(self))

    def state(self) -> dict[str, Any]:
        """Return the constructor's keywords."""
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def _lookup(self) -> tuple[dict[str, int], set[str]]:
        return {term: i for i, term in enumerate(self.terms)}, set(self.stop_words)


def stems_of(some_words: Sequence[str], stemmer: str | None) -> Sequence[str]:
    # A stemmer may not be shared between threads, and its cache is no use on distinct words.
    return Stemmer.Stemmer(stemmer, 0).stemWords(some_words) if stemmer else some_words
