"""Options that several commands share, and their parsing."""

import ast
import difflib
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import typer

from hyperloom.errors import InputError


def option(flag: str, value: str, about: str) -> Any:
    return typer.Option(flag, metavar=value, help=about)


Table = Annotated[
    Path,
    typer.Argument(
        metavar="TABLE", help="CSV, TSV, xlsx, Parquet, Feather or JSON; one row per node."
    ),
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
        "A table of (node, group) pairs; FILE:NODE,GROUP[,WEIGHT] names its columns. Repeatable.",
    ),
]
Hypergraphs = Annotated[
    list[str] | None,
    option(
        "--hypergraph",
        "FILE",
        "HIF .json, hMETIS .hgr, .mtx, or .txt with one hyperedge a line. Repeatable.",
    ),
]
Ignore = Annotated[list[str] | None, option("--ignore", "COL", "Leave a column out. Repeatable.")]
Edges = Annotated[
    list[str] | None, option("--edges", "FILE", "A table of (source, target) links. Repeatable.")
]
GroupBy = Annotated[
    list[str] | None,
    option("--group-by", "COL", "Rows that share a value form a hyperedge. Repeatable."),
]
Views = Annotated[
    list[str] | None,
    option(
        "--view",
        "NAME=FILE",
        "One more modality: a table joined by id, or .npy or .npz in row order. Repeatable.",
    ),
]
Changes = Annotated[
    list[str] | None,
    option("--set", "KEY=VALUE", "A keyword of the model's estimator. Repeatable."),
]
Encoding = Annotated[str | None, option("--encoding", "NAME", "Of text files. Default: guessed.")]
NoHeader = Annotated[
    bool, typer.Option("--no-header", help="The table's columns are column1, column2 and so on.")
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
Force = Annotated[bool, typer.Option("--force", help="Replace an earlier result.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class Files(NamedTuple):
    """The input that `fit`, `predict` and `embed` all take."""

    table: Path
    id_column: str | None
    members: list[str]
    edges: list[str]
    group_by: list[str]
    views: list[str]
    encoding: str | None
    hypergraphs: Sequence[str] = ()
    header_rows: int | None = None

    @classmethod
    def of(
        cls, table: Path, id_column: str | None, encoding: str | None, *repeated: list[str] | None
    ) -> "Files":
        """Take members, hypergraphs, edges, group_by and views as Typer gives them."""
        members, hypergraphs, edges, group_by, views = (values or [] for values in repeated)
        return cls(table, id_column, members, edges, group_by, views, encoding, hypergraphs)

    @property
    def has_structure(self) -> bool:
        return bool(self.members or self.hypergraphs or self.edges or self.group_by)


def header_count(no_header: bool, header_rows: int | None) -> int | None:
    """Return how many rows the table's header has, or None if no option says."""
    if no_header and header_rows:
        raise InputError("--no-header cannot go with --header-rows. Drop one.")
    return 0 if no_header else header_rows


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


def choose_model(
    name: str, for_texts: bool, node_models: Iterable[str], text_models: Iterable[str]
) -> str:
    """Return the registered name of the model that ``--model`` means."""
    of_nodes = {known: known for known in node_models if known != "module"}
    of_texts = {known.removesuffix("-text"): known for known in text_models}
    name = choose(name, of_nodes | of_texts, "model")
    if for_texts and name not in of_texts:
        raise InputError(
            f"The model {name} does not read texts. With --text, use {' or '.join(of_texts)}."
        )
    if not for_texts and name not in of_nodes:
        raise InputError(f"The model {name} reads texts. Name their column with --text COL.")
    return (of_texts if for_texts else of_nodes)[name]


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
