"""The models, as scikit-learn estimators."""

from hyperloom.estimators.base import MODELS, load
from hyperloom.estimators.embedder import Embedder
from hyperloom.estimators.nodes import (
    AllSetClassifier,
    AutoClassifier,
    ChebyshevClassifier,
    DHGNNClassifier,
    DualViewClassifier,
    EDHNNClassifier,
    GCNClassifier,
    HGNNClassifier,
    HGNNPlusClassifier,
    HNHNClassifier,
    HyperGCNClassifier,
    ModuleClassifier,
    PoolingClassifier,
    SpreadingClassifier,
    UniGCNIIClassifier,
)
from hyperloom.estimators.texts import AutoTextClassifier, HyperGATClassifier

__all__ = [
    "MODELS",
    "AllSetClassifier",
    "AutoClassifier",
    "AutoTextClassifier",
    "ChebyshevClassifier",
    "DHGNNClassifier",
    "DualViewClassifier",
    "EDHNNClassifier",
    "Embedder",
    "GCNClassifier",
    "HGNNClassifier",
    "HGNNPlusClassifier",
    "HNHNClassifier",
    "HyperGATClassifier",
    "HyperGCNClassifier",
    "ModuleClassifier",
    "PoolingClassifier",
    "SpreadingClassifier",
    "UniGCNIIClassifier",
    "load",
]
