"""The plain model that a classifier of texts has to beat."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from hyperloom.text.tokens import tokenize


def text_baseline(
    texts: np.ndarray, labels: np.ndarray, train: np.ndarray, rows: np.ndarray
) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its class codes for `rows` after learning from `train`."""
    counts = tokenize(texts[np.append(train, rows)]).by_text()
    counts = counts[:, np.unique(counts[: len(train)].indices)]
    x = TfidfTransformer(sublinear_tf=True).fit(counts[: len(train)]).transform(counts)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LinearSVC(random_state=0).fit(x[: len(train)], labels[train])
    return "TF-IDF and a linear SVM", model.predict(x[len(train) :])
