"""The models that serve only as members of `AutoTextClassifier`."""

import math
import time
import warnings
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from hyperloom.arrays import entry_rows
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hypergat import HyperGATClassifier
from hyperloom.estimators.settings import resolve_device
from hyperloom.text.explanation import Topic, evidence
from hyperloom.text.grams import Grams, Reading
from hyperloom.text.ragged import ones_at
from hyperloom.text.tokens import Tokens
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History

_MOST_FEATURES, _MOST_WEIGHTS = 200_000, 4_000_000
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

    With `bayes`, each class scales the features by their naive-Bayes log-count ratios (Wang and
    Manning, ACL 2012). Only the commonest features are kept, which bounds the model's size.
    """

    kind: str
    n_classes: int
    seed: int
    bayes: bool = False
    cost: float = 1.0
    _deadline: float = field(default=math.inf, init=False)

    def learn(self, reading: Reading, given: Supervision, refit: bool = False) -> None:
        grams, labels = self._grams(reading), given.labels[given.train]
        counts = grams.by_text()[given.train]
        holders = np.bincount(counts.indices, minlength=len(grams.names))
        most = min(_MOST_FEATURES, _MOST_WEIGHTS // self.n_classes, np.count_nonzero(holders))
        kept = np.argsort(-holders, kind="stable")[:most]
        self.names_ = pd.Index(grams.names[kept], dtype=object)
        self.rarity_ = (1 + np.log((1 + len(labels)) / (1 + holders[kept]))).astype(np.float32)
        x = self._weighted(counts[:, kept])
        self.weights_ = np.zeros((most, self.n_classes), np.float32)
        self.biases_ = np.full(self.n_classes, -_SHARPNESS)
        for code in np.unique(labels):
            self.weights_[:, code], self.biases_[code] = self._separate(x, labels == code)

    def answer(self, reading: Reading, rows: Any = slice(None)) -> Answers:
        logits = self._features(self._grams(reading), rows)[0] @ self.weights_ + self.biases_
        return Answers(softmax(logits, axis=1), logits.astype(np.float32))

    def credit(self, reading: Reading, slopes: np.ndarray) -> Credit:
        """Share out ``slopes @ logits`` of one text, less that of an empty one."""
        grams = self._grams(reading)
        x, known = self._features(grams, slice(None))
        added = np.zeros(len(grams.names))
        added[known >= 0] = x.toarray()[0, known[known >= 0]]
        added *= self.weights_[known] @ slopes
        return Credit(*grams.share_out(added), [])

    def _grams(self, reading: Reading) -> Grams:
        return getattr(reading, self.kind)

    def _features(self, grams: Grams, rows: Any) -> tuple[sp.csr_array, np.ndarray]:
        found = self.names_.get_indexer(pd.Index(grams.names, dtype=object))
        known = ones_at(found[found >= 0], np.append(0, np.cumsum(found >= 0)), len(self.names_))
        return self._weighted(grams.by_text()[rows] @ known), found

    def _weighted(self, counts: sp.csr_array) -> sp.csr_array:
        x, rows = counts.astype(np.float64), entry_rows(counts)
        x.data = (1 + np.log(x.data)) * self.rarity_[x.indices]
        x.data /= np.sqrt(np.bincount(rows, x.data**2))[rows]
        return x

    def _separate(self, x: sp.csr_array, inside: np.ndarray) -> tuple[np.ndarray, float]:
        scale = np.ones(x.shape[1])
        if self.bayes:
            held = sp.csr_array((np.ones(x.nnz), x.indices, x.indptr), x.shape)
            ours, theirs = inside @ held + 1, ~inside @ held + 1
            scale = np.log(ours / ours.sum()) - np.log(theirs / theirs.sum())
            x = sp.csr_array((x.data * scale[x.indices], x.indices, x.indptr), x.shape)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            svm = LinearSVC(C=self.cost, dual=True, tol=0.05, random_state=self.seed % 2**32)
            svm.fit(x, inside)
        return _SHARPNESS * svm.coef_[0] * scale, _SHARPNESS * svm.intercept_[0]

    def _state(self) -> dict[str, Any]:
        fitted = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return fitted | {"names_": self.names_.to_numpy()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state, names_=pd.Index(state["names_"], dtype=object))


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
        document, weights = self._documents(tokens), np.empty(0)
        if document.edges.nnz:
            classes = torch.tensor([best], device=resolve_device(self.device))
            weights = self.network_.relevance(document.pack(np.arange(1)), classes).cpu().numpy()
        words, sentences, topics = evidence(
            tokens, document, slopes[best] * weights, self.vocabulary_, self.topics_
        )
        by_word = {word.word: word.weight for word in words}
        by_sentence = np.zeros(tokens.counts.shape[0])
        by_sentence[[s.position for s in sentences]] = [s.weight for s in sentences]
        return Credit(np.array([by_word.get(w, 0.0) for w in tokens.words]), by_sentence, topics)

    def _train(self, tokens: Tokens, given: Supervision, epochs: int, title: str) -> History:
        if self._deadline < math.inf:
            # One epoch shows how many will fit, so that the rates still fall to zero in time.
            start = time.monotonic()
            history = super()._train(tokens, given, 1, title)
            now = time.monotonic()
            if (epochs := min(epochs, int((self._deadline - now) / (now - start)))) <= 1:
                return history
        return super()._train(tokens, given, epochs, title)
