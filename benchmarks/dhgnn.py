"""Time DHGNN: python benchmarks/dhgnn.py [cora] [authors] [large] [tables]

cora     the fit of `reproduce dhgnn-cora`, beside the tests' dense formulas and the authors' code
authors  the same with the authors' sizes and schedule
large    time and peak memory on 200,000 rows of 16 features; run it alone
tables   accuracy of the defaults on plain tables, beside HGNN and logistic regression
"""

import argparse
import resource
import sys
import time
import timeit
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from contenders import pyg
from sklearn.datasets import load_breast_cancer, load_digits
from workloads import WORKLOADS

import hyperloom as hl
from hyperloom import papers
from hyperloom.estimators import DHGNNClassifier
from hyperloom.experiments.dhgnn import RECIPE
from hyperloom.experiments.modalities import logistic
from hyperloom.experiments.protocol import Experiment, run, transductive
from hyperloom.nn.dhgnn import DHGNN

TESTS = Path(__file__).parents[1] / "tests"
sys.path += [str(TESTS), str(TESTS / "dhgnn")]
import dense_dhgnn as dense  # noqa: E402
from reference import dense_smoothing  # noqa: E402

# The authors' fit and an epoch of PyG's HGNN, both timed on one other machine.
AUTHORS_SECONDS, PYG_EPOCH_SECONDS = 40, 0.0131


def best_time(function, repeat):
    return min(timeit.repeat(function, number=1, repeat=repeat))


def dense_fit(data, model):
    """Train the fitted `model`'s network afresh, with dense features, operator and formulas."""
    x = torch.tensor(model.model_.context.views.matrices["X"].toarray())
    y, (train, validation, _) = torch.tensor(data.labels), data.split
    P = torch.lerp(dense_smoothing(data.hypergraph).float(), torch.eye(len(x)), model.residual_)
    sizes = {"k": model.k_, "given_k": model.given_k, "clusters": model.clusters_}
    network = DHGNN(x.shape[1], model.hidden, len(model.classes_), **sizes)
    (layer,), everyone = network.layers, torch.arange(len(x))
    given = layer.draws(data.hypergraph, "cpu")[:, None]
    optimizer = torch.optim.Adam(network.parameters(), model.lr, weight_decay=model.weight_decay)

    def hidden(dropout):
        return (
            P @ (F.dropout(x, dropout) @ network.static.theta.weight) + network.static.bias
        ).relu()

    def logits(z, rows, dropout=0.0):
        return dense.dynamic_conv(layer, z, {kind: m[rows] for kind, m in members.items()}, dropout)

    start, z = time.perf_counter(), hidden(0).detach()
    for epoch in range(model.epochs):
        if epoch % model.refresh == 0:
            layer.clusters.follow(z)
            kinds = {
                "neighbors": dense.neighbors(z, layer.k, model.metric),
                "given": given,
                "clusters": layer.clusters.members(z, everyone, everyone, layer.k, 1),
            }
        active = 1 + epoch // model.phase_in if model.phase_in else None
        members = dict(list(kinds.items())[:active])
        optimizer.zero_grad()
        F.cross_entropy(
            logits(hidden(model.input_dropout), train, model.dropout), y[train]
        ).backward()
        optimizer.step()
        with torch.no_grad():
            z = hidden(0)
            logits(z, validation)
    with torch.no_grad():
        logits(z, everyone)
    return time.perf_counter() - start


def cora(recipe):
    data, work = hl.datasets.load("cora"), WORKLOADS["cora"]()
    y = data.labels.copy()
    y[np.setdiff1d(np.arange(len(y)), [*data.split.train, *data.split.validation])] = -1
    model = DHGNNClassifier(unlabeled=-1, device="cpu", **recipe)
    ours = best_time(lambda: model.fit(data.features, y, data.hypergraph, data.split.validation), 3)
    work.epochs = 100
    epoch = best_time(lambda: pyg(work, "cpu"), 3) / work.epochs
    for name, seconds in {
        "hyperloom": ours,
        "dense formulas": dense_fit(data, model),
        f"the authors' code, estimated from PyG's epoch of {1000 * epoch:.1f} ms": (
            AUTHORS_SECONDS * epoch / PYG_EPOCH_SECONDS
        ),
    }.items():
        print(f"{seconds:6.2f} s  {seconds / ours:5.1f} times ours  {name}")


def large():
    rng = np.random.default_rng(0)
    blobs = rng.integers(40, size=200_000)
    x = rng.standard_normal((40, 16))[blobs] + rng.standard_normal((len(blobs), 16))
    labels, hidden = blobs % 10, rng.random(len(blobs)) < 0.5
    model = DHGNNClassifier(unlabeled=-1, device="cpu")
    seconds = best_time(lambda: model.fit(x, np.where(hidden, -1, labels)), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(
        f"{seconds:.0f} s, {peak / (2**20 if sys.platform == 'darwin' else 2**10):.0f} MB, "
        f"{model.n_epochs_} epochs, accuracy {(model.transduction_ == labels)[hidden].mean():.1%}"
    )


def tables():
    sets = {
        "digits": hl.datasets.Dataset({"X": load_digits().data}, load_digits().target),
        "breast cancer": hl.datasets.Dataset(
            {"X": load_breast_cancer().data}, load_breast_cancer().target
        ),
        **{name: hl.datasets.load(name) for name in ("msrc", "bbcsport")},
    }
    for name, data in sets.items():
        split = partial(hl.datasets.stratified_split, data.labels, 0.1)
        trials = {
            "DHGNN": transductive(DHGNNClassifier, data, split),
            "HGNN": transductive(hl.HGNNClassifier, data, split),
            "logistic regression": logistic(data, split),
        }
        results = run(Experiment(name, trials.copy), runs=5, variants=True)
        print(
            name, *(f"{r.name} {r.mean:.1f} +- {r.std:.1f}" for r in results), sep=" | ", flush=True
        )


CASES = {
    "cora": partial(cora, RECIPE),
    "authors": partial(cora, papers.DHGNN | {"static_layer": True, "residual": 0}),
    "large": large,
    "tables": tables,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("cases", nargs="+", choices=list(CASES))
    warnings.simplefilter("ignore")
    for case in parser.parse_args().cases:
        CASES[case]()
