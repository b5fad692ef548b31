"""Dates, durations, ranges and the like as plain parts, so that they can be ids and classes."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo


class _Form(NamedTuple):
    type: type
    split: Callable[[Any], list[Any]]
    join: Callable[..., Any]


def to_parts(value: Any) -> list[Any] | None:
    """Return the name of `value`'s type and its parts, or None if it has no such form."""
    for name, form in _forms().items():
        if type(value) is form.type:
            return [name, *form.split(value)]
    return None


def from_parts(name: str, *parts: Any) -> Any:
    """Return the value that `to_parts` was given."""
    return _forms()[name].join(*parts)


@cache
def _forms() -> dict[str, _Form]:
    import pandas as pd  # Most model files open without it.

    return {
        "date": _Form(dt.date, _text, dt.date.fromisoformat),
        "time": _Form(dt.time, _text, dt.time.fromisoformat),
        "datetime": _Form(
            dt.datetime,
            _text_and_zone,
            lambda text, zone: _in_zone(dt.datetime.fromisoformat(text), zone),
        ),
        "timedelta": _Form(
            dt.timedelta, lambda v: [v.days, v.seconds, v.microseconds], dt.timedelta
        ),
        "Timestamp": _Form(
            pd.Timestamp,
            lambda v: [*_text_and_zone(v), v.unit],
            lambda text, zone, unit: _in_zone(pd.Timestamp(text), zone).as_unit(unit),
        ),
        "Timedelta": _Form(pd.Timedelta, lambda v: [v.to_timedelta64()], pd.Timedelta),
        "Period": _Form(
            pd.Period,
            lambda v: [v.ordinal, v.freqstr],
            lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
        ),
        "Interval": _Form(pd.Interval, lambda v: [v.left, v.right, v.closed], pd.Interval),
        "Decimal": _Form(Decimal, _text, Decimal),
        "UUID": _Form(UUID, _text, UUID),
    }


def _text(value: Any) -> list[Any]:
    return [str(value)]


def _text_and_zone(moment: dt.datetime) -> list[Any]:
    """The text has the offset. zoneinfo and pytz each have their own word for the zone's name."""
    return [str(moment), getattr(moment.tzinfo, "key", getattr(moment.tzinfo, "zone", None))]


def _in_zone(moment: Any, zone: str | None) -> Any:
    return moment if zone is None else moment.astimezone(ZoneInfo(zone))
