"""A fitted model's learning curves, for the report and for pictures."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Curves(NamedTuple):
    """One value an epoch. Without validation rows there is only `loss`."""

    loss: Sequence[float]
    validation_loss: Sequence[float] = ()
    validation_accuracy: Sequence[float] = ()
    best_epoch: int | None = None
    """The epoch, from 1, that validated best."""


def curves_of(model: Any) -> dict[str, Curves]:
    """Return the curves of a model's network by its name, or of each network that a blend kept."""
    if losses := getattr(model, "loss_curve_", None):
        return {model.method: Curves(losses)}
    members = getattr(model, "_members", {getattr(model, "model_name", ""): model})
    return {name: _read(one.history_) for name, one in members.items() if hasattr(one, "history_")}


def _read(history: Any) -> Curves:
    best = history.best_epoch if history.validation_loss else None
    return Curves(history.loss, history.validation_loss, history.validation_accuracy, best)
