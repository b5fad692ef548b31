"""The recipes of the published models, as keywords that serve on any data.

Each follows its paper and, where that is silent or differs, the code that the authors released.

Examples
--------
>>> from hyperloom import HGNNClassifier, papers
>>> HGNNClassifier(**papers.HGNN | {"epochs": 50}).hidden
16
"""

from typing import Any

__all__ = ["DHGNN", "HGNN", "HGNN_VISUAL", "HYPERGAT", "HYPERGAT_20NG", "HYPERGAT_MR"]

_HGNN_NETWORK: dict[str, Any] = {
    "layers": 2,
    "dropout": 0.5,
    "input_dropout": 0.0,
    "init": "paper",
    "bias_first": True,
    "residual": 0,
    "scale": False,
    "weigh": False,
    "weight_decay": 5e-4,
    "patience": None,
}

HGNN = _HGNN_NETWORK | {"hidden": 16, "lr": 0.01, "epochs": 200}
"""HGNN (Feng et al., 2019) on citation graphs.

The paper gives the learning rate 0.001, but no number of epochs and no weight decay. All three are
therefore those of the Cora example in the authors' library, DeepHypergraph.
"""

HGNN_VISUAL = _HGNN_NETWORK | {
    "k": 10,
    "metric": "euclidean",
    "memberships": "gaussian",
    "joined": False,
    "search": "exact",
    "hidden": 128,
    "lr": 0.001,
    "epochs": 600,
    "lr_milestones": [100],
    "lr_factor": 0.9,
}
"""HGNN on the features of 3D objects, with one group of nearest neighbours for each view."""

_CORA_LABELS = 140

DHGNN: dict[str, Any] = {
    "scale": "sum",
    "weigh": False,
    "layers": 2,
    "hidden": 256,
    "static_layer": "mean",
    "k": 64,
    "metric": "cosine",
    "given_k": 128,
    "clusters": 400,
    "nearest_clusters": 1,
    "candidates": None,
    "refresh": 1,
    "phase_in": 5,
    "init": "paper",
    "dropout": 0.5,
    "input_dropout": 0.0,
    "lr": 0.01,
    # The authors sum the loss over the training rows, and we average it. The steps are the same.
    "weight_decay": 5e-4 / _CORA_LABELS,
    "adam_eps": 1e-20 / _CORA_LABELS,
    "epochs": 25,
    "patience": None,
}
"""Dynamic HGNN (Jiang et al., 2019) on Cora."""

HYPERGAT: dict[str, Any] = {
    "stop_words": "english-with-negations",
    "min_occurrences": 5,
    "drop_commonest": 10,
    "topics": "auto",
    "topic_words": 10,
    "lda": "full",
    "layers": 2,
    "width": 300,
    "hidden": 100,
    "init": "paper",
    "norm_eps": 1e-6,
    "dropout": 0.3,
    "balance": 1,
    "weighted_mean": True,
    "embedding_lr": None,
    "lr": 0.001,
    "weight_decay": 1e-6,
    # The authors lower the rate every three epochs, but take that step before each epoch.
    "lr_milestones": [2, 5, 8],
    "lr_factor": 0.1,
    "batch_size": 8,
    "epochs": 10,
    "patience": None,
}
"""HyperGAT (Ding et al., 2020). The authors validate on a random tenth of the training texts."""

HYPERGAT_MR = HYPERGAT | {"min_occurrences": 1, "drop_commonest": 0}
"""On one-line reviews. The authors also start from GloVe 6B, whose file `vectors` can name."""

HYPERGAT_20NG = HYPERGAT | {"max_words": 2000}
"""On newsgroup posts, some of which are very long."""
