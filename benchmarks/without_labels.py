"""CPU seconds of clustering and of hyperedge prediction on planted communities.

python benchmarks/without_labels.py 100000
"""

import sys
import time

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

import hyperloom as hl

COMMUNITIES, SIZE, NOISE, FEATURES = 20, 5, 0.2, 32


def planted(n_nodes):
    """Return features, communities and one hyperedge for each node, with a fifth of strangers."""
    rng, y, shape = np.random.default_rng(0), np.arange(n_nodes) % COMMUNITIES, (n_nodes, SIZE)
    inside = COMMUNITIES * rng.integers(n_nodes // COMMUNITIES, size=shape) + y[:, None]
    edges = np.where(rng.random(shape) < NOISE, rng.integers(n_nodes, size=shape), inside)
    X = 0.5 * rng.normal(size=(COMMUNITIES, FEATURES))[y] + rng.normal(size=(n_nodes, FEATURES))
    return X, y, hl.Hypergraph.from_edges(edges, nodes=range(n_nodes))


if __name__ == "__main__":
    X, y, hypergraph = planted(int(sys.argv[1]))
    for title, features in (("structure", None), ("structure and features", X)):
        start = time.process_time()
        model = hl.Clusterer().fit(features, hypergraph=hypergraph)
        print(
            f"Clusterer, {title}: {time.process_time() - start:.0f} s, {model.n_clusters_} "
            f"clusters, NMI {normalized_mutual_info_score(y, model.labels_):.3f}",
            flush=True,
        )
    start = time.process_time()
    scores = hl.HyperedgePredictor().fit(X, hypergraph=hypergraph).test_scores_
    print(f"HyperedgePredictor: {time.process_time() - start:.0f} s, AUC {scores['auc']}")
