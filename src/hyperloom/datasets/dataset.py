"""A labelled data set, and the splits of the published protocols."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom import build
from hyperloom.hypergraph import Hypergraph


class Split(NamedTuple):
    """Row positions to train on, to choose with and to score on."""

    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Dataset:
    """Features (a matrix, a dict of views or None), labels, and what else was published.

    Labels are classes from 0, floats, or a 0/1 matrix of tags. A node without a class has -1, and
    is in no part of `split`.
    """

    features: Any
    labels: np.ndarray
    hypergraph: Hypergraph | None = None
    split: Split | None = None
    other_splits: tuple[Split, ...] = ()


def linked(links: np.ndarray, n_nodes: int) -> Hypergraph:
    """Return the closed neighbourhoods of the graph whose links are the rows of `links`."""
    adjacency = sp.csr_array((np.ones(len(links)), tuple(links.T)), (n_nodes, n_nodes))
    return build.neighborhoods(adjacency)


def random_split(labels: np.ndarray, train: float, validation: float, seed: int) -> Split:
    """Return an unstratified split with these shares of the labelled rows; the rest is the test."""
    are_classes = labels.ndim == 1 and labels.dtype.kind != "f"
    labelled = np.flatnonzero(labels >= 0) if are_classes else np.arange(len(labels))
    rows = np.random.default_rng(seed).permutation(labelled)
    ends = [round(train * len(rows)), round((train + validation) * len(rows))]
    return Split(*(np.sort(part) for part in np.split(rows, ends)))


def stratified_split(labels: np.ndarray, train: float, seed: int) -> Split:
    """Return a split that trains on this share of every class, and has no validation rows."""
    rng = np.random.default_rng(seed)
    classes = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
    chosen = [rng.permutation(rows)[: max(1, round(train * len(rows)))] for rows in classes]
    rows = np.sort(np.concatenate(chosen))
    return Split(rows, rows[:0], np.setdiff1d(np.flatnonzero(labels >= 0), rows))
