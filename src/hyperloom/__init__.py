"""Learning on hypergraphs: a table in, predictions and embeddings by id out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hyperloom import build, datasets, interop, io, negatives, nn, ops, papers, spectral
    from hyperloom import plot as plot
    from hyperloom.errors import InputError, Notice
    from hyperloom.estimators import (
        AllSetClassifier,
        AutoClassifier,
        AutoRegressor,
        AutoTextClassifier,
        ChebyshevClassifier,
        Clusterer,
        DHGNNClassifier,
        DualViewClassifier,
        EDHNNClassifier,
        Embedder,
        GCNClassifier,
        HGNNClassifier,
        HGNNPlusClassifier,
        HGNNRegressor,
        HNHNClassifier,
        HyperedgePredictor,
        HyperGATClassifier,
        HyperGCNClassifier,
        ModuleClassifier,
        PoolingClassifier,
        Recommender,
        SpreadingClassifier,
        UniGCNIIClassifier,
        load,
    )
    from hyperloom.estimators.cross_validation import cross_validate
    from hyperloom.hypergraph import Hypergraph
    from hyperloom.training.checkpoints import checkpoints
    from hyperloom.workflows.fit import fit

__version__ = "0.3.0"
__all__ = [
    "AllSetClassifier",
    "AutoClassifier",
    "AutoRegressor",
    "AutoTextClassifier",
    "ChebyshevClassifier",
    "Clusterer",
    "DHGNNClassifier",
    "DualViewClassifier",
    "EDHNNClassifier",
    "Embedder",
    "GCNClassifier",
    "HGNNClassifier",
    "HGNNPlusClassifier",
    "HGNNRegressor",
    "HNHNClassifier",
    "HyperGATClassifier",
    "HyperGCNClassifier",
    "HyperedgePredictor",
    "Hypergraph",
    "InputError",
    "ModuleClassifier",
    "Notice",
    "PoolingClassifier",
    "Recommender",
    "SpreadingClassifier",
    "UniGCNIIClassifier",
    "build",
    "checkpoints",
    "cross_validate",
    "datasets",
    "fit",
    "interop",
    "io",
    "load",
    "negatives",
    "nn",
    "ops",
    "papers",
    "spectral",
]

# `plot` is not in `__all__`, since `import *` must work without matplotlib.
_SUBPACKAGES = {
    "build",
    "datasets",
    "interop",
    "io",
    "negatives",
    "nn",
    "ops",
    "papers",
    "plot",
    "spectral",
}
_HOMES = {
    "Hypergraph": "hypergraph",
    "InputError": "errors",
    "Notice": "errors",
    "checkpoints": "training.checkpoints",
    "cross_validate": "estimators.cross_validation",
    "fit": "workflows.fit",
}


def __getattr__(name: str) -> Any:
    # Names load on first use, so that `--help` and the file readers never wait for torch.
    if name in _SUBPACKAGES:
        return import_module(f"hyperloom.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'hyperloom' has no attribute {name!r}")
    return getattr(import_module(f"hyperloom.{_HOMES.get(name, 'estimators')}"), name)


def __dir__() -> list[str]:
    return __all__
