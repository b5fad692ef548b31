"""The DHGNN paper's Cora experiments."""

from functools import partial
from typing import Any

from hyperloom import datasets
from hyperloom.estimators import DHGNNClassifier, HGNNClassifier
from hyperloom.experiments import hgnn
from hyperloom.experiments.protocol import Experiment, Trial, transductive

# Chosen on the validation rows of the standard split.
RECIPE: dict[str, Any] = {
    "k": 16,
    "metric": "cosine",
    "refresh": 10,
    "residual": 0.2,
    "dropout": 0.7,
    "input_dropout": 0.5,
    "weight_decay": 0.01,
    "patience": None,
}
AUTHORS: dict[str, Any] = {
    "hidden": 256,
    "k": 64,
    "given_k": 128,
    "clusters": 400,
    "metric": "cosine",
    "refresh": 1,
    "phase_in": 5,
    "residual": 0,
    # Their 5e-4 stands against a loss that is summed over the 140 training rows.
    "weight_decay": 5e-4 / 140,
    "epochs": 25,
    "patience": None,
}
_LABEL_RATES = (0.02, 0.052, 0.1, 0.2, 0.3, 0.44)
_VALIDATION_ROWS = 500


def _cora() -> dict[str, Trial]:
    dhgnn = partial(transductive, DHGNNClassifier, datasets.load("cora"))
    return {
        "DHGNN": dhgnn(**RECIPE),
        "no dynamic construction": dhgnn(**RECIPE, dynamic=False),
        "plain means": dhgnn(**RECIPE, plain_means=True),
        "the estimator's defaults": dhgnn(),
        "the authors' sizes and schedule": dhgnn(**AUTHORS),
    }


def _label_rates() -> dict[str, Trial]:
    data, trials = datasets.load("cora"), {}
    for rate in _LABEL_RATES:
        split = partial(
            datasets.random_split, data.labels, rate, _VALIDATION_ROWS / len(data.labels)
        )
        for title, model, recipe in [
            ("DHGNN", DHGNNClassifier, RECIPE),
            ("HGNN", HGNNClassifier, hgnn.RECIPES["cora"] | {"residual": 0}),
        ]:
            # Both recipes are for 5.2% of the labels, and more labels need less weight decay.
            decay = {"weight_decay": recipe["weight_decay"] * min(1, 0.052 / rate)}
            trials[f"{title}, {rate:.1%} of the labels"] = transductive(
                model, data, split, **recipe | decay
            )
    return trials


EXPERIMENTS = {
    "dhgnn-cora": Experiment("Dynamic HGNN on Cora, standard split", _cora, 82.5),
    "dhgnn-cora-label-rate": Experiment(
        "Dynamic HGNN beside HGNN on random splits of Cora, by label rate",
        _label_rates,
        runs=5,
        is_table=True,
    ),
}
