"""The scores in ``metrics.json``."""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.estimators.baseline import baseline
from hyperloom.estimators.scores import scores
from hyperloom.estimators.text import TextClassifier
from hyperloom.estimators.text_baseline import text_baseline
from hyperloom.report.judged import Judged


def evaluate(model: Any, labels: np.ndarray, test: np.ndarray) -> tuple[dict[str, Any], Judged]:
    """Score the model, and a baseline on the test rows or else on the validation rows.

    The baseline learns from the same labels as the model that gave the score beside it.
    """
    known, held_out = np.flatnonzero(model.labels_ >= 0), model.validation_rows_
    metrics: dict[str, Any] = {"validation": None, "test": None, "baseline": None}
    if len(held_out):
        metrics["validation"] = model.validation_scores_ | {"rows": len(held_out)}
    rows = test if len(test) else held_out
    # Classes that occur only among the test rows get codes that no answer has.
    codes, classes = pd.factorize(np.concatenate([model.classes_, labels[rows]]))
    truth = codes[len(model.classes_) :]
    if len(test):
        answers = model.label_distributions_[test].argmax(axis=1)
        metrics["test"] = scores(truth, answers) | {"rows": len(test)}
        trials = [(known if model.refitted_ else np.setdiff1d(known, held_out), test)]
    else:
        answers = model.validation_answers_
        trials = [(np.setdiff1d(known, fold), fold) for fold in model.validation_folds_]
        if not isinstance(model, TextClassifier) and not model.views_.matrices:
            # The most frequent class outside a fold tends to be one that is rare inside it.
            trials = [(known, held_out)]
    if len(rows):
        names, parts = zip(*(_baseline(model, *trial) for trial in trials), strict=True)
        plain = np.concatenate(parts)
        metrics["baseline"] = scores(truth, plain) | {
            "name": names[0],
            "on": "test" if len(test) else "validation",
            "only_model_right": int(((answers == truth) & (plain != truth)).sum()),
            "only_baseline_right": int(((answers != truth) & (plain == truth)).sum()),
        }
    return metrics, Judged(rows, truth, answers, classes)


def _baseline(model: Any, train: np.ndarray, rows: np.ndarray) -> tuple[str, np.ndarray]:
    if isinstance(model, TextClassifier):
        return text_baseline(model.texts_, model.labels_, train, rows)
    return baseline(model.views_, model.labels_, train, rows)
