"""What a command reads, and how. Nothing heavy is imported here."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hyperloom.errors import InputError
from hyperloom.io.files import InMemory, split_spec


class Sources(NamedTuple):
    """A table, its other views and its structure, under the names of the options that give them."""

    table: Path | InMemory | None = None
    id: str | None = None
    ignore: Sequence[str] = ()
    members: Sequence[str | InMemory] = ()
    hypergraphs: Sequence[str | InMemory] = ()
    edges: Sequence[str | InMemory] = ()
    group_by: Sequence[str] = ()
    views: Mapping[str, str | InMemory] = {}
    encoding: str | None = None
    header_rows: int | None = None
    columns: Mapping[Any, str] = {}
    encoders: Mapping[Any, Any] = {}
    extra_nodes: bool = False
    ids_unnamed: bool = False
    """Whether the ids are a DataFrame's index of numbers without a name, as filtering leaves it."""

    @property
    def has_structure(self) -> bool:
        return bool(self.members or self.hypergraphs or self.edges or self.group_by)

    @property
    def paths(self) -> list[Path]:
        """The files that are read, which no result may replace."""
        pairs = (split_spec(spec)[0] for spec in (*self.members, *self.edges))
        given = [self.table, *self.hypergraphs, *pairs, *self.views.values()]
        return [Path(one) for one in given if isinstance(one, str | Path)]


def header_count(no_header: bool, header_rows: int | None) -> int | None:
    """Return how many rows the table's header has, or None if no option says."""
    if no_header and header_rows:
        raise InputError("--no-header cannot go with --header-rows. Drop one.")
    return 0 if no_header else header_rows


def group_name(spec: str | InMemory) -> str:
    """Return what a file's hyperedges are called: its stem, and any group column that was named."""
    path, columns = split_spec(spec)
    return " ".join([path.name.partition(".")[0], *columns[1:2]])
