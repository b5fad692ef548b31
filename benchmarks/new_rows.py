"""How well a fitted model answers for new rows.

python benchmarks/new_rows.py [DATA ...]
    In each run a tenth of the nodes is answered twice with default settings: as unlabelled rows of
    a fit on everything, and as new rows, with their memberships, by a model fitted without them.
"""

import sys
import warnings
from dataclasses import replace

import numpy as np

import hyperloom as hl

RUNS, LABELLED = 5, 0.2
DATA = [
    "cora",
    "coauthorship-cora",
    "cocitation-citeseer",
    "ntu2012",
    "high-school",
    "ntu2012-features",
    "handwritten",
]


def take(features, rows):
    if isinstance(features, dict):
        return {name: view[rows] for name, view in features.items()}
    return None if features is None else features[rows]


def divide(hypergraph, old, new):
    """Return the hypergraph of the old rows, and the memberships of the new ones."""
    if hypergraph is None:
        return None, None
    H = hypergraph.incidence()
    if hypergraph.groups[0].graph:
        return hl.build.neighborhoods(H[old][:, old]), hl.Hypergraph.from_incidence(H[new][:, old])
    return hl.Hypergraph.from_incidence(H[old]), hl.Hypergraph.from_incidence(H[new])


def both_accuracies(data, seed):
    train, new, _ = hl.datasets.random_split(data.labels, LABELLED, 0.1, seed)
    old = np.setdiff1d(np.arange(len(data.labels)), new)
    y = np.full(len(data.labels), -1)
    y[train] = data.labels[train]
    model = hl.HGNNClassifier(unlabeled=-1, random_state=seed)
    at_fit = model.fit(data.features, y, data.hypergraph).transduction_[new]
    fitted, request = divide(data.hypergraph, old, new)
    later = model.fit(take(data.features, old), y[old], fitted).predict(
        take(data.features, new), request
    )
    return [100 * np.mean(answers == data.labels[new]) for answers in (at_fit, later)]


def print_accuracy(names):
    print("| Data | Given at fit | As new rows | Gap |\n|---|---|---|---|")
    for name in names:
        data = hl.datasets.load(name.removesuffix("-features"))
        if name.endswith("-features"):
            data = replace(data, hypergraph=None)
        at_fit, later = np.mean([both_accuracies(data, seed) for seed in range(RUNS)], axis=0)
        print(f"| {name} | {at_fit:.1f} | {later:.1f} | {at_fit - later:.1f} |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", hl.Notice)
    print_accuracy(sys.argv[1:] or DATA)
