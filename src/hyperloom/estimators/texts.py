"""The classifiers of texts. Each one's keywords are in the settings class that it derives from."""

from hyperloom.estimators.base import Attribute
from hyperloom.estimators.nodes import BlendAttributes, NetworkAttributes
from hyperloom.estimators.predictors import TextClassifier
from hyperloom.settings.texts import AutoTextSettings, HyperGATSettings


class AutoTextClassifier(TextClassifier, BlendAttributes, AutoTextSettings, name="auto-text"):
    """Trains linear models and HyperGAT on texts, and blends them.

    The weights come from held-out labels, and `leaderboard_` shows them beside each member's
    score. `embedding_` is HyperGAT's, or a linear member's logits if the time limit left it out.

    Examples
    --------
    >>> texts = ["The invoice is wrong.", "Refund my invoice!", "The app crashes.", "App froze."]
    >>> model = AutoTextClassifier().fit(texts, ["billing", "billing", "tech", "tech"])
    >>> why = model.explain("Where are the invoices?")
    >>> why.prediction, why.words[0].word
    ('billing', 'invoices')
    """


class HyperGATAttributes(NetworkAttributes):
    """What a fitted HyperGAT tells of its words.

    Attributes
    ----------
    vocabulary_ : Vocabulary
    topics_ : array of shape (n_topics, topic_words)
        Positions in the vocabulary: ``vocabulary_.spellings[topics_]`` gives the words.
    """

    vocabulary_ = Attribute(lambda model: model.fitted.vocabulary)
    topics_ = Attribute(lambda model: model.fitted.topics)


class HyperGATClassifier(TextClassifier, HyperGATAttributes, HyperGATSettings, name="hypergat"):
    """Hypergraph attention over each text's sentences and topics (Ding et al., EMNLP 2020).

    Examples
    --------
    >>> texts = ["The invoice is wrong.", "Refund my invoice!", "The app crashes.", "App froze."]
    >>> model = HyperGATClassifier().fit(texts, ["billing", "billing", "tech", "tech"])
    >>> why = model.explain("Where are the invoices?")
    >>> why.prediction, why.words[0].word
    ('billing', 'invoices')
    """
