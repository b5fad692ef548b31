"""Learning curves."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hyperloom.errors import InputError
from hyperloom.plot.canvas import COLORS, INK, axes, legend
from hyperloom.plot.nodes import fitted_model

if TYPE_CHECKING:
    from hyperloom.estimators.base import Estimator

_CURVES = {
    "loss": {"loss": ("training", "--"), "validation_loss": ("validation", "-")},
    "accuracy": {"validation_accuracy": ("validation", "-")},
}


def learning_curves(
    model: "Estimator", metric: Literal["loss", "accuracy"] = "loss", *, ax: Axes | None = None
) -> Axes:
    """Draw how a fitted model learnt, epoch by epoch, and return the axes.

    Parameters
    ----------
    model : fitted model
        Of a blend such as `AutoClassifier`, each network that it kept has a colour.
    metric : "loss" or "accuracy"
        The loss of training and on the validation rows, or the score on the latter: the accuracy,
        or for numbers R², and for tags the Brier skill.
    ax : Axes, optional
        By default, those of a new figure.
    """
    if metric not in _CURVES:
        raise InputError(f"metric must be 'loss' or 'accuracy'; got {metric!r}.")
    if not (fitted := fitted_model(model)) or not (histories := fitted.curves):
        raise InputError(
            f"This {type(model).__name__} has no learning curves: it is not fitted, or it trained "
            "no network."
        )
    curves = {
        key: style
        for key, style in _CURVES[metric].items()
        if any(getattr(history, key) for history in histories.values())
    }
    if not curves:
        raise InputError("No rows were held out, so there is no accuracy. Use metric='loss'.")

    ax, entries = axes(ax), []
    for (name, history), color in zip(histories.items(), COLORS, strict=False):
        for key, (_, dashes) in curves.items():
            values = getattr(history, key)
            marker = "." if len(values) < 20 else ""
            ax.plot(np.arange(len(values)) + 1, values, color=color, ls=dashes, marker=marker)
            if key != "loss" and (best := history.best_epoch):
                ax.scatter(best, values[best - 1], color=color, edgecolors=INK, zorder=3)
        entries.append((Line2D([], [], color=color), name))
    entries += [(Line2D([], [], color=INK, ls=dashes), rows) for rows, dashes in curves.values()]
    if list(curves) != ["loss"]:
        entries.append((Line2D([], [], color=INK, ls="", marker="o", mfc="none"), "best epoch"))
    legend(ax, entries)
    ax.set(xlabel="epoch", ylabel=fitted.task.loss.score_name if metric == "accuracy" else metric)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if metric == "accuracy":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", alpha=0.25)
    return ax
