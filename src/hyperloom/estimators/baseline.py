"""The plain model that a hypergraph network has to beat."""

import warnings

import numpy as np
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.estimators.labels import ranks_within_class
from hyperloom.features import Views

_MOST_ROWS = 50_000


def baseline(
    views: Views, labels: np.ndarray, train: np.ndarray, rows: np.ndarray
) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its class codes for `rows` after learning from `train`."""
    if not views.matrices:
        return "the most frequent class", np.full(len(rows), np.bincount(labels[train]).argmax())
    x = Views(views.encoders, views.matrices).join(list(views.matrices))
    coefficients, intercepts = logistic_regression(x, train, labels[train])
    return "logistic regression", np.unique(labels[train])[
        (disk.product(x, coefficients)[rows] + intercepts).argmax(axis=1)
    ]


def logistic_regression(
    x: Matrix, rows: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients and the intercepts, with a column for each of the `rows`' classes."""
    if len(labels) > _MOST_ROWS:
        # Thinning each class by itself keeps the rare ones.
        kept = ranks_within_class(labels) % -(-len(labels) // _MOST_ROWS) == 0
        rows, labels = rows[kept], labels[kept]
    # Encoded rows are short, so this is about scikit-learn's default on standardised columns.
    # A few rows of counts need a weaker penalty still, or the intercepts alone would answer.
    model = LogisticRegression(C=max(20, 5_000 / len(labels)) if sp.issparse(x) else 20)
    # NumPy's and SciPy's BLAS take turns, and the idle one's threads spin on the other's cores.
    with warnings.catch_warnings(), threadpool_limits(1, "blas"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model.fit(disk.take(x, rows), labels)
    coefficients, intercepts = model.coef_.T, model.intercept_
    if len(intercepts) == 1:
        return coefficients * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    return coefficients, intercepts
