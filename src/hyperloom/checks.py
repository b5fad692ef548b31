"""What the builders check at the door."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from hyperloom.arrays import Matrix, as_matrix
from hyperloom.errors import InputError, counted


def features_and_ids(X: Any, name: str = "X") -> tuple[Matrix, Any]:
    """Return `X` as a matrix, and a DataFrame's index unless it only counts the rows."""
    matrix = as_matrix(X, name)
    if 0 in matrix.shape:
        raise InputError(f"{name} has shape {matrix.shape}. It needs a row and a column at least.")
    named = hasattr(X, "columns") and X.index.tolist() != list(range(len(X)))
    return matrix, X.index if named else None


def check_count(value: Any, name: str, limit: int | None = None, of: str = "row") -> None:
    """Require a whole number from 1 to `limit`, which counts the things that `of` names."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}.")
    if limit is not None and int(value) > limit:
        raise InputError(
            f"{name}={value} is more than the {counted(limit, of)} to choose from. "
            f"Use {name}={limit} or less."
        )


def check_positive(value: Any, name: str) -> None:
    """Require a finite number above 0."""
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise InputError(f"{name} must be a finite number above 0, not {value!r}.")


def check_choice(value: Any, name: str, *choices: str) -> None:
    """Require one of `choices`."""
    if value not in choices:
        raise InputError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}.")
