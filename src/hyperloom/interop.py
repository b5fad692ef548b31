"""To and from pandas, NetworkX, xgi and PyTorch Geometric.

For SciPy there are `Hypergraph.incidence` and `Hypergraph.from_incidence`. NetworkX and xgi are
imported only by the functions that return their objects, and PyTorch Geometric never.
"""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.arrays import from_tensor
from hyperloom.errors import InputError, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.hypergraphs.formats import to_hypergraph
from hyperloom.io.hypergraphs.hif import from_document
from hyperloom.io.hypergraphs.memberships import membership_frame
from hyperloom.io.hypergraphs.records import Records, records_of
from hyperloom.io.limits import check_declared_count

__all__ = [
    "from_networkx",
    "from_pandas",
    "from_pyg",
    "from_xgi",
    "to_networkx",
    "to_pandas",
    "to_pyg",
    "to_xgi",
]

_HYPEREDGE = "hyperedge"


def to_pandas(hypergraph: Hypergraph) -> pd.DataFrame:
    """Return the memberships: ``node``, ``group``, and any ``weight`` and ``group_weight``.

    An isolated node or an empty hyperedge has a row whose other half is missing.
    """
    records = records_of(hypergraph)
    # As objects, integer ids stay integers beside a missing value.
    nodes, edges = (
        pd.Index(list(ids), dtype=object, tupleize_cols=False)
        for ids in (records.nodes, records.edges)
    )
    return membership_frame(records, nodes, edges)


def from_pandas(
    frame: pd.DataFrame,
    node: str = "node",
    group: str = "group",
    weight: str = "weight",
    group_weight: str = "group_weight",
) -> Hypergraph:
    """Build from one row per membership. The keywords name its columns; weights are optional.

    Examples
    --------
    >>> frame = pd.DataFrame({"author": ["a", "b", "b"], "paper": [1, 1, 2]})
    >>> from_pandas(frame, node="author", group="paper").members(0).tolist()
    ['a', 'b']
    """
    named = {"node": node, "group": group, "weight": weight, "group_weight": group_weight}
    for keyword, column in named.items():
        if column not in frame and (column != keyword or "weight" not in keyword):
            raise InputError(
                f"The frame has no column {column!r}. Pass one of {list(frame)} as {keyword}=."
            )
    (rows, nodes), (columns, edges) = pd.factorize(frame[node]), pd.factorize(frame[group])
    whole = (rows >= 0) & (columns >= 0)
    records = Records("The frame", nodes.tolist(), edges.tolist(), rows[whole], columns[whole])
    if weight in frame:
        records.weights["membership"] = _weights(frame[weight][whole], f"Column {weight!r}")
    if group_weight in frame:
        given = (columns >= 0) & frame[group_weight].notna().to_numpy()
        values = _weights(frame[group_weight][given], f"Column {group_weight!r}")
        weights = records.weights["hyperedge"] = np.ones(len(edges))
        weights[columns[given]] = values
        if (differs := weights[columns[given]] != values).any():
            place = records.place("hyperedge", columns[given][differs.argmax()])
            raise InputError(f"Column {group_weight!r} gives {place} two weights. Keep one.")
    records.order_inferred = True
    return to_hypergraph(records)


def to_networkx(hypergraph: Hypergraph) -> Any:
    """Return the bipartite graph of nodes and hyperedges, with their weights as ``weight``.

    Nodes keep their ids and have ``bipartite=0``. A hyperedge is ``("hyperedge", id)``, with 1.
    """
    import networkx as nx  # type: ignore[import-untyped]

    records = records_of(hypergraph)
    nodes, edges = records.nodes, [(_HYPEREDGE, edge) for edge in records.edges]
    matrix, graph = hypergraph.incidence().tocoo(), nx.Graph()
    graph.add_nodes_from((node, {"bipartite": 0}) for node in nodes)
    graph.add_nodes_from(
        (edge, {"bipartite": 1, "weight": weight})
        for edge, weight in zip(edges, hypergraph.edge_weights.tolist(), strict=True)
    )
    graph.add_weighted_edges_from(
        (nodes[row], edges[column], weight)
        for row, column, weight in zip(*matrix.coords, matrix.data.tolist(), strict=True)
    )
    return graph


def from_networkx(graph: Any) -> Hypergraph:
    """Build from a bipartite graph whose vertices with ``bipartite=1`` are the hyperedges.

    In a graph without that attribute, each link becomes a hyperedge of its two ends.
    """
    if graph.is_directed():
        notify("The graph is directed, but learning ignores direction.")
    sides, links = dict(graph.nodes(data="bipartite")), list(graph.edges(data="weight", default=1))
    weights = _weights([link[2] for link in links], "The graph")
    if set(sides.values()) <= {None}:
        return Hypergraph.from_edges([link[:2] for link in links], weights, nodes=list(sides))
    if set(sides.values()) - {0, 1} or any(sides[one] == sides[other] for one, other, _ in links):
        raise InputError(
            "The graph is not bipartite. Give each node bipartite=0 and each hyperedge "
            "bipartite=1, and link only nodes to hyperedges."
        )
    nodes, edges = ([vertex for vertex in sides if sides[vertex] == side] for side in (0, 1))
    position = {vertex: at for part in (nodes, edges) for at, vertex in enumerate(part)}
    pairs = [[position[end] for end in sorted(link[:2], key=sides.__getitem__)] for link in links]
    rows, columns = np.array(pairs, dtype=int).reshape(-1, 2).T
    edge_weights = _weights([graph.nodes[edge].get("weight", 1) for edge in edges], "The graph")
    ids = [e[1] if isinstance(e, tuple) and e[:-1] == (_HYPEREDGE,) else e for e in edges]
    levels = {"membership": weights, "hyperedge": edge_weights}
    return to_hypergraph(Records("The graph", nodes, ids, rows, columns, levels))


