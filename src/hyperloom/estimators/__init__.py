"""The models, as scikit-learn estimators."""

from hyperloom.estimators.hgnn import ChebyshevClassifier, GCNClassifier, HGNNClassifier
from hyperloom.estimators.spreading import SpreadingClassifier
from hyperloom.estimators.storage import MODELS, load

__all__ = [
    "MODELS",
    "ChebyshevClassifier",
    "GCNClassifier",
    "HGNNClassifier",
    "SpreadingClassifier",
    "load",
]
