"""HyperGAT: from raw texts to a classifier that explains itself."""

import math
import os
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch

from hyperloom.distributed.group import ProcessGroup
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.settings import (
    AUTO,
    FLAG,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    SHARE,
    Rule,
    one_of,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.estimators.teamwork import train_together
from hyperloom.estimators.text import TextClassifier
from hyperloom.kernels import as_tensor
from hyperloom.nn.hypergat import HyperGAT
from hyperloom.nn.randomness import seeded
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.text.documents import Documents
from hyperloom.text.explanation import Explanation, Sentence, Topic, Word, evidence
from hyperloom.text.tokens import Tokens
from hyperloom.text.topics import fit_topics
from hyperloom.text.vectors import read_vectors, standardized
from hyperloom.text.vocabulary import STEMMERS, STOP_WORDS, Vocabulary
from hyperloom.training import full_batch
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History, Schedule
from hyperloom.training.text_batches import TextBatches

_WORDS = Rule(
    lambda v: isinstance(v, list | tuple) and all(isinstance(word, str) for word in v),
    "a list of words",
)
_SOURCE = Rule(lambda v: isinstance(v, str | os.PathLike), "a file or the name of a model")

_EPOCHS = 5
_FEWEST_STEPS = 300
"""A small corpus gets smaller batches, and then more epochs, to take about this many steps."""
_TEXTS_TO_TRUST = 100
"""The best epoch on fewer held-out texts than this is mostly luck."""
_RARITY_POWER = 3
_TEXTS_FOR_FULL_RARITY, _TEXTS_FOR_FULL_RATE = 2000, 400
"""In fewer texts than these, a term's rarity says little, and long steps learn mostly noise."""
_VECTOR_SCALE = 10


@settings
class HyperGATClassifier(TextClassifier, name="hypergat"):
    """Hypergraph attention over each text's sentences and topics (Ding et al., EMNLP 2020).

    Parameters
    ----------
    stop_words : "english", a list of words, or None
        The English list keeps negations.
    stemmer : a Snowball language, such as "english" or "french", or None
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

    Attributes
    ----------
    vocabulary_ : Vocabulary
    topics_ : array of shape (n_topics, topic_words)
        Positions in the vocabulary: ``vocabulary_.spellings[topics_]`` gives the words.
    network_ : hyperloom.nn.HyperGAT
    history_ : History
        The learning curves of the run that chose.

    Examples
    --------
    >>> texts = ["The invoice is wrong.", "Refund my invoice!", "The app crashes.", "App froze."]
    >>> model = HyperGATClassifier().fit(texts, ["billing", "billing", "tech", "tech"])
    >>> why = model.explain("Where are the invoices?")
    >>> why.prediction, why.words[0].word
    ('billing', 'invoices')
    """

    stop_words: Any = setting("english", one_of("english", None) | _WORDS)
    stemmer: str | None = setting("english", one_of(*STEMMERS, None))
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

    shares_training: ClassVar[bool] = True

    def _choose(self, tokens: Tokens, given: Supervision, final: bool) -> np.ndarray:
        if not self.sentences and self.topics == 0:
            raise InputError("With sentences=False and topics=0 there is no hyperedge. Keep one.")
        self._pretrained: dict[str, np.ndarray] = {}
        epochs = self._plan(given)[1]
        self.history_ = self._train(tokens, given, epochs, "Training" if final else "Choosing")
        self.n_epochs_ = len(self.history_.loss)
        if final:
            self._pretrained.clear()
        return self.history_.answers

    def _learn_from_all(self, tokens: Tokens, given: Supervision) -> None:
        epochs, best = self._plan(given)[1], self.history_.best_epoch
        if len(self.history_.answers) >= _TEXTS_TO_TRUST:
            # The rates of a run this long add up to what they had reached at the best epoch.
            epochs = max(1, round(best * (2 - best / max(best, epochs))))
        self._train(tokens, given, epochs, "Learning from every label")
        self._pretrained.clear()

    def _plan(self, given: Supervision) -> tuple[int, int]:
        """Return the number of batches in an epoch, and the number of epochs."""
        n_texts = len(given.train)
        size = min(max(_EPOCHS * n_texts // _FEWEST_STEPS, 8), 64)
        n_batches = math.ceil(n_texts / (size if self.batch_size == "auto" else self.batch_size))
        epochs = max(_EPOCHS, _FEWEST_STEPS // n_batches) if self.epochs == "auto" else self.epochs
        return n_batches, epochs

    def _train(self, tokens: Tokens, given: Supervision, epochs: int, title: str) -> History:
        frequencies = self._fit_terms(tokens.take(given.train))
        rarity = 1 - np.log(frequencies[:, None])
        rarity /= rarity.mean()
        shape = (len(self.vocabulary_), len(self.classes_))
        network, vectors = self._network(*shape).to(resolve_device(self.device)), None
        if self.vectors is not None:
            vectors = _VECTOR_SCALE * rarity * standardized(self._vectors(tokens), frequencies)

        labels = given.labels[given.train]
        weights = np.bincount(labels, minlength=len(self.classes_)).clip(1) ** -float(self.balance)
        n_texts, n_batches = len(labels), self._plan(given)[0]
        rates = rarity ** (_RARITY_POWER * min(1, n_texts / _TEXTS_FOR_FULL_RARITY) ** 0.5)
        rates *= min(1, n_texts / _TEXTS_FOR_FULL_RATE)
        part = {
            "documents": vars(self._documents(tokens)),
            "given": given,
            "vectors": vectors,
            "class_weights": weights / weights[labels].mean(),
            "term_rates": rates,
            "seed": self.seed_,
        }
        # The loss is a mean, so this moves the embedding as far for each text at any batch size.
        sparse_lr = self.embedding_lr * n_texts / n_batches
        schedule = Schedule(
            self.lr, self.weight_decay, epochs, self.patience, sparse_lr, epochs * n_batches
        )
        shown = title if self.verbose else None
        history = train_together(self, network, shape, lambda _: lambda _: part, schedule, shown)
        network.fold_vectors()
        self._adopt(weights_of(network))
        return history

    def _part(self, network: HyperGAT, team: ProcessGroup | None, **part: Any) -> TextBatches:
        """Return the objective of one process, which takes its share of each batch."""
        given, device = Supervision(*part["given"]), network.embedding.device
        if part["vectors"] is not None:
            network.add_vectors(as_tensor(part["vectors"], torch.float32, device))
        return TextBatches(
            network,
            Documents(**part["documents"]),
            given,
            self._plan(given)[0],
            class_weights=as_tensor(part["class_weights"], torch.float32, device),
            term_rates=as_tensor(part["term_rates"], torch.float32, device),
            rng=np.random.default_rng(part["seed"]),
            share=team.share if team else full_batch.whole,
        )

    def _fit_terms(self, tokens: Tokens) -> np.ndarray:
        """Fit the vocabulary and the topics. Return the share of texts that hold each term."""
        stop_words = STOP_WORDS if self.stop_words == "english" else self.stop_words or ()
        self.vocabulary_ = Vocabulary.fit(tokens, stop_words, self.stemmer, self.min_count)
        if not len(self.vocabulary_):
            raise InputError(
                "The training texts have no words, or only stop words and rare ones. "
                "Check that they are the right texts, or set stop_words=None and min_count=1."
            )
        counts = tokens.by_text() @ self.vocabulary_.matrix(tokens.words)
        n_topics = len(self.classes_) if self.topics == "auto" else self.topics
        self.topics_ = fit_topics(counts, n_topics, self.topic_words, self.seed_)
        return np.bincount(counts.indices) / counts.shape[0]

    def _vectors(self, tokens: Tokens) -> np.ndarray:
        """Return the terms' pretrained vectors. Their source is read once for both runs."""
        if not self._pretrained:
            found = read_vectors(self.vectors, tokens.words)
            self._pretrained = dict(zip(tokens.words, found, strict=True))
        return np.array([self._pretrained[word] for word in self.vocabulary_.spellings])

    def _network(self, n_terms: int, n_classes: int) -> HyperGAT:
        sizes = (n_terms, self.width, self.hidden, n_classes, self.layers)
        return HyperGAT(*sizes, self.dropout, self.weight_dropout, self.attention).float()

    def _adopt(self, weights: Mapping[str, np.ndarray]) -> None:
        """Make `network_` from its weights alone, so that it holds nothing left from training."""
        with seeded(0):
            self.network_ = self._network(len(self.vocabulary_), len(self.classes_)).eval()
        load_weights(self.network_, weights)

    def _documents(self, tokens: Tokens) -> Documents:
        return Documents.build(tokens, self.vocabulary_, self.topics_, self.sentences)

    @torch.no_grad()
    def _answer(self, tokens: Tokens) -> Answers:
        network, documents = self.network_.to(resolve_device(self.device)), self._documents(tokens)
        if blank := int((np.diff(documents.starts) == 0).sum()):
            notify(f"{counted(blank, 'text')} without a known word got one default answer.")
        outputs = map(network.outputs, documents.batches(np.arange(len(documents))))
        logits, embedding = map(torch.cat, zip(*outputs, strict=True))
        return Answers(logits.double().softmax(dim=1).cpu().numpy(), embedding.cpu().numpy())

    def _explain(self, tokens: Tokens) -> Explanation:
        (probabilities,) = self._answer(tokens).probabilities
        best = int(probabilities.argmax())
        found = self._evidence(tokens, best)
        return Explanation(self.classes_.tolist()[best], float(probabilities[best]), *found)

    def _evidence(
        self, tokens: Tokens, code: int, scale: float = 1.0
    ) -> tuple[list[Word], list[Sentence], list[Topic]]:
        """Share out one text's log-odds of the class `code`, times `scale`."""
        document, weights = self._documents(tokens), np.empty(0)
        if document.edges.nnz:
            classes = torch.tensor([code], device=resolve_device(self.device))
            weights = self.network_.relevance(document.pack(np.arange(1)), classes).cpu().numpy()
        return evidence(tokens, document, scale * weights, self.vocabulary_, self.topics_)

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "vocabulary_": self.vocabulary_.state(),
            "network_": weights_of(self.network_),
            "history_": vars(self.history_),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.vocabulary_ = Vocabulary(**state["vocabulary_"])
        self.history_ = History(**state["history_"])
        self._adopt(state["network_"])