def to_xgi(hypergraph: Hypergraph) -> Any:
    """Return an ``xgi.Hypergraph``, or a ``DiHypergraph`` if every membership has a direction.

    Attributes are kept, and a weight becomes the attribute ``weight``.
    """
    import xgi

    records = records_of(hypergraph)
    directed = records.directed and None not in (records.directions or [None] * len(records.rows))
    lost = {"membership weights", "membership attributes", *([] if directed else ["directions"])}
    if lost := lost.intersection(records.extras()):
        notify(f"xgi cannot hold the {', '.join(sorted(lost))}, so they are lost.")
    network = xgi.DiHypergraph() if directed else xgi.Hypergraph()
    for key, value in records.header.get("metadata", {}).items():
        network[key] = value
    for node in records.nodes:
        network.add_node(node)
    ends: list[tuple[list[Any], list[Any]]] = [([], []) for _ in records.edges]
    for at, (row, column) in enumerate(zip(records.rows, records.columns, strict=True)):
        ends[column][directed and records.directions[at] == "head"].append(records.nodes[row])
    for edge, (tail, head) in zip(records.edges, ends, strict=True):
        network.add_edge((tail, head) if directed else tail, idx=edge)
    network.set_node_attributes(_attributes(records, "node", records.nodes))
    network.set_edge_attributes(_attributes(records, "hyperedge", records.edges))
    return network


def from_xgi(network: Any) -> Hypergraph:
    """Build from an xgi network whose ids are strings or integers, as in HIF.

    A hyperedge's attribute ``weight`` weighs it. Attributes and directions are kept for writing.
    """
    import xgi

    document = dict(xgi.to_hif_dict(network))
    # xgi lists only some nodes and hyperedges, and those in no fixed order.
    document["nodes"] = [{"node": node, "attrs": network.nodes[node]} for node in network.nodes]
    document["edges"] = [{"edge": edge, "attrs": network.edges[edge]} for edge in network.edges]
    for key in ("nodes", "edges", "incidences"):
        document[key] = [
            {name: v.item() if isinstance(v, np.generic) else v for name, v in item.items()}
            for item in document[key]
        ]
    return to_hypergraph(from_document(document, "The xgi network"))


def to_pyg(hypergraph: Hypergraph) -> tuple[Any, Any]:
    """Return ``hyperedge_index`` and ``hyperedge_weight``, as ``HypergraphConv`` takes them."""
    import torch

    matrix = hypergraph.transposed().tocoo()
    if (matrix.data != 1).any():
        notify("A hyperedge_index cannot hold the membership weights, so they are lost.")
    index = torch.tensor(np.stack([matrix.col, matrix.row]), dtype=torch.int64)
    return index, torch.tensor(hypergraph.edge_weights, dtype=torch.float32)


def from_pyg(
    hyperedge_index: Any, hyperedge_weight: Any = None, n_nodes: int | None = None
) -> Hypergraph:
    """Build from a ``(2, n_memberships)`` index: node positions above hyperedge positions.

    Pass `n_nodes` if the last nodes may be in no hyperedge.
    """
    index = np.asarray(from_tensor(hyperedge_index))
    if index.ndim != 2 or len(index) != 2 or index.dtype.kind not in "iu" or (index < 0).any():
        raise InputError(
            f"hyperedge_index must hold integers from 0 in the shape (2, n_memberships), but it is "
            f"{index.dtype} in the shape {index.shape}, or has a negative entry."
        )
    rows, columns = index.astype(np.int64)
    needed, n_edges = (int(part.max(initial=-1)) + 1 for part in (rows, columns))
    if n_nodes is not None and n_nodes < needed:
        raise InputError(f"Node {needed - 1} of hyperedge_index is out of range for {n_nodes=}.")
    check_declared_count("hyperedge_index", max(needed, n_edges), "positions", n_nodes or len(rows))
    if np.ndim(weights := from_tensor(hyperedge_weight)) == 1:
        n_edges = max(n_edges, len(weights))
    records = Records("hyperedge_index", range(n_nodes or needed), range(n_edges), rows, columns)
    return Hypergraph(records.incidence(), weights=weights)


def _weights(values: Any, name: str) -> np.ndarray:
    weights = pd.to_numeric(pd.Series(values), errors="coerce").to_numpy(float, na_value=np.nan)
    if (bad := ~np.isfinite(weights) | (weights < 0)).any():
        raise InputError(
            f"{name} has the weight {list(values)[bad.argmax()]!r}. "
            "Weights must be finite numbers, 0 or more."
        )
    return weights


def _attributes(records: Records, level: str, ids: Any) -> dict[Any, dict[str, Any]]:
    attrs, weights = records.attrs.get(level, [None] * len(ids)), records.weights_of(level).tolist()
    return {
        one: ({"weight": weight} if level in records.weights else {}) | (own or {})
        for one, own, weight in zip(ids, attrs, weights, strict=True)
    }
