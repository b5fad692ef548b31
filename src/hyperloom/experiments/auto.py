"""`AutoClassifier`, with one set of defaults, on every labelled data set."""

from functools import partial
from typing import Any

from hyperloom import datasets
from hyperloom.estimators import AutoClassifier
from hyperloom.experiments.protocol import Experiment, Trial, transductive

_HALVES = {
    "cocitation-cora": 81.6,
    "cocitation-citeseer": 75.2,
    "coauthorship-cora": 86.0,
    "ntu2012": 91.7,
}
"""The sets that are split 50/25/25 at random, with the best published accuracy."""


def _trials(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    split: Any = None
    if name in _HALVES:
        split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    elif data.split is None:
        split = partial(datasets.stratified_split, data.labels, 0.1)
    return {"auto": transductive(AutoClassifier, data, split)}


EXPERIMENTS = {
    f"auto-{name}": Experiment(
        f"The default model on {name}, "
        + ("50/25/25" if name in _HALVES else "standard split or 10% of the labels"),
        partial(_trials, name),
        _HALVES.get(name),
    )
    for name in datasets.TASKS["class"]
}
