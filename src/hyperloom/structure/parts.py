"""Parts of a fitted hypergraph, for models that share one: the user's groups, or the built."""

import scipy.sparse as sp

from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.structure.extension import Arrival
from hyperloom.structure.fitted import FittedHypergraph


class Parts:
    """Cuts a structure, and new rows' arrival at it, down to "all", "given", "built" or "none"."""

    def __init__(self, whole: FittedHypergraph) -> None:
        self._whole = whole
        groups, n_given = whole.hypergraph.groups, len(whole.given_groups)
        self._groups = {
            "all": groups,
            "given": groups[:n_given],
            "built": groups[n_given:],
            "none": (),
        }
        self._hypergraphs = {"all": whole.hypergraph}

    def structure(self, part: str, residual: float) -> FittedHypergraph:
        if part not in self._hypergraphs:
            span, whole = self._span(part), self._whole.hypergraph
            groups = [
                Group(group.name, group.start - span.start, group.stop - span.start, group.graph)
                for group in self._groups[part]
            ]
            self._hypergraphs[part] = Hypergraph(
                whole.incidence()[:, span], weights=whole.edge_weights[span], groups=groups
            )
        names = [group.name for group in self._groups[part]]
        built = {name: group for name, group in self._whole.built.items() if name in names}
        return FittedHypergraph(self._hypergraphs[part], built, residual)

    def arrival(self, part: str, whole: Arrival) -> Arrival:
        centred = [g for g in self._groups["all"] if g.graph or g.name in self._whole.built]
        pairs = zip(centred, whole.own_edges, strict=True)
        own_edges = [own for group, own in pairs if group in self._groups[part]]
        return Arrival(sp.csr_array(whole.memberships[:, self._span(part)]), own_edges)

    def _span(self, part: str) -> slice:
        groups = self._groups[part]
        return slice(groups[0].start, groups[-1].stop) if groups else slice(0, 0)
