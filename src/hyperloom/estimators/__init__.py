"""The models, as scikit-learn estimators."""

from hyperloom.estimators.auto import AutoClassifier
from hyperloom.estimators.dhgnn import DHGNNClassifier
from hyperloom.estimators.dual_view import DualViewClassifier
from hyperloom.estimators.embedder import Embedder
from hyperloom.estimators.hgnn import ChebyshevClassifier, GCNClassifier, HGNNClassifier
from hyperloom.estimators.hypergat import HyperGATClassifier
from hyperloom.estimators.networks import (
    AllSetClassifier,
    EDHNNClassifier,
    HGNNPlusClassifier,
    HNHNClassifier,
    HyperGCNClassifier,
    ModuleClassifier,
    UniGCNIIClassifier,
)
from hyperloom.estimators.spreading import SpreadingClassifier
from hyperloom.estimators.storage import MODELS, load

__all__ = [
    "MODELS",
    "AllSetClassifier",
    "AutoClassifier",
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
    "SpreadingClassifier",
    "UniGCNIIClassifier",
    "load",
]
