"""What every classifier has, of nodes or of texts: classes, held-out rows and answers."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin

from hyperloom.errors import InputError
from hyperloom.estimators.labels import as_labels, encode_labels, supervision
from hyperloom.estimators.rows import Rows, align_values
from hyperloom.estimators.scores import scores
from hyperloom.estimators.settings import (
    settings,
)
from hyperloom.estimators.storage import StoredEstimator
from hyperloom.training.full_batch import Supervision


class Answers(NamedTuple):
    """Class probabilities and embeddings, one row per node."""

    probabilities: np.ndarray
    embedding: np.ndarray


@settings
class Classifier(ClassifierMixin, StoredEstimator):
    """Reads labels, and keeps an answer for each fitted row.

    Parameters
    ----------
    unlabeled : "auto", None or a label
        The value of y that marks a row without a label, beside None and NaN. With "auto", -1 is a
        class beside one other class, and an error beside several.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_, label_distributions_, embedding_ : arrays with one row per fitted row
        The predicted classes, their probabilities, and the vectors that the last layer read.
    validation_rows_, validation_answers_, validation_scores_
        The rows that chose, and, from before any of them was trained on, the positions of their
        answers in `classes_` and their accuracy and macro F1.
    refitted_ : bool
        Whether the final model learnt from the labels of `validation_rows_` too.
    n_epochs_ : int
        The epochs that were run to choose with.
    """

    unlabeled: Any = "auto"

    _deadline = math.inf
    """When training has to stop, by `time.monotonic`."""

    @property
    def transduction_(self) -> np.ndarray:
        return self.classes_[self.label_distributions_.argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None, **request: Any) -> float:
        """Return the accuracy of ``predict(X, **request)`` on the rows that have a label."""
        answers = self.predict(X, **request)
        ids = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        truth = as_labels(align_values(y, ids, len(answers)), "y").astype(object)
        rows = np.flatnonzero(pd.notna(truth))
        rows = rows[truth[rows] != (None if self.unlabeled == "auto" else self.unlabeled)]
        if not len(rows):
            raise InputError("y has no label to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[rows]
        return float(np.average(answers[rows] == truth[rows], weights=weights))

    def _supervise(self, rows: Rows, validation: Any) -> Supervision:
        """Set `classes_` and `labels_`, and return the rows that train and those that choose."""
        column = getattr(rows.y, "name", None)
        if isinstance(validation, pd.Series) and validation.dtype == bool:
            validation = pd.Series(align_values(validation, rows.ids, len(validation))).eq(True)
        name = "y" if column is None else f"Column {column!r}"
        self.classes_, self.labels_ = encode_labels(rows.y, self.unlabeled, name)
        given = supervision(self.labels_, validation, np.random.default_rng([self.seed_, 1]))
        self._held_out = None if validation is None else given.validation
        self.refitted_ = validation is None and len(given.validation) > 0
        return given

    def _score_validation(self, rows: np.ndarray, answers: np.ndarray) -> None:
        self.validation_rows_, self.validation_folds_ = rows, [rows]
        self.validation_answers_ = answers
        self.validation_scores_ = scores(self.labels_[rows], answers) if len(rows) else None

    def _keep(self, answers: Answers) -> None:
        self.label_distributions_, self.embedding_ = answers


def required(y: Any) -> Any:
    """Refuse a fit without labels, in the words that scikit-learn expects."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    return y
