"""The keywords of each model of texts."""

import os
from typing import Any

import Stemmer  # type: ignore[import-not-found]

from hyperloom.settings.common import BlendSettings, LabelSettings
from hyperloom.settings.rules import (
    AUTO,
    FLAG,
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
class HyperGATSettings(TextSettings):
    """The keywords of HyperGAT.

    Parameters
    ----------
    stop_words : "english", a list of words, or None
        The English list keeps negations.
    min_count : int
        Leave out terms that fewer training texts hold.
    sentences : bool
        Whether each sentence is a hyperedge.
    topics : int or "auto"
        How many LDA topics give hyperedges. "auto" is one for each class.
    topic_words : int
        How many of a topic's most probable terms it joins.
    vectors : str or path, optional
        A GloVe or word2vec text file, or a Hugging Face model, whose vectors are added in.
    width, hidden : int
        The size of the terms' embeddings, and of the texts'.
    layers, attention, dropout, weight_dropout
        See `hyperloom.nn.HyperGAT`.
    balance : float
        A class's weight in the loss is its size to the power ``-balance``.
    lr, weight_decay : float
        Adam's, for all but the embedding. Rates fall in a straight line to zero.
    embedding_lr : float
        Embeddings take plain gradient steps of this size for each text, scaled up for rare terms.
    batch_size, epochs : int or "auto"
        64 and 5, unless the corpus is small. Held-out texts may choose fewer epochs.
    patience : int or None
        Stop after this many epochs without a better validation score.
    """

    stop_words: Any = setting("english", one_of("english", None) | _WORDS)
    min_count: int = setting(1, whole(1))
    sentences: bool = setting(True, FLAG)
    topics: Any = setting("auto", whole(0) | AUTO)
    topic_words: int = setting(10, whole(1))
    vectors: Any = setting(None, _SOURCE | NONE)
    width: int = setting(64, whole(1))
    hidden: int = setting(64, whole(2))
    layers: int = setting(2, whole(1))
    attention: bool = setting(True, FLAG)
    dropout: float = setting(0.3, RATE)
    weight_dropout: float = setting(0.0, RATE)
    balance: float = setting(0.5, SHARE)
    lr: float = setting(2e-3, POSITIVE)
    weight_decay: float = setting(0.0, NON_NEGATIVE)
    embedding_lr: float = setting(5.0, NON_NEGATIVE)
    batch_size: Any = setting("auto", whole(1) | AUTO)
    epochs: Any = setting("auto", whole(1) | AUTO)
    patience: int | None = setting(2, whole(1) | NONE)
