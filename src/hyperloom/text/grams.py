"""What linear models read of a text: its terms, its pairs of words and its runs of letters."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import entry_rows
from hyperloom.text.ragged import ones_at, sum_rows
from hyperloom.text.tokens import Tokens, count_items, sentences, words
from hyperloom.text.vocabulary import stems_of

_OPENING_WORDS, _OPENING_STRESS = 15, 7
_RUN_LENGTHS = (4, 5)
_LONGEST_WORD = 30
"""Longer words are codes rather than language, so only their start gives runs of letters."""


@dataclass(frozen=True, eq=False)
class Grams:
    """Features of texts, kept by the phrase (one word or two) that they came from."""

    names: np.ndarray
    held: sp.csr_array
    """How often each sentence holds each phrase. Text i has the rows from ``starts[i]``."""
    starts: np.ndarray
    features: sp.csr_array
    """How often each phrase holds each feature."""
    shares: sp.csr_array
    """The share that each word has in each phrase."""

    @cached_property
    def by_text(self) -> sp.csr_array:
        """How often each text holds each feature."""
        return sum_rows(self.held, self.starts) @ self.features

    def share_out(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Divide the features' `weights` among the words, and again among the sentences."""
        totals = self.held.sum(axis=0)
        each = self.features @ (weights / (totals @ self.features))
        return (totals * each) @ self.shares, self.held @ each


class Reading:
    """Some texts, with each kind of feature found once however many models ask for it."""

    def __init__(self, tokens: Tokens, stemmer: str | None) -> None:
        self.tokens, self.stemmer = tokens, stemmer

    @cached_property
    def terms(self) -> Grams:
        """Each word's stem."""
        return self._of_words([stem] for stem in stems_of(self.tokens.words, self.stemmer))

    @cached_property
    def openings(self) -> Grams:
        """The terms, stressing those among a text's first words, which are often its title."""
        terms, held = self.terms, self._sequence.copy()
        firsts = held.indptr[terms.starts]
        owners = np.repeat(np.arange(len(firsts) - 1), np.diff(firsts))
        early = np.arange(held.nnz) - firsts[owners] < _OPENING_WORDS
        uses = owners * len(terms.names) + terms.features.indices[held.indices]
        held.data[np.isin(uses, uses[early])] = _OPENING_STRESS
        return replace(terms, held=held)

    @cached_property
    def letters(self) -> Grams:
        """Short runs of letters within words, which related and misspelt words share."""
        return self._of_words(map(_runs_of_letters, self.tokens.words))

    @cached_property
    def pairs(self) -> Grams:
        """The terms, and each two that follow one another in a sentence."""
        terms, sequence = self.terms, self._sequence
        n_words, rows = sequence.shape[1], entry_rows(sequence)
        firsts = np.flatnonzero(rows[:-1] == rows[1:])
        members, phrases = _distinct(sequence.indices[[firsts, firsts + 1]], n_words)
        stems, features = _distinct(terms.features.indices[members], len(terms.names))
        starts, n_phrases = np.searchsorted(firsts, sequence.indptr), len(features)
        held = ones_at(phrases, starts, n_phrases)
        of_phrases = ones_at(features, np.arange(n_phrases + 1), stems.shape[1])
        halves = ones_at(members.T.ravel(), 2 * np.arange(n_phrases + 1), n_words) / 2
        return Grams(
            np.append(terms.names, (terms.names + " ")[stems[0]] + terms.names[stems[1]]),
            sp.hstack([terms.held, held], format="csr"),
            terms.starts,
            sp.block_diag([terms.features, of_phrases], format="csr"),
            sp.vstack([terms.shares, halves], format="csr"),
        )

    @cached_property
    def _sequence(self) -> sp.csr_array:
        """One row for each sentence, whose entries are its words in their order."""
        position = {word: i for i, word in enumerate(self.tokens.words)}
        look_up = cache(lambda piece: [position[word] for word in words(piece)])
        columns: list[int] = []
        starts = [0]
        for sentence in chain.from_iterable(map(sentences, self.tokens.texts)):
            columns += chain.from_iterable(map(look_up, sentence.split()))
            starts.append(len(columns))
        return ones_at(columns, np.array(starts), len(position))

    def _of_words(self, groups: Iterable[list[str]]) -> Grams:
        features, names = count_items(groups)
        whole = sp.eye_array(features.shape[0], format="csr")
        held, starts = self.tokens.counts, self.tokens.starts
        return Grams(np.array(names, dtype=object), held, starts, features, whole)


def _runs_of_letters(word: str) -> list[str]:
    marked = f" {word} "[: _LONGEST_WORD + 2]
    found = [marked[i : i + n] for n in _RUN_LENGTHS for i in range(len(marked) - n + 1)]
    return found or [marked]


def _distinct(pairs: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct columns of two rows of numbers below `size`, and which each column is."""
    codes, which = np.unique(pairs[0].astype(np.int64) * size + pairs[1], return_inverse=True)
    return np.stack(np.divmod(codes, size)), which
