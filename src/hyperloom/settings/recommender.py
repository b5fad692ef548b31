"""The keywords of the recommender."""

from typing import Any

from hyperloom.settings.common import Settings
from hyperloom.settings.rules import (
    AUTO,
    BY_COLUMN,
    FLAG,
    NAMES,
    NON_NEGATIVE,
    POSITIVE,
    SHARE,
    Rule,
    setting,
    settings,
    whole,
)


@settings
class RecommenderSettings(Settings):
    """The keywords of the recommender. Held-out memberships choose the first four.

    Parameters
    ----------
    boost : float or "auto"
        How much broad patterns count, beside the members that two groups share.
    cutoff : float or "auto"
        The rank of the eigenvector that gets half of the boost.
    sharpness : int or "auto"
        How many times the Laplacian takes broad patterns out of the members that groups share.
    popularity : float or "auto"
        Scores are multiplied by this power of each group's size.
    eigenvectors : int or "auto"
        How many are computed: 512, or fewer if they would take over 512 MB.
    validation_nodes : int
        The most nodes that have memberships held out. With 0 nothing is chosen or scored.
    among : list of str, optional
        Which of the hypergraph's `groups` hold what may be recommended: all, by default. The
        others only serve as evidence.
    columns, encoders, scale
        As for a classifier. The features serve only the nodes that memberships cannot.
    """

    boost: Any = setting("auto", NON_NEGATIVE | AUTO)
    cutoff: Any = setting("auto", POSITIVE | AUTO)
    sharpness: Any = setting("auto", whole(0) | AUTO)
    popularity: Any = setting("auto", SHARE | AUTO)
    eigenvectors: Any = setting("auto", whole(1) | AUTO)
    validation_nodes: int = setting(6000, whole(0))
    among: Any = setting(None, Rule(NAMES.accepts, "a list of names"))
    columns: Any = setting(None, BY_COLUMN)
    encoders: Any = setting(None, BY_COLUMN)
    scale: bool = setting(True, FLAG)
