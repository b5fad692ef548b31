"""The scores of ``metrics.json``, all from scikit-learn, and how a task's decisions are scored."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from hyperloom.errors import InputError

if TYPE_CHECKING:
    from hyperloom.tasks.task import Task

Metric: TypeAlias = Callable[[np.ndarray, np.ndarray, np.ndarray, Any], float]
"""Takes the targets, the prediction, the decisions and the sample weights."""

LOWER_IS_BETTER = frozenset({"log_loss", "mae", "rmse"})


def chosen_metric(scoring: str | None, metrics: Mapping[str, Metric], of: str) -> str:
    """Return the metric that a keyword names, or else the task's first."""
    names = [name for name in metrics if name != "coverage"]
    if scoring is not None and scoring not in names:
        raise InputError(f"{scoring!r} is no metric for {of}. Choose from {', '.join(names)}.")
    return scoring or names[0]


def scores_of(
    task: "Task",
    targets: np.ndarray,
    prediction: np.ndarray,
    names: Iterable[str] | None = None,
    decisions: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> dict[str, Any]:
    """Return the task's scores. One that these rows leave undefined is None."""
    decisions = task.decisions(prediction) if decisions is None else decisions
    with warnings.catch_warnings(action="ignore"):  # About classes that these rows lack.
        found = {
            name: task.metrics[name](targets, prediction, decisions, weights)
            for name in names or task.metrics
        }
    return {name: float(value) if np.isfinite(value) else None for name, value in found.items()}


def score_of(task: "Task", targets: np.ndarray, prediction: np.ndarray, weights: Any) -> float:
    """Return the task's own metric, negated if lower is better, or NaN if it is undefined."""
    value = scores_of(task, targets, prediction, [task.metric], weights=weights)[task.metric]
    return np.nan if value is None else -value if task.metric in LOWER_IS_BETTER else value


def calibrate(
    task: "Task", targets: np.ndarray, prediction: np.ndarray, folds: np.ndarray
) -> tuple["Task", np.ndarray, dict[str, Any] | None]:
    """Return the task as held-out rows calibrate it, and their adjusted prediction and scores.

    Each row is scored with thresholds and intervals that were chosen on the other `folds`.
    """
    if not len(targets):
        return task, prediction, None
    adjusted, decisions = prediction.copy(), []
    for fold in np.unique(folds):
        inside = folds == fold
        others = task.calibrated(targets[~inside], prediction[~inside]) if folds.any() else task
        adjusted[inside] = others.adjust(prediction[inside])
        decisions.append(others.decisions(adjusted[inside]))
    in_order = np.concatenate(decisions)[np.argsort(np.argsort(folds, kind="stable"))]
    scores = scores_of(task, targets, adjusted, decisions=in_order)
    return task.calibrated(targets, prediction), adjusted, scores
