"""The keywords of the hyperedge predictor."""

from typing import Any

from hyperloom.settings.common import Settings
from hyperloom.settings.rules import BY_COLUMN, FLAG, NONE, POSITIVE, RATE, setting, settings, whole


@settings
class HyperedgePredictorSettings(Settings):
    """The keywords of the hyperedge predictor, which runs on the CPU whatever the `device`.

    Parameters
    ----------
    n_examples : int
        About how many times a real group is shown in training, each time with four false ones.
    dim : int
        The length of the nodes' embeddings.
    columns, encoders, scale
        How features are read, as for a classifier.
    hidden, dropout, lr, epochs, patience
        The size and the training of its network, as for a classifier.
    """

    n_examples: int = setting(5000, whole(1))
    dim: int = setting(128, whole(2))
    columns: Any = setting(None, BY_COLUMN)
    encoders: Any = setting(None, BY_COLUMN)
    scale: bool = setting(True, FLAG)
    hidden: int = setting(64, whole(1))
    dropout: float = setting(0.3, RATE)
    lr: float = setting(0.005, POSITIVE)
    epochs: int = setting(40, whole(1))
    patience: int | None = setting(6, whole(1) | NONE)
