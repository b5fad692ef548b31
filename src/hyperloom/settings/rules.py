"""How keywords are declared, and the values that each may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

from hyperloom.errors import InputError

_Class = TypeVar("_Class")


class Rule(NamedTuple):
    """A test of a value, and what it accepts in words. ``a | b`` accepts what either does."""

    accepts: Callable[[Any], bool]
    words: str

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda v: self.accepts(v) or other.accepts(v), f"{self.words}, or {other.words}"
        )


def whole(least: int) -> Rule:
    return Rule(
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= least,
        f"a whole number of {least} or more",
    )


def number(words: str, accepts: Callable[[float], bool]) -> Rule:
    return Rule(
        lambda v: isinstance(v, Real) and not isinstance(v, bool) and accepts(float(v)), words
    )


def one_of(*choices: Any) -> Rule:
    return Rule(
        lambda v: isinstance(v, str | None) and v in choices, " or ".join(map(repr, choices))
    )


# By name, since NumPy has a `bool` too, and importing it would slow down `--help`.
FLAG = Rule(lambda v: type(v).__name__ == "bool", "True or False")
POSITIVE = number("a number above 0", lambda v: 0 < v < math.inf)
RATE = number("a number from 0 up to, but not including, 1", lambda v: 0 <= v < 1)
SHARE = number("a number from 0 to 1", lambda v: 0 <= v <= 1)
NAMES = Rule(lambda v: isinstance(v, str | list | tuple | None), "a list of view names")
BY_COLUMN = Rule(lambda v: isinstance(v, dict | None), "a dict with column names as its keys")
AUTO, NONE = one_of("auto"), one_of(None)
INIT = one_of("default", "paper")

NON_NEGATIVE = number("a number of 0 or more", lambda v: 0 <= v < math.inf)


def setting(default: Any, rule: Rule) -> Any:
    """Declare a keyword, and the values that `check_settings` lets through."""
    return field(default=default, metadata={"rule": rule})


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings(cls: type[_Class]) -> type[_Class]:
    """Make a class's settings, and those that it inherits, keywords that its constructor stores."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


def check_settings(keywords: Any) -> None:
    """Refuse a keyword's value before any work is done."""
    for keyword in fields(keywords):
        rule, value = keyword.metadata.get("rule"), getattr(keywords, keyword.name)
        if rule and not rule.accepts(value):
            raise InputError(f"{keyword.name} must be {rule.words}; got {value!r}.")
