"""The given labels that deserve a second look."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer

from hyperloom.arrays import Matrix, dense, reciprocal
from hyperloom.learners.blend_weights import Evidence
from hyperloom.model import Model
from hyperloom.ops.smoothing import smoothing_operator
from hyperloom.structure.weighing import spread_in_folds
from hyperloom.tasks import Split
from hyperloom.text.tokens import tokenize

_MOST_ROWS, _MOST_TEXTS, _MOST_CELLS, _CHARACTERS = 20_000, 2_000, 2_000_000, 600
_ROWS_TO_WEIGH, _CELLS_TO_WEIGH = 1_000, 50_000
_FEWEST_IN_CLASS, _NEIGHBORS = 3, 10
_OWN_SAY, _ODDS = 0.5, 2.0


class Doubts(NamedTuple):
    """The doubted `rows`, worst first, a likelier class for each, and how many were examined."""

    rows: np.ndarray
    likelier: np.ndarray
    examined: int
    unchecked: int
    """How many of those could not be doubted, since their classes have too few labels."""


def doubted_labels(model: Model) -> Doubts:
    """Set each label against what its row's features and co-members say without it.

    A model may learn a wrong label by heart, so its own answer has only a small say.
    """
    rows, n_random = _examined(model)
    labels, n_classes = model.labels.targets[rows], len(model.task.classes)
    features = _features(model, rows)
    opinions = [_by_class_means(x, labels, n_random, n_classes) for x in features]
    if not model.reads_texts:
        opinions.append(_by_spreading(model, rows))
    else:
        opinions.append(_by_similar_texts(features[0], labels, n_random, n_classes))
    evidence = model.task.link.outputs(np.stack(opinions))
    some = slice(min(n_random, _ROWS_TO_WEIGH, _CELLS_TO_WEIGH // n_classes))
    weights = Evidence.plain(model.task, evidence[:, some], labels[some]).weights()
    logits = np.tensordot(weights, evidence, 1)
    logits += _OWN_SAY * model.task.link.outputs(model.rows.outputs.prediction[rows])

    doubt = logits.max(axis=1) - logits[np.arange(len(rows)), labels]
    # A rare class that is hard to tell from a common one would otherwise be doubted whole.
    usual = pd.Series(doubt[:n_random]).groupby(labels[:n_random]).median()
    doubt -= usual.reindex(labels, fill_value=0).to_numpy()
    rare = np.bincount(model.labels.targets + 1)[labels + 1] < _FEWEST_IN_CLASS
    doubt[rare] = 0
    worst = np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > np.log(_ODDS))]
    return Doubts(rows[worst], logits[worst].argmax(axis=1), len(rows), int(rare.sum()))


def _examined(model: Model) -> tuple[np.ndarray, int]:
    """Return the rows to examine, and how many of the first are a random sample.

    Where there are too many, the rest are those whose labels the model believes least.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(model.labels.targets >= 0))
    if model.reads_texts:
        most, width = _MOST_TEXTS, 0
    else:
        views = (model.context.views.matrices[name] for name in model.context.feature_views)
        most, width = _MOST_ROWS, sum(x.size // x.shape[0] for x in views)
    half = max(100, min(most, _MOST_CELLS // (len(model.task.classes) + width)) // 2)
    if len(rows) <= 2 * half:
        return rows, len(rows)
    others = rows[half:]
    belief = model.rows.outputs.prediction[others, model.labels.targets[others]]
    return np.append(rows[:half], others[np.argpartition(belief, half)[:half]]), half


def _features(model: Model, rows: np.ndarray) -> list[Matrix]:
    """Return the features of `rows` alone, if they have any: all rows' may not fit in memory."""
    if model.reads_texts:
        # A last, made-up text keeps the matrix from having no columns.
        counts = tokenize(
            [text[:_CHARACTERS] for text in model.context.texts[rows]] + ["a"]
        ).by_text()
        return [sp.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))[:-1]]
    ascending, back = np.unique(rows, return_inverse=True)
    return [model.context.features(ascending)[back]] if model.context.feature_views else []


def _by_class_means(x: Matrix, labels: np.ndarray, n_random: int, n_classes: int) -> np.ndarray:
    """Return how near each row is to each class's mean over the first `n_random`, less itself."""
    x, own = x.astype(float), (np.arange(n_random), labels[:n_random])
    sums = sp.csr_array((np.ones(n_random), own), (len(labels), n_classes)).T @ x
    products, squares = dense(x @ sums.T), (x * x).sum(axis=1)[:n_random]
    lengths = np.tile((sums * sums).sum(axis=1), (len(labels), 1))
    counts = np.tile(np.bincount(own[1], minlength=n_classes).astype(float), (len(labels), 1))
    # Take each row out of its own class's sum, whose squared length is in `lengths`.
    lengths[own] += squares - 2 * products[own]
    products[own] -= squares
    counts[own] -= 1
    if sp.issparse(x):
        nearness = products / np.sqrt(lengths.clip(1e-9))
    else:
        nearness = (2 * products - lengths * reciprocal(counts)) * reciprocal(counts)
    return softmax(2 * nearness / (nearness.std(axis=1).mean() or 1), axis=1)


def _by_similar_texts(x: Matrix, labels: np.ndarray, n_random: int, n_classes: int) -> np.ndarray:
    """Return the labels of each text's nearest among the first `n_random`, less itself."""
    similarity = dense(x @ x[:n_random].T)
    np.fill_diagonal(similarity, 0)
    count = min(_NEIGHBORS, n_random)
    nearest = np.argpartition(similarity, -count, axis=1)[:, -count:]
    rows, votes = np.arange(len(labels))[:, None], np.full((len(labels), n_classes), 1e-9)
    np.add.at(votes, (rows, labels[nearest]), similarity[rows, nearest])
    return votes / votes.sum(axis=1, keepdims=True)


def _by_spreading(model: Model, rows: np.ndarray) -> np.ndarray:
    """Return the labels that reach each row over the hyperedges, without its own."""
    targets, smoothing = (
        model.labels.targets,
        smoothing_operator(model.context.structure.hypergraph),
    )
    split = Split(model.task, targets, np.flatnonzero(targets >= 0))
    reached, values = spread_in_folds(smoothing, split, len(targets), seed=0)
    order = np.argsort(reached)
    # Spreading flattens the votes, and a power restores their contrast.
    votes = values[order[np.searchsorted(reached, rows, sorter=order)]].astype(float) ** 2 + 1e-60
    return votes / votes.sum(axis=1, keepdims=True)
