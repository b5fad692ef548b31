"""How tags are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from hyperloom.display import shown
from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report.confusion import class_scores
from hyperloom.report.judged import Judged
from hyperloom.report.presentations.classes import commonest, never_predicted, unseen_answers
from hyperloom.report.presentations.interface import LISTED, Coloring, Sections

_MOST_SCORED, _MOST_WRITTEN = 500, 8


@dataclass(frozen=True)
class Tags:
    model: Model

    metrics = ("macro_ap", "micro_f1", "macro_f1")

    @property
    def target(self) -> str:
        return counted(self.model.task.n_outputs, "tag")

    def cautions(self, judged: Judged) -> list[str]:
        answers = unseen_answers(self.model, judged)
        missing, cure = self.model.task.classes[~answers.any(axis=0)], "More labels would help."
        return never_predicted(missing, ("tag", "tags"), len(answers), cure)

    def coloring(self) -> Coloring:
        prediction, has = self.model.rows.outputs.prediction, self.model.labels.targets > 0
        labels = np.where(has.any(axis=1), (prediction + has).argmax(axis=1), -1)
        names = self.model.task.classes.tolist()
        return Coloring(prediction.argmax(axis=1), labels, names, "their likeliest tag")

    def cards(self, rows: np.ndarray) -> dict[str, list[Any]]:
        task, targets = self.model.task, self.model.labels.targets[rows]
        answers = task.decisions(self.model.rows.outputs.prediction[rows])
        labels = zip(self._written(targets), task.labelled(targets), strict=True)
        return {"said": self._written(answers), "given": [text * bool(on) for text, on in labels]}

    def sections(self, judged: Judged) -> Sections:
        if not len(judged.rows):
            return Sections("tags.html", {}, [])
        truth, names = judged.truth, self.model.task.classes
        # A column of zeros keeps a single tag from being read as two classes.
        padded = (np.pad(part, [(0, 0), (0, 1)]) for part in (truth, judged.answers))
        scores = class_scores(*padded, np.arange(len(names)))  # type: ignore[call-arg]
        by_tag = [
            (names[at], score, average_precision_score(truth[:, at], judged.prediction[:, at]))
            for score in scores[:_MOST_SCORED]
            for at in [score.name]
        ]
        wrong = (np.square(judged.prediction - truth) * (judged.answers != truth)).sum(axis=1)
        worst = np.argsort(-wrong, kind="stable")[: min(LISTED, np.count_nonzero(wrong))]
        rows = judged.rows[worst].tolist()
        errors = zip(rows, *(self._written(one[worst]) for one in (truth, judged.answers)))  # noqa: B905
        content = {"by_tag": by_tag, "n_scored": len(scores), "worst": list(errors)}
        return Sections("tags.html", content, rows)

    def label(self, value: Any) -> str:
        more = f" and {len(value) - _MOST_WRITTEN:,} more" * (len(value) > _MOST_WRITTEN)
        return " | ".join(shown(tag, 40) for tag in value[:_MOST_WRITTEN]) + more or "no tag"

    def answer(self, value: Any, confidence: float | None) -> str:
        return f"{self.label(value)}, with confidence {confidence:.1%} in {self._first(value)}"

    def legend(self, value: Any) -> str:
        tag = self._first(value)
        return f"Weights add to the log-odds of {tag}. Negative ones speak against it."

    def tally(self, labels: Mapping[Any, int]) -> str:
        return commonest(labels)

    def _first(self, tags: list[Any]) -> str:
        return repr(tags[0]) if tags else "the likeliest tag"

    def _written(self, flags: np.ndarray) -> list[str]:
        return [self.label(tags) for tags in self.model.task.labels(flags)]
