"""How tags are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from hyperloom.display import commonest, probability, shown
from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report.confusion import class_scores
from hyperloom.report.judged import Judged
from hyperloom.report.listings import ERRORS, LISTED, NAMED, TRACED, Listing
from hyperloom.report.presentations.classes import never_predicted, unseen_answers
from hyperloom.report.presentations.interface import Cards, Coloring, Sections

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

    def cards(self, rows: np.ndarray, judged: Judged) -> Cards:
        task, places = self.model.task, judged.places(rows)
        targets, is_judged = self.model.labels.targets[rows], places >= 0
        targets[is_judged] = judged.truth[places[is_judged]]
        labels = zip(self._written(targets), task.labelled(targets), strict=True)
        held = np.full(len(rows), "", dtype=object)
        held[is_judged] = self._written(judged.answers[places[is_judged]])
        return Cards(
            said=self._written(task.decisions(self.model.rows.outputs.prediction[rows])),
            given=[text * bool(on) for text, on in labels],
            held=held.tolist(),
        )

    def sections(self, judged: Judged) -> Sections:
        truth, answers, names = judged.truth, judged.answers, self.model.task.classes
        wrong = (np.square(judged.prediction - truth) * (answers != truth)).sum(axis=1)
        worst = np.argsort(-wrong, kind="stable")[: np.count_nonzero(wrong)]
        rows, ids = judged.rows[worst], judged.all_ids(self.model.rows.ids)
        columns = {"label": self._joined(truth[worst]), "prediction": self._joined(answers[worst])}
        lists = {ERRORS: Listing.of(rows, ids, **columns)}
        if not len(judged.rows):
            return Sections("tags.html", {}, lists)

        # A column of zeros keeps a single tag from being read as two classes.
        padded = (np.pad(part, [(0, 0), (0, 1)]) for part in (truth, answers))
        scores = class_scores(*padded, names)  # type: ignore[call-arg]
        common = {s.code for s in sorted(scores, key=lambda s: -s.rows)[:_MOST_SCORED]}
        by_tag = [
            (score, average_precision_score(truth[:, score.code], judged.prediction[:, score.code]))
            for score in scores
            if score.code in common
        ]
        codes = [score.code for score, _ in by_tag[:TRACED]]
        traced = {code: rows[truth[worst, code] != answers[worst, code]] for code in codes}
        written = (self._written(part[worst[:LISTED]]) for part in (truth, answers))
        errors = list(zip(rows[:LISTED].tolist(), *written, strict=True))
        content = {"by_tag": by_tag, "n_scored": len(scores), "traced": traced, "worst": errors}
        named = [row for some in traced.values() for row in some[:NAMED]]
        return Sections("tags.html", content, lists, named)

    def label(self, value: Any) -> str:
        more = f" and {len(value) - _MOST_WRITTEN:,} more" * (len(value) > _MOST_WRITTEN)
        return " | ".join(shown(tag, 40) for tag in value[:_MOST_WRITTEN]) + more or "no tag"

    def answer(self, value: Any, confidence: float | None) -> str:
        sure = probability(confidence or 0)
        return f"{self.label(value)}, with confidence {sure} in {self._first(value)}"

    def legend(self, value: Any) -> str:
        tag = self._first(value)
        return f"Weights add to the log-odds of {tag}. Negative ones speak against it."

    def tally(self, labels: Mapping[Any, int]) -> str:
        return commonest(labels)

    def _first(self, tags: list[Any]) -> str:
        return repr(tags[0]) if tags else "the likeliest tag"

    def _written(self, flags: np.ndarray) -> list[str]:
        return [self.label(tags) for tags in self.model.task.labels(flags)]

    def _joined(self, flags: np.ndarray) -> list[str]:
        """Write the tags whole, as ``predictions.csv`` does."""
        return ["|".join(map(str, tags)) for tags in self.model.task.labels(flags)]
