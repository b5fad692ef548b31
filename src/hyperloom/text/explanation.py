"""Why a text got its answer, in the text's own words."""

import textwrap
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from hyperloom.arrays import entry_rows
from hyperloom.display import Evidence, answer_lines, evidence_html, evidence_lines
from hyperloom.text.documents import Documents
from hyperloom.text.grams import Reading
from hyperloom.text.tokens import Tokens, sentences
from hyperloom.text.vocabulary import Vocabulary

_ANSWER_FIELDS = ("prediction", "confidence", "label")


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

    def evidence(self) -> list[Evidence]:
        """Return the three lists as tables."""
        passages = [(one.weight, _shortened(one.sentence)) for one in self.sentences]
        topics = [(one.weight, f"topic {one.topic}: {' '.join(one.found)}") for one in self.topics]
        return [
            Evidence("Words", ["word"], [(one.weight, one.word) for one in self.words], 10),
            Evidence("Sentences", ["sentence"], passages, 3),
            Evidence("Topics", ["topic"], topics, 3),
        ]

    def __repr__(self) -> str:
        lines = answer_lines(self.prediction, self.confidence)
        return "\n".join(evidence_lines(lines, self.evidence()))

    def _repr_html_(self) -> str:
        return evidence_html(answer_lines(self.prediction, self.confidence), self.evidence())


def _shortened(sentence: str) -> str:
    first, *others = textwrap.wrap(" ".join(sentence[:1000].split()), 86)
    return f"{first} ..." if others else first


def as_dict(explanation: Any) -> dict[str, Any]:
    """Return a named tuple as a dict, and so too the items of its lists of evidence."""
    return {
        name: value if name in _ANSWER_FIELDS else [item._asdict() for item in value]
        for name, value in explanation._asdict().items()
    }


class Credit(NamedTuple):
    """What each distinct word of a text, each sentence and each topic adds to an output."""

    words: np.ndarray
    sentences: np.ndarray
    topics: list[Topic]

    @classmethod
    def total(cls, credits: list["Credit"]) -> "Credit":
        words, by_sentence, topics = zip(*credits, strict=True)
        return cls(np.sum(words, axis=0), np.sum(by_sentence, axis=0), [*chain(*topics)])

    def evidence(self, text: Reading) -> tuple[list[Word], list[Sentence], list[Topic]]:
        """Name what has any credit, with the words added up by term. The strongest come first."""
        term_of = text.terms.features.indices
        by_term, forms = np.bincount(term_of, self.words), _forms(text.tokens, term_of)
        words = [Word(some[0], float(by_term[t]), some) for t, some in forms.items() if by_term[t]]
        written = enumerate(zip(sentences(text.tokens.texts[0]), self.sentences, strict=True))
        passages = [Sentence(one, float(weight), i) for i, (one, weight) in written if weight]
        return _ranked(words), _ranked(passages), _ranked(self.topics)


def membership_credit(
    tokens: Tokens,
    document: Documents,
    weights: np.ndarray,
    vocabulary: Vocabulary,
    topics: np.ndarray,
) -> Credit:
    """Add up the `weights` of one text's memberships by word, by sentence and by topic."""
    edges, term_of = document.edges, vocabulary.find(tokens.words)
    by_term, forms = np.bincount(edges.indices, weights, len(vocabulary)), _forms(tokens, term_of)
    by_word = np.zeros(len(term_of))
    terms, first_words = np.unique(term_of, return_index=True)
    by_word[first_words[terms >= 0]] = by_term[terms[terms >= 0]]

    in_sentence = document.origins[entry_rows(edges)] >= 0
    per_sentence = by_term / np.bincount(edges.indices, in_sentence, len(vocabulary)).clip(1)
    shares = np.where(in_sentence, per_sentence[edges.indices], weights)
    by_edge = np.bincount(entry_rows(edges), shares).tolist()
    by_sentence, subjects = np.zeros(tokens.counts.shape[0]), []
    for origin, weight in zip(document.origins.tolist(), by_edge, strict=True):
        if origin >= 0:
            by_sentence[origin] = weight
        else:
            terms = topics[-1 - origin]
            found = [forms[term][0] for term in terms if term in forms]
            subjects.append(Topic(-1 - origin, weight, list(vocabulary.spellings[terms]), found))
    return Credit(by_word, by_sentence, subjects)


def _forms(tokens: Tokens, term_of: np.ndarray) -> dict[int, list[str]]:
    """Return each term's spellings in the text, the commonest first."""
    forms: dict[int, list[str]] = {}
    for word in np.argsort(-tokens.counts.sum(axis=0), kind="stable"):
        forms.setdefault(term_of[word], []).append(tokens.words[word])
    return forms


def _ranked(items: list[Any]) -> list[Any]:
    return sorted(items, key=lambda item: -item.weight)
