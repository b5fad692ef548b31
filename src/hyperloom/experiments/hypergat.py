"""The HyperGAT paper's five corpora, and its ablations."""

from functools import partial
from typing import Any

import hyperloom as hl
from hyperloom import papers
from hyperloom.datasets.corpora import load_corpus
from hyperloom.experiments.protocol import Experiment, Trial, inductive

_VARIANTS: dict[str, dict[str, Any]] = {
    "HyperGAT": {},
    "No attention": {"attention": False},
    "No sentence hyperedges": {"sentences": False},
    "No topic hyperedges": {"topics": 0},
    "One layer": {"layers": 1},
}
_AUTHORS_VALIDATION = 0.1


def _trials(name: str, recipe: dict[str, Any], validation: float | None = None) -> dict[str, Trial]:
    trial = partial(inductive, hl.HyperGATClassifier, load_corpus(name), validation)
    return {title: trial(**recipe | changes) for title, changes in _VARIANTS.items()}


EXPERIMENTS = {
    f"hypergat-{name}": Experiment(
        f"HyperGAT on {title}, standard split",
        partial(_trials, name, ours),
        published,
        runs=3,
        paper=partial(_trials, name, theirs, _AUTHORS_VALIDATION),
    )
    for name, title, published, ours, theirs in [
        ("r8", "R8", 97.97, {}, papers.HYPERGAT),
        ("r52", "R52", 94.98, {}, papers.HYPERGAT),
        ("ohsumed", "Ohsumed", 69.90, {}, papers.HYPERGAT),
        # Chosen on held-out training texts: in one-line reviews, small words and endings count.
        ("mr", "MR", 78.32, {"stop_words": None, "stemmer": None}, papers.HYPERGAT_MR),
        ("20ng", "20 Newsgroups", 86.62, {}, papers.HYPERGAT_20NG),
    ]
}
