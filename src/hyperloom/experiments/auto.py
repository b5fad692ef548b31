"""`AutoClassifier`, with one set of defaults, on every labelled data set."""

from functools import partial
from typing import Any

import hyperloom as hl
from hyperloom import datasets
from hyperloom.experiments.protocol import Experiment, Trial, transductive

_HALVES = {
    "cocitation-cora": 81.6,
    "cocitation-citeseer": 75.2,
    "coauthorship-cora": 86.0,
    "ntu2012": 91.7,
}
"""The sets that are split 50/25/25 at random, with the best published accuracy."""
_NUMBERS = {
    "county-income": 79.5,
    "county-education": 70.6,
    "county-unemployment": 78.1,
    "county-election": 69.1,
    "anaheim": 82.0,
    "twitch": 73.5,
}
"""The better R² of LP-GNN and C-GNN (Jia and Benson, 2020), times 100."""


def _trials(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    split: Any = None
    if name in _HALVES:
        split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    elif data.split is None:
        split = partial(datasets.stratified_split, data.labels, 0.1)
    return {"auto": transductive(hl.AutoClassifier, data, split)}


def _number_trials(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    split = partial(datasets.random_split, data.labels, 0.6, 0.2)
    return {"auto": transductive(hl.AutoRegressor, data, split)}


def _tag_trials(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    splits: list[Any] = [data.split, *data.other_splits]
    return {"auto": transductive(hl.AutoClassifier, data, lambda seed: splits[seed % len(splits)])}


EXPERIMENTS = {
    f"auto-{name}": Experiment(
        f"The default model on {name}, "
        + ("50/25/25" if name in _HALVES else "standard split or 10% of the labels"),
        partial(_trials, name),
        _HALVES.get(name),
    )
    for name in datasets.TASKS["class"]
}
EXPERIMENTS |= {
    f"auto-{name}": Experiment(
        f"The default model on {name}, 60/20/20", partial(_number_trials, name), best, score="R²"
    )
    for name, best in _NUMBERS.items()
}
EXPERIMENTS |= {
    f"auto-{name}": Experiment(
        f"The default model on {name}, given splits",
        partial(_tag_trials, name),
        runs=3,
        score="macro average precision",
    )
    for name in datasets.TASKS["tags"]
}
