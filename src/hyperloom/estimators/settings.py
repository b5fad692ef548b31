"""The values that each keyword of an estimator may take."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import torch

from hyperloom.errors import InputError


class _Rule(NamedTuple):
    accepts: Callable[[Any], bool]
    words: str

    def __or__(self, other: "_Rule") -> "_Rule":
        return _Rule(
            lambda v: self.accepts(v) or other.accepts(v), f"{self.words}, or {other.words}"
        )


def _whole(least: int) -> _Rule:
    return _Rule(
        lambda v: isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= least,
        f"a whole number of {least} or more",
    )


def _number(words: str, accepts: Callable[[float], bool]) -> _Rule:
    return _Rule(
        lambda v: isinstance(v, Real) and not isinstance(v, bool) and accepts(float(v)), words
    )


def _one_of(*choices: Any) -> _Rule:
    return _Rule(
        lambda v: isinstance(v, str | None) and v in choices, " or ".join(map(repr, choices))
    )


_FLAG = _Rule(lambda v: isinstance(v, bool | np.bool_), "True or False")
_POSITIVE = _number("a number above 0", lambda v: 0 < v < math.inf)
_RATE = _number("a number from 0 up to, but not including, 1", lambda v: 0 <= v < 1)
_SHARE = _number("a number from 0 to 1", lambda v: 0 <= v <= 1)
_NAMES = _Rule(lambda v: isinstance(v, str | list | tuple | None), "a list of view names")
_AUTO, _NONE = _one_of("auto"), _one_of(None)

_RULES = {
    "alpha": _RATE | _AUTO,
    "bandwidth": _one_of("mean", "squared"),
    "dropout": _RATE,
    "epochs": _whole(1),
    "feature_views": _NAMES,
    "hidden": _whole(1),
    "input_dropout": _RATE,
    "joined": _FLAG,
    "k": _whole(1) | _AUTO,
    "lambda_max": _POSITIVE,
    "layers": _whole(1),
    "learn_edge_weights": _FLAG,
    "lr": _POSITIVE,
    "memberships": _one_of("binary", "gaussian"),
    "metric": _one_of("euclidean", "cosine"),
    "order": _whole(0),
    "patience": _whole(1) | _NONE,
    "prior": _SHARE | _AUTO,
    "random_state": _whole(0) | _NONE,
    "residual": _SHARE | _AUTO,
    "scale": _FLAG,
    "structure_views": _NAMES,
    "top_k": _whole(1) | _NONE,
    "weigh": _FLAG,
    "weight_decay": _number("a number of 0 or more", lambda v: 0 <= v < math.inf) | _AUTO,
}


def check_settings(settings: dict[str, Any]) -> None:
    """Refuse a keyword's value before any work is done."""
    for name, value in settings.items():
        if name in _RULES and not _RULES[name].accepts(value):
            raise InputError(f"{name} must be {_RULES[name].words}; got {value!r}.")
    resolve_device(settings["device"])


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
