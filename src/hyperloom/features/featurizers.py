"""The kinds of column. Each is one class, and one entry of `FEATURIZERS`."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, counted, notify
from hyperloom.features.statistics import robust_moments

_FEW_VALUES = 10
"""A column with no more values than this is never taken for ids."""
_REPEATED_SHARE = 0.25
"""Text is a category if at least this share of its cells have a value that repeats."""
_ALL_CATEGORIES = 500
"""Beyond this many categories in a column, a value needs two rows to get a feature."""
_NUMBER_OBJECTS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
# A serial number, or an index saved along with a table, gives away how the file was sorted.
_SERIAL = re.compile(
    r"(.*[\W_])?(id|index|no|nr|number)|.*(?-i:[a-z]I[dD])"
    r"|column1|unnamed: 0|__index_level_0__|row[\W_]?(names?)?",
    re.I,
)


class Featurizer(Protocol):
    """Turns one column into features. It sees no label, and does not change once it is fitted."""

    scaled: ClassVar[bool]
    """Whether its features are dense numbers, which are then scaled with the table's others.

    If not, they are sparse and used as they are, so a row of them should have about length 1.
    """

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

    scaled: ClassVar[bool] = True
    n_features: ClassVar[int] = 1

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        if values.dtype.kind not in "biufm" and _type_of_objects(values) not in _NUMBER_OBJECTS:
            return False
        if not _SERIAL.fullmatch(str(values.name)):
            return True
        known = _as_numbers(values.dropna())
        return bool((known % 1).any()) or not len(np.unique(known)) == len(known) > _FEW_VALUES

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        numbers = _as_numbers(values)
        return cls(float(robust_moments(numbers[~np.isnan(numbers), None]).mean[0]))

    def transform(self, values: pd.Series) -> Matrix:
        numbers = _as_numbers(values)
        return np.where(np.isnan(numbers), self.fill, numbers)[:, None]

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

    scaled: ClassVar[bool] = True
    n_features: ClassVar[int] = 1

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        return values.dtype.kind == "M" or _type_of_objects(values) in ("date", "datetime")

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        return cls(NumberFeaturizer.fit(_as_days(values)))

    def transform(self, values: pd.Series) -> Matrix:
        return self.days.transform(_as_days(values))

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

    scaled: ClassVar[bool] = False

    @classmethod
    def accepts(cls, values: pd.Series) -> bool:
        counts = _as_text(values).value_counts()
        return (
            len(counts) <= _FEW_VALUES or counts[counts > 1].sum() >= _REPEATED_SHARE * counts.sum()
        )

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        counts = _as_text(values).value_counts().sort_index()
        counts = counts.sort_values(ascending=False, kind="stable")
        return cls(tuple(counts.index[: max(_ALL_CATEGORIES, (counts > 1).sum())].tolist()))

    @property
    def n_features(self) -> int:
        return len(self.categories)

    def transform(self, values: pd.Series) -> Matrix:
        cells, texts = _as_text(values).array.factorize()
        codes = np.array([*(self._features.get(text, -1) for text in texts.tolist()), -1])[cells]
        known = codes >= 0
        unknown = cells[~known & (cells >= 0)]
        # With more categories, a value without a feature may have been seen once.
        if len(unknown) and self.n_features < _ALL_CATEGORIES:
            notify(
                f"Column {values.name!r} has {counted(len(unknown), 'value')} not seen at fit, "
                f"such as {texts[unknown[0]]!r}. They count as gaps."
            )
        entries = (np.ones(known.sum(), np.float32), codes[known], np.append(0, known.cumsum()))
        return sp.csr_array(entries, shape=(len(values), self.n_features))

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


FEATURIZERS: dict[str, type[Featurizer]] = {
    "number": NumberFeaturizer,
    "date": DateFeaturizer,
    "category": CategoryFeaturizer,
}
"""Each kind by its name in summaries and model files. The first that accepts a column gets it."""


def _type_of_objects(values: pd.Series) -> str | None:
    return pd.api.types.infer_dtype(values) if values.dtype == object else None


def _as_text(values: pd.Series) -> pd.Series:
    if isinstance(values.dtype, pd.StringDtype):
        return values
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
    if values.dtype.kind == "f":
        # A column of codes turns into floats as soon as it has a gap, and 7.0 is the category 7.
        values = values.convert_dtypes()
    return values.astype("string")


def _as_numbers(values: pd.Series) -> np.ndarray:
    if values.dtype.kind == "M" and values.notna().any():
        raise _changed_kind(values, "numbers", f"its type is {values.dtype}")
    if values.dtype.kind == "m":
        values = values / pd.Timedelta(days=1)
    try:
        numbers = values.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise _changed_kind(values, "numbers", error) from None
    if np.isinf(numbers).any():
        raise InputError(
            f"Column {values.name!r} has an infinite value at row {np.isinf(numbers).argmax()}. "
            "Replace it with a number or a gap."
        )
    return numbers


def _as_days(values: pd.Series) -> pd.Series:
    if values.dtype.kind in "biuf" and values.notna().any():
        raise _changed_kind(values, "dates", f"its type is {values.dtype}")
    # Plain dates skip the half millisecond that pandas takes to set out.
    if not isinstance(values.dtype, np.dtypes.DateTime64DType):
        try:
            values = pd.to_datetime(values, utc=True, format="ISO8601").dt.tz_localize(None)
        except (TypeError, ValueError) as error:
            raise _changed_kind(values, "dates", error) from None
    days = (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    return pd.Series(days, name=values.name)


def _changed_kind(values: pd.Series, kind: str, cause: object) -> InputError:
    first_line = str(cause).splitlines()[0]
    return InputError(f"Column {values.name!r} held {kind} at fit, but now: {first_line}.")
