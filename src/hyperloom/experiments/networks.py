"""The networks that came after HGNN, on the co-citation Cora of the AllSet protocol."""

from functools import partial

from hyperloom import datasets
from hyperloom.experiments.protocol import Experiment, Trial, transductive

# The published figures are those of DHG-Bench (arXiv 2508.12244), which has none for HGNN+.
_NETWORKS: list[tuple[str, str, float | None]] = [
    ("HGNN+", "hgnn+", None),
    ("HNHN", "hnhn", 75.2),
    ("HyperGCN", "hypergcn", 78.4),
    ("UniGCNII", "unigcnii", 78.8),
    ("AllSetTransformer", "allset", 78.0),
    ("ED-HNN", "ed-hnn", 78.6),
]


def _trials(title: str, model: str) -> dict[str, Trial]:
    from hyperloom.estimators import MODELS

    data = datasets.load("cocitation-cora")
    split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    return {title: transductive(MODELS[model], data, split)}


EXPERIMENTS = {
    f"{model}-cocitation-cora": Experiment(
        f"{title} on co-citation Cora, 50/25/25", partial(_trials, title, model), published
    )
    for title, model, published in _NETWORKS
}
