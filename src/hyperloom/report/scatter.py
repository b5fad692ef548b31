"""Predicted against true numbers, and the errors, as coordinates in percent of a chart's frame."""

from typing import NamedTuple

import numpy as np

from hyperloom.report.curves import round_ticks
from hyperloom.report.scores import brief

_MOST_POINTS, _MOST_TICKS, _BARS = 1_500, 6, 24


class Scatter(NamedTuple):
    """Points as (label, answer, whether the interval holds the label). Both axes have the ticks."""

    points: list[tuple[float, float, bool]]
    ticks: list[str]
    logarithmic: bool


class Histogram(NamedTuple):
    """Bars as (share of the highest, rows), over ticks that have 0 in their middle."""

    bars: list[tuple[float, int]]
    ticks: list[str]
    beyond: int
    """How many rows lie beyond the ticks, and are counted in the outermost bars."""


def scatter(truth: np.ndarray, answers: np.ndarray, covered: np.ndarray, skewed: bool) -> Scatter:
    """Draw a sample of the rows. `skewed` labels get logarithmic axes if all are positive."""
    rows = np.random.default_rng(0).permutation(len(truth))[:_MOST_POINTS]
    values = np.array([truth[rows], answers[rows]])
    if logarithmic := bool(skewed and values.min() > 0):
        values = np.log10(values)
        low, high = np.floor(values.min()), np.floor(values.max()) + 1
        step = np.ceil((high - low) / _MOST_TICKS)
        ticks = np.arange(low, high + step, step)
    else:
        ticks = round_ticks(values, _MOST_TICKS - 1)[::-1]
    x, y = np.round(100 * (values - ticks[0]) / (ticks[-1] - ticks[0]), 1).tolist()
    names = [brief(10**tick if logarithmic else tick, 8) for tick in ticks]
    return Scatter(list(zip(x, y, covered[rows].tolist(), strict=True)), names, logarithmic)


def error_histogram(errors: np.ndarray) -> Histogram:
    """Count the errors. A few large ones do not stretch the axis."""
    reach = round_ticks(np.array([0, np.quantile(abs(errors), 0.97)]))[0]
    counts = np.histogram(errors.clip(-reach, reach), _BARS, (-reach, reach))[0]
    bars = list(zip((counts / counts.max()).tolist(), counts.tolist(), strict=True))
    ticks = [brief(tick, 4) for tick in np.linspace(-reach, reach, 5)]
    return Histogram(bars, ticks, int((abs(errors) > reach).sum()))
