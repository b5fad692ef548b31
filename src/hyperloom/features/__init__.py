"""From a user's arrays and tables to the matrix that a network reads."""

from hyperloom.features.columns import FEATURIZERS, describe_columns, infer_kind
from hyperloom.features.encoder import Encoder
from hyperloom.features.featurizers import Featurizer, NumberFeaturizer
from hyperloom.features.views import Family, Views

__all__ = [
    "FEATURIZERS",
    "Encoder",
    "Family",
    "Featurizer",
    "NumberFeaturizer",
    "Views",
    "describe_columns",
    "infer_kind",
]
