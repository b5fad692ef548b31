"""Scores by class or tag, and which classes are taken for which."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from hyperloom.report.judged import largest


class ClassScore(NamedTuple):
    """One class's or tag's scores. `precision` is NaN if no row got it as its answer."""

    name: Any
    rows: int
    precision: float
    recall: float
    f1: float


class Confusion(NamedTuple):
    """Counts by true class and answer. After those of `names` may come one for all the others."""

    names: list[Any]
    counts: np.ndarray


def class_scores(truth: np.ndarray, answers: np.ndarray, names: np.ndarray) -> list[ClassScore]:
    """Return the scores of each class that a row has, the largest first.

    `truth` and `answers` hold positions in `names`, or else a column of 0 and 1 for each.
    """
    with warnings.catch_warnings(action="ignore"):  # About the number of classes.
        precision, recall, f1, rows = precision_recall_fscore_support(
            truth, answers, labels=np.arange(len(names)), zero_division=np.nan
        )
    return [
        ClassScore(names[i], int(rows[i]), precision[i], recall[i], f1[i])
        for i in np.argsort(-rows, kind="stable")[: np.count_nonzero(rows)]
    ]


def confusion(truth: np.ndarray, answers: np.ndarray, names: np.ndarray, most: int) -> Confusion:
    """Return the confusion matrix, with all but the `most` commonest classes merged."""
    sizes = np.bincount(np.append(truth, answers))
    shown = largest(sizes, most)
    place = np.full(len(sizes), len(shown))
    place[shown] = np.arange(len(shown))
    with warnings.catch_warnings(action="ignore"):
        return Confusion(names[shown].tolist(), confusion_matrix(place[truth], place[answers]))


def commonest_mistakes(
    truth: np.ndarray, answers: np.ndarray, names: np.ndarray, most: int
) -> list[tuple[Any, Any, int]]:
    """Return the true class, the answer and the number of rows."""
    pairs = len(names) * truth + answers
    mistakes, counts = np.unique(pairs[truth != answers], return_counts=True)
    worst = np.argsort(-counts, kind="stable")[:most]
    labels, taken_for = np.divmod(mistakes[worst], len(names))
    return list(zip(names[labels], names[taken_for], counts[worst].tolist(), strict=True))
