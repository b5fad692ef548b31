"""What an experiment is, and how its runs are scored and summed up."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from hyperloom.datasets import Dataset, Split, random_split
from hyperloom.datasets.corpora import Corpus
from hyperloom.errors import Notice


class Outcome(NamedTuple):
    """One run's test score, such as an accuracy from 0 to 1, and the time that its fit took."""

    accuracy: float
    seconds: float


Trial = Callable[[int, Mapping[str, Any]], Outcome]
"""One run, from a seed and the estimator keywords that the user has changed."""


class Experiment(NamedTuple):
    """A protocol on one data set."""

    about: str
    trials: Callable[[], dict[str, Trial]]
    """Loads the data, and returns the headline trial and then its variants, such as ablations."""
    published: float | None = None
    runs: int = 10
    is_table: bool = False
    """Whether the variants are the point, and so are always run."""
    score: str = "accuracy"
    paper: Callable[[], dict[str, Trial]] | None = None
    """Like `trials`, with the recipe that the model's authors published."""
    block: int | None = None
    """Each trial is compared with the first of its block of this many; by default, of all."""


class Comparison(NamedTuple):
    """By how much a trial beats another on the same seeds and splits, times 100."""

    against: str
    difference: float
    interval: tuple[float, float] | None
    """Student's 95% interval for the mean difference. A single run has none."""

    @classmethod
    def of(cls, against: str, differences: np.ndarray) -> "Comparison":
        mean, count = float(differences.mean()), len(differences)
        if count == 1:
            return cls(against, mean, None)
        margin = float(stdtrit(count - 1, 0.975) * differences.std(ddof=1) / count**0.5)
        return cls(against, mean, (mean - margin, mean + margin))


class Result(NamedTuple):
    """The test score times 100, and the mean time of one fit."""

    name: str
    runs: int
    mean: float
    std: float
    seconds: float
    comparison: Comparison | None = None

    def as_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        fields = self._asdict()
        comparison = fields.pop("comparison")
        return fields | (comparison._asdict() if comparison else {})


def run(
    experiment: Experiment,
    runs: int,
    variants: bool = False,
    keywords: Mapping[str, Any] | None = None,
) -> Iterator[Result]:
    """Yield the result of the headline trial, and then of each variant, over the seeds from 0."""
    trials = list(experiment.trials().items())
    trials = trials if variants or experiment.is_table else trials[:1]
    for place, (name, trial) in enumerate(trials):
        with warnings.catch_warnings():
            # Notices about a published data set would only repeat themselves run after run.
            warnings.simplefilter("ignore", Notice)
            accuracy, seconds = np.array([trial(seed, keywords or {}) for seed in range(runs)]).T
        scores = 100 * accuracy
        if place % (experiment.block or len(trials)) == 0:
            first_name, first_scores, comparison = name, scores, None
        else:
            comparison = Comparison.of(first_name, scores - first_scores)
        spread = float(scores.std(ddof=1)) if runs > 1 else 0.0
        yield Result(name, runs, float(scores.mean()), spread, float(seconds.mean()), comparison)


def transductive(
    model: type, data: Dataset, split: Callable[[int], Split] | None = None, /, **preset: Any
) -> Trial:
    """Return the trial that fits ``model(**preset)`` on all nodes, with the test labels hidden.

    `split` makes a run's split from its seed. By default every run has the published one.
    """

    def trial(seed: int, keywords: Mapping[str, Any]) -> Outcome:
        rows = split(seed) if split else data.split
        assert rows is not None
        numbers = data.labels.ndim == 1 and data.labels.dtype.kind == "f"
        y = np.full(data.labels.shape, np.nan if numbers else -1)
        for part in (rows.train, rows.validation):
            y[part] = data.labels[part]
        estimator = model(unlabeled=None if numbers else -1, random_state=seed)
        estimator.set_params(**preset | dict(keywords))
        start = time.perf_counter()
        estimator.fit(
            data.features, y, data.hypergraph, rows.validation if len(rows.validation) else None
        )
        seconds = time.perf_counter() - start
        task, outputs = estimator.model_.task, estimator.model_.rows.outputs
        truth = task.encode(data.labels[rows.test], None, "y")
        return Outcome(task.score(truth, outputs.prediction[rows.test]), seconds)

    return trial


def inductive(
    model: type, corpus: Corpus, validation: float | None = None, /, **preset: Any
) -> Trial:
    """Return the trial that fits ``model(**preset)`` without ever seeing a test text.

    `validation` is a share of the training texts, drawn at random, that only picks the epoch.
    """
    texts, labels, train, test = corpus

    def trial(seed: int, keywords: Mapping[str, Any]) -> Outcome:
        estimator = model(random_state=seed).set_params(**preset | dict(keywords))
        held_out = validation and random_split(np.zeros(len(train)), 0, validation, seed).validation
        start = time.perf_counter()
        estimator.fit(texts[train], labels[train], held_out)
        seconds = time.perf_counter() - start
        return Outcome(estimator.score(texts[test], labels[test]), seconds)

    return trial
