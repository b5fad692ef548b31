"""A linear SVM for each class, on TF-IDF features of texts."""

import math
import time
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from hyperloom.arrays import rescaled
from hyperloom.errors import InputError
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.tasks import Classification, Split, Task
from hyperloom.text.context import TextContext
from hyperloom.text.explanation import Credit
from hyperloom.text.grams import Reading
from hyperloom.text.ragged import ones_at

_MOST_FEATURES, _MOST_WEIGHTS = 200_000, 4_000_000
_PASSES, _HURRIED_PASSES = 100, 2
_SHARPNESS = 4.0
"""Turns margins into logits, roughly: the blend's weights do the rest of the calibration."""


@dataclass(frozen=True)
class SVMLearner:
    """It reads one kind of `grams` of a `Reading`, of which the commonest bound the model's size.

    With `bayes`, each class scales the features by the square root of their naive-Bayes log-count
    ratios, a milder form of Wang and Manning (ACL 2012). Other tasks get their own linear model.
    """

    grams: str
    bayes: bool

    def fit(self, context: TextContext, split: Split, run: Run) -> "FittedSVM":
        grams, task = getattr(context.reading, self.grams), split.task
        counts, ideal = grams.by_text[split.train], task.as_matrix(split.targets[split.train])
        if not counts.nnz:
            raise InputError(
                "The training texts have no words. Check that they are the right ones."
            )
        frequencies = np.bincount(counts.indices)
        most = min(_MOST_FEATURES, _MOST_WEIGHTS // task.n_outputs, int((frequencies > 0).sum()))
        kept = np.argsort(-frequencies, kind="stable")[:most]
        idf = (1 + np.log((1 + len(ideal)) / (1 + frequencies[kept]))).astype(np.float32)
        x = _tf_idf(counts[:, kept], idf)
        if task.kind != Classification.kind:
            fitted = task.fit_linear(x, split.targets[split.train], split.weights_of(split.train))
            return FittedSVM(context, task, self.grams, grams.names[kept], idf, *fitted)
        weights = np.zeros((most, task.n_outputs), np.float32)
        biases = np.full(task.n_outputs, -_SHARPNESS)
        for output in np.flatnonzero(ideal.any(axis=0)):
            inside = ideal[:, output] > 0
            scale = _bayes_scale(x, inside, frequencies[kept]) if self.bayes else np.ones(most)
            svm = _separate(rescaled(x, columns=scale), inside, split.weights_of(split.train), run)
            weights[:, output] = _SHARPNESS * svm.coef_[0] * scale
            biases[output] = _SHARPNESS * svm.intercept_[0]
        return FittedSVM(context, task, self.grams, grams.names[kept], idf, weights, biases)

    def refit(self, fitted: Any, context: TextContext, split: Split, run: Run) -> "FittedSVM":
        return self.fit(context, split.with_all_training(), run)

    def restore(self, state: dict[str, Any], context: TextContext, task: Task) -> "FittedSVM":
        return FittedSVM(context, task, self.grams, **state)


@dataclass(frozen=True, eq=False)
class FittedSVM:
    """Its embedding is its raw outputs."""

    context: TextContext
    task: Task
    grams: str
    names: np.ndarray
    idf: np.ndarray
    weights: np.ndarray
    biases: np.ndarray

    summary: ClassVar[Summary] = Summary()

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._outputs(self.context.reading, slice(None) if rows is None else rows)

    def predict(self, new: Reading, device: torch.device) -> Outputs:
        return self._outputs(new, slice(None))

    def credit(self, text: Reading, slopes: np.ndarray, device: torch.device) -> Credit:
        grams = getattr(text, self.grams)
        known = self._known(grams.names)
        (x,) = _tf_idf(grams.by_text @ known, self.idf).toarray()
        words, sentences = grams.share_out((known @ x) * (known @ self.weights @ slopes))
        return Credit(words, sentences, [])

    def state(self) -> dict[str, Any]:
        return {
            "names": self.names,
            "idf": self.idf,
            "weights": self.weights,
            "biases": self.biases,
        }

    def _outputs(self, reading: Reading, rows: Any) -> Outputs:
        grams = getattr(reading, self.grams)
        x = _tf_idf(grams.by_text[rows] @ self._known(grams.names), self.idf)
        raw = x @ self.weights + self.biases
        return Outputs(self.task.link.predict(raw), raw.astype(np.float32))

    def _known(self, names: np.ndarray) -> sp.csr_array:
        """Return the matrix that turns counts of these features into counts of the kept ones."""
        found = self._index.get_indexer(pd.Index(names, dtype=object))
        return ones_at(found[found >= 0], np.append(0, np.cumsum(found >= 0)), len(self.names))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.names, dtype=object)


def _tf_idf(counts: sp.csr_array, idf: np.ndarray) -> sp.csr_array:
    values = (1 + np.log(counts.data)) * idf[counts.indices]
    return normalize(
        sp.csr_array((values, counts.indices, counts.indptr), counts.shape), copy=False
    )


def _separate(x: sp.csr_array, inside: np.ndarray, weights: Any, run: Run) -> LinearSVC:
    """Return the SVM that tells the texts `inside` a class from the rest."""
    svm = LinearSVC(
        dual=True,
        tol=0.1,
        class_weight={True: math.sqrt((~inside).sum() / inside.sum()), False: 1},
        max_iter=_PASSES if time.monotonic() < run.deadline else _HURRIED_PASSES,
        random_state=run.seed % 2**32,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return svm.fit(x, inside, weights)


def _bayes_scale(x: sp.csr_array, inside: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    held = np.bincount(x[inside].indices, minlength=len(frequencies))
    ours, theirs = held + 1, frequencies - held + 1
    return np.sqrt(np.abs(np.log(ours / ours.sum()) - np.log(theirs / theirs.sum())))
