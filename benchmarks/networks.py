"""Time whole fits on co-citation Cora beside dhg: python benchmarks/networks.py [NETWORK ...]

Both libraries get the same splits, features, hyperedges, width, epochs and optimiser, and validate
in every epoch. The clock covers building the structure, all epochs and the final predictions.
"""

import argparse
import time
import warnings
from dataclasses import replace
from functools import partial

import contenders
import dhg
import numpy as np
import scipy.sparse as sp
import torch
import torch._dynamo  # torch's optimiser imports this on first use, which is no part of a fit.
from workloads import Workload, with_singletons

import hyperloom as hl
from hyperloom import estimators
from hyperloom.arrays import unit_rows

SETTINGS = {
    "dropout": contenders.DROPOUT,
    "input_dropout": 0.0,
    "lr": contenders.LR,
    "weight_decay": contenders.WEIGHT_DECAY,
    "patience": None,
    "scale": False,
    "unlabeled": -1,
    "device": "cpu",
}
NETWORKS = {
    "hgnn+": estimators.HGNNPlusClassifier,
    # The first is dhg's network. The second, our default, is a larger one.
    "hnhn-narrow": partial(estimators.HNHNClassifier, alpha=0, beta=0, narrow=True),
    "hnhn": estimators.HNHNClassifier,
    "hypergcn": estimators.HyperGCNClassifier,
    "unigcnii": estimators.UniGCNIIClassifier,
    "allset": estimators.AllSetClassifier,
    "ed-hnn": estimators.EDHNNClassifier,
}
DHG_LAYERS = {
    "hgnn+": dhg.nn.HGNNPConv,
    "hnhn-narrow": dhg.nn.HNHNConv,
    "hnhn": dhg.nn.HNHNConv,
    "hypergcn": dhg.nn.HyperGCNConv,
}


def ours(name, work, seed):
    y = work.labels.copy()
    y[work.split.test] = -1
    model = NETWORKS[name](hidden=work.hidden, epochs=work.epochs, random_state=seed, **SETTINGS)
    model.fit(work.features, y, hl.Hypergraph(work.incidence), work.split.validation)
    return model.transduction_


def theirs(name, work, seed):
    torch.manual_seed(seed)
    incidence, x = work.incidence, torch.from_numpy(work.features)
    if name == "hgnn+":
        incidence = sp.hstack([incidence, sp.eye_array(len(x))])
    elif name.startswith("hnhn"):
        incidence = with_singletons(incidence)
    by_edge = incidence.tocsc()
    edges = [edge.tolist() for edge in np.split(by_edge.indices, by_edge.indptr[1:-1])]
    structure = [dhg.Hypergraph(len(x), edges, merge_op="sum")]
    if name == "hypergcn":
        structure.append(dhg.Graph.from_hypergraph_hypergcn(structure[0], x, with_mediator=True))
    layers = [DHG_LAYERS[name](*shape, is_last=True) for shape in contenders._shapes(work)]
    return contenders._fit(work, x, layers, lambda layer, x: layer(x, *structure), "cpu")


def measure(fit, name, works):
    """Return the median time of a fit, and the mean test accuracy."""
    fit(name, replace(works[0], epochs=2), 0)
    seconds, accuracies = [], []
    for seed, work in enumerate(works):
        start = time.perf_counter()
        answers = fit(name, work, seed)
        seconds.append(time.perf_counter() - start)
        accuracies.append(100 * (answers == work.labels)[work.split.test].mean())
    return np.median(seconds), np.mean(accuracies)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", default=list(NETWORKS))
    parser.add_argument("--hidden", type=int, default=64)
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    warnings.simplefilter("ignore")

    data = hl.datasets.load("cocitation-cora")
    arrays = unit_rows(data.features).toarray(), data.hypergraph.incidence(), data.labels
    splits = [hl.datasets.random_split(data.labels, 0.5, 0.25, s) for s in range(options.runs)]
    works = [Workload(*arrays, split, options.hidden, options.epochs) for split in splits]
    print("| Network | Seconds | Accuracy | dhg seconds | dhg accuracy | Times as fast |")
    print("|---" * 6 + "|")
    for name in options.networks:
        seconds, accuracy = measure(ours, name, works)
        beside = "| |"
        if name in DHG_LAYERS:
            slower, their_accuracy = measure(theirs, name, works)
            beside = f"{slower:.3f} | {their_accuracy:.1f} | {slower / seconds:.1f}"
        print(f"| {name} | {seconds:.3f} | {accuracy:.1f} | {beside} |", flush=True)


if __name__ == "__main__":
    main()
