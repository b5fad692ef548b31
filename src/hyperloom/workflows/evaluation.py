"""The scores in ``metrics.json``."""

from typing import Any

import numpy as np

from hyperloom.learners.baseline import node_baseline, text_baseline
from hyperloom.model import Model
from hyperloom.report.judged import Judged
from hyperloom.tasks import Split


def evaluate(model: Model, labels: np.ndarray, test: np.ndarray) -> tuple[dict[str, Any], Judged]:
    """Score the model, and a baseline on the test rows or else on the validation rows.

    The baseline learns from the same labels as the model that gave the score beside it.
    """
    task, (targets, validation, _) = model.task, model.labels
    known, rows = np.flatnonzero(task.labelled(targets)), test if len(test) else validation.rows
    metrics: dict[str, Any] = {"validation": None, "test": None, "baseline": None}
    if model.validation_scores:
        metrics["validation"] = model.validation_scores | {"rows": len(validation.rows)}
    truth = task.encode(labels[rows], None, "The label")
    if len(test):
        prediction = model.rows.outputs.prediction[test]
        metrics["test"] = task.scores(truth, prediction) | {"rows": len(test)}
        folds = [model.trained_on._replace(validation=test)]
    else:
        prediction = validation.prediction
        folds = [Split(task, targets, np.setdiff1d(known, one), one) for one in validation.folds]
        if not model.reads_texts and not model.context.views.matrices:
            # The most frequent class outside a fold tends to be one that is rare inside it.
            folds = [Split(task, targets, known, rows)]
    answers = prediction.argmax(axis=1)
    if len(rows):
        names, parts = zip(*(_baseline(model, fold) for fold in folds), strict=True)
        plain = np.vstack(parts).argmax(axis=1)
        metrics["baseline"] = task.scores(truth, np.vstack(parts)) | {
            "name": names[0],
            "on": "test" if len(test) else "validation",
            "only_model_right": int(((answers == truth) & (plain != truth)).sum()),
            "only_baseline_right": int(((answers != truth) & (plain == truth)).sum()),
        }
    return metrics, Judged.of(task, rows, labels, prediction)


def _baseline(model: Model, split: Split) -> tuple[str, np.ndarray]:
    if model.reads_texts:
        return text_baseline(model.context.texts, split)
    return node_baseline(model.context.views, split)
