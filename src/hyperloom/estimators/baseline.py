"""The plain model that a hypergraph network has to beat."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hyperloom.features import Views

_MOST_ROWS = 50_000


def baseline(
    views: Views, labels: np.ndarray, train: np.ndarray, rows: np.ndarray
) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its class codes for `rows` after learning from `train`."""
    if not views.matrices:
        return "the most frequent class", np.full(len(rows), np.bincount(labels[train]).argmax())
    x = Views(views.encoders, views.matrices).join(list(views.matrices))
    if len(train) > _MOST_ROWS:
        train = np.random.default_rng(0).choice(train, _MOST_ROWS, replace=False)
    # Encoded rows are short, so this is about scikit-learn's default on standardised columns.
    model = LogisticRegression(C=20, tol=1e-3)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return "logistic regression", model.fit(x[train], labels[train]).predict(x[rows])
