"""Deal rows out to folds where they come in units, such as patients, or in order of time."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import entry_rows

ALWAYS_TRAINS = -1


def by_unit(
    units: np.ndarray, strata: np.ndarray, count: int, rng: np.random.Generator, lone: bool
) -> np.ndarray:
    """Return each row's fold. Units stay whole, and the folds get alike shares of the strata.

    Unless `lone`, a unit that the others cannot stand in for `ALWAYS_TRAINS`.
    """
    units, totals = pd.factorize(units)[0], np.bincount(strata)
    sizes, rarest_first = np.bincount(units), np.argsort(totals, kind="stable")
    totals, strata = totals[rarest_first], np.argsort(rarest_first)[strata]
    table = sp.csr_array((np.ones(len(units)), (units, strata)))
    table.sort_indices()
    rarest, share = table.indices[table.indptr[:-1]], table.data[table.indptr[:-1]] / sizes

    dealt = rng.permutation(len(sizes))
    if not lone:
        dealt = dealt[~_irreplaceable(table, sizes, totals)[dealt]]
        # Where much of the data always trains, each fold takes more of the rest.
        count = max(2, round(count * sizes[dealt].sum() / len(units)))
    # Like units follow one another, so dealing them in turn spreads each kind over the folds.
    keys = (np.log2(sizes).round(), (4 * share).round(), rarest)
    dealt = dealt[np.lexsort([key[dealt] for key in keys])]
    folds, count = np.full(len(sizes), ALWAYS_TRAINS), max(1, min(count, len(dealt)))
    folds[dealt] = (np.arange(len(dealt)) + rng.integers(count)) % count
    return folds[units]


def by_time(times: np.ndarray, units: np.ndarray | None, count: int) -> np.ndarray:
    """Return each row's period, from 0 for the latest. Equal times, and units, stay together."""
    if units is not None:
        times = pd.Series(times).groupby(units, sort=False).transform("min").to_numpy()
    _, moments, sizes = np.unique(-times, return_inverse=True, return_counts=True)
    periods = ((sizes.cumsum() - sizes / 2) * count // len(times)).astype(np.int64)
    return pd.factorize(periods)[0][moments]


def _irreplaceable(table: sp.csr_array, sizes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Mark a unit with most of the rows, and those that alone hold much of what is to be learnt."""
    whole, units = table.data == totals[table.indices], entry_rows(table)
    unlearnable = np.bincount(units, table.data * whole) > sizes / 2
    # Without one of the two largest strata, a single class may be all that is left.
    needed = np.bincount(units, whole & (table.indices >= len(totals) - 2)) > 0
    return unlearnable | needed | (sizes > sizes.sum() / 2)
