"""How classes are shown."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperloom.display import commonest, probability
from hyperloom.errors import counted
from hyperloom.io.tables import listed
from hyperloom.model import Model
from hyperloom.report.confusion import class_scores, commonest_mistakes, confusion
from hyperloom.report.doubts import Doubts, doubted_labels
from hyperloom.report.judged import Judged
from hyperloom.report.listings import DOUBTED, ERRORS, NAMED, TO_LABEL, TRACED, Listing
from hyperloom.report.presentations.interface import Cards, Coloring, Sections
from hyperloom.report.suggestions import worth_labelling

_CLASSES_IN_MATRIX, _MISTAKES, _TO_LABEL = 12, 8, 200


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

    def cards(self, rows: np.ndarray, judged: Judged) -> Cards:
        prediction, places = self.model.rows.outputs.prediction[rows], judged.places(rows)
        given = np.append(judged.truth, -1)[places]
        return Cards(
            said=self.model.task.decisions(prediction).tolist(),
            given=np.where(places < 0, self.model.labels.targets[rows], given).tolist(),
            held=np.append(judged.answers, -1)[places].tolist(),
            names=self._names(judged).tolist(),
            sure=np.round(1000 * prediction.max(axis=1)).astype(int).tolist(),
        )

    def sections(self, judged: Judged) -> Sections:
        names, doubts = self._names(judged), doubted_labels(self.model)
        sure = judged.prediction[np.arange(len(judged.rows)), judged.answers]
        wrong = np.flatnonzero(judged.answers != judged.truth)
        wrong = wrong[np.argsort(-sure[wrong], kind="stable")]
        rows, labels, answers = judged.rows[wrong], judged.truth[wrong], judged.answers[wrong]
        errors = Listing.of(
            rows,
            judged.all_ids(self.model.rows.ids),
            label=names[labels],
            prediction=names[answers],
            confidence=sure[wrong].astype(np.float32),
        )
        lists = {TO_LABEL: self._to_label(judged), DOUBTED: self._doubted(doubts), ERRORS: errors}
        if not len(judged.rows):
            return Sections("classes.html", {"doubts": doubts}, lists)

        scores = class_scores(judged.truth, judged.answers, names)
        mistakes = commonest_mistakes(labels, answers, _MISTAKES)
        traced = {s.code: rows[(labels == s.code) | (answers == s.code)] for s in scores[:TRACED]}
        # The commonest mistakes fill most of the matrix, and the weakest classes the rest.
        wanted = [code for one in mistakes[: _CLASSES_IN_MATRIX // 3] for code in one[:2]]
        wanted += [score.code for score in scores]
        content = {
            "doubts": doubts,
            "class_scores": scores,
            "traced": traced,
            "worst": [
                (row, line.label, f"{line.prediction} ({probability(line.confidence)} sure)")
                for row, line in errors.shown()
            ],
            "mistakes": [(names[m.label], names[m.answer], rows[m.places]) for m in mistakes],
            "confusion": confusion(judged.truth, judged.answers, names, wanted, _CLASSES_IN_MATRIX),
        }
        named = [*(rows[one.places] for one in mistakes), *traced.values()]
        return Sections("classes.html", content, lists, [r for some in named for r in some[:NAMED]])

    def label(self, value: Any) -> str:
        return str(value)

    def answer(self, value: Any, confidence: float | None) -> str:
        return f"{value}, with confidence {probability(confidence or 0)}"

    def legend(self, value: Any) -> str:
        return "Weights add to the log-odds of this answer. Negative ones speak against it."

    def tally(self, labels: Mapping[Any, int]) -> str:
        return commonest(labels)

    def _names(self, judged: Judged) -> np.ndarray:
        """Return the classes, followed by those that only test rows have."""
        classes = self.model.task.classes
        names = np.empty(max(len(classes), judged.truth.max(initial=0) + 1), dtype=object)
        names[judged.truth], names[: len(classes)] = judged.labels, classes
        return names

    def _to_label(self, judged: Judged) -> Listing:
        model, rows = self.model, worth_labelling(self.model, judged.rows, _TO_LABEL)
        prediction = model.rows.outputs.prediction[rows]
        first, second = np.argsort(-prediction, axis=1, kind="stable")[:, :2].T
        chances = prediction.astype(np.float32)
        return Listing.of(
            rows,
            model.rows.ids,
            prediction=model.task.classes[first],
            confidence=chances[np.arange(len(rows)), first],
            runner_up=model.task.classes[second],
            runner_up_confidence=chances[np.arange(len(rows)), second],
        )

    def _doubted(self, doubts: Doubts) -> Listing:
        classes, labels = self.model.task.classes, self.model.labels.targets[doubts.rows]
        columns = {"label": classes[labels], "more_likely": classes[doubts.likelier]}
        return Listing.of(doubts.rows, self.model.rows.ids, **columns)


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
