"""Set `auto` beside each of its members: python benchmarks/auto.py [--runs N] [DATA ...]

Every data set has its standard split, or else 10% of the labels. The best member is picked with
hindsight, by its mean test accuracy. "Reported" is the held-out score that `auto` itself states.
"""

import argparse
import sys
import time
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

import hyperloom as hl
from hyperloom.experiments.protocol import transductive
from hyperloom.learners.auto import member
from hyperloom.learners.holdout import HoldOut
from hyperloom.learners.interface import Run
from hyperloom.nn.randomness import seeded
from hyperloom.tasks import Split


def alone(estimator, plan):
    """Return the prediction of one member, fitted on its own with the blend's labels."""
    model, (targets, validation, refit) = estimator.model_, estimator.model_.labels
    # Several folds mean that the labels were too few to choose an epoch on.
    held_out = validation.rows if len(validation.folds) == 1 else validation.rows[:0]
    train = np.setdiff1d(np.flatnonzero(targets >= 0), held_out)
    split = Split(model.task, targets, train, held_out, refit=refit and len(held_out) > 0)
    run = Run(estimator.random_state, torch.device("cpu"))
    with seeded(run.seed):
        fitted, _ = HoldOut(member(plan)).train(lambda _: model.context, split, run)
    return fitted.outputs(run.device).prediction


def calibration_error(probabilities, right):
    """Return the mean gap between confidence and accuracy, over ten bins of confidence."""
    confidence = probabilities.max(axis=1)
    return np.abs(np.bincount((confidence * 10).astype(int), right - confidence)).sum() / len(right)


def one_run(data, seed):
    train, validation, test = data.split or hl.datasets.stratified_split(data.labels, 0.1, seed)
    y = np.full(len(data.labels), -1)
    known = np.concatenate([train, validation])
    y[known] = data.labels[known]
    model = hl.AutoClassifier(unlabeled=-1, random_state=seed)
    model.fit(data.features, y, data.hypergraph, validation if len(validation) else None)
    found = {name: alone(model, plan) for name, plan in model.model_.fitted.plans.items()}
    found["auto"] = model.label_distributions_
    decide = model.model_.task.decide
    right = {name: decide(p[test]) == data.labels[test] for name, p in found.items()}
    return {name: hits.mean() for name, hits in right.items()} | {
        "reported": (model.validation_scores_ or {}).get("accuracy", np.nan),
        "calibration": calibration_error(model.label_distributions_[test], right["auto"]),
    }


def speed():
    """Time `auto` on co-citation Cora beside one 500-epoch fit of PyG's layers at width 64."""
    import torch_geometric.nn  # noqa: F401  Its import is no part of the fit.
    from contenders import pyg
    from workloads import real

    work = replace(real("cocitation-cora", hidden=64), epochs=500)
    data = replace(hl.datasets.load("cocitation-cora"), split=work.split)
    print(f"auto: {transductive(hl.AutoClassifier, data)(0, {}).seconds:.1f} s")
    start = time.perf_counter()
    pyg(work, "cpu")
    print(f"PyG: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=hl.datasets.TASKS["class"])
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--speed", action="store_true", help=speed.__doc__)
    options = parser.parse_args()
    if options.speed:
        sys.exit(speed())
    warnings.simplefilter("ignore", hl.Notice)
    print(
        "| Data | auto | Standard error | Best member | | Logistic | Reported | Calibration error |"
    )
    print("|---" * 8 + "|")
    for name in options.names:
        data, seeds = hl.datasets.load(name), range(options.runs)
        runs = 100 * pd.DataFrame([one_run(data, seed) for seed in seeds])
        mean = runs.mean()
        best = mean.drop(["auto", "reported", "calibration"]).idxmax()
        first = (mean["auto"], runs["auto"].sem(), mean[best])
        last = mean[["logistic regression", "reported", "calibration"]]
        cells = [name, *map("{:.1f}".format, first), best, *map("{:.1f}".format, last)]
        print(f"| {' | '.join(cells)} |", flush=True)
