"""The hypergraphs of AllSet (Yang et al., 2022) and of Cornell (Chodrow et al., 2021)."""

import numpy as np
import scipy.sparse as sp

from hyperloom.datasets.dataset import Dataset
from hyperloom.datasets.download import fetch
from hyperloom.hypergraph import Hypergraph


def allset(name: str) -> Dataset:
    """Return a hypergraph of the AllSet benchmark."""
    content = np.loadtxt(fetch(f"allset/{name}/{name}.content"))
    content = content[np.argsort(content[:, 0])]
    nodes, edges = np.loadtxt(fetch(f"allset/{name}/{name}.edges"), dtype=np.int64).T
    incidence = sp.csr_array((np.ones(len(nodes), dtype=bool), (nodes, edges - len(content))))
    labels = np.unique(content[:, -1], return_inverse=True)[1]
    return Dataset(content[:, 1:-1].astype(np.float32), labels, Hypergraph(incidence))


def cornell(name: str) -> Dataset:
    """Return a labelled hypergraph that has no features."""
    labels = np.loadtxt(fetch(f"cornell/{name}/node-labels-{name}.txt"), dtype=np.int64) - 1
    lines = fetch(f"cornell/{name}/hyperedges-{name}.txt").read_text("ascii").split()
    edges = [[int(member) - 1 for member in line.split(",")] for line in lines]
    return Dataset(
        None, labels, Hypergraph.from_edges(edges, nodes=range(len(labels))).replace(nodes=None)
    )
