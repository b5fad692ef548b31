"""The models that serve only as members of `AutoTextClassifier`."""

import math
import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from hyperloom.arrays import entry_rows
from hyperloom.errors import InputError
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hypergat import HyperGATClassifier
from hyperloom.text.explanation import Topic
from hyperloom.text.grams import Reading
from hyperloom.text.ragged import ones_at
from hyperloom.text.tokens import Tokens
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History

_MOST_FEATURES, _MOST_WEIGHTS = 200_000, 4_000_000
_PASSES, _HURRIED_PASSES = 100, 2
_SHARPNESS = 4.0
"""Turns margins into logits, roughly: the blend's weights do the rest of the calibration."""


class Credit(NamedTuple):
    """What each distinct word of a text, each sentence and each topic adds to a score."""

    words: np.ndarray
    sentences: np.ndarray
    topics: list[Topic]


@dataclass(eq=False)
class LinearMember:
    """A linear SVM for each class, on TF-IDF features of one `kind` of `Reading`.

    With `bayes`, each class scales the features by the square root of their naive-Bayes log-count
    ratios, a milder form of Wang and Manning (ACL 2012). Only the commonest features are kept,
    which bounds the model's size. Its embedding is its logits.
    """

    kind: str
    bayes: bool
    n_classes: int
    seed: int

    _deadline = math.inf

    def learn(self, reading: Reading, given: Supervision, refit: bool = False) -> None:
        """Learn from the training texts. A `refit` may use what an earlier call chose."""
        grams, labels = getattr(reading, self.kind), given.labels[given.train]
        counts = grams.by_text[given.train]
        if not counts.nnz:
            raise InputError(
                "The training texts have no words. Check that they are the right ones."
            )
        holders = np.bincount(counts.indices)
        most = min(_MOST_FEATURES, _MOST_WEIGHTS // self.n_classes, int((holders > 0).sum()))
        kept = np.argsort(-holders, kind="stable")[:most]
        self.names_ = pd.Index(grams.names[kept], dtype=object)
        self.rarity_ = (1 + np.log((1 + len(labels)) / (1 + holders[kept]))).astype(np.float32)
        x = self._weighted(counts[:, kept])
        self.weights_ = np.zeros((most, self.n_classes), np.float32)
        self.biases_ = np.full(self.n_classes, -_SHARPNESS)
        for code in np.unique(labels):
            inside = labels == code
            scale = _bayes_scale(x, inside, holders[kept]) if self.bayes else np.ones(most)
            self.weights_[:, code], self.biases_[code] = self._separate(x, inside, scale)

    def answer(self, reading: Reading, rows: Any = slice(None)) -> Answers:
        grams = getattr(reading, self.kind)
        x = self._weighted(grams.by_text[rows] @ self._known(grams.names))
        logits = x @ self.weights_ + self.biases_
        return Answers(softmax(logits, axis=1), logits.astype(np.float32))

    def credit(self, reading: Reading, slopes: np.ndarray) -> Credit:
        """Share out ``slopes @ logits`` of one text, less that of an empty one."""
        grams = getattr(reading, self.kind)
        known = self._known(grams.names)
        (x,) = self._weighted(grams.by_text @ known).toarray()
        words, sentences = grams.share_out((known @ x) * (known @ self.weights_ @ slopes))
        return Credit(words, sentences, [])

    def _known(self, names: np.ndarray) -> sp.csr_array:
        """Return the matrix that turns counts of these features into counts of the kept ones."""
        found = self.names_.get_indexer(pd.Index(names, dtype=object))
        return ones_at(found[found >= 0], np.append(0, np.cumsum(found >= 0)), len(self.names_))

    def _weighted(self, counts: sp.csr_array) -> sp.csr_array:
        values, rows = (1 + np.log(counts.data)) * self.rarity_[counts.indices], entry_rows(counts)
        values /= np.sqrt(np.bincount(rows, values**2))[rows]
        return sp.csr_array((values, counts.indices, counts.indptr), counts.shape)

    def _separate(
        self, x: sp.csr_array, inside: np.ndarray, scale: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Return the weights and the bias that tell the texts `inside` a class from the rest."""
        svm = LinearSVC(
            dual=True,
            tol=0.1,
            class_weight={True: math.sqrt((~inside).sum() / inside.sum()), False: 1},
            max_iter=_PASSES if time.monotonic() < self._deadline else _HURRIED_PASSES,
            random_state=self.seed % 2**32,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm.fit(sp.csr_array((x.data * scale[x.indices], x.indices, x.indptr), x.shape), inside)
        return _SHARPNESS * svm.coef_[0] * scale, _SHARPNESS * svm.intercept_[0]

    def _state(self) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return fitted | {"names_": self.names_.to_numpy()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, names_=pd.Index(state["names_"], dtype=object))


def _bayes_scale(x: sp.csr_array, inside: np.ndarray, holders: np.ndarray) -> np.ndarray:
    held = np.bincount(x[inside].indices, minlength=len(holders))
    ours, theirs = held + 1, holders - held + 1
    return np.sqrt(np.abs(np.log(ours / ours.sum()) - np.log(theirs / theirs.sum())))


class HyperGATMember(HyperGATClassifier):
    """HyperGAT, with the methods of `LinearMember`."""

    def learn(self, reading: Reading, given: Supervision, refit: bool = False) -> None:
        if refit:
            self._learn_from_all(reading.tokens, given)
        else:
            self._choose(reading.tokens, given, final=True)

    def answer(self, reading: Reading, rows: Any = slice(None)) -> Answers:
        with warnings.catch_warnings():
            # Other members may know such a text's words.
            warnings.filterwarnings("ignore", ".* without a known word")
            return self._answer(reading.tokens.take(np.arange(len(reading.tokens.texts))[rows]))

    def credit(self, reading: Reading, slopes: np.ndarray) -> Credit:
        """Share out the log-odds of the class with the steepest slope, times that slope."""
        tokens, best = reading.tokens, int(slopes.argmax())
        words, sentences, topics = self._evidence(tokens, best, slopes[best])
        by_word = {word.word: word.weight for word in words}
        by_sentence = np.zeros(tokens.counts.shape[0])
        by_sentence[[s.position for s in sentences]] = [s.weight for s in sentences]
        return Credit(np.array([by_word.get(w, 0.0) for w in tokens.words]), by_sentence, topics)

    def _fit_terms(self, tokens: Tokens) -> np.ndarray:
        try:
            return super()._fit_terms(tokens)
        except InputError:
            # Texts such as "Who are you?" have nothing but stop words.
            self.stop_words = None
            return super()._fit_terms(tokens)

    def _train(self, tokens: Tokens, given: Supervision, epochs: int, title: str) -> History:
        if self._deadline < math.inf:
            # One epoch shows how many will fit, so that the rates still fall to zero in time.
            start = time.monotonic()
            history = super()._train(tokens, given, 1, title)
            now = time.monotonic()
            if (epochs := min(epochs, int((self._deadline - now) / (now - start)))) <= 1:
                return history
        return super()._train(tokens, given, epochs, title)
