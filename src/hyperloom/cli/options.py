"""Options that several commands share, and their parsing."""

import ast
import difflib
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from hyperloom.errors import InputError


def option(flag: str, value: str, about: str) -> Any:
    return typer.Option(flag, metavar=value, help=about)


Changes = Annotated[
    list[str] | None,
    option("--set", "KEY=VALUE", "A keyword of the model's estimator. Repeatable."),
]
Encoding = Annotated[str | None, option("--encoding", "NAME", "Of text files. Default: guessed.")]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Device = Annotated[str, option("--device", "NAME", "auto, cpu or cuda.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="No progress and no notices.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Files(NamedTuple):
    """The input that `fit` and `predict` both take."""

    table: Path
    id_column: str | None
    members: list[str]
    edges: list[str]
    group_by: list[str]
    views: list[str]
    encoding: str | None


def pairs(texts: Iterable[str], flag: str, form: str) -> dict[str, str]:
    """Return the two sides of each ``NAME=VALUE``."""
    found: dict[str, str] = {}
    for text in texts:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not name or not equals:
            raise InputError(f"{flag} {text} must have the form {form}.")
        if name in found:
            raise InputError(f"{flag} gives {name!r} twice. Keep one, or rename one.")
        found[name] = value
    return found


def keywords(changes: Iterable[str]) -> dict[str, Any]:
    """Return the values of ``--set``: numbers, true, false, none, lists, or else text."""
    return {key: _literal(value) for key, value in pairs(changes, "--set", "KEY=VALUE").items()}


def choose(name: str, known: Collection[str], kind: str) -> str:
    """Return `name` as it is spelt among the `known` names."""
    if (spelt := name.strip().lower()) in known:
        return spelt
    near = difflib.get_close_matches(spelt, known, n=1)
    hint = f" Did you mean {near[0]!r}?" if near else ""
    raise InputError(f"There is no {kind} {name!r}.{hint} Choose from {', '.join(known)}.")


def _literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
