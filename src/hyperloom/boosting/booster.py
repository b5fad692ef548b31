"""Boosted trees on a row's columns and on the labels around it.

One set of trees serves all outputs. An example is a pair of a row and an output, and asks whether
the row has that class or tag. Pairs are sampled, so training costs no more with more outputs.
"""

import math
from dataclasses import dataclass, replace
from itertools import cycle
from typing import get_args

import numpy as np
from scipy.special import expit, log_expit, softmax

from hyperloom.boosting.inputs import Labels, Loss, Rows
from hyperloom.boosting.ridge import Ridge
from hyperloom.boosting.state import Stored
from hyperloom.boosting.statistics import LabelStatistics
from hyperloom.boosting.trees import Trees
from hyperloom.parallel import cut, in_parallel, spans

_PAIRS_A_ROW, _FEWEST_PAIRS, _MOST_PAIRS = 4, 2_000, 200_000
_MOST_COLUMNS = 256
_PAIRS_AT_ONCE = 1 << 15
_LOSSES = get_args(Loss)


@dataclass(frozen=True)
class Booster(Stored):
    """Trees whose outputs are numbers, or the probabilities of classes or tags."""

    statistics: LabelStatistics
    ridge: Ridge
    trees: Trees
    loss: np.ndarray
    offsets: np.ndarray
    """Added to the trees' sums: a number's mean, or what undoes the sampling of pairs."""
    scale: np.ndarray

    @classmethod
    def fit(
        cls,
        rows: Rows,
        labels: Labels,
        seed: int = 0,
        deadline: float = math.inf,
        label_statistics: bool = True,
        rounds: int = 300,
        greedy: bool = False,
        n_models: int | None = None,
    ) -> tuple["Booster", np.ndarray]:
        """Return the mean of the folds' models, and out-of-fold outputs of the held-out rows.

        Towards `deadline`, a time of `time.monotonic`, it grows fewer trees. Without
        `label_statistics`, no neighbour's label is an input, and the residuals can be propagated.
        With `n_models`, only so many folds get trees of their own. The others' outputs then come
        from trees that saw those rows, though no row's label is among its own inputs.
        """
        rows, labels = _as_read(rows, labels, label_statistics)
        statistics, around = LabelStatistics.fit(rows, labels)
        ridge, linear = Ridge.fit(rows, labels)
        held_out, y = rows[labels.held_out], labels.values[labels.held_out]
        examples = _Examples(held_out, around, linear, statistics.prior)

        binary, scale = labels.loss != "squared", np.ones(1)
        if binary:
            present, absent = _sampling_rates(y)
            rates, offsets = np.where(y > 0, present, absent), np.log(absent / present)
        else:
            rates, offsets, scale = _MOST_PAIRS / y.size, y.mean(axis=0), scale * (y.std() or 1)
            y = (y - offsets) / scale
        row, output = np.nonzero(np.random.default_rng(seed).random(y.shape) < rates)
        fold = np.repeat(np.arange(len(labels.folds)), [len(held) for _, held in labels.folds])
        masks = [fold[row] == number for number in range(len(labels.folds))][:n_models]
        weights = labels.weights_of(labels.held_out)[row]
        # Only here, since a model that answers a few rows need not load Numba.
        from hyperloom.boosting.ensemble import grow

        x, limits = examples.pairs(row, output), (seed, deadline, rounds, greedy)
        grown = grow(x, examples.fine, y[row, output], weights, masks, binary, *limits)

        loss = np.array([_LOSSES.index(labels.loss)])
        model = cls(statistics, ridge, Trees.mean(grown), loss, offsets, scale)
        parts = [np.flatnonzero(fold == number) for number in range(len(labels.folds))]
        sums = in_parallel(lambda pair: examples.sums(*pair), [*zip(cycle(grown), parts)])
        return model, model._outputs(np.concatenate(sums))

    def reading(self, rows: Rows, labels: Labels) -> "Booster":
        """Return the same trees, with their inputs from other training labels."""
        rows, labels = _as_read(rows, labels, bool(self.statistics.tables))
        known = (rows, labels, labels.train)
        return replace(self, statistics=LabelStatistics.of(*known), ridge=Ridge.of(*known))

    def predict(self, rows: Rows) -> np.ndarray:
        """Return the outputs of rows whose labels were not used."""
        if not self.statistics.tables:
            rows = replace(rows, families=(), pairs=())
        sums = np.empty((len(rows), len(self.offsets)))

        def answer(span: slice) -> None:
            some = rows[span] if span.stop - span.start < len(rows) else rows
            around, linear = self.statistics.predict(some), self.ridge.predict(some)
            examples = _Examples(some, around, linear, self.statistics.prior)
            sums[span] = examples.sums(self.trees, np.arange(len(some)))

        in_parallel(answer, spans(len(rows), _PAIRS_AT_ONCE // sums.shape[1]))
        return self._outputs(sums)

    def _outputs(self, sums: np.ndarray) -> np.ndarray:
        scores, loss = sums * self.scale + self.offsets, _LOSSES[self.loss.item()]
        if loss == "squared":
            return scores
        if loss == "logistic":
            return expit(scores)
        both = np.hstack([-scores, scores]) if scores.shape[1] == 1 else scores
        return softmax(log_expit(both), axis=1)


def _as_read(rows: Rows, labels: Labels, label_statistics: bool) -> tuple[Rows, Labels]:
    if labels.loss == "softmax" and labels.values.shape[1] == 2:
        labels = replace(labels, values=labels.values[:, 1:])
    return rows if label_statistics else replace(rows, families=(), pairs=()), labels


class _Examples:
    """The inputs of the trees: some for a row, and some for a row and one output."""

    def __init__(
        self, rows: Rows, around: np.ndarray, linear: np.ndarray, prior: np.ndarray
    ) -> None:
        self.of_pair = np.dstack([around[:, :-1], (linear - prior).astype(np.float32)])
        of_row = [rows.columns[:, :_MOST_COLUMNS], rows.context, around[:, -1]]
        if len(prior) > 1:
            of_row.append(self.of_pair.max(axis=1))
        self.of_row = np.ascontiguousarray(np.hstack(of_row).T)
        # Which inputs deserve many bins: the row's own columns, the ridge's output and the rank.
        self.fine = np.arange(len(self.of_row) + self.of_pair.shape[2] + 1) < of_row[0].shape[1]
        self.fine[-2:] = True
        # Its rank names an output, and puts it next to those that are about as common.
        self.ranks = prior.argsort(kind="stable").argsort().astype(np.float32)

    def pairs(self, row: np.ndarray, output: np.ndarray) -> np.ndarray:
        """Return the inputs of some pairs, as columns by pairs."""
        return np.vstack(
            [self.of_row.take(row, axis=1), self.of_pair[row, output].T, self.ranks[output]]
        )

    def sums(self, trees: Trees, rows: np.ndarray) -> np.ndarray:
        """Return the trees' sums for every output of `rows`."""
        n_outputs = len(self.ranks)
        blocks = cut(np.arange(len(rows) * n_outputs), _PAIRS_AT_ONCE)
        sums = [trees.predict(self.pairs(rows[b // n_outputs], b % n_outputs)) for b in blocks]
        return np.concatenate(sums).reshape(len(rows), n_outputs)


def _sampling_rates(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the shares of each output's present and absent pairs to learn from."""
    n_present = y.sum(axis=0).clip(0.5, len(y) - 0.5)
    n_absent, shares = len(y) - n_present, np.sqrt(n_present)
    quotas = np.clip(_PAIRS_A_ROW * len(y), _FEWEST_PAIRS, _MOST_PAIRS) * shares / shares.sum()
    # Each side gets half of the quota, and whatever the other side cannot fill.
    present, absent = (np.maximum(quotas / 2, quotas - other) for other in (n_absent, n_present))
    return np.minimum(present / n_present, 1), np.minimum(absent / n_absent, 1)
