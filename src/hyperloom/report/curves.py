"""Learning curves, as coordinates in percent of a chart's frame."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hyperloom.model import Model

_MOST_POINTS = 200


class Chart(NamedTuple):
    """Polylines by name, the ticks of the vertical axis from the top, and the epochs."""

    title: str
    lines: dict[str, str]
    ticks: list[str]
    epochs: int
    kept: int | None


def learning_curves(model: Model) -> dict[str, list[Chart]]:
    """Return the charts of a model's network, or of each network that a blend kept."""
    found = {}
    for name, history in model.curves.items():
        kept = history.best_epoch if history.validation_loss else None
        found[name] = [chart("Loss", kept, training=history.loss, held=history.validation_loss)]
        if kept:
            # An untrained network may explain far less than nothing, which would flatten the rest.
            scores = [100 * max(score, 0) for score in history.validation_accuracy]
            title = model.task.loss.score_name
            found[name].append(chart(f"{title[0].upper()}{title[1:]}, %", kept, held=scores))
    return found


def chart(title: str, kept: int | None, **series: Sequence[float]) -> Chart:
    """Draw each of `series`, one value an epoch, on an axis with round ticks."""
    curves = {name: np.array(values) for name, values in series.items() if values}
    ticks = round_ticks(np.concatenate(list(curves.values())))
    epochs, lines = max(map(len, curves.values())), {}
    for name, curve in curves.items():
        at = np.linspace(0, epochs - 1, min(max(epochs, 2), _MOST_POINTS)).round().astype(int)
        x = 100 * at / (epochs - 1) if epochs > 1 else [0, 100]
        y = 100 * (ticks[0] - curve[at]) / (ticks[0] - ticks[-1])
        lines[name] = " ".join(
            f"{a:.1f},{b:.1f}" for a, b in zip(x, y, strict=True) if np.isfinite(b)
        )
    return Chart(title, lines, [f"{tick:g}" for tick in ticks], epochs, kept)


def round_ticks(values: np.ndarray, most_steps: int = 4) -> np.ndarray:
    """Return a few round numbers that span the finite `values`, from the top."""
    values = values[np.isfinite(values)]
    low, high = values.min(), values.max()
    if high - low <= 1e-9 * abs(high):
        low, high = min(0, low), max(1, high)
    least = (high - low) / most_steps
    steps = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    return step * np.arange(math.ceil(high / step), math.floor(low / step) - 1, -1)
