"""The models, as scikit-learn estimators."""

from hyperloom.estimators.base import MODELS, REGRESSORS, load
from hyperloom.estimators.clusterer import Clusterer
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
from hyperloom.estimators.ranker import HyperedgePredictor
from hyperloom.estimators.recommender import Recommender
from hyperloom.estimators.regressors import AutoRegressor, HGNNRegressor
from hyperloom.estimators.texts import AutoTextClassifier, HyperGATClassifier

__all__ = [
    "MODELS",
    "REGRESSORS",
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
    "ModuleClassifier",
    "PoolingClassifier",
    "Recommender",
    "SpreadingClassifier",
    "UniGCNIIClassifier",
    "load",
]
