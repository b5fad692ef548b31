"""Whether one prediction beats another on the same rows, by more than chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from hyperloom.tasks.scores import LOWER_IS_BETTER
from hyperloom.tasks.split import Split

_PARTS, _PARTS_OF_MANY_OUTPUTS, _MANY_OUTPUTS = 30, 10, 10
_ENOUGH_ROWS = 10_000
"""The standard error of more rows is worked out from about this many."""


class Comparison(NamedTuple):
    """By how much the first prediction is better, with a 95% interval if the rows allow one."""

    rows: int
    gain: float | None
    low: float | None = None
    high: float | None = None


def compare(
    split: Split, first: np.ndarray, second: np.ndarray, first_score: float | None = None
) -> Comparison:
    """Compare two predictions for the validation rows on the task's metric.

    The interval is a paired jackknife's, which leaves out whole units or periods in turn. It takes
    some thirty scores, where a bootstrap would take a thousand. `first_score` replaces the first
    prediction's score, where that was reached with thresholds from other rows.
    """
    task, rows = split.task, split.validation
    truth = split.targets[rows]

    def gain_on(kept: np.ndarray) -> float:
        return task.score(truth[kept], first[kept]) - task.score(truth[kept], second[kept])

    second_score = task.score(truth, second)
    gain = (task.score(truth, first) if first_score is None else first_score) - second_score
    if not np.isfinite(gain):
        return Comparison(len(rows), None)
    count = _PARTS if task.n_outputs <= _MANY_OUTPUTS else _PARTS_OF_MANY_OUTPUTS
    parts = split.parts(rows, count * (1 + len(rows) // _ENOUGH_ROWS), stratified=False)
    used = parts % max(1, (parts.max() + 1) // count) == 0
    if len(codes := np.unique(parts[used])) < 2:
        return Comparison(len(rows), gain)
    variance = (len(codes) - 1) * np.var([gain_on(used & (parts != code)) for code in codes])
    # One more win and one more loss keep a few rows that all agree from looking certain.
    step = (abs(second_score) if task.metric in LOWER_IS_BETTER else 1) / _cases(split)
    margin = stdtrit(len(codes) - 1, 0.975) * np.sqrt(variance * used.mean() + 2 * step**2)
    if not np.isfinite(margin):
        return Comparison(len(rows), gain)
    return Comparison(len(rows), gain, float(gain - margin), float(gain + margin))


def _cases(split: Split) -> int:
    """Return on how many independent cases a score rests."""
    rows = split.validation
    count = len(rows) if split.units is None else len(np.unique(split.units[rows]))
    if split.task.metric == "auc":
        return min(count, len(rows) - np.bincount(split.targets[rows]).max())
    return count
