"""How classes are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperloom.errors import counted
from hyperloom.io.tables import listed
from hyperloom.model import Model
from hyperloom.report.confusion import class_scores, commonest_mistakes, confusion
from hyperloom.report.doubts import doubted_labels
from hyperloom.report.judged import Judged
from hyperloom.report.presentations.interface import LISTED, Coloring, Sections
from hyperloom.report.suggestions import worth_labelling

_CLASSES_IN_MATRIX, _MISTAKES = 12, 5


@dataclass(frozen=True)
class Classes:
    model: Model

    metrics = ("accuracy", "macro_f1")

    @property
    def target(self) -> str:
        return counted(self.model.task.n_outputs, "class", "classes")

    def cautions(self, judged: Judged) -> list[str]:
        answers, names = unseen_answers(self.model, judged), self.model.task.classes
        cure = "--metric balanced_accuracy gives rare classes more weight."
        cure *= self.model.task.metric != "balanced_accuracy"
        missing = np.delete(names, answers)
        return never_predicted(missing, ("class", "classes"), len(answers), cure)

    def coloring(self) -> Coloring:
        model, answers = self.model, self.model.task.decisions(self.model.rows.outputs.prediction)
        return Coloring(answers, model.labels.targets, model.task.classes.tolist(), "their answer")

    def cards(self, rows: np.ndarray) -> dict[str, list[Any]]:
        percent = np.round(100 * self.model.rows.outputs.prediction[rows].max(axis=1)).astype(int)
        return {"labels": self.model.labels.targets[rows].tolist(), "percent": percent.tolist()}

    def sections(self, judged: Judged) -> Sections:
        model = self.model
        doubts, wanted = doubted_labels(model), worth_labelling(model, judged.rows, LISTED)
        rivals = np.argsort(-model.rows.outputs.prediction[wanted], axis=1, kind="stable")[:, :2]
        content: dict[str, Any] = {"wanted": [*zip(wanted, rivals, strict=True)], "doubts": doubts}
        if len(judged.rows):
            names = np.append(model.task.classes, judged.labels)
            names[judged.truth] = judged.labels  # Test rows may have classes of their own.
            found = judged.truth, judged.answers, names[: max(*judged.truth, *judged.answers) + 1]
            content["confusion"] = confusion(*found, _CLASSES_IN_MATRIX)
            content["mistakes"] = commonest_mistakes(*found, _MISTAKES)
            content["class_scores"] = class_scores(*found)
        return Sections("classes.html", content, [*wanted, *doubts.rows[:LISTED]])

    def label(self, value: Any) -> str:
        return str(value)

    def answer(self, value: Any, confidence: float | None) -> str:
        return f"{value}, with confidence {confidence:.1%}"

    def legend(self, value: Any) -> str:
        return "Weights add to the log-odds of this answer. Negative ones speak against it."

    def tally(self, labels: Mapping[Any, int]) -> str:
        return commonest(labels)


def commonest(labels: Mapping[Any, int]) -> str:
    """Write the first classes or tags of a tally, with their counts."""
    found = [f"{label} ({count:,})" for label, count in labels.items()]
    return "labelled: " + ", ".join(found[:3]) + ", ..." * (len(found) > 3)


def unseen_answers(model: Model, judged: Judged) -> np.ndarray:
    """Return the decisions that were made without the row's label, which is easy to repeat."""
    others = ~model.task.labelled(model.labels.targets)
    others[judged.rows[judged.rows < len(others)]] = False
    decisions = model.task.decisions(model.rows.outputs.prediction[others])
    return np.concatenate([judged.answers, decisions])


def never_predicted(names: np.ndarray, noun: tuple[str, str], n_rows: int, cure: str) -> list[str]:
    """Say that none of so many rows got one of these classes or tags."""
    if not len(names) or not n_rows:
        return []
    which = listed([str(name) for name in names], 5)
    subject = f"{len(names):,} {noun[1]} are" if len(names) > 1 else f"The {noun[0]} {which} is"
    rows = counted(n_rows, "held-out or unlabelled row")
    detail = f": {which}" * (len(names) > 1)
    return [f"{subject} never predicted for the {rows}{detail}. {cure}".strip()]
