"""The DHGNN paper's Cora experiments."""

from functools import partial
from typing import Any

import hyperloom as hl
from hyperloom import datasets, papers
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
_LABEL_RATES = (0.02, 0.052, 0.1, 0.2, 0.3, 0.44)
_VALIDATION_ROWS = 500


def _cora(recipe: dict[str, Any], others: dict[str, dict[str, Any]]) -> dict[str, Trial]:
    dhgnn = partial(transductive, hl.DHGNNClassifier, datasets.load("cora"))
    return {
        "DHGNN": dhgnn(**recipe),
        "no dynamic construction": dhgnn(**recipe, dynamic=False),
        "plain means": dhgnn(**recipe, plain_means=True),
        **{title: dhgnn(**other) for title, other in others.items()},
    }


def _label_rates() -> dict[str, Trial]:
    data, trials = datasets.load("cora"), {}
    for rate in _LABEL_RATES:
        split = partial(
            datasets.random_split, data.labels, rate, _VALIDATION_ROWS / len(data.labels)
        )
        for title, model, recipe in [
            ("DHGNN", hl.DHGNNClassifier, RECIPE),
            ("HGNN", hl.HGNNClassifier, hgnn.RECIPES["cora"] | {"residual": 0}),
        ]:
            # Both recipes are for 5.2% of the labels, and more labels need less weight decay.
            decay = {"weight_decay": recipe["weight_decay"] * min(1, 0.052 / rate)}
            trials[f"{title}, {rate:.1%} of the labels"] = transductive(
                model, data, split, **recipe | decay
            )
    return trials


EXPERIMENTS = {
    "dhgnn-cora": Experiment(
        "Dynamic HGNN on Cora, standard split",
        partial(
            _cora, RECIPE, {"the estimator's defaults": {}, "the paper's recipe": papers.DHGNN}
        ),
        82.5,
        paper=partial(_cora, papers.DHGNN, {}),
    ),
    "dhgnn-cora-label-rate": Experiment(
        "Dynamic HGNN beside HGNN on random splits of Cora, by label rate",
        _label_rates,
        runs=5,
        is_table=True,
        block=2,
    ),
}
