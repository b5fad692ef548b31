"""Why a text got its answer, in the text's own words."""

from typing import Any, NamedTuple

import numpy as np

from hyperloom.arrays import entry_rows
from hyperloom.text.documents import Documents
from hyperloom.text.tokens import Tokens, sentences
from hyperloom.text.vocabulary import Vocabulary


class Word(NamedTuple):
    """A term, with its commonest spelling in the text and all its `forms` there."""

    word: str
    weight: float
    forms: list[str]


class Sentence(NamedTuple):
    """A sentence as it was written, and its `position` in the text, from 0."""

    sentence: str
    weight: float
    position: int


class Topic(NamedTuple):
    """A topic's number, its leading `words`, and those of them that were `found` in the text."""

    topic: int
    weight: float
    words: list[str]
    found: list[str]


class Explanation(NamedTuple):
    """An answer and its evidence, strongest first.

    A weight is a share of the log-odds of `prediction`; a negative one speaks against it. A
    word's weight is shared out among its sentences, so both lists have the same sum. A topic has
    the part of its words' weights that passed through its hyperedge.
    """

    prediction: Any
    confidence: float
    words: list[Word]
    sentences: list[Sentence]
    topics: list[Topic]

    def as_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return as_dict(self)


def as_dict(explanation: Any) -> dict[str, Any]:
    """Return a named tuple as a dict, and so too the items of its lists."""
    return {
        name: [item._asdict() for item in value] if isinstance(value, list) else value
        for name, value in explanation._asdict().items()
    }


def evidence(
    tokens: Tokens,
    document: Documents,
    weights: np.ndarray,
    vocabulary: Vocabulary,
    topics: np.ndarray,
) -> tuple[list[Word], list[Sentence], list[Topic]]:
    """Add up the `weights` of one text's memberships by word, by sentence and by topic."""
    edges, term_of = document.edges, vocabulary.find(tokens.words)
    forms: dict[int, list[str]] = {}
    for word in np.argsort(-tokens.counts.sum(axis=0), kind="stable"):
        forms.setdefault(term_of[word], []).append(tokens.words[word])
    by_term = np.bincount(edges.indices, weights)
    words = [Word(forms[t][0], float(by_term[t]), forms[t]) for t in np.unique(edges.indices)]

    written, passages, subjects = sentences(tokens.texts[0]), [], []
    in_sentence = document.origins[entry_rows(edges)] >= 0
    per_sentence = by_term / np.bincount(edges.indices, in_sentence).clip(1)
    shares = np.where(in_sentence, per_sentence[edges.indices], weights)
    by_edge = np.bincount(entry_rows(edges), shares).tolist()
    for origin, weight in zip(document.origins.tolist(), by_edge, strict=True):
        if origin >= 0:
            passages.append(Sentence(written[origin], weight, origin))
        else:
            terms = topics[-1 - origin]
            found = [forms[term][0] for term in terms if term in forms]
            subjects.append(Topic(-1 - origin, weight, list(vocabulary.spellings[terms]), found))
    for items in (words, passages, subjects):
        items.sort(key=lambda item: -item.weight)
    return words, passages, subjects
