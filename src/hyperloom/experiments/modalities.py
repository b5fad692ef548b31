"""Multi-modal fusion, and the HGNN paper's grid of features against structure."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hyperloom import datasets, tasks
from hyperloom.datasets import Dataset, Split
from hyperloom.datasets.download import data_home
from hyperloom.errors import InputError
from hyperloom.estimators import GCNClassifier, HGNNClassifier
from hyperloom.experiments.protocol import Experiment, Outcome, Trial, transductive
from hyperloom.features import Views
from hyperloom.learners.baseline import node_baseline

_SETS = ("handwritten", "msrc", "bbcsport", "wikipedia", "3sources")
_LABELLED = 0.1
_NOISE_COLUMNS = 100
# The paper's construction: Gaussian memberships, and one group a view, all of equal weight.
_AS_PUBLISHED: dict[str, Any] = {
    "k": 10,
    "memberships": "gaussian",
    "joined": False,
    "weigh": False,
    "residual": 0,
}


def _fusion(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    split = partial(datasets.stratified_split, data.labels, _LABELLED)
    noise = np.random.default_rng(0).standard_normal((len(data.labels), _NOISE_COLUMNS))

    def hgnn(views: Mapping[str, Any]) -> Trial:
        return transductive(HGNNClassifier, replace(data, features=views), split)

    return {
        "all views": hgnn(data.features),
        "all views and one of noise": hgnn({**data.features, "noise": noise}),
        **{f"{view} alone": hgnn({view: x}) for view, x in data.features.items()},
        "logistic regression, joined views": logistic(data, split),
    }


def logistic(data: Dataset, split: Callable[[int], Split]) -> Trial:
    def trial(seed: int, keywords: Mapping[str, Any]) -> Outcome:
        train, _, test = split(seed)
        start = time.perf_counter()
        task, targets = tasks.Classification.read(data.labels, None, "y")
        _, found = node_baseline(
            Views.fit(data.features, True), tasks.Split(task, targets, train, test)
        )
        answers = task.decide(found)
        return Outcome(np.mean(answers == data.labels[test]), time.perf_counter() - start)

    return trial


def _grid(
    data: Dataset, split: Callable[[int], Split] | None = None, **preset: Any
) -> dict[str, Trial]:
    """Return the cells of the paper's Tables 4 and 5, with both views for everything first."""
    singles = {name: [name] for name in data.features}
    choices = {"all": list(data.features), **singles}
    cells = [
        ("all", "all"),
        *((features, structure) for features in singles for structure in choices),
    ]
    return {
        f"{title}: features {features}, structure {structure}": transductive(
            model,
            data,
            split,
            feature_views=choices[features],
            structure_views=choices[structure],
            **keywords,
            **preset,
        )
        for features, structure in cells
        for title, model, keywords in [
            ("HGNN", HGNNClassifier, _AS_PUBLISHED),
            ("GCN", GCNClassifier, {}),
        ]
    }


def _public_grid(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    # The paper's grid has two views. Of more, these are the widest, as its learnt features are.
    widest = sorted(data.features, key=lambda view: -data.features[view].shape[1])[:2]
    data = replace(data, features={view: data.features[view] for view in sorted(widest)})
    return _grid(data, partial(datasets.stratified_split, data.labels, _LABELLED))


def _paper_grid(file: str) -> dict[str, Trial]:
    path = data_home() / "hgnn" / file
    if not path.exists():
        raise InputError(
            f"{path} does not exist. It has no stable address to download it from: get it through "
            "the README of the authors' repository, iMoonLab/HGNN, and put it there."
        )
    return _grid(datasets.read_hgnn_features(path), hidden=128)


EXPERIMENTS = {
    **{
        f"hgnn-{name}": Experiment(
            f"Fusion of the views of {name}, 10% of the labels", partial(_fusion, name)
        )
        for name in _SETS
    },
    **{
        f"grid-{name}": Experiment(
            f"Features against structure on {name}, HGNN beside GCN",
            partial(_public_grid, name),
            runs=3,
            is_table=True,
        )
        for name in _SETS
    },
    **{
        f"grid-{name.lower()}": Experiment(
            f"The HGNN paper's {name} table, from your copy of its feature file",
            partial(_paper_grid, f"{name}_mvcnn_gvcnn.mat"),
            published,
            runs=1,
            is_table=True,
        )
        for name, published in [("ModelNet40", 96.7), ("NTU2012", 84.2)]
    },
}
