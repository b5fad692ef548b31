"""Options that several commands share, and their parsing."""

import ast
import functools
import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, get_args

import typer

from hyperloom.errors import InputError
from hyperloom.workflows.sources import Sources, header_count


def option(flag: str, value: str, about: str) -> Any:
    return typer.Option(flag, metavar=value, help=about)


Table = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="CSV, TSV, xlsx, Parquet, Feather or JSON, with a header."
    ),
]
OptionalTable = Annotated[
    Path | None, typer.Argument(metavar="[TABLE]", help="A table that describes the rows.")
]
Run = Annotated[Path, typer.Argument(metavar="DIR", help="What fit wrote, or a model file.")]
Id = Annotated[
    str | None,
    option(
        "--id", "COL", 'The ids. Default: a column called id. Without one, or with "", row numbers.'
    ),
]
Members = Annotated[
    list[str] | None,
    option(
        "--members",
        "FILE",
        "A table of (row id, group) pairs. FILE:NODE,GROUP[,WEIGHT] names its columns. Repeatable.",
    ),
]
Hypergraphs = Annotated[
    list[str] | None,
    option(
        "--hypergraph",
        "FILE",
        "Groups as HIF .json, hMETIS .hgr, .mtx, or .txt with one group a line. Repeatable.",
    ),
]
Ignore = Annotated[list[str] | None, option("--ignore", "COL", "Leave a column out. Repeatable.")]
Kinds = Annotated[
    list[str] | None,
    option(
        "--column",
        "NAME=KIND",
        "Read a column as number, date, category, code, list, text or image. Repeatable.",
    ),
]
Encoders = Annotated[
    list[str] | None,
    option(
        "--encoder",
        "NAME=MODEL",
        "A pretrained model for a text or image column: a Hugging Face name, or a folder. "
        "Repeatable.",
    ),
]
ExtraNodes = Annotated[
    bool,
    typer.Option(
        "--extra-nodes", help="Keep ids of --members and --edges that the table lacks, unlabelled."
    ),
]
Edges = Annotated[
    list[str] | None, option("--edges", "FILE", "A table of (source, target) links. Repeatable.")
]
GroupBy = Annotated[
    list[str] | None,
    option("--group-by", "COL", "Rows that share a value form a group. Repeatable."),
]
Views = Annotated[
    list[str] | None,
    option(
        "--view",
        "NAME=FILE",
        "More features: a table joined by id, or .npy or .npz in row order. Repeatable.",
    ),
]
Changes = Annotated[
    list[str] | None,
    option("--set", "KEY=VALUE", "A keyword of the model's estimator. Repeatable."),
]
Encoding = Annotated[str | None, option("--encoding", "NAME", "Such as cp1251. Default: guessed.")]
NoStructure = Annotated[
    bool, typer.Option("--no-structure", help="Use only the rows' own columns.")
]
NoHeader = Annotated[
    bool, typer.Option("--no-header", help="Name the columns column1, column2 and so on.")
]
HeaderRows = Annotated[
    int | None,
    typer.Option("--header-rows", metavar="N", min=0, help="How many rows the table's header has."),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Device = Annotated[str, option("--device", "NAME", "auto, cpu or cuda.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="No progress and no notices.")]
GroupCount = Annotated[
    int, typer.Option("-k", metavar="N", min=1, help="How many groups to recommend to each row.")
]
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Shared(NamedTuple):
    """Marks a command's parameter that stands for the options of `gather`, and gets its result."""

    gather: Callable[..., Any]


def _sources(
    id_column: Id = None,
    members: Members = None,
    hypergraphs: Hypergraphs = None,
    edges: Edges = None,
    group_by: GroupBy = None,
    views: Views = None,
    no_header: NoHeader = False,
    header_rows: HeaderRows = None,
    encoding: Encoding = None,
) -> Sources:
    return Sources(
        id=id_column,
        members=members or (),
        hypergraphs=hypergraphs or (),
        edges=edges or (),
        group_by=group_by or (),
        views=pairs(views or (), "--view", "NAME=FILE"),
        encoding=encoding,
        header_rows=header_count(no_header, header_rows),
    )


def _columns(
    ignore: Ignore = None, kinds: Kinds = None, encoders: Encoders = None, extra: ExtraNodes = False
) -> dict[str, Any]:
    return {
        "ignore": ignore or (),
        "columns": pairs(kinds or (), "--column", "NAME=KIND"),
        "encoders": pairs(encoders or (), "--encoder", "NAME=MODEL"),
        "extra_nodes": extra,
    }


def _training(
    changes: Changes = None, seed: Seed = 0, device: Device = "auto", quiet: Quiet = False
) -> dict[str, Any]:
    return {"random_state": seed, "device": device, "verbose": not quiet} | keywords(changes or ())


SourceOptions = Annotated[Sources, Shared(_sources)]
"""Ids, structure and views. A command adds its table with ``_replace(table=table)``."""
ColumnOptions = Annotated[dict[str, Any], Shared(_columns)]
"""The fields of `Sources` that only a command that fits has."""
TrainingOptions = Annotated[dict[str, Any], Shared(_training)]
"""The estimator's keywords."""


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Return `command` with the options of each `Shared` parameter in that parameter's place."""
    parameters: list[inspect.Parameter] = []
    gathers = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(mark := (None, *get_args(parameter.annotation))[-1], Shared):
            gathers[name] = mark.gather, inspect.signature(mark.gather).parameters
        parameters += gathers[name][1].values() if name in gathers else [parameter]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        for name, (gather, options) in gathers.items():
            given[name] = gather(**{option: given.pop(option) for option in options})
        command(**given)

    by_name = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(by_name)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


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


def row_of(row_id: str | None, nodes: Iterable[Any], run: Path) -> int:
    """Return the position of the argument ID among a model's nodes."""
    ids = list(map(str, nodes))
    if row_id not in ids:
        raise InputError(
            f"The model in {run} has no row with the id {row_id!r}. Its ids are exact text, "
            f"such as {ids[0]!r}."
        )
    return ids.index(row_id)


def _literal(text: str) -> Any:
    words = {"true": True, "false": False, "none": None, "null": None}
    try:
        return words[text.lower()] if text.lower() in words else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
