"""How well and how fast a fitted model answers for new rows.

python benchmarks/new_rows.py [DATA ...]
    In each run a tenth of the nodes is answered twice with default settings: as unlabelled rows of
    a fit on everything, and as new rows, with their memberships, by a model fitted without them.

python benchmarks/new_rows.py --speed ROWS [MODEL ...]
    Each model is fitted on a generated table with memberships, saved and loaded, and answers for
    one new row: a first time, and then warm.
"""

import sys
import tempfile
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.base import NodeClassifier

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


def customers(n_rows, as_graph):
    """Return a mixed table, its labels and its structure, and one more row with its own."""
    rng, n = np.random.default_rng(0), n_rows + 1
    y = rng.integers(5, size=n)
    table = pd.DataFrame({f"x{j}": rng.normal(size=n) + 0.4 * (y == j % 5) for j in range(12)})
    table["city"] = rng.choice([f"city {number}" for number in range(30)], n)
    rows = np.arange(n).repeat(4)
    liked = np.where(rng.random(len(rows)) < 0.6, y[rows], rng.integers(5, size=len(rows)))
    groups = liked + 5 * rng.integers(n // 50, size=len(rows))
    if as_graph:
        # Each membership becomes a link to another member.
        order = np.argsort(groups, kind="stable")
        links = sp.csr_array((np.ones(len(rows)), (rows[order], np.roll(rows[order], 1))))
        whole = hl.build.neighborhoods(links)
    else:
        whole = hl.Hypergraph(sp.csr_array((np.ones(len(rows)), (rows, groups))))
    fitted, request = divide(whole, np.arange(n_rows), [n_rows])
    labels = np.where(rng.random(n) < LABELLED, y, np.nan)
    return (table[:-1], labels[:-1], fitted), (table[-1:], request)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def print_speed(n_rows, names):
    print("| Model | Fit, s | First, ms | Warm, ms | Fit / first | Fit / warm |")
    print("|---|---|---|---|---|---|")
    # The first fit and request of a process also load libraries and kernels.
    inputs, request = customers(100, as_graph=False)
    hl.AutoClassifier(epochs=2).fit(*inputs).predict(*request)
    for name in names or [name for name in MODELS if issubclass(MODELS[name], NodeClassifier)]:
        model, (inputs, request) = MODELS[name](), customers(n_rows, as_graph=name == "gcn")
        fit = seconds(model.fit, *inputs)
        with tempfile.TemporaryDirectory() as folder:
            model.save(Path(folder) / "model")
            loaded = hl.load(Path(folder) / "model")
            first, *later = (seconds(loaded.predict, *request) for _ in range(12))
        warm = np.median(later)
        cells = f"{fit:.2f} | {1e3 * first:.1f} | {1e3 * warm:.1f} | {fit / first:.0f}"
        print(f"| `{name}` | {cells} | {fit / warm:.0f} |", flush=True)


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
    if sys.argv[1:2] == ["--speed"]:
        print_speed(int(sys.argv[2]), sys.argv[3:])
    else:
        print_accuracy(sys.argv[1:] or DATA)
