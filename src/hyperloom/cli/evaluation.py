"""The scores in ``metrics.json``."""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.estimators.baseline import baseline
from hyperloom.estimators.scores import scores
from hyperloom.estimators.text import TextClassifier
from hyperloom.estimators.text_baseline import text_baseline


def evaluate(model: Any, labels: np.ndarray, test: np.ndarray, refitted: bool) -> dict[str, Any]:
    """Score the model, and a baseline on the test rows or else on the validation rows.

    The baseline learns from the same labels as the model that gave the score beside it. `refitted`
    says that the model held its validation rows out itself, and learnt from them in the end.
    """
    known, held_out = np.flatnonzero(model.labels_ >= 0), model.validation_rows_
    metrics: dict[str, Any] = {"validation": None, "test": None, "baseline": None}
    if len(held_out):
        metrics["validation"] = model.validation_scores_ | {"rows": len(held_out)}
    rows = test if len(test) else held_out
    # Classes that occur only among the test rows get codes that no answer has.
    truth = pd.factorize(np.concatenate([model.classes_, labels[rows]]))[0][len(model.classes_) :]
    if len(test):
        answers = model.label_distributions_[test].argmax(axis=1)
        metrics["test"] = scores(truth, answers) | {"rows": len(test)}
    if len(rows):
        if len(test):
            trials = [(known if refitted else np.setdiff1d(known, held_out), test)]
        else:
            trials = [(np.setdiff1d(known, fold), fold) for fold in model.validation_folds_]
        names, parts = zip(*(_baseline(model, *trial) for trial in trials), strict=True)
        name, answers = names[0], np.concatenate(parts)
        on = "test" if len(test) else "validation"
        metrics["baseline"] = scores(truth, answers) | {"name": name, "on": on}
    return metrics


def _baseline(model: Any, train: np.ndarray, rows: np.ndarray) -> tuple[str, np.ndarray]:
    if isinstance(model, TextClassifier):
        return text_baseline(model.texts_, model.labels_, train, rows)
    return baseline(model.views_, model.labels_, train, rows)
