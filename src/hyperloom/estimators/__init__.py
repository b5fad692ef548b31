"""The models, as scikit-learn estimators."""

from hyperloom.estimators.auto import AutoClassifier
from hyperloom.estimators.auto_text import AutoTextClassifier
from hyperloom.estimators.dhgnn import DHGNNClassifier
from hyperloom.estimators.dual_view import DualViewClassifier
from hyperloom.estimators.embedder import Embedder
from hyperloom.estimators.hgnn import ChebyshevClassifier, GCNClassifier, HGNNClassifier
from hyperloom.estimators.hypergat import HyperGATClassifier
from hyperloom.estimators.module import ModuleClassifier
from hyperloom.estimators.networks import (
    AllSetClassifier,
    EDHNNClassifier,
    HGNNPlusClassifier,
    HNHNClassifier,
    HyperGCNClassifier,
    PoolingClassifier,
    UniGCNIIClassifier,
)
from hyperloom.estimators.spreading import SpreadingClassifier
from hyperloom.estimators.storage import MODELS, load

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
