"""What a kind of column must do, and the plain kinds: numbers, dates, categories and codes."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, ClassVar, Literal, Protocol, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.errors import counted, notify
from hyperloom.features.conversions import (
    as_days,
    as_numbers,
    as_text,
    days_since_1970,
    type_of_objects,
)
from hyperloom.features.statistics import robust_moments

FEW_VALUES = 10
"""A column with no more values than this is never taken for ids."""
_REPEATED_SHARE = 0.25
"""Text is a category if at least this share of its cells have a value that repeats."""
_ALL_CATEGORIES = 500
"""Beyond this many categories in a column, a value needs two rows to get a feature."""
_FAINT = 0.1
"""The indicator of a whole number that may well be a quantity."""
_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
_PLAIN_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d)?)?")
# A serial number, or an index saved along with a table, gives away how the file was sorted.
_SERIAL = re.compile(
    r"(.*[\W_])?(id|index|no|nr|number)|.*(?-i:[a-z]I[dD])"
    r"|column1|unnamed: 0|__index_level_0__|row[\W_]?(names?)?",
    re.I,
)


Place = Literal["numbers", "indicators", "view"]
"""Where a kind's features go.

numbers
    They are dense, and scaled with the table's other numbers.
indicators
    They are sparse, and a row of them has at most length 1. Rows in which the same one is positive
    share a value, so they make a `Family`.
view
    They make a view of their own, which is weighed and gets hyperedges. A row has length 1.
"""


class Featurizer(Protocol):
    """Turns one column into features. It sees no label, and does not change once it is fitted.

    It may also have ``write(cell, out)``, a shortcut for a row that comes as a dict. That puts the
    features of one cell, which is None for a gap, into zeros. For any cell that needs a check or a
    notice, it returns False and leaves the work to `transform`.
    """

    place: ClassVar[Place]

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        """Whether a column, which is not all gaps, is of this kind."""

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        """Learn what `transform` needs from the fitted rows."""

    @property
    def n_features(self) -> int:
        """The width of what `transform` returns."""

    def transform(self, values: pd.Series) -> Matrix:
        """Return one row of features for each cell, gaps included."""

    def describe(self, feature: int, value: float | None) -> Any:
        """Return what an explanation shows for a feature, given its value before scaling."""

    def state(self) -> dict[str, Any]:
        """Return plain values and arrays, for the model file."""

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Return the featurizer that gave `state`, which may have further keys."""


@dataclass(frozen=True)
class NumberFeaturizer:
    """Numbers, booleans and durations in days. A gap gets the mean."""

    fill: float

    place: ClassVar[Place] = "numbers"
    n_features: ClassVar[int] = 1

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        if values.dtype.kind not in "biufm" and type_of_objects(values) not in _NUMBER_OBJECTS:
            return False
        if not _SERIAL.fullmatch(str(values.name)):
            return True
        known = as_numbers(values.dropna())
        return bool((known % 1).any()) or not len(np.unique(known)) == len(known) > FEW_VALUES

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        numbers = as_numbers(values)
        return cls(float(robust_moments(numbers[~np.isnan(numbers), None]).mean[0]))

    def transform(self, values: pd.Series) -> Matrix:
        numbers = as_numbers(values)
        return np.where(np.isnan(numbers), self.fill, numbers)[:, None]

    def write(self, cell: Any, out: np.ndarray) -> bool:
        if plain := cell is None or _is_plain_number(cell):
            out[0] = self.fill if cell is None else cell
        return plain

    def describe(self, feature: int, value: float | None) -> Any:
        return int(value) if value is not None and value.is_integer() else value

    def state(self) -> dict[str, Any]:
        return {"fill": self.fill}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["fill"])


