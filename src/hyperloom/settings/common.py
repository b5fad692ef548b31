"""The keywords that several models share."""

from typing import Any

from hyperloom.settings.rules import (
    AUTO,
    BY_COLUMN,
    FLAG,
    NAMES,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    Rule,
    one_of,
    setting,
    settings,
    whole,
)

_NAME = Rule(lambda v: isinstance(v, str), "the name of a metric")
_EPOCHS = Rule(
    lambda v: isinstance(v, list | tuple) and all(map(whole(1).accepts, v)),
    "a list of numbers of epochs, such as [100, 150]",
)
_WEIGHTS = Rule(
    lambda v: isinstance(v, dict) and all(map(NON_NEGATIVE.accepts, v.values())),
    "a dict with a number of 0 or more for each class",
)


@settings
class Settings:
    """The keywords of every model.

    Parameters
    ----------
    device : "auto", "cpu" or "cuda"
        "auto" takes a CUDA GPU if there is one.
    random_state : int or None
        The seed. No global random state is read or changed.
    verbose : bool
        Whether to draw a progress bar.
    """

    device: Any = "auto"
    random_state: int | None = setting(0, whole(0) | NONE)
    verbose: bool = False


@settings
class LabelSettings(Settings):
    """How labels are read.

    Parameters
    ----------
    unlabeled : "auto", None or a label
        The value of y that marks a row without a label, beside None and NaN. With "auto", -1 is a
        class beside one other class, and an error beside several.
    scoring : str, optional
        The score that the answers aim for, and that `score` returns. By default it is "accuracy"
        for classes, "r2" for numbers and "macro_ap" for tags.
    class_weight : "balanced", dict by class, or None
        How much each class counts. A heavier class is predicted more often.
    """

    unlabeled: Any = "auto"
    scoring: str | None = setting(None, _NAME | NONE)
    class_weight: Any = setting(None, one_of("balanced", None) | _WEIGHTS)


@settings
class ViewSettings(Settings):
    """How X becomes features and hyperedges. A view is one table or matrix of X, or a text column.

    Parameters
    ----------
    columns : dict, optional
        The kind of a DataFrame's column, where it is not to be inferred: "number", "date",
        "category", "code", "list", "text" or "image".
    encoders : dict, optional
        The pretrained model of a text or image column: its name on Hugging Face, or its folder.
    feature_views : list of str, optional
        The views that give features: all, by default. With none, a node's features are its
        memberships.
    structure_views : list of str, optional
        The views that hyperedges are built from: all, by default. But where X is one view and comes
        with a hypergraph, a classifier builds none unless it is auto, spreading or dual-view.
    scale : bool or "sum"
        Whether to standardise numbers, and give rows of counts unit length. "sum" only divides each
        row's numbers by the sum of their absolute values, as many papers on citation graphs do.
    search : "auto", "exact" or "approximate"
        As for `build.knn`: "auto" approximates from about 100,000 rows, and says so.
    """

    columns: Any = setting(None, BY_COLUMN)
    encoders: Any = setting(None, BY_COLUMN)
    feature_views: Any = setting(None, NAMES)
    structure_views: Any = setting(None, NAMES)
    scale: Any = setting(True, FLAG | one_of("sum"))
    search: str = setting("auto", one_of("auto", "exact", "approximate"))


@settings
class NeighborSettings(ViewSettings):
    """How hyperedges of nearest neighbours are built.

    Parameters
    ----------
    k : int or "auto"
        The size of such a hyperedge: 10, or less for under 100 rows.
    metric : "euclidean" or "cosine"
        The distance between two rows.
    memberships : "binary" or "gaussian"
        With "gaussian", a more distant neighbour counts less.
    joined : bool
        Whether several views also give one group of hyperedges from their joined features.
    """

    k: Any = setting("auto", whole(1) | AUTO)
    metric: str = setting("euclidean", one_of("euclidean", "cosine"))
    memberships: str = setting("binary", one_of("binary", "gaussian"))
    joined: bool = setting(True, FLAG)


@settings
class HypergraphSettings(LabelSettings, NeighborSettings):
    """The keywords of a model that learns labels over a hypergraph, given or built.

    Parameters
    ----------
    weigh : bool
        Whether several groups and views are weighed by how well each predicts held-out labels.
    """

    weigh: bool = setting(True, FLAG)


@settings
class AdamSettings(LabelSettings):
    """The finer points of Adam, which trains every network.

    Parameters
    ----------
    lr_milestones : list of int, optional
        After each of these numbers of epochs, the learning rate is multiplied by `lr_factor`.
    lr_factor : float
        What the learning rate is multiplied by at each milestone.
    adam_eps : float
        What Adam adds to the denominator of its step.
    """

    lr_milestones: Any = setting(None, _EPOCHS | NONE)
    lr_factor: float = setting(0.1, POSITIVE)
    adam_eps: float = setting(1e-8, POSITIVE)


@settings
class TrainingSettings(AdamSettings):
    """How a network is trained.

    Parameters
    ----------
    lr : float
        Adam's learning rate.
    weight_decay : float or "auto"
        Adam's coupled L2 term. "auto" is 0.25 over the number of training rows, and at most 0.002.
    epochs : int
        The most passes over the training rows.
    patience : int or None
        Stop after this many epochs without a better validation score. The best epoch is kept.
    """

    lr: float = setting(0.01, POSITIVE)
    weight_decay: Any = setting("auto", NON_NEGATIVE | AUTO)
    epochs: int = setting(300, whole(1))
    patience: int | None = setting(40, whole(1) | NONE)


@settings
class NetworkSettings(TrainingSettings):
    """The size of a network, and its dropout rates.

    Parameters
    ----------
    hidden : int
        The width of a hidden layer.
    layers : int
        The number of layers.
    dropout, input_dropout : float
        The share of hidden values, and of features, that each training step sets to zero.
    """

    hidden: int = setting(64, whole(1))
    layers: int = setting(2, whole(1))
    dropout: float = setting(0.5, RATE)
    input_dropout: float = setting(0.0, RATE)


@settings
class SamplingSettings(NetworkSettings):
    """The keywords of a network that can also train in sampled batches.

    Parameters
    ----------
    batch_size : int, None or "auto"
        How many labelled rows a step reads, each with a sample of its neighbourhood. None is the
        full batch, which "auto" takes unless it would not fit in memory. Answers are always exact.
    fan_out : int
        The most hyperedges of a node, and members of a hyperedge, that a batch reads.
    """

    batch_size: Any = setting("auto", whole(1) | NONE | AUTO)
    fan_out: int = setting(5, whole(1))


@settings
class BlendSettings(LabelSettings):
    """The keywords of a blend of several models.

    Parameters
    ----------
    time_limit : float or None
        Seconds after which training stops and no further model starts. The first always runs.
    """

    time_limit: float | None = setting(None, POSITIVE | NONE)
