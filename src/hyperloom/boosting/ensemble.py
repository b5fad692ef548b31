"""Grow one set of boosted trees for each of several folds."""

import math
import time

import numpy as np
from scipy.special import logit

from hyperloom.boosting.binning import MOST_BINS, Binned
from hyperloom.boosting.grower import Growth, boost
from hyperloom.boosting.trees import Trees
from hyperloom.parallel import in_parallel

_COARSE_BINS, _PATIENCE, _TIMED_ROUNDS = 32, 15, 10
_MANY_ROWS = 5_000
"""With more, longer steps are as accurate."""


def grow(
    columns: np.ndarray,
    fine: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    folds: list[np.ndarray],
    binary: bool,
    seed: int,
    deadline: float = math.inf,
    rounds: int = 300,
    greedy: bool = False,
) -> list[Trees]:
    """Return, for each mask in `folds`, trees that learn outside it and stop early on it.

    `columns` is a matrix of columns by rows, of which those marked `fine` get many bins.
    `greedy` trees are larger, and weigh every column at each split.
    """
    data = Binned.of(columns, np.where(fine, MOST_BINS, _COARSE_BINS))
    leaves = int(np.clip(math.sqrt(len(y)) / (2 if greedy else 5), 4, 31))
    rate, column_share = 0.15 if len(y) > _MANY_ROWS else 0.1, 1.0 if greedy else 0.3

    def fit(number: int) -> Trees:
        held, own_seed = folds[number], (seed, number)
        own = weights if weights[held].any() and weights[~held].any() else np.ones(len(y))
        mean = (own[~held] @ y[~held] + 0.5 * binary) / (own[~held].sum() + binary or 1)
        start, count = float(logit(mean) if binary else mean), int((~held).sum())
        sample_size = min(1.6 * count, 8_000 + 0.3 * count)
        growth = Growth(binary, rounds, _PATIENCE, rate, leaves, column_share, sample_size)
        if deadline < math.inf and rounds > _TIMED_ROUNDS:
            before = time.monotonic()
            boost(data, y, own, held, start, growth._replace(rounds=_TIMED_ROUNDS), own_seed)
            now = time.monotonic()
            times = (deadline - now) / (len(folds) - number) / (now - before + 1e-6)
            growth = growth._replace(rounds=min(rounds, int(max(times, 1) * _TIMED_ROUNDS)))
        return Trees.of(start, boost(data, y, own, held, start, growth, own_seed), data)

    return in_parallel(fit, range(len(folds)))
