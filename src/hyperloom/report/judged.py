"""How the answers for rows that were not trained on compare with their labels."""

from typing import Any, NamedTuple

import numpy as np


class Judged(NamedTuple):
    """The rows behind the score, with their true and their answered positions in `classes`."""

    rows: np.ndarray
    truth: np.ndarray
    answers: np.ndarray
    classes: np.ndarray
    """The model's classes, followed by those that only test rows have."""


class ClassScore(NamedTuple):
    """One class's scores. `precision` is None if no row got it as its answer."""

    name: Any
    rows: int
    precision: float | None
    recall: float
    f1: float


class Confusion(NamedTuple):
    """Counts by true class and answer. After those of `names` may come one for all the others."""

    names: list[Any]
    counts: np.ndarray


def class_scores(judged: Judged) -> list[ClassScore]:
    """Return the scores of each class that a judged row has, the largest first."""
    _, truth, answers, classes = judged
    actual, answered, hits = (
        np.bincount(codes, minlength=len(classes)).tolist()
        for codes in (truth, answers, truth[truth == answers])
    )
    found = [
        ClassScore(name, rows, hit / said if said else None, hit / rows, 2 * hit / (rows + said))
        for name, rows, said, hit in zip(classes, actual, answered, hits, strict=True)
        if rows
    ]
    return sorted(found, key=lambda score: -score.rows)


def confusion(judged: Judged, most: int) -> Confusion:
    """Return the confusion matrix, with all but the `most` commonest classes merged."""
    sizes = np.bincount(np.append(judged.truth, judged.answers))
    shown = largest(sizes, most)
    place = np.full(len(sizes), len(shown))
    place[shown] = np.arange(len(shown))
    side = min(int(np.count_nonzero(sizes)), most + 1)
    counts = np.bincount(side * place[judged.truth] + place[judged.answers], minlength=side**2)
    return Confusion(judged.classes[shown].tolist(), counts.reshape(side, side))


def commonest_mistakes(judged: Judged, most: int) -> list[tuple[Any, Any, int]]:
    """Return the true class, the answer and the number of rows."""
    _, truth, answers, classes = judged
    pairs = len(classes) * truth + answers
    mistakes, counts = np.unique(pairs[truth != answers], return_counts=True)
    worst = np.argsort(-counts, kind="stable")[:most]
    labels, taken_for = np.divmod(mistakes[worst], len(classes))
    return list(zip(classes[labels], classes[taken_for], counts[worst].tolist(), strict=True))


def largest(sizes: np.ndarray, most: int) -> np.ndarray:
    """Return the positions of the `most` largest sizes that are not zero, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))])
