"""Sentences and words, in any script."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, pairwise
from typing import NamedTuple

import numpy as np
import regex  # type: ignore[import-untyped]
import scipy.sparse as sp

from hyperloom.text.ragged import ones_at, runs, sum_rows

_SENTENCE_END = regex.compile(
    r"""
    [\p{Sentence_Terminal}\n]
    (?: (?<=[.!?]) (?<!\b\p{Lu}\.|\.\p{L}\.|\b(?:Mrs?|Ms|Dr|St|vs)\.) ["'\p{Pe}\p{Pf}]*+ (?=\s)
      | (?<=\n) [^\S\n]*+ \n               # an empty line: single breaks may only wrap a sentence
      | (?<![.!?\n]) [\p{Pe}\p{Pf}]*+      # the marks of other scripts need no space after them
    ) \K
    """,
    regex.VERBOSE,
)
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\u30fc\p{Line_Break=Complex_Context}]"
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
_WORD = regex.compile(
    rf"({UNSPACED}+)|([\p{{L}}\p{{N}}]{_LETTER}*(?:'{_LETTER}+)*|\p{{Emoji_Presentation}})",
    regex.VERSION1,
)
_CHARACTER = regex.compile(r"\X")


class Tokens(NamedTuple):
    """How often each sentence holds each word. Text i has the rows from ``starts[i]``."""

    texts: np.ndarray
    counts: sp.csr_array
    words: list[str]
    starts: np.ndarray

    def by_text(self) -> sp.csr_array:
        """Return how often each text holds each word."""
        return sum_rows(self.counts, self.starts)

    def take(self, texts: np.ndarray) -> "Tokens":
        """Return the tokens of the texts at these positions."""
        rows, starts = runs(self.starts, texts)
        return Tokens(self.texts[texts], self.counts[rows], self.words, starts)


def sentences(text: str) -> list[str]:
    """Return the sentences of `text`, as they were written.

    >>> sentences("Dr. Li left the U.S. in May. Why? Nobody knows")
    ['Dr. Li left the U.S. in May.', 'Why?', 'Nobody knows']
    """
    return [part for part in map(str.strip, _SENTENCE_END.split(text)) if part]


def words(text: str) -> list[str]:
    """Return the words of `text` in lower case. A negative contraction becomes "not".

    Scripts without spaces give every character and every pair of neighbours, which needs no
    dictionary.

    >>> words("Café doesn't 开门")
    ['café', 'not', '开', '门', '开门']
    """
    if text.isascii() and text.isalnum():
        return [text.lower()]
    found: list[str] = []
    plain = unicodedata.normalize("NFKC", text).lower().replace("\u2019", "'")
    for run, word in _WORD.findall(plain):
        if word:
            found.append("not" if word.endswith("n't") else word.removesuffix("'s"))
        else:
            characters = _CHARACTER.findall(run)
            found += characters + [a + b for a, b in pairwise(characters)]
    return found


def tokenize(texts: Sequence[str] | np.ndarray) -> Tokens:
    """Split `texts` into sentences and words."""
    split = [sentences(text) for text in texts]
    counts, distinct = count_words(chain.from_iterable(split))
    starts = np.cumsum([0, *map(len, split)])
    return Tokens(np.asarray(texts, dtype=object), counts, distinct, starts)


def count_words(texts: Iterable[str]) -> tuple[sp.csr_array, list[str]]:
    """Return how often each text holds each distinct word, and those words."""
    # What stands between spaces repeats a lot, so each distinct piece is taken apart only once.
    pieces_in, pieces = count_items(map(str.split, texts))
    words_in, distinct = count_items(map(words, pieces))
    return pieces_in @ words_in, distinct


def count_items(groups: Iterable[list[str]]) -> tuple[sp.csr_array, list[str]]:
    """Return how often each group holds each distinct item, and those items."""
    position: dict[str, int] = defaultdict(count().__next__)
    columns: list[int] = []
    starts = [0]
    for group in groups:
        columns += map(position.__getitem__, group)
        starts.append(len(columns))
    return ones_at(columns, np.array(starts), len(position)), list(position)
