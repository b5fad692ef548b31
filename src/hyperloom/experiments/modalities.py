"""Multi-modal fusion, and the HGNN paper's grid of features against structure."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import hyperloom as hl
from hyperloom import datasets, papers
from hyperloom.datasets import Dataset, Split
from hyperloom.datasets.download import data_home
from hyperloom.errors import InputError
from hyperloom.experiments.hgnn import for_gcn
from hyperloom.experiments.protocol import Experiment, Outcome, Trial, transductive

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
_WIDTH = {"hidden": 128}
_DENSE_GCN = for_gcn(papers.HGNN_VISUAL) | {"top_k": None}


def _fusion(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    split = partial(datasets.stratified_split, data.labels, _LABELLED)
    noise = np.random.default_rng(0).standard_normal((len(data.labels), _NOISE_COLUMNS))

    def hgnn(views: Mapping[str, Any]) -> Trial:
        return transductive(hl.HGNNClassifier, replace(data, features=views), split)

    return {
        "all views": hgnn(data.features),
        "all views and one of noise": hgnn({**data.features, "noise": noise}),
        **{f"{view} alone": hgnn({view: x}) for view, x in data.features.items()},
        "logistic regression, joined views": logistic(data, split),
    }


def logistic(data: Dataset, split: Callable[[int], Split]) -> Trial:
    from hyperloom import tasks
    from hyperloom.features import Views
    from hyperloom.learners.baseline import node_baseline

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
    data: Dataset,
    hgnn: dict[str, Any],
    gcn: dict[str, Any],
    split: Callable[[int], Split] | None = None,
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
        )
        for features, structure in cells
        for title, model, keywords in [
            ("HGNN", hl.HGNNClassifier, hgnn),
            ("GCN", hl.GCNClassifier, gcn),
        ]
    }


def _public_grid(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    # The paper's grid has two views. Of more, these are the widest, as its learnt features are.
    widest = sorted(data.features, key=lambda view: -data.features[view].shape[1])[:2]
    data = replace(data, features={view: data.features[view] for view in sorted(widest)})
    return _grid(
        data, _AS_PUBLISHED, {}, partial(datasets.stratified_split, data.labels, _LABELLED)
    )


def _paper_grid(name: str, hgnn: dict[str, Any], gcn: dict[str, Any]) -> dict[str, Trial]:
    path = data_home() / "hgnn" / f"{name}_mvcnn_gvcnn.mat"
    if not path.exists():
        raise InputError(
            f"{path} does not exist. It has no stable address to download it from: get it through "
            "the README of the authors' repository, iMoonLab/HGNN, and put it there."
        )
    return _grid(datasets.read_hgnn_features(path), hgnn, gcn)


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
            block=2,
        )
        for name in _SETS
    },
    **{
        f"grid-{name.lower()}": Experiment(
            f"The HGNN paper's {name} table, from your copy of its feature file",
            partial(_paper_grid, name, _AS_PUBLISHED | _WIDTH, _WIDTH),
            published,
            runs=1,
            is_table=True,
            paper=partial(_paper_grid, name, papers.HGNN_VISUAL, _DENSE_GCN),
            block=2,
        )
        for name, published in [("ModelNet40", 96.7), ("NTU2012", 84.2)]
    },
}
