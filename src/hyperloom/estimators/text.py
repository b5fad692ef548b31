"""The contract that every classifier of texts follows."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hyperloom.errors import InputError
from hyperloom.estimators.classifier import Answers, Classifier, required
from hyperloom.estimators.rows import align
from hyperloom.estimators.settings import settings
from hyperloom.nn.randomness import seeded
from hyperloom.text.explanation import Explanation
from hyperloom.text.tokens import Tokens, tokenize
from hyperloom.training.full_batch import Supervision


@settings
class TextClassifier(Classifier):
    """Learns from the labelled texts, answers for all of them, and later for new ones.

    Attributes
    ----------
    nodes_ : array
        The fitted texts' ids: a Series' index, or else positions.
    texts_ : array of str
        The fitted texts. A model file holds them too, so that it can explain their answers.
    """

    def fit(self, X: Any, y: Any, validation: Any = None) -> Self:
        """Fit on the labelled texts. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : list, array, Series or one-column table of str
            None and NaN are empty texts.
        y : one label per text, with None or NaN for a text without
        validation : row positions or a mask, optional
            These texts choose, and are never trained on; with ``[]``, none do. By default a fifth
            of the labelled texts choose, and the final model then learns from every label.
        """
        return self._fit_afresh(X, required(y), validation)

    def fit_predict(self, X: Any, y: Any, validation: Any = None) -> np.ndarray:
        """Fit, and return `transduction_`."""
        return self.fit(X, y, validation).transduction_

    def fit_transform(self, X: Any, y: Any, validation: Any = None) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, validation).embedding_

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of texts, each of which is answered on its own."""
        return self._answer(self._read(X)).probabilities

    def predict(self, X: Any) -> np.ndarray:
        """Return the classes of texts."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def transform(self, X: Any) -> np.ndarray:
        """Return the embeddings of texts."""
        return self._answer(self._read(X)).embedding

    def explain(self, text: str) -> Explanation:
        """Return the answer for one text, with the words, sentences and topics that drove it."""
        if not isinstance(text, str):
            raise InputError(f"explain takes one text, not a value of type {type(text).__name__}.")
        return self._explain(self._read([text]))

    def _choose(self, tokens: Tokens, given: Supervision, final: bool) -> np.ndarray:
        """Learn from the training texts, choose on the others, and return those texts' class codes.

        Unless `final`, `_learn_from_all` follows.
        """
        raise NotImplementedError

    def _learn_from_all(self, tokens: Tokens, given: Supervision) -> None:
        """Learn again with what `_choose` chose, now that no text is held out."""
        raise NotImplementedError

    def _answer(self, tokens: Tokens) -> Answers:
        raise NotImplementedError

    def _explain(self, tokens: Tokens) -> Explanation:
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, validation: Any) -> None:
        self.texts_ = as_texts(X)
        has_ids = isinstance(X, pd.Series | pd.DataFrame)
        rows = align(pd.DataFrame(X) if has_ids else self.texts_[:, None], y, None)
        self.nodes_ = np.arange(rows.n_rows) if rows.ids is None else rows.ids.to_numpy(copy=True)
        given = self._supervise(rows, validation)
        tokens = tokenize(self.texts_)
        with seeded(self.seed_):
            self._learn(tokens, given, self.refitted_)
        self._keep(self._answer(tokens))

    def _learn(self, tokens: Tokens, given: Supervision, refits: bool) -> None:
        self._score_validation(given.validation, self._choose(tokens, given, final=not refits))
        if refits:
            self._learn_from_all(tokens, given.without_validation())

    def _read(self, X: Any) -> Tokens:
        check_is_fitted(self)
        return tokenize(as_texts(X))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def as_texts(X: Any) -> np.ndarray:
    """Return `X` as a new array of strings, with an empty one for each gap."""
    if isinstance(X, str | bytes | Mapping | set) or not isinstance(X, Iterable):
        raise InputError(
            f"X must be a list of texts, not a value of type {type(X).__name__}. "
            "For one text, pass [text]."
        )
    texts = np.array(X, dtype=object) if hasattr(X, "shape") else np.fromiter(X, dtype=object)
    if texts.shape[1:] == (1,):
        texts = texts[:, 0]
    if texts.ndim != 1 or not len(texts):
        raise InputError(f"X has shape {np.shape(texts)}, but it must be one column of texts.")
    texts = np.where(pd.isna(texts), "", texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"Row {row} of X holds a value of type {type(text).__name__}, not a text. "
                "Pass each text whole, as one str."
            )
    return texts
