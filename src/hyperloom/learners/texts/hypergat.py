"""HyperGAT: from raw texts to a network that explains itself."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from hyperloom.distributed.group import ProcessGroup
from hyperloom.errors import InputError, counted
from hyperloom.kernels import as_tensor
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.learners.networks.inference import as_outputs
from hyperloom.learners.processes import Job, train_in_group
from hyperloom.nn.hypergat import HyperGAT
from hyperloom.nn.weights import weights_of, with_weights
from hyperloom.settings.texts import HyperGATSettings
from hyperloom.tasks import Split, Task
from hyperloom.text.context import TextContext
from hyperloom.text.documents import Documents
from hyperloom.text.explanation import Credit, membership_credit
from hyperloom.text.grams import Reading
from hyperloom.text.tokens import Tokens
from hyperloom.text.topics import fit_topics, fit_topics_in_full
from hyperloom.text.vectors import standardized
from hyperloom.text.vocabulary import STOP_LISTS, Vocabulary
from hyperloom.training.loop import History, Schedule, everything
from hyperloom.training.text_batches import TextBatches

_EPOCHS = 5
_FEWEST_STEPS = 300
"""A small corpus gets smaller batches, and then more epochs, to take about this many steps."""
_TEXTS_TO_TRUST = 100
"""The best epoch on fewer validation texts than this is mostly luck."""
_RARITY_POWER = 3
_TEXTS_FOR_FULL_RARITY, _TEXTS_FOR_FULL_RATE = 2000, 400
"""In fewer texts than these, a term's rarity says little, and long steps learn mostly noise."""
_VECTOR_SCALE = 10
_TOPICS_SHOWN = 8


def build(settings: HyperGATSettings, n_terms: int, n_outputs: int) -> HyperGAT:
    sizes = (n_terms, settings.width, settings.hidden, n_outputs, settings.layers)
    rates = (settings.dropout, settings.weight_dropout)
    return HyperGAT(*sizes, *rates, settings.attention, settings.init, settings.norm_eps).float()


def share_objective(
    network: HyperGAT, group: ProcessGroup | None, split: Split, **inputs: Any
) -> TextBatches:
    """Return the objective of one process, which takes its share of each batch."""
    device, rates = network.embedding.device, inputs["term_rates"]
    if inputs["vectors"] is not None:
        network.add_vectors(as_tensor(inputs["vectors"], torch.float32, device))
    return TextBatches(
        network,
        Documents(**inputs["documents"]),
        split,
        inputs["n_batches"],
        term_rates=None if rates is None else as_tensor(rates, torch.float32, device),
        rng=np.random.default_rng(inputs["seed"]),
        share=group.share if group else everything,
        weighted_mean=inputs["weighted_mean"],
    )


