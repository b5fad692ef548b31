"""How an estimator declares its keywords, and the values that each may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeVar, dataclass_transform

import numpy as np
import torch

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


FLAG = Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
POSITIVE = number("a number above 0", lambda v: 0 < v < math.inf)
RATE = number("a number from 0 up to, but not including, 1", lambda v: 0 <= v < 1)
SHARE = number("a number from 0 to 1", lambda v: 0 <= v <= 1)
NAMES = Rule(lambda v: isinstance(v, str | list | tuple | None), "a list of view names")
AUTO, NONE = one_of("auto"), one_of(None)

NON_NEGATIVE = number("a number of 0 or more", lambda v: 0 <= v < math.inf)


def setting(default: Any, rule: Rule) -> Any:
    """Declare a keyword of an estimator, and the values that `check_settings` lets through."""
    return field(default=default, metadata={"rule": rule})


@dataclass_transform(kw_only_default=True, eq_default=False)
def settings(cls: type[_Class]) -> type[_Class]:
    """Make a class's settings, and those that it inherits, keywords that its constructor stores."""
    return dataclass(kw_only=True, repr=False, eq=False)(cls)


def check_settings(estimator: Any) -> None:
    """Refuse a keyword's value before any work is done."""
    for keyword in fields(estimator):
        rule, value = keyword.metadata.get("rule"), getattr(estimator, keyword.name)
        if rule and not rule.accepts(value):
            raise InputError(f"{keyword.name} must be {rule.words}; got {value!r}.")
    resolve_device(estimator.device)


def resolve_device(device: Any) -> torch.device:
    """Return the device that `device` names; ``"auto"`` is a CUDA GPU if there is one."""
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        found = torch.device(device)
    except (RuntimeError, TypeError):
        found = None
    if found is None or found.type not in ("cpu", "cuda"):
        raise InputError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {device!r}.")
    if found.type == "cuda" and (found.index or 0) >= torch.cuda.device_count():
        raise InputError(f"torch finds no device {device!r} on this machine. Use the device 'cpu'.")
    return found
