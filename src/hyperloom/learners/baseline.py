"""The plain models that a fit has to beat."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.svm import LinearSVC

from hyperloom import disk
from hyperloom.features import Views
from hyperloom.learners.row_models import Linear
from hyperloom.tasks import Split
from hyperloom.text.tokens import tokenize


def node_baseline(views: Views, split: Split) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its prediction for the validation rows."""
    if not views.matrices:
        return "the most frequent class", np.tile(split.mean(), (len(split.validation), 1))
    x = Views(views.encoders, views.matrices).join(list(views.matrices))
    model = Linear.fit(x, split)
    return "logistic regression", model.predict(disk.take(x, split.validation), split.task)


def text_baseline(texts: np.ndarray, split: Split) -> tuple[str, np.ndarray]:
    """Return the baseline's name, and its prediction for the validation rows."""
    n_train = len(split.train)
    counts = tokenize(texts[np.append(split.train, split.validation)]).by_text()
    counts = counts[:, np.unique(counts[:n_train].indices)]
    x = TfidfTransformer(sublinear_tf=True).fit(counts[:n_train]).transform(counts)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LinearSVC(random_state=0).fit(x[:n_train], split.targets[split.train])
    return "TF-IDF and a linear SVM", split.task.as_matrix(model.predict(x[n_train:]))