@dataclass(frozen=True)
class HyperGATLearner:
    settings: HyperGATSettings
    lenient: bool = False
    """Whether to keep the stop words of texts that have nothing else, such as "Who are you?"."""
    brief: bool = False
    """Whether a small corpus gets only a third of its steps."""

    def fit(self, context: TextContext, split: Split, run: Run) -> "FittedHyperGAT":
        if not self.settings.sentences and self.settings.topics == 0:
            raise InputError("With sentences=False and topics=0 there is no hyperedge. Keep one.")
        return self._train_in_time(context, split, run, self._plan(split)[1], "Training")

    def refit(
        self, fitted: "FittedHyperGAT", context: TextContext, split: Split, run: Run
    ) -> "FittedHyperGAT":
        trusted = fitted.history.validation_loss and len(split.validation) >= _TEXTS_TO_TRUST
        split = split.with_all_training()
        epochs, best = self._plan(split)[1], fitted.history.best_epoch
        if trusted and self.settings.lr_milestones is not None:
            epochs = best
        elif trusted:
            # The rates of a run this long add up to what they had reached at the best epoch.
            epochs = max(1, round(best * (2 - best / max(best, epochs))))
        final = self._train_in_time(context, split, run, epochs, "Training on every label")
        return replace(final, history=fitted.history)

    def restore(self, state: dict[str, Any], context: TextContext, task: Task) -> "FittedHyperGAT":
        vocabulary, history = Vocabulary(**state["vocabulary"]), History(**state["history"])
        trained = (vocabulary, state["topics"], state["weights"], history)
        return FittedHyperGAT(self.settings, context, task, *trained)

    def _plan(self, split: Split) -> tuple[int, int]:
        """Return the number of batches in an epoch, and the number of epochs."""
        n_texts, size, epochs = len(split.train), self.settings.batch_size, self.settings.epochs
        steps = math.ceil(_FEWEST_STEPS / (3 if self.brief else 1))
        size = min(max(_EPOCHS * n_texts // steps, 8), 64) if size == "auto" else size
        n_batches = math.ceil(n_texts / size)
        return n_batches, max(_EPOCHS, steps // n_batches) if epochs == "auto" else epochs

    def _train_in_time(
        self, context: TextContext, split: Split, run: Run, epochs: int, title: str
    ) -> "FittedHyperGAT":
        if run.deadline < math.inf:
            # One epoch shows how many will fit, so that the rates still fall to zero in time.
            start = time.monotonic()
            first = self._train(context, split, run, 1, title)
            now = time.monotonic()
            if (epochs := min(epochs, int((run.deadline - now) / (now - start)))) <= 1:
                return first
        return self._train(context, split, run, epochs, title)

    def _train(
        self, context: TextContext, split: Split, run: Run, epochs: int, title: str
    ) -> "FittedHyperGAT":
        settings, tokens, task = self.settings, context.reading.tokens, split.task
        vocabulary, counts = self._terms(tokens.take(split.train))
        topics = self._topics(vocabulary, counts, task, run.seed)
        frequencies = np.bincount(counts.indices) / counts.shape[0]
        rarity = 1 - np.log(frequencies[:, None])
        rarity /= rarity.mean()
        n_texts, n_batches, vectors = len(split.train), self._plan(split)[0], None
        network = build(settings, len(vocabulary), task.n_outputs)
        if settings.vectors is not None and settings.init == "paper":
            network.embedding.data = self._pretrained_embedding(
                context, vocabulary, tokens.take(split.train)
            )
        elif settings.vectors is not None:
            found = context.word_vectors(settings.vectors, vocabulary.spellings)
            vectors = _VECTOR_SCALE * rarity * standardized(found, frequencies)
        rates = rarity ** (_RARITY_POWER * min(1, n_texts / _TEXTS_FOR_FULL_RARITY) ** 0.5)
        rates = rates * min(1, n_texts / _TEXTS_FOR_FULL_RATE)
        inputs = {
            "documents": vars(_documents(tokens, vocabulary, topics, settings)),
            "vectors": vectors,
            "n_batches": n_batches,
            "term_rates": None if settings.embedding_lr is None else rates,
            "weighted_mean": settings.weighted_mean,
            "seed": run.seed,
        }
        schedule = self._schedule(n_texts, n_batches, epochs)
        job = Job("hypergat", settings, (len(vocabulary), task.n_outputs), schedule)
        share = (split.balanced(settings.balance), inputs)
        history = train_in_group(
            job,
            network.to(run.device),
            share_objective,
            lambda _: lambda _: share,
            run.title(title),
        )
        network.fold_vectors()
        trained = (vocabulary, topics, weights_of(network), history)
        return FittedHyperGAT(settings, context, task, *trained)

    def _schedule(self, n_texts: int, n_batches: int, epochs: int) -> Schedule:
        settings = self.settings
        # The loss is a mean, so this moves the embedding as far for each text at any batch size.
        sparse_lr = (settings.embedding_lr or 0) * n_texts / n_batches
        decay_steps = epochs * n_batches if settings.lr_milestones is None else math.inf
        rates = (settings.lr, settings.weight_decay)
        schedule = Schedule(*rates, epochs, settings.patience, sparse_lr, decay_steps)
        return schedule.with_keywords(settings)

    def _topics(self, vocabulary: Vocabulary, counts: Any, task: Task, seed: int) -> np.ndarray:
        count, size = self.settings.topics, self.settings.topic_words
        if count == "auto":
            count = task.n_outputs if task.n_outputs > 1 else _TOPICS_SHOWN
        if self.settings.lda == "full":
            return fit_topics_in_full(counts, count, size, vocabulary.spellings)
        return fit_topics(counts, count, size, seed)

    def _pretrained_embedding(
        self, context: TextContext, vocabulary: Vocabulary, tokens: Tokens
    ) -> torch.Tensor:
        """Return the terms' vectors. One that has none gets the commonest word's, such as "the"."""
        source, width = self.settings.vectors, self.settings.width
        vectors = context.word_vectors(source, vocabulary.spellings)
        if vectors.shape[1] != width:
            raise InputError(
                f"With init='paper' the embedding starts from the vectors, but they have "
                f"{vectors.shape[1]} numbers and width is {width}. Set width={vectors.shape[1]}."
            )
        vectors[~vectors.any(axis=1)] = context.word_vectors(source, _commonest(tokens, 1))
        return torch.from_numpy(vectors)

    def _terms(self, tokens: Tokens) -> tuple[Vocabulary, Any]:
        """Return the vocabulary of the training texts, and their counts of its terms."""
        settings = self.settings
        named = settings.stop_words
        listed = STOP_LISTS[named] if isinstance(named, str) else named or ()
        stop_words = {*listed, *_commonest(tokens, settings.drop_commonest)}
        least = (settings.min_count, settings.min_occurrences)
        for stops in (stop_words, ()) if self.lenient else (stop_words,):
            if vocabulary := Vocabulary.fit(tokens, stops, settings.stemmer, *least):
                return vocabulary, tokens.by_text() @ vocabulary.matrix(tokens.words)
        raise InputError(
            "The training texts have no words, or only stop words and rare ones. "
            "Check that they are the right texts, or set stop_words=None, min_count=1, "
            "min_occurrences=1 and drop_commonest=0."
        )


def _commonest(tokens: Tokens, count: int) -> list[str]:
    totals = tokens.counts.sum(axis=0)
    return [tokens.words[i] for i in np.argsort(-totals, kind="stable")[:count] if totals[i]]


def _documents(
    tokens: Tokens, vocabulary: Vocabulary, topics: np.ndarray, settings: HyperGATSettings
) -> Documents:
    return Documents.build(tokens, vocabulary, topics, settings.sentences, settings.max_words)


@dataclass(frozen=True, eq=False)
class FittedHyperGAT:
    settings: HyperGATSettings
    context: TextContext
    task: Task
    vocabulary: Vocabulary
    topics: np.ndarray
    weights: Mapping[str, np.ndarray]
    history: History

    @property
    def summary(self) -> Summary:
        spellings, stemmer = self.vocabulary.spellings, self.vocabulary.stemmer
        stemmed = f", stemmed as {stemmer.title()}" if stemmer else ""
        notes = [("words", counted(len(spellings), "term") + stemmed)]
        if self.settings.sentences:
            notes.append(("sentences", "one group of words each"))
        for number, terms in enumerate(self.topics[:_TOPICS_SHOWN]):
            notes.append((f"topic {number}", " ".join(spellings[terms])))
        if (others := len(self.topics) - _TOPICS_SHOWN) > 0:
            notes.append(("", f"and {counted(others, 'more topic')}"))
        return Summary(n_epochs=len(self.history.loss), curves={"": self.history}, notes=notes)

    def network(self) -> HyperGAT:
        """Return a copy of the trained network, on the CPU."""
        shape = (len(self.vocabulary), self.task.n_outputs)
        return with_weights(lambda: build(self.settings, *shape), self.weights)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        tokens = self.context.reading.tokens
        return self._outputs(tokens if rows is None else tokens.take(rows), device)

    def predict(self, new: Reading, device: torch.device) -> Outputs:
        return self._outputs(new.tokens, device)

    def credit(self, text: Reading, slopes: np.ndarray, device: torch.device) -> Credit:
        """Share out the output with the steepest slope, times that slope."""
        document, weights, best = self._documents(text.tokens), np.empty(0), int(slopes.argmax())
        if document.edges.nnz:
            outputs, packed = torch.tensor([best], device=device), document.pack(np.arange(1))
            found = self._on(device).relevance(packed, outputs, self.task.link.exclusive)
            weights = found.cpu().numpy()
        terms = (self.vocabulary, self.topics)
        return membership_credit(text.tokens, document, slopes[best] * weights, *terms)

    def state(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary.state(),
            "topics": self.topics,
            "weights": self.weights,
            "history": vars(self.history),
        }

    @torch.no_grad()
    def _outputs(self, tokens: Tokens, device: torch.device) -> Outputs:
        documents = self._documents(tokens)
        parts = map(self._on(device).outputs, documents.batches(np.arange(len(documents))))
        raw = as_outputs(map(torch.cat, zip(*parts, strict=True)))
        return raw._replace(prediction=self.task.link.predict(raw.prediction))

    def _documents(self, tokens: Tokens) -> Documents:
        return _documents(tokens, self.vocabulary, self.topics, self.settings)

    def _on(self, device: torch.device) -> HyperGAT:
        if device not in self._networks:
            self._networks[device] = self.network().to(device)
        return self._networks[device]

    @cached_property
    def _networks(self) -> dict[torch.device, HyperGAT]:
        return {}
