"""Find the columns that alone give nearly every label, as one filled in afterwards does."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from hyperloom.tasks.split import Split

_FEW_ROWS, _MOST_ROWS, _MOST_CELLS = 20, 5_000, 200_000
_UNEXPLAINED = 0.04


def giveaways(columns: Iterable[pd.Series], split: Split) -> list[str]:
    """Return the columns by whose order each labelled row has nearly the label of the one before.

    That is von Neumann's ratio: the squared differences of neighbours, over those of any two rows.
    """
    rows = np.random.default_rng(0).permutation(split.labelled)
    if split.units is not None:
        rows = rows[~pd.Series(split.units[rows]).duplicated()]
    rows = rows[: min(_MOST_ROWS, max(_FEW_ROWS, _MOST_CELLS // split.task.n_outputs))]
    ideal = split.task.as_matrix(split.targets[rows])
    usual = 2 * ideal.var(axis=0, dtype=float).sum()

    def gives_away(values: pd.Series) -> bool:
        values = values.iloc[rows]
        values = values if values.dtype.kind in "biufmM" else values.astype(str)
        codes = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
        order = np.argsort(codes, kind="stable")
        repeats = np.bincount(codes)[codes[order]] > 1
        # From one category to the next, the label is free to change.
        compared = (np.diff(codes[order]) == 0) | ~(repeats[1:] & repeats[:-1])
        steps = np.sort(np.square(np.diff(ideal[order], axis=0)).sum(axis=1)[compared])
        expected = usual * len(steps)
        # So it is at the thresholds between classes, unless those would explain most of it.
        thresholds = min(steps[::-1][: ideal.shape[1] - 1].sum(), expected / 10)
        return len(steps) >= _FEW_ROWS and steps.sum() - thresholds < _UNEXPLAINED * expected

    return [str(values.name) for values in columns if gives_away(values)]
