"""The HGNN paper's citation experiments, and HGNN on the NTU2012 hypergraph."""

from dataclasses import replace
from functools import partial
from typing import Any

import hyperloom as hl
from hyperloom import datasets, papers
from hyperloom.arrays import unit_rows
from hyperloom.experiments.protocol import Experiment, Trial, transductive
from hyperloom.settings.nodes import GCNSettings

# Chosen on each graph's validation rows.
RECIPES: dict[str, dict[str, Any]] = {
    "cora": {"input_dropout": 0.8, "weight_decay": 1e-3},
    "citeseer": {"input_dropout": 0.5, "weight_decay": 4e-3},
    "pubmed": {"dropout": 0.8, "weight_decay": 4e-3},
}
_NTU2012: dict[str, dict[str, Any]] = {
    "HGNN": {"hidden": 128, "residual": 0},
    "HGNN, residual chosen on held-out labels": {"hidden": 128},
    "HGNN, the paper's recipe": papers.HGNN_VISUAL,
}
_PAPERS_RATE = {
    name: papers.HGNN_VISUAL[name] for name in ("lr", "epochs", "lr_milestones", "lr_factor")
}
"""The paper's learning rate, with the only schedule that the authors released for it."""


def for_gcn(recipe: dict[str, Any]) -> dict[str, Any]:
    """Return the part of an HGNN recipe that the GCN baseline has keywords for."""
    return {name: value for name, value in recipe.items() if name in vars(GCNSettings())}


def _citations(name: str) -> dict[str, Trial]:
    data, recipe = datasets.load(name), RECIPES[name] | {"patience": 100}
    hgnn = partial(transductive, hl.HGNNClassifier, data, residual=0)
    return {
        "HGNN": hgnn(**recipe),
        "HGNN, rows of unit length and no other scaling": transductive(
            hl.HGNNClassifier,
            replace(data, features=unit_rows(data.features)),
            residual=0,
            scale=False,
            **recipe,
        ),
        "HGNN, the estimator's defaults": transductive(hl.HGNNClassifier, data),
        "HGNN, the paper's recipe": hgnn(**papers.HGNN),
        "GCN": transductive(hl.GCNClassifier, data, **recipe),
        "Chebyshev": transductive(hl.ChebyshevClassifier, data, **recipe | {"hidden": 16}),
        "Label spreading": transductive(hl.SpreadingClassifier, data, structure_views=()),
    }


def _citations_as_published(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    hgnn = partial(transductive, hl.HGNNClassifier, data, **papers.HGNN)
    return {
        "HGNN at the rate 0.01 of the authors' library": hgnn(),
        "HGNN at the rate 0.001 of the paper's text": hgnn(**_PAPERS_RATE),
        "HGNN, rows that sum to 1": hgnn(scale="sum"),
        "GCN": transductive(hl.GCNClassifier, data, **for_gcn(papers.HGNN)),
    }


def _ntu2012(recipes: dict[str, dict[str, Any]]) -> dict[str, Trial]:
    data = datasets.load("ntu2012")
    split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    hgnn = partial(transductive, hl.HGNNClassifier, data, split)
    return {title: hgnn(**recipe) for title, recipe in recipes.items()}


EXPERIMENTS = {
    **{
        f"hgnn-{name}": Experiment(
            f"HGNN on {name.title()}, standard split",
            partial(_citations, name),
            published,
            paper=partial(_citations_as_published, name),
        )
        for name, published in [("cora", 81.6), ("citeseer", None), ("pubmed", 80.1)]
    },
    "hgnn-ntu2012": Experiment(
        "HGNN on AllSet's NTU2012 hypergraph, 50/25/25",
        partial(_ntu2012, _NTU2012),
        paper=partial(_ntu2012, {"HGNN": papers.HGNN_VISUAL}),
    ),
}
