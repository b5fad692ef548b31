"""Scores by class or tag, and which classes are taken for which."""

import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support


class ClassScore(NamedTuple):
    """One class's or tag's scores. `precision` is NaN if no row got it as its answer."""

    code: int
    name: Any
    rows: int
    precision: float
    recall: float
    f1: float


class Confusion(NamedTuple):
    """Counts by true class and answer. After those of `names` may come one for all the others."""

    names: list[Any]
    counts: np.ndarray


class Mistake(NamedTuple):
    """One class taken for another, and where that happened among the labels."""

    label: int
    answer: int
    places: np.ndarray


def class_scores(truth: np.ndarray, answers: np.ndarray, names: np.ndarray) -> list[ClassScore]:
    """Return the scores of each class that a row has, the lowest F1 first and then the largest.

    `truth` and `answers` hold positions in `names`, or else a column of 0 and 1 for each.
    """
    with warnings.catch_warnings(action="ignore"):  # About the number of classes.
        precision, recall, f1, rows = precision_recall_fscore_support(
            truth, answers, labels=np.arange(len(names)), zero_division=np.nan
        )
    return [
        ClassScore(i, names[i], int(rows[i]), precision[i], recall[i], f1[i])
        for i in np.lexsort((-rows, f1)).tolist()
        if rows[i]
    ]


def confusion(
    truth: np.ndarray, answers: np.ndarray, names: np.ndarray, wanted: Iterable[int], most: int
) -> Confusion:
    """Return the confusion matrix of the first `most` of the `wanted` classes, and all others."""
    present = np.unique(np.append(truth, answers))
    ranked = list(dict.fromkeys([*wanted, *present]))
    # One class alone would take as much room under "all others" as under its name.
    shown = present if len(present) <= most + 1 else np.sort(ranked[:most])
    place = np.full(len(names), len(shown))
    place[shown] = np.arange(len(shown))
    with warnings.catch_warnings(action="ignore"):
        return Confusion(names[shown].tolist(), confusion_matrix(place[truth], place[answers]))


def commonest_mistakes(truth: np.ndarray, answers: np.ndarray, most: int) -> list[Mistake]:
    """Return the pairs of a label and another answer that most rows have."""
    wrong = truth != answers
    pairs, counts = np.unique(np.column_stack([truth, answers])[wrong], axis=0, return_counts=True)
    return [
        Mistake(label, answer, np.flatnonzero((truth == label) & (answers == answer)))
        for label, answer in pairs[np.argsort(-counts, kind="stable")[:most]].tolist()
    ]
