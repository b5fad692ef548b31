"""The HGNN paper's citation experiments, and HGNN on the NTU2012 hypergraph."""

from dataclasses import replace
from functools import partial
from typing import Any

from hyperloom import datasets
from hyperloom.arrays import unit_rows
from hyperloom.estimators import (
    ChebyshevClassifier,
    GCNClassifier,
    HGNNClassifier,
    SpreadingClassifier,
)
from hyperloom.experiments.protocol import Experiment, Trial, transductive

# Chosen on each graph's validation rows.
RECIPES: dict[str, dict[str, Any]] = {
    "cora": {"input_dropout": 0.8, "weight_decay": 1e-3},
    "citeseer": {"input_dropout": 0.5, "weight_decay": 4e-3},
    "pubmed": {"dropout": 0.8, "weight_decay": 4e-3},
}
_PAPER: dict[str, Any] = {
    "hidden": 16,
    "weight_decay": 5e-4,
    "epochs": 200,
    "patience": None,
    "scale": False,
}


def _citations(name: str) -> dict[str, Trial]:
    data, recipe = datasets.load(name), RECIPES[name] | {"patience": 100}
    hgnn = partial(transductive, HGNNClassifier, data, residual=0)
    return {
        "HGNN": hgnn(**recipe),
        "HGNN, rows of unit length and no other scaling": transductive(
            HGNNClassifier,
            replace(data, features=unit_rows(data.features)),
            residual=0,
            scale=False,
            **recipe,
        ),
        "HGNN, the estimator's defaults": transductive(HGNNClassifier, data),
        "HGNN, the paper's width and raw features": hgnn(**_PAPER),
        "HGNN, the paper's learning rate too": hgnn(**_PAPER | {"lr": 0.001, "epochs": 1000}),
        "GCN": transductive(GCNClassifier, data, **recipe),
        "Chebyshev": transductive(ChebyshevClassifier, data, **recipe | {"hidden": 16}),
        "Label spreading": transductive(SpreadingClassifier, data, structure_views=()),
    }


def _ntu2012() -> dict[str, Trial]:
    data = datasets.load("ntu2012")
    split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    hgnn = partial(transductive, HGNNClassifier, data, split, hidden=128)
    return {"HGNN": hgnn(residual=0), "HGNN, residual chosen on held-out labels": hgnn()}


EXPERIMENTS = {
    **{
        f"hgnn-{name}": Experiment(
            f"HGNN on {name.title()}, standard split", partial(_citations, name), published
        )
        for name, published in [("cora", 81.6), ("citeseer", None), ("pubmed", 80.1)]
    },
    "hgnn-ntu2012": Experiment("HGNN on AllSet's NTU2012 hypergraph, 50/25/25", _ntu2012),
}
