"""From positions in a fitted model back to what the user called them."""

from typing import Any

import numpy as np

from hyperloom.explanation.cells import cell, plain
from hyperloom.explanation.evidence import Feature, Hyperedge, Member
from hyperloom.features import Views
from hyperloom.model import Model
from hyperloom.structure.probe import Probe

_TITLES = {
    "given": "{group}: {id}",
    "graph": "{group}: neighbours of {id}",
    "neighbors": "nearest neighbours of {id}",
    "attribute": "rows that share {id}",
    "link": "{group}: link to {id}",
    "near": "near row {id}",
}


class Names:
    """Describes the hyperedges, members and features of the row under a `probe`."""

    def __init__(self, model: Model, probe: Probe) -> None:
        self._ids, self._context, self._probe = model.rows.ids, model.context, probe

    def label(self, row: int) -> Any:
        """Return a row's label, if the model was trained on it."""
        split = self._probe.split
        return split.task.labels(split.targets[[row]])[0] if self._probe.trained[row] else None

    def hyperedge(self, edge: int, weight: float) -> Hyperedge:
        probe, (name, group, identifier) = self._probe, self._name(edge)
        others = probe.around.links.by_edge[[edge]].indices
        others = others[others != probe.row]
        labels = probe.split.task.tally(probe.split.targets[others[probe.trained[others]]])
        return Hyperedge(name, weight, group, identifier, len(others) + 1, labels)

    def member(self, row: int, weight: float, shared: np.ndarray) -> Member:
        edges = [self._name(edge)[0] for edge in shared]
        return Member(plain(self._ids[row]), weight, self.label(row), edges)

    def feature(self, column: int, weight: float) -> Feature:
        found = cell(self._probe.views, self._context.feature_views, column, 0)
        return found._replace(weight=weight)

    def _name(self, edge: int) -> tuple[str, str, Any]:
        """Return what a hyperedge is called, its group, and its id there."""
        structure = self._context.structure
        kind, group, identifier, views = self._probe.origin(edge)
        if kind == "attribute":
            identifier = cell(self._context.views, list(views), identifier).name
        elif identifier is not None:
            identifier = plain(identifier if kind == "given" else self._ids[identifier])
        several = len(structure.hypergraph.groups) - len(structure.given_groups) > 1
        where = f" in {group}" if kind == "neighbors" and several and group != Views.SINGLE else ""
        title = _TITLES[kind].format(
            group=group, id="the new row" if identifier is None else identifier
        )
        return title + where, group, identifier
