"""The HyperGAT paper's five corpora, and its ablations."""

from functools import partial
from typing import Any

from hyperloom.datasets.corpora import load_corpus
from hyperloom.estimators import HyperGATClassifier
from hyperloom.experiments.protocol import Experiment, Trial, inductive

_VARIANTS: dict[str, dict[str, Any]] = {
    "HyperGAT": {},
    "No attention": {"attention": False},
    "No sentence hyperedges": {"sentences": False},
    "No topic hyperedges": {"topics": 0},
    "One layer": {"layers": 1},
}


def _trials(name: str, **preset: Any) -> dict[str, Trial]:
    trial = partial(inductive, HyperGATClassifier, load_corpus(name), **preset)
    return {title: trial(**changes) for title, changes in _VARIANTS.items()}


EXPERIMENTS = {
    f"hypergat-{name}": Experiment(
        f"HyperGAT on {title}, standard split", partial(_trials, name, **preset), published, runs=3
    )
    for name, title, published, preset in [
        ("r8", "R8", 97.97, {}),
        ("r52", "R52", 94.98, {}),
        ("ohsumed", "Ohsumed", 69.90, {}),
        # Chosen on held-out training texts: in one-line reviews, small words and endings count.
        ("mr", "MR", 78.32, {"stop_words": None, "stemmer": None}),
        ("20ng", "20 Newsgroups", 86.62, {}),
    ]
}
