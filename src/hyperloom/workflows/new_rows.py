"""Read new rows in the way that a model's own were read, and answer for them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from hyperloom import build
from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.files import InMemory, ending
from hyperloom.io.hypergraphs.structure import group_by, read_edges, read_links
from hyperloom.io.tables import Table
from hyperloom.io.tables.labels import read_ids
from hyperloom.io.tables.values import read_features
from hyperloom.io.tables.views import read_view
from hyperloom.structure.matching import edge_ids
from hyperloom.workflows.inputs import TABLE_VIEW, read_groups, refuse_structure
from hyperloom.workflows.result import led_by_ids
from hyperloom.workflows.sources import Sources, group_name

if TYPE_CHECKING:
    from hyperloom.estimators import Clusterer
    from hyperloom.estimators.predictors import Predictor
    from hyperloom.model import Model

_Spec = TypeVar("_Spec", bound=str | InMemory)


class NewRows(NamedTuple):
    """The ids of new rows, and the arguments of `predict` for them."""

    ids: pd.Index
    X: Any
    hypergraph: Hypergraph | None
    no_structure: bool
    separate: bool = False

    def only(self, row_id: str) -> "NewRows":
        """Return the one row that has this id."""
        from hyperloom.data import take_rows

        if len(row := np.flatnonzero(self.ids == row_id)) != 1:
            raise InputError(
                f"The new rows have no id {row_id!r}. Their ids are exact text, such as "
                f"{self.ids[0]!r}."
            )
        hypergraph = self.hypergraph and self.hypergraph.take(row, by_id=False).replace(nodes=None)
        return self._replace(ids=self.ids[row], X=take_rows(self.X, row), hypergraph=hypergraph)


def read_new_rows(
    model: "Model",
    table: Table,
    sources: Sources,
    no_structure: bool = False,
    text: str | None = None,
    separate: bool = False,
) -> NewRows:
    """Read what `open_table` gave. `text` names a column other than the one at fit."""
    if no_structure and sources.has_structure:
        raise InputError("--no-structure cannot go with an option that gives structure. Drop one.")
    fitted_id = model.source.get("id")
    as_at_fit = fitted_id and table.find(fitted_id)
    id_column, ids = read_ids(table, as_at_fit if sources.id is None else sources.id)
    if fitted_id and not as_at_fit and sources.id is None:
        notify(f"{table.name} has no column {fitted_id!r}, so its rows are numbered from 0.")
    request = _Request(model, table, sources, ids, id_column, separate)
    if model.reads_texts:
        rows = NewRows(ids, request.texts(text), None, False, separate)
    elif text is not None and "text" not in model.source:
        raise InputError(f"The model {model.name} does not read texts. Drop --text.")
    else:
        X = request.views(text)
        rows = NewRows(
            ids, X, None if no_structure else request.structure(), no_structure, separate
        )
    for repair in (*table.repairs, *request.repairs):
        notify(repair)
    return rows


def answer(estimator: "Predictor | Clusterer", rows: NewRows) -> pd.DataFrame:
    """Return the table of answers, led by the ids."""
    return led_by_ids(rows.ids, estimator.predict_table(*rows[1:]))


class _Request:
    def __init__(
        self,
        model: "Model",
        table: Table,
        sources: Sources,
        ids: pd.Index,
        id_column: str | None,
        separate: bool,
    ) -> None:
        self.model, self.table, self.sources = model, table, sources
        self.ids, self.id_column, self.separate = ids, id_column, separate
        self.repairs: list[str] = []

    def texts(self, column: str | None) -> pd.Series:
        refuse_structure(self.sources)
        if (column := column or self.model.source.get("text")) is None:
            raise InputError("The model reads texts. Name their column with --text COL.")
        return self.table.text(self.table.column(column, "--text"))

    def views(self, text: str | None) -> dict[str, Any] | None:
        fitted, paths = self.model.fitted.context.views, self.sources.views
        if unknown := [name for name in paths if name not in fitted.given]:
            raise InputError(
                f"The model has no view {unknown[0]!r}. Its views are {fitted.needed}."
            )
        views = {}
        for name in fitted.needed:
            columns = fitted.encoders[name].columns
            kinds = {column.name: column.kind for column in columns or [] if column.used}
            conventions = self.model.source.get("conventions", {}).get(
                TABLE_VIEW if name == fitted.SINGLE and len(fitted.given) == 1 else name
            )
            if name in paths:
                views[name], notes = read_view(
                    paths[name], self.ids, self.id_column, self.sources.encoding, kinds, conventions
                )
                self.repairs += notes
            elif text is not None and name in (TABLE_VIEW, fitted.SINGLE):
                texts = self.table.text(self.table.column(text, "--text"))
                views[name] = texts.to_frame(self.model.source["text"])
            elif columns is not None and name in (TABLE_VIEW, fitted.SINGLE):
                views[name] = read_features(self.table, list(kinds), kinds, conventions)
            else:
                raise InputError(
                    f"The model was fitted with the view {name!r}. Pass --view {name}=FILE."
                )
        return views or None

    def structure(self) -> Hypergraph | None:
        groups, sources = self.model.fitted.context.structure.given_groups, self.sources
        columns = self.model.source.get("group_by", {})
        graphs = [group.name for group in groups if group.graph]
        lists = [group.name for group in groups if not group.graph and group.name not in columns]
        parts = {}
        readers = dict.fromkeys(sources.members, "--members") | dict.fromkeys(
            sources.hypergraphs, "--hypergraph"
        )
        for name, spec in _paired(lists, list(readers), "--members or --hypergraph").items():
            parts[name] = self._with_fitted_ids(name, self._memberships(name, readers[spec], spec))
        for name, spec in _paired(graphs, sources.edges, "--edges").items():
            parts[name] = self._links(name, spec)
        named = _paired(list(columns), sources.group_by, "--group-by")
        for name, column in columns.items():
            if name in named or self.table.find(column):
                parts[name] = group_by(self.table, named.get(name, column))

        flags = {
            name: self.model.source.get("flags", {}).get(name, "--members") + " FILE"
            for name in lists
        }
        flags |= dict.fromkeys(graphs, "--edges FILE") | dict.fromkeys(columns, "--group-by COL")
        if missing := " and ".join(
            f"{flag} for {name!r}" for name, flag in flags.items() if name not in parts
        ):
            if self.separate:
                raise InputError(f"--separate needs the rows' own structure. Pass {missing}.")
            if not sources.has_structure:
                instead = (
                    ", or --no-structure to answer from features alone"
                    if self.model.fitted.context.views.matrices
                    else ""
                )
                raise InputError(f"The model was fitted with structure. Pass {missing}{instead}.")
            notify(f"The new rows lack part of the fitted structure. Pass {missing} to use it.")
        return build.join(parts) if parts else None

    def _memberships(self, name: str, flag: str, spec: str | InMemory) -> Hypergraph:
        hypergraph, notes = read_groups(flag, spec, self.ids, self.id_column, self.sources.encoding)
        self.repairs += notes
        if isinstance(spec, InMemory):
            by_position = flag == "--hypergraph" and spec.value.edge_ids is None
        else:
            by_position = flag == "--hypergraph" and ending(Path(spec)) in (".hgr", ".mtx", ".txt")
        if (
            by_position
            and not self.separate
            and hypergraph.n_edges != len(self._fitted_edges(name))
        ):
            raise InputError(
                f"{spec} knows its hyperedges only by position, and has {hypergraph.n_edges:,} "
                f"where the model has {len(self._fitted_edges(name)):,}. Name each row's groups "
                "with --members or in a HIF file."
            )
        return hypergraph

    def _links(self, name: str, spec: str | InMemory) -> Hypergraph:
        if self.separate:
            adjacency, notes = read_edges(spec, self.ids, self.sources.encoding)
            self.repairs += notes
            return build.neighborhoods(adjacency, weighted=True)
        fitted = pd.Index(self.model.link_ids).astype(str)
        links, notes = read_links(spec, self.ids, fitted, self.sources.encoding)
        self.repairs += notes
        linked = np.unique(links.indices)
        return Hypergraph(links[:, linked], edges=self._fitted_edges(name)[linked])

    def _with_fitted_ids(self, name: str, part: Hypergraph) -> Hypergraph:
        """A file's ids are text, but a model that was fitted in Python may have others."""
        if self.model.source:
            return part
        by_text = {str(edge): edge for edge in self._fitted_edges(name).tolist()}
        return part.replace(edges=[by_text.get(edge, edge) for edge in part.edges])

    def _fitted_edges(self, name: str) -> np.ndarray:
        hypergraph = self.model.fitted.context.structure.hypergraph
        group = next(group for group in hypergraph.groups if group.name == name)
        return edge_ids(hypergraph, group.span)


def _paired(fitted: Sequence[str], specs: Sequence[_Spec], flag: str) -> dict[str, _Spec]:
    """Say which of the fitted groups each use of an option is for: by name, or else in order."""
    if len(specs) > len(fitted):
        raise InputError(
            f"The model was fitted with {flag} {counted(len(fitted), 'time')}, but it is given "
            f"{counted(len(specs), 'time')} here. Pass the same kinds of structure as at fit."
        )
    paired: dict[str, _Spec] = {}
    for spec in specs:
        matches = [name for name in fitted if name.lower() in group_name(spec).lower()]
        if matches and (name := max(matches, key=len)) not in paired:
            paired[name] = spec
    others = [spec for spec in specs if spec not in paired.values()]
    free = [name for name in fitted if name not in paired]
    if others and len(others) != len(free):
        raise InputError(
            f"The model has the groups {list(fitted)}. Pass {flag} once for each, in that order."
        )
    if len(fitted) > 1:
        for name, spec in zip(free, others, strict=False):
            notify(f"Took {spec} for the fitted group {name!r}, by the order of the options.")
    return paired | dict(zip(free, others, strict=False))
