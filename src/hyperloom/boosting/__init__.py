"""Models that take other rows' labels as inputs: ridge, boosted trees and residual propagation.

`Describer` describes rows without labels, as `Rows`. Each model's `fit` takes those and
`Labels`, and returns the model and its out-of-fold outputs for ``labels.held_out``. Its `predict`
answers rows that it was not trained on, each on its own: other fitted rows, or new ones.
"""

from hyperloom.boosting.booster import Booster
from hyperloom.boosting.describer import Describer
from hyperloom.boosting.families import Category, Family, Memberships
from hyperloom.boosting.inputs import Fold, Labels, Rows
from hyperloom.boosting.propagation import ResidualPropagation
from hyperloom.boosting.ridge import Ridge
from hyperloom.boosting.statistics import LabelStatistics

__all__ = [
    "Booster",
    "Category",
    "Describer",
    "Family",
    "Fold",
    "LabelStatistics",
    "Labels",
    "Memberships",
    "ResidualPropagation",
    "Ridge",
    "Rows",
]
