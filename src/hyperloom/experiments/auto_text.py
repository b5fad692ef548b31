"""`AutoTextClassifier`, with one set of defaults, on the HyperGAT paper's five corpora."""

from functools import partial

import hyperloom as hl
from hyperloom.datasets.corpora import CORPORA, load_corpus
from hyperloom.experiments import hypergat
from hyperloom.experiments.protocol import Experiment, Trial, inductive


def _trials(name: str) -> dict[str, Trial]:
    return {"auto": inductive(hl.AutoTextClassifier, load_corpus(name))}


EXPERIMENTS = {
    f"auto-{name}": Experiment(
        f"The default model for texts on {name}, standard split",
        partial(_trials, name),
        hypergat.EXPERIMENTS[f"hypergat-{name}"].published,
        runs=3,
    )
    for name in CORPORA
}
