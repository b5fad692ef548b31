"""Join hypergraphs over the same nodes."""

from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError, counted
from hyperloom.hypergraph import Group, Hypergraph


def join(
    parts: Mapping[str, Hypergraph] | Sequence[Hypergraph],
    weights: Mapping[str, float] | Sequence[float] | None = None,
) -> Hypergraph:
    """Put the hyperedges of several hypergraphs side by side: ``H = [H1 | H2 | ...]``.

    Parameters
    ----------
    parts : dict of name to Hypergraph, or list
        Each becomes a group; a list's are named "0", "1" and so on. A part with several groups
        keeps them, as "name/group". Named nodes are aligned by id, in the first order that was
        given rather than inferred. A part without ids is taken in that order.
    weights : dict of name to float, or list, optional
        A factor for each part's hyperedge weights. It is 1 for a part that the dict leaves out.

    Examples
    --------
    >>> pairs, trio = Hypergraph.from_edges([[0, 1], [1, 2]]), Hypergraph.from_edges([[0, 1, 2]])
    >>> join({"pairs": pairs, "trio": trio}, weights={"trio": 3}).edge_weights.tolist()
    [1.0, 1.0, 3.0]
    """
    items = parts.items() if isinstance(parts, Mapping) else enumerate(parts)
    named = {str(name): part for name, part in items}
    if not named or not all(isinstance(part, Hypergraph) for part in named.values()):
        raise InputError("join needs a dict or a list of one Hypergraph or more.")
    factors = _factors(weights, list(named))
    lead = _lead(named)
    aligned = [_aligned(named, name, lead) for name in named]

    groups: list[Group] = []
    for name, part in zip(named, aligned, strict=True):
        offset = groups[-1].stop if groups else 0
        for group in part.groups:
            title = name if len(part.groups) == 1 else f"{name}/{group.name}"
            groups.append(Group(title, offset + group.start, offset + group.stop, group.graph))
    positional = all(part.edge_ids is None for part in named.values())
    return Hypergraph(
        sp.hstack([part.incidence() for part in aligned], format="csr"),
        weights=np.concatenate(
            [part.edge_weights * factor for part, factor in zip(aligned, factors, strict=True)]
        ),
        nodes=named[lead].node_ids,
        edges=None if positional else [edge for part in aligned for edge in part.edges.tolist()],
        groups=groups,
        order_inferred=named[lead].order_inferred,
    )


def _factors(
    weights: Mapping[str, float] | Sequence[float] | None, names: list[str]
) -> list[float]:
    if weights is None:
        weights = {}
    if isinstance(weights, Mapping):
        if unknown := [name for name in weights if name not in names]:
            raise InputError(f"weights names {unknown[0]!r}, but the parts are {names}.")
        weights = [weights.get(name, 1.0) for name in names]
    if np.shape(weights) != (len(names),):
        raise InputError(f"Got weights {weights} for {counted(len(names), 'part')}. Give one each.")
    for name, weight in zip(names, weights, strict=True):
        if not isinstance(weight, Real) or not 0 <= weight < np.inf:
            raise InputError(
                f"Part {name!r} has weight {weight!r}. Use a finite number, 0 or more."
            )
    return list(weights)


def _lead(parts: dict[str, Hypergraph]) -> str:
    """Return the name of the part whose order of nodes the others follow."""
    lead = min(parts, key=lambda name: (parts[name].node_ids is None, parts[name].order_inferred))
    positional = [name for name, part in parts.items() if part.node_ids is None]
    orders = {
        tuple(part.node_ids)
        for part in parts.values()
        if part.node_ids is not None and not part.order_inferred
    }
    if positional and parts[lead].node_ids is not None and len(orders) != 1:
        cause = "the others list theirs in different orders"
        cause = cause if orders else f"the order of the nodes in {lead!r} was inferred"
        raise InputError(
            f"Part {positional[0]!r} has no node ids, and {cause}, so its rows cannot be matched. "
            "Give it ids (a DataFrame's index, or nodes=), or give the others the same nodes=."
        )
    return lead


def _aligned(parts: dict[str, Hypergraph], name: str, lead: str) -> Hypergraph:
    """Return the part `name` with its nodes in the order of the part `lead`."""
    part, ids = parts[name], parts[lead].nodes.tolist()
    if part.node_ids is None:
        if part.n_nodes != len(ids):
            raise InputError(
                f"Part {name!r} has {counted(part.n_nodes, 'node')}, but {lead!r} has "
                f"{len(ids):,}. Build every part over the same nodes."
            )
        return part
    row_of = {node: row for row, node in enumerate(part.node_ids)}
    if unmatched := row_of.keys() ^ set(ids):
        raise InputError(
            f"Parts {lead!r} and {name!r} differ in {counted(len(unmatched), 'node')}, such as "
            f"{min(unmatched, key=repr)!r}. Build every part with the same nodes=."
        )
    rows = np.array([row_of[node] for node in ids], dtype=np.intp)
    # In a graph's group, hyperedge j belongs to node j and must move with it.
    columns = np.arange(part.n_edges)
    for group in part.groups:
        if group.graph:
            columns[group.span] = group.start + rows
    return part.replace(
        incidence=part.incidence()[rows][:, columns],
        weights=part.edge_weights[columns],
        nodes=ids,
        edges=part.edges[columns],
    )
