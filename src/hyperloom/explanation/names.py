"""From positions in a fitted model back to what the user called them."""

from typing import Any

import numpy as np

from hyperloom.explanation.cells import cell, plain
from hyperloom.explanation.evidence import Feature, Hyperedge, Member
from hyperloom.structure.dual import SharedAttributes
from hyperloom.structure.graph import FittedGraph
from hyperloom.structure.matching import edge_ids


class Names:
    """Describes the hyperedges, members and features of a model's fitted `row`.

    Attributes
    ----------
    labels : array
        The class codes that the final model was trained on, and -1 for other rows.
    """

    def __init__(self, model: Any, row: int) -> None:
        self._model, self._row = model, row
        self._is_graph = isinstance(model.structure_, FittedGraph)
        self.labels = model.labels_
        # An older file does not say. Only a model that goes on to refit holds out several folds.
        if not getattr(model, "refitted_", len(model.validation_folds_) > 1):
            self.labels = model.labels_.copy()
            self.labels[model.validation_rows_] = -1

    def label(self, row: int) -> Any:
        return plain(self._model.classes_[self.labels[row]]) if self.labels[row] >= 0 else None

    def hyperedge(self, edge: int, weight: float) -> Hyperedge:
        name, group, identifier = self._name(edge)
        if self._is_graph:
            others = np.array([edge])
        else:
            others = self._model.hypergraph_.transposed()[[edge]].indices
        labels = self.labels[others[others != self._row]]
        codes, counts = np.unique(labels[labels >= 0], return_counts=True)
        order = np.argsort(-counts, kind="stable")
        classes = self._model.classes_[codes[order]].tolist()
        make_up = dict(zip(classes, counts[order].tolist(), strict=True))
        return Hyperedge(name, weight, group, identifier, len(labels) + 1, make_up)

    def member(self, row: int, weight: float, shared: list[int]) -> Member:
        edges = [self._name(edge)[0] for edge in shared]
        return Member(plain(self._model.nodes_[row]), weight, self.label(row), edges)

    def feature(self, column: int, weight: float) -> Feature:
        model = self._model
        return cell(model.views_, model.feature_views_, column, self._row)._replace(weight=weight)

    def _name(self, edge: int) -> tuple[str, str, Any]:
        """Return what a hyperedge is called, its group, and its id there."""
        if self._is_graph:
            return self._name_link(edge)
        model, whole, structure = self._model, self._model.hypergraph_, self._model.structure_
        group = next(group for group in whole.groups if edge < group.stop)
        given = any(group.name == other.name for other in structure.given_groups)
        identifier = plain(edge_ids(whole, group.span)[edge - group.start])
        if given and not group.graph:
            return f"{group.name}: {identifier}", group.name, identifier
        for view in getattr(structure, "views", {}).values():
            if not given and isinstance(view, SharedAttributes):
                found = cell(model.views_, list(view.views), identifier)
                return f"rows that share {found.name}", group.name, found.name
        node = plain(model.nodes_[edge - group.start])
        if given:
            return f"{group.name}: neighbours of {node}", group.name, node
        several = len(whole.groups) - len(structure.given_groups) > 1
        return f"nearest neighbours of {node}" + several * f" in {group.name}", group.name, node

    def _name_link(self, other: int) -> tuple[str, str, Any]:
        """In an ordinary graph, the row's hyperedge `other` is its link to that row."""
        structure, node = self._model.structure_, plain(self._model.nodes_[other])
        given = structure.hypergraph.incidence()[[self._row]].indices
        groups = [group.name for group in structure.given_groups if group.start + other in given]
        title = ", ".join(groups or structure.bandwidths)
        return f"{title}: link to {node}" if groups else f"near row {node}", title, node
