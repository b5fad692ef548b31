"""The keywords of each model of texts."""

import os
from typing import Any

import Stemmer  # type: ignore[import-not-found]

from hyperloom.settings.common import AdamSettings, BlendSettings, LabelSettings
from hyperloom.settings.rules import (
    AUTO,
    FLAG,
    INIT,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    SHARE,
    Rule,
    one_of,
    setting,
    settings,
    whole,
)

_WORDS = Rule(
    lambda v: isinstance(v, list | tuple) and all(isinstance(word, str) for word in v),
    "a list of words",
)
_SOURCE = Rule(lambda v: isinstance(v, str | os.PathLike), "a file or the name of a model")


@settings
class TextSettings(LabelSettings):
    """The keywords of every model of texts.

    Parameters
    ----------
    stemmer : a Snowball language, such as "english" or "french", or None
        The language by whose rules words are cut to their stems.
    """

    stemmer: str | None = setting("english", one_of(*Stemmer.algorithms(), None))


@settings
class AutoTextSettings(BlendSettings, TextSettings):
    """The keywords of the default model for texts."""


@settings
class HyperGATSettings(AdamSettings, TextSettings):
    """The keywords of HyperGAT.

    Parameters
    ----------
    stop_words : "english", "english-with-negations", a list of words, or None
        The words to leave out. "english" spares negations and contrasts, such as "not" and "but".
    min_count : int
        Leave out terms that fewer training texts hold.
    min_occurrences : int
        Leave out terms that occur less often in all training texts together.
    drop_commonest : int
        Leave out this many of the commonest words, among which the stop words count.
    max_words : int or None
        Stop reading a text after the sentence that takes it past this many kept words.
    sentences : bool
        Whether each sentence is a hyperedge.
    topics : int or "auto"
        How many LDA topics give hyperedges. "auto" is one for each class.
    topic_words : int
        How many of a topic's most probable terms it joins.
    lda : "quick" or "full"
        "quick" finds the topics in a sample of the texts and terms. "full" makes ten passes over
        all of them, as the authors do.
    vectors : str or path, optional
        A GloVe or word2vec text file, or a Hugging Face model, whose vectors are added in.
        With ``init="paper"`` the embedding starts from them, so `width` must be their length.
    width, hidden : int
        The size of the terms' embeddings, and of the texts'.
    layers, attention, dropout, weight_dropout, init, norm_eps
        See `hyperloom.nn.HyperGAT`.
    balance : float
        A class's weight in the loss is its size to the power ``-balance``.
    weighted_mean : bool
        Whether a batch's loss is divided by the sum of its texts' weights, or by their number.
    lr, weight_decay : float
        Adam's, for all but the embedding. Without `lr_milestones`, rates fall in a straight line
        to zero.
    embedding_lr : float or None
        Embeddings take plain gradient steps of this size for each text, scaled up for rare terms.
        With None, Adam trains them like the other weights, which is several times slower.
    batch_size, epochs : int or "auto"
        64 and 5, unless the corpus is small. Held-out texts may choose fewer epochs.
    patience : int or None
        Stop after this many epochs without a better validation score.
    """

    stop_words: Any = setting("english", one_of("english", "english-with-negations", None) | _WORDS)
    min_count: int = setting(1, whole(1))
    min_occurrences: int = setting(1, whole(1))
    drop_commonest: int = setting(0, whole(0))
    max_words: int | None = setting(None, whole(1) | NONE)
    sentences: bool = setting(True, FLAG)
    topics: Any = setting("auto", whole(0) | AUTO)
    topic_words: int = setting(10, whole(1))
    lda: str = setting("quick", one_of("quick", "full"))
    vectors: Any = setting(None, _SOURCE | NONE)
    width: int = setting(64, whole(1))
    hidden: int = setting(64, whole(2))
    layers: int = setting(2, whole(1))
    attention: bool = setting(True, FLAG)
    dropout: float = setting(0.3, RATE)
    weight_dropout: float = setting(0.0, RATE)
    init: str = setting("default", INIT)
    norm_eps: float = setting(1e-3, POSITIVE)
    balance: float = setting(0.5, SHARE)
    weighted_mean: bool = setting(False, FLAG)
    lr: float = setting(2e-3, POSITIVE)
    weight_decay: float = setting(0.0, NON_NEGATIVE)
    embedding_lr: float | None = setting(5.0, NON_NEGATIVE | NONE)
    batch_size: Any = setting("auto", whole(1) | AUTO)
    epochs: Any = setting("auto", whole(1) | AUTO)
    patience: int | None = setting(2, whole(1) | NONE)
