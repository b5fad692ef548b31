"""Planetoid's citation graphs (Yang et al., 2016) and HyperGCN's sets (Yadati et al., 2019)."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom import build
from hyperloom.datasets.dataset import Dataset, Split
from hyperloom.datasets.download import fetch
from hyperloom.datasets.pickles import read_pickle
from hyperloom.hypergraph import Hypergraph

_VALIDATION_NODES = 500


def planetoid(name: str) -> Dataset:
    """Return a citation graph, as closed neighbourhoods, with its standard split."""

    def part(ending: str) -> Any:
        return read_pickle(fetch(f"planetoid/ind.{name}.{ending}"))

    neighbors = part("graph")
    n_nodes, known = len(neighbors), part("allx")
    test = np.loadtxt(fetch(f"planetoid/ind.{name}.test.index"), dtype=np.int64)
    # Citeseer has nodes that neither part describes: they keep a zero row and no label.
    rows = np.concatenate([np.arange(known.shape[0]), test])
    stacked = sp.vstack([known, part("tx")], format="coo")
    features = sp.csr_array(
        (stacked.data, (rows[stacked.row], stacked.col)), (n_nodes, known.shape[1])
    )
    labels = np.full(n_nodes, -1)
    labels[rows] = np.vstack([part("ally"), part("ty")]).argmax(axis=1)

    links = Hypergraph.from_edges(
        [neighbors[node] for node in range(n_nodes)], nodes=range(n_nodes)
    )
    n_train = len(part("y"))
    split = Split(np.arange(n_train), n_train + np.arange(_VALIDATION_NODES), np.sort(test))
    return Dataset(features, labels, build.neighborhoods(links.incidence()), split)


def hypergcn(kind: str, name: str) -> Dataset:
    """Return a co-citation or co-authorship hypergraph."""
    features, labels, edges = (
        read_pickle(fetch(f"hypergcn/{kind}/{name}/{part}.pickle"))
        for part in ("features", "labels", "hypergraph")
    )
    found = Hypergraph.from_edges(edges, nodes=range(len(labels)))
    return Dataset(sp.csr_array(features), np.array(labels), found.replace(nodes=None))
