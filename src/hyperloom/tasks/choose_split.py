"""Hold out rows that resemble those to be answered, and say how."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hyperloom.arrays import from_tensor
from hyperloom.data import Data, align_values
from hyperloom.errors import InputError, counted
from hyperloom.features import Views
from hyperloom.tasks import relatives
from hyperloom.tasks.split import HELD_OUT_SHARE, Split

_NEARLY_ALL, _LONGEST_PERIOD = 0.9, 1 / 3
_AT_RANDOM = "Rows were held out at random"
_NOTHING_FOUND = ": no copies, groups or dates set the labelled rows apart from those to answer."


def choose_split(
    plain: Split, data: Data, inputs: Views | np.ndarray, groups: Any, time: Any, seed: int
) -> Split:
    """Return the split that the user's `groups` and `time` call for, or else the data.

    `plain` is the random split, or one whose validation rows stay: the user's, or none at all.
    `inputs` are the encoded views, or the texts.
    """
    labelled, marked = plain.task.labelled(plain.targets), not plain.refit

    def divided(units: np.ndarray | None, times: np.ndarray | None) -> Split:
        rows = plain.validation if marked else None
        share = HELD_OUT_SHARE
        if times is not None and time is None:
            # Answers get worse with distance, so the held-out rows reach about as far ahead.
            share = float(np.clip((~labelled).sum() / labelled.sum(), share, _LONGEST_PERIOD))
        split = Split.of(plain.task, plain.targets, rows, seed, units, times, share)
        return split._replace(weights=plain.weights)

    def works(units: np.ndarray | None, times: np.ndarray | None) -> bool:
        if units is not None and np.bincount(units[labelled]).max() > _NEARLY_ALL * labelled.sum():
            return False
        try:
            return marked or len(divided(units, times).validation) > 0
        except InputError:  # The rows that would train have one class.
            return False

    units, times, done, failed = None, None, [], []
    if groups is not None:
        name, units = read_units(groups, data)
        done.append(f"Rows with the same {name} were held out together, as you asked.")
    if time is not None:
        name, times = read_times(time, data, labelled)
        done.append(
            f"The latest rows by {name} were held out, as you asked, and answered as new rows."
        )
    if done and not marked and not len(divided(units, times).validation):
        raise InputError(
            "No rows can be held out: the labelled rows have too few different "
            + ("groups. Keep rows together by a finer column." if time is None else "times.")
        )

    if isinstance(inputs, Views) and time is None:
        sources = relatives.separating_groups(data, inputs, labelled) if groups is None else []
        # The finest first, so that a source which joins everything costs only itself.
        for name, memberships in sorted(sources, key=lambda found: -found.memberships.shape[1]):
            if works(joined := _components(units, memberships), None):
                units = joined
                done.append(
                    f"Whole groups of {name!r} were held out, since the unlabelled rows are in "
                    "other groups than the labelled ones."
                )
            else:
                failed.append(f"the unlabelled rows are in new groups of {name!r}")
        if found := relatives.separating_date(data, labelled):
            name, moments, later = found
            if works(units, moments):
                times, (end, way) = moments, ("latest", "later") if later else ("first", "earlier")
                done.append(
                    f"The {end} rows by {name!r} were held out, since the unlabelled rows come "
                    f"{way}."
                )
            else:
                failed.append(f"{name!r} sets the unlabelled rows apart")
    # Copies at different times are different events to someone who orders the rows by time.
    if time is None and (copies := relatives.copies(data, inputs, labelled)) is not None:
        if works(joined := _components(units, relatives.indicators(copies)), times):
            units, count = joined, int(labelled.sum()) - len(np.unique(copies[labelled]))
            done.append(
                f"Equal rows were held out together, since {counted(count, 'labelled row')} "
                f"{'repeats' if count == 1 else 'repeat'} another."
            )
        else:
            failed.append("labelled rows repeat one another")

    if marked:
        as_new = ", and answered as new rows" * (time is not None)
        done, failed = [f"The rows that you marked for validation were held out{as_new}."], []
    split = plain if units is None and times is None else divided(units, times)
    return split._replace(reason=_reason(split, done, failed))


def read_times(time: Any, data: Data, labelled: np.ndarray) -> tuple[str, np.ndarray]:
    """Return what to call the user's times, and a number for each row. A gap is the latest."""
    name, values = _column(time, data, "time")
    if (times := relatives.as_times(values)) is None:
        raise InputError(
            f"The times in {name} must be numbers, dates, or text such as 2024-01-31. "
            "Convert them, as with pd.to_datetime."
        )
    if (gaps := np.isnan(times) & labelled).any():
        raise InputError(
            f"{counted(int(gaps.sum()), 'labelled row')} without a time in {name} cannot be put "
            f"in order, such as {data.row_ids[gaps].tolist()[0]!r}. Fill in the gaps."
        )
    return name, np.where(np.isnan(times), np.inf, times)


def read_units(groups: Any, data: Data) -> tuple[str, np.ndarray]:
    """Return what to call the user's groups, and a code for each row."""
    name, values = _column(groups, data, "groups")
    try:
        codes = pd.factorize(values)[0]
    except TypeError:
        raise InputError(f"{name} must have one plain value for each row.") from None
    # Rows without a group have nothing in common.
    return name, np.where(codes < 0, codes.max() + (codes < 0).cumsum(), codes)


def _column(given: Any, data: Data, keyword: str) -> tuple[str, pd.Series]:
    """Return a keyword's name in messages, and its values. A string names a column of X."""
    if isinstance(given, str):
        for view in data.views.values():
            if given in getattr(view, "columns", ()):
                return repr(given), view[given]
        raise InputError(f"{keyword} names {given!r}, which is no column of X. Pass its values.")
    name, given = getattr(given, "name", None), from_tensor(given)
    if np.ndim(given) != 1:
        raise InputError(f"{keyword} must be a column's name, or one value for each row.")
    try:
        values = pd.Series(align_values(given, data.ids, data.n_rows))
    except InputError as error:
        raise InputError(f"{keyword} does not match the rows, as a y would not: {error}") from None
    return f"{keyword}=" if name is None else repr(name), values


def _components(units: np.ndarray | None, memberships: sp.csr_array) -> np.ndarray:
    """Return the units that come of joining those that share a group."""
    n_rows, entries = memberships.shape[0], memberships.tocoo()
    if units is None and (np.diff(memberships.indptr) == 1).all():
        return memberships.indices
    units, size = np.arange(n_rows) if units is None else units, sum(memberships.shape)
    links = sp.coo_array((entries.data, (units[entries.row], n_rows + entries.col)), (size, size))
    return connected_components(links, directed=False)[1][units]


def _reason(split: Split, done: list[str], failed: list[str]) -> str:
    if not len(split.validation):
        return "No rows were held out."
    if not failed:
        return " ".join(done) or _AT_RANDOM + _NOTHING_FOUND
    return " ".join(done or [f"{_AT_RANDOM}."]) + (
        f" The score may be too high: {failed[0]}, and the labelled rows cannot be divided in "
        "that way."
    )
