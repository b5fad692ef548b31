"""How each task's answers are shown: in the terminal, on the page and in plots."""

from collections.abc import Callable

from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report.presentations.classes import Classes
from hyperloom.report.presentations.interface import Presentation
from hyperloom.report.presentations.numbers import Numbers
from hyperloom.report.presentations.tags import Tags

_BY_TASK: dict[str, Callable[[Model], Presentation]] = {
    "class": Classes,
    "number": Numbers,
    "tags": Tags,
}


def presentation(model: Model) -> Presentation:
    """Return how to show a model that was fitted with labels."""
    return _BY_TASK[model.task.kind](model)


def overview(model: Model) -> str:
    """Say how many rows and labels a fit had, and what it predicts."""
    labelled = model.task.labelled(model.labels.targets)
    rows = f"{counted(len(labelled), 'row')}, {labelled.sum():,} with a label to learn from"
    return f"{rows}, {presentation(model).target}"


def shown_metrics(model: Model, judged_by: str) -> list[str]:
    """Return the metrics that a table of scores shows, the verdict's first."""
    return list(dict.fromkeys([judged_by, model.task.metric, *presentation(model).metrics]))
