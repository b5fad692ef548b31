"""A labelled data set, and the splits of the published protocols."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hyperloom.hypergraph import Hypergraph


class Split(NamedTuple):
    """Row positions to train on, to choose with and to score on."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Dataset:
    """Features (a matrix, a dict of views or None), labels from 0, and what else was published.

    A node without a label has -1, and is in no part of `split`.
    """

    features: Any
    labels: np.ndarray
    hypergraph: Hypergraph | None = None
    split: Split | None = None


def random_split(labels: np.ndarray, train: float, validation: float, seed: int) -> Split:
    """Return an unstratified split with these shares of the labelled rows; the rest is the test."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(labels >= 0))
    ends = [round(train * len(rows)), round((train + validation) * len(rows))]
    return Split(*(np.sort(part) for part in np.split(rows, ends)))


def stratified_split(labels: np.ndarray, train: float, seed: int) -> Split:
    """Return a split that trains on this share of every class, and has no validation rows."""
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    chosen = [rng.permutation(rows)[: max(1, round(train * len(rows)))] for rows in classes]
    rows = np.sort(np.concatenate(chosen))
    return Split(rows, rows[:0], np.setdiff1d(np.flatnonzero(labels >= 0), rows))
