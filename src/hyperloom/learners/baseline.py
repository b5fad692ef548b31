"""The plain models that a fit has to beat. They get the same columns and memberships."""

import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from hyperloom import disk
from hyperloom.arrays import unit_rows
from hyperloom.features import Views
from hyperloom.learners.row_models import Linear, thinned
from hyperloom.tasks import Split
from hyperloom.text.tokens import tokenize

LINEAR = {
    "class": "logistic regression",
    "number": "ridge regression",
    "tags": "logistic regression",
}
GUESS = {"class": "the most frequent class", "number": "the mean", "tags": "each tag's frequency"}
_MOST_COEFFICIENTS = 1_000_000
_SHARPNESS = 4
"""Turns an SVM's margins into rough probabilities."""


def node_baseline(
    views: Views, split: Split, memberships: sp.csr_array | None = None
) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its prediction for the validation rows."""
    task, rows, n_rows = split.task, np.sort(thinned(split)), len(split.targets)
    x = np.empty((n_rows, 0), np.float32)
    if views.matrices:
        x = Views(views.encoders, views.matrices).join(list(views.matrices))
    groups = sp.csr_array((n_rows, 0)) if memberships is None else memberships
    # The groups with the most labels, of those that have any.
    counts = np.bincount(groups[rows].indices, minlength=groups.shape[1])
    most = min(np.count_nonzero(counts), _MOST_COEFFICIENTS // task.n_outputs)
    groups = unit_rows(groups)[:, np.sort(np.argsort(-counts, kind="stable")[:most])]
    if not x.shape[1] + groups.shape[1]:
        return GUESS[task.kind], np.tile(split.mean(), (len(split.validation), 1))

    sample = disk.take(x, rows)
    if sp.issparse(x) or groups.shape[1] > x.shape[1]:
        sample = sp.hstack([sp.csr_array(sample), groups[rows]], format="csr")
    elif groups.shape[1]:
        sample = np.hstack([sample, groups[rows].toarray()])
    coefficients, intercepts = Linear.fit(sample, split._replace(train=rows).among(rows))
    of_columns, of_groups = np.split(coefficients, [x.shape[1]])
    outputs = disk.take(x, split.validation) @ of_columns + groups[split.validation] @ of_groups
    return LINEAR[task.kind], task.link.predict(outputs + intercepts)


def text_baseline(texts: np.ndarray, split: Split) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its prediction for the validation rows."""
    task, n_train, targets = split.task, len(split.train), split.targets[split.train]
    counts = tokenize(texts[np.append(split.train, split.validation)]).by_text()
    counts = counts[:, np.unique(counts[:n_train].indices)]
    x = TfidfTransformer(sublinear_tf=True).fit(counts[:n_train]).transform(counts)
    if task.kind != "class" or task.metric == "log_loss":
        linear = Linear.fit(x[:n_train], Split(task, targets, np.arange(n_train)))
        return f"TF-IDF and {LINEAR[task.kind]}", linear.predict(x[n_train:], task)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LinearSVC(random_state=0).fit(x[:n_train], targets)
    margins = model.decision_function(x[n_train:])
    outputs = np.full((len(margins), task.n_outputs), -np.inf)
    outputs[:, model.classes_] = np.outer(margins, [-1, 1]) if margins.ndim == 1 else margins
    return "TF-IDF and a linear SVM", task.link.predict(_SHARPNESS * outputs)
