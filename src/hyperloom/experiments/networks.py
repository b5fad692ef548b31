"""The networks that came after HGNN, on the co-citation Cora of the AllSet protocol."""

from functools import partial

from hyperloom import datasets
from hyperloom.estimators import nodes
from hyperloom.experiments.protocol import Experiment, Trial, transductive

# The published figures are those of DHG-Bench (arXiv 2508.12244), which has none for HGNN+.
_NETWORKS: list[tuple[str, type[nodes.PoolingClassifier], float | None]] = [
    ("HGNN+", nodes.HGNNPlusClassifier, None),
    ("HNHN", nodes.HNHNClassifier, 75.2),
    ("HyperGCN", nodes.HyperGCNClassifier, 78.4),
    ("UniGCNII", nodes.UniGCNIIClassifier, 78.8),
    ("AllSetTransformer", nodes.AllSetClassifier, 78.0),
    ("ED-HNN", nodes.EDHNNClassifier, 78.6),
]


def _trials(title: str, model: type) -> dict[str, Trial]:
    data = datasets.load("cocitation-cora")
    split = partial(datasets.random_split, data.labels, 0.5, 0.25)
    return {title: transductive(model, data, split)}


EXPERIMENTS = {
    f"{model.model_name}-cocitation-cora": Experiment(
        f"{title} on co-citation Cora, 50/25/25", partial(_trials, title, model), published
    )
    for title, model, published in _NETWORKS
}
