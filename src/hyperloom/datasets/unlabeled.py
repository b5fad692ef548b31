"""The sets on which clustering and hyperedge prediction are published."""

import numpy as np
import scipy.sparse as sp

from hyperloom.datasets.dataset import Dataset
from hyperloom.datasets.download import fetch
from hyperloom.hypergraph import Hypergraph


def query() -> Dataset:
    """Return the search queries of Whang et al. (2020), as Li et al. (2023) prepared them."""
    features, members = (
        sp.csr_array(sp.load_npz(fetch(f"cluster/query/{part}.npz")))
        for part in ("features", "hypergraph")
    )
    labels = np.unique(np.load(fetch("cluster/query/labels.npy")), return_inverse=True)[1]
    return Dataset(features, labels.ravel(), Hypergraph(members.T))


def abcdh() -> Dataset:
    """Return a synthetic hypergraph with 18 planted communities (Kaminski et al.)."""
    labels = np.loadtxt(fetch("cluster/abcdh-300/results_300_assign.txt"), dtype=np.int64) - 1
    lines = fetch("cluster/abcdh-300/results_300_he.txt").read_text("ascii").split()
    edges = [[int(member) - 1 for member in line.split(",")] for line in lines]
    found = Hypergraph.from_edges(edges, nodes=range(len(labels)))
    return Dataset(None, labels, found.replace(nodes=None))


def ndc_classes() -> Dataset:
    """Return each distinct set of class labels that a drug has (Benson et al., 2018)."""
    sizes, members = (
        np.loadtxt(fetch(f"hyperedge/NDC-classes/NDC-classes-{part}.txt.gz"), dtype=np.int64)
        for part in ("nverts", "simplices")
    )
    records = np.split(members - 1, np.cumsum(sizes)[:-1])
    found = Hypergraph.from_edges(list(dict.fromkeys(tuple(sorted(row)) for row in records)))
    return Dataset(None, np.full(found.n_nodes, -1), found)