@dataclass(frozen=True)
class DateFeaturizer:
    """Dates and times, as the number of days since 1970."""

    days: NumberFeaturizer

    place: ClassVar[Place] = "numbers"
    n_features: ClassVar[int] = 1

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        return values.dtype.kind == "M" or type_of_objects(values) in ("date", "datetime")

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        return cls(NumberFeaturizer.fit(as_days(values)))

    def transform(self, values: pd.Series) -> Matrix:
        return self.days.transform(as_days(values))

    def write(self, cell: Any, out: np.ndarray) -> bool:
        if isinstance(cell, str) and _PLAIN_DATE.fullmatch(cell):
            with suppress(ValueError):
                cell = datetime.fromisoformat(cell)
        if isinstance(cell, date) and getattr(cell, "tzinfo", None) is None:
            return self.days.write(days_since_1970(np.datetime64(cell)), out)
        return cell is None and self.days.write(None, out)

    def describe(self, feature: int, value: float | None) -> Any:
        return None if value is None else str(np.datetime64(round(24 * value) // 24, "D"))

    def state(self) -> dict[str, Any]:
        return self.days.state()

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(NumberFeaturizer.from_state(state))


@dataclass(frozen=True)
class CategoryFeaturizer:
    """One 0/1 feature for each value, the most frequent first. A gap or a new value sets none."""

    categories: tuple[str, ...]

    place: ClassVar[Place] = "indicators"

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        counts = as_text(values).value_counts()
        return (
            len(counts) <= FEW_VALUES or counts[counts > 1].sum() >= _REPEATED_SHARE * counts.sum()
        )

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        counts = as_text(values).value_counts().sort_index()
        counts = counts.sort_values(ascending=False, kind="stable")
        return cls(tuple(counts.index[: max(_ALL_CATEGORIES, (counts > 1).sum())].tolist()))

    @property
    def n_features(self) -> int:
        return len(self.categories)

    def transform(self, values: pd.Series) -> Matrix:
        cells, texts = as_text(values).array.factorize()
        codes = np.array([*(self._features.get(text, -1) for text in texts.tolist()), -1])[cells]
        known = codes >= 0
        unknown = cells[~known & (cells >= 0)]
        # With more categories, a value without a feature may have been seen once.
        if len(unknown) and self.n_features < _ALL_CATEGORIES:
            notify(
                f"Column {values.name!r} has {counted(len(unknown), 'value')} not seen at fit, "
                f"such as {texts[unknown[0]]!r}. They count as gaps."
            )
        return _indicators(codes, known, self.n_features)

    def write(self, cell: Any, out: np.ndarray) -> bool:
        if isinstance(cell, str | int) and (feature := self._features.get(str(cell))) is not None:
            out[feature] = 1
            return True
        return cell is None or (isinstance(cell, str) and self.n_features >= _ALL_CATEGORIES)

    def describe(self, feature: int, value: float | None) -> Any:
        return self.categories[feature]

    def state(self) -> dict[str, Any]:
        # An array goes among the file's tensors, which have more room than its header.
        return {"categories": np.array(self.categories, dtype=object)}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(tuple(state["categories"]))

    @cached_property
    def _features(self) -> dict[str, int]:
        return {category: feature for feature, category in enumerate(self.categories)}


@dataclass(frozen=True, eq=False)
class CodeFeaturizer:
    """Whole numbers that repeat: an indicator for each such value, beside the `number` itself.

    Without labels, an age cannot be told from a shop's number. So where the values follow one
    another in even steps, or are round, their indicators are faint: they still say which rows
    share a value, but hardly move a distance or a network.
    """

    number: NumberFeaturizer
    codes: np.ndarray
    strength: float

    place: ClassVar[Place] = "indicators"

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        if values.dtype.kind not in "iuf" and type_of_objects(values) not in _NUMBER_OBJECTS:
            return False
        known = as_numbers(values)
        known = known[~np.isnan(known)]
        # A column of mostly zeros holds counts or amounts.
        if (known != np.floor(known)).any() or 2 * np.count_nonzero(known) < len(known):
            return False
        counts = np.unique(known, return_counts=True)[1]
        repeated = counts[counts > 1]
        return len(repeated) > FEW_VALUES and 2 * repeated.sum() >= len(known)

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        distinct, counts = np.unique(as_numbers(values.dropna()), return_counts=True)
        # The commonest values, since a quantity's rare ones lie far apart too.
        usual = np.argsort(-counts, kind="stable")[: max(FEW_VALUES, (counts > 1).sum() // 2)]
        steps = np.diff(distinct, append=np.inf)[usual]
        even = 2 * np.unique(steps, return_counts=True)[1].max() >= len(steps)
        rounded = 2 * np.count_nonzero(distinct[usual] % 10) <= len(usual)
        strength = _FAINT if even or rounded else 1.0
        return cls(NumberFeaturizer.fit(values), distinct[counts > 1], strength)

    @property
    def n_features(self) -> int:
        return len(self.codes)

    def transform(self, values: pd.Series) -> Matrix:
        numbers = as_numbers(values)
        places = np.searchsorted(self.codes, numbers)
        known = np.append(self.codes, np.nan)[places] == numbers
        return _indicators(places, known, self.n_features, self.strength)

    def write(self, cell: Any, out: np.ndarray) -> bool:
        if not _is_plain_number(cell):
            return cell is None
        if (place := self.codes.searchsorted(cell)) < len(out) and self.codes[place] == cell:
            out[place] = self.strength
        return True

    def describe(self, feature: int, value: float | None) -> Any:
        return self.number.describe(0, float(self.codes[feature]))

    def state(self) -> dict[str, Any]:
        return self.number.state() | {"codes": self.codes, "strength": self.strength}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(NumberFeaturizer.from_state(state), state["codes"], state["strength"])


def _is_plain_number(cell: Any) -> bool:
    return isinstance(cell, int | float) and abs(cell) < 1e300


def _indicators(features: np.ndarray, known: np.ndarray, width: int, size: float = 1) -> Matrix:
    """Return rows that have their one feature set if they are `known`."""
    entries = np.full(known.sum(), size, np.float32), features[known], np.append(0, known.cumsum())
    return sp.csr_array(entries, shape=(len(known), width))
