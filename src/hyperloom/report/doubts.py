"""The given labels that deserve a second look."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfTransformer

from hyperloom.arrays import Matrix, dense, reciprocal
from hyperloom.estimators.blending import FLOOR, blend_weights
from hyperloom.estimators.replay import features_of
from hyperloom.hypergraph import Hypergraph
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


def doubted_labels(model: Any) -> Doubts:
    """Set each label against what its row's features and co-members say without it.

    A model may learn a wrong label by heart, so its own answer has only a small say.
    """
    rows, n_random = _examined(model)
    labels, n_classes = model.labels_[rows], len(model.classes_)
    features = _features(model, rows)
    opinions = [_by_class_means(x, labels, n_random, n_classes) for x in features]
    if hasattr(model, "structure_"):
        opinions.append(_by_co_members(model.hypergraph_, model.label_distributions_, rows))
    else:
        opinions.append(_by_similar_texts(features[0], labels, n_random, n_classes))
    evidence = np.log(np.stack(opinions) + FLOOR)
    some = slice(min(n_random, _ROWS_TO_WEIGH, _CELLS_TO_WEIGH // n_classes))
    logits = np.tensordot(blend_weights(evidence[:, some], labels[some]), evidence, 1)
    logits += _OWN_SAY * np.log(model.label_distributions_[rows] + FLOOR)

    doubt = logits.max(axis=1) - logits[np.arange(len(rows)), labels]
    # A rare class that is hard to tell from a common one would otherwise be doubted whole.
    usual = pd.Series(doubt[:n_random]).groupby(labels[:n_random]).median()
    doubt -= usual.reindex(labels, fill_value=0).to_numpy()
    doubt[np.bincount(model.labels_ + 1)[labels + 1] < _FEWEST_IN_CLASS] = 0
    worst = np.argsort(-doubt, kind="stable")[: np.count_nonzero(doubt > np.log(_ODDS))]
    return Doubts(rows[worst], logits[worst].argmax(axis=1), len(rows))


def _examined(model: Any) -> tuple[np.ndarray, int]:
    """Return the rows to examine, and how many of the first are a random sample.

    Where there are too many, the rest are those whose labels the model believes least.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(model.labels_ >= 0))
    if hasattr(model, "texts_"):
        most, width = _MOST_TEXTS, 0
    else:
        views = (model.views_.matrices[name] for name in model.feature_views_)
        most, width = _MOST_ROWS, sum(x.size // x.shape[0] for x in views)
    half = max(100, min(most, _MOST_CELLS // (len(model.classes_) + width)) // 2)
    if len(rows) <= 2 * half:
        return rows, len(rows)
    others = rows[half:]
    belief = model.label_distributions_[others, model.labels_[others]]
    return np.append(rows[:half], others[np.argpartition(belief, half)[:half]]), half


def _features(model: Any, rows: np.ndarray) -> list[Matrix]:
    """Return the features of `rows` alone, if they have any: all rows' may not fit in memory."""
    if hasattr(model, "texts_"):
        # A last, made-up text keeps the matrix from having no columns.
        counts = tokenize([text[:_CHARACTERS] for text in model.texts_[rows]] + ["a"]).by_text()
        return [sp.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(counts))[:-1]]
    ascending, back = np.unique(rows, return_inverse=True)
    return [features_of(model, ascending)[back]] if model.feature_views_ else []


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


def _by_co_members(hypergraph: Hypergraph, answers: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the mean answer of the other members of each row's hyperedges."""
    incidence = hypergraph.incidence()
    weights, mine = hypergraph.edge_weights * reciprocal(hypergraph.edge_degrees), incidence[rows]
    own = ((mine * mine) @ weights)[:, None]
    votes = mine @ (weights[:, None] * (incidence.T @ answers)) - own * answers[rows]
    votes = votes.clip(0) + 1e-5 * own + 1e-30  # Rounding must not pass for a vote.
    return votes / votes.sum(axis=1, keepdims=True)
