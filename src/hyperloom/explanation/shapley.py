"""Shapley values, from random orders of the parts."""

from collections.abc import Callable

import numpy as np


def shapley_values(
    value: Callable[[np.ndarray], np.ndarray],
    n_parts: int,
    wanted: np.ndarray,
    trials: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return how much each of the `wanted` parts adds to `value`, on average over orders.

    `value` maps masks of shape ``(n, n_parts)`` to n numbers, and gets about `trials` masks at
    once. A part that changes nothing gets 0, and the values of all parts add up to the value of
    all less that of none. They are exact if no three parts interact.

    Examples
    --------
    >>> either = lambda masks: 1.0 * masks[:, :2].any(axis=1)
    >>> shapley_values(either, 3, np.arange(3), 16, np.random.default_rng(0)).tolist()
    [0.5, 0.5, 0.0]
    """
    if not len(wanted):
        return np.zeros(0)
    pairs = max(1, trials // (2 * min(2 * len(wanted), n_parts + 1)))
    # Each part comes early as often as late, and each order is also taken backwards.
    strata = rng.permuted(np.tile(np.arange(pairs), (n_parts, 1)), axis=1).T
    ranks = (strata + rng.random(strata.shape)).argsort(axis=1).argsort(axis=1)
    ranks = np.vstack([ranks, n_parts - 1 - ranks])
    # A mask is an order and how many of its parts are in. Neighbours in an order share one.
    before = ranks[:, wanted] + (n_parts + 1) * np.arange(len(ranks))[:, None]
    codes, places = np.unique([before, before + 1], return_inverse=True)
    orders, counts = np.divmod(codes, n_parts + 1)
    without, with_it = value(ranks[orders] < counts[:, None])[places.reshape(2, *before.shape)]
    return (with_it - without).mean(axis=0)
