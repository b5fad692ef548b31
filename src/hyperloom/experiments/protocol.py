"""What an experiment is, and how its runs are scored and summed up."""

import time
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from hyperloom.datasets import Dataset, Split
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


class Result(NamedTuple):
    """The test score times 100, and the mean time of one fit."""

    name: str
    runs: int
    mean: float
    std: float
    seconds: float


def run(
    experiment: Experiment,
    runs: int,
    variants: bool = False,
    keywords: Mapping[str, Any] | None = None,
) -> Iterator[Result]:
    """Yield the result of the headline trial, and then of each variant, over the seeds from 0."""
    trials = list(experiment.trials().items())
    for name, trial in trials if variants or experiment.is_table else trials[:1]:
        with warnings.catch_warnings():
            # Notices about a published data set would only repeat themselves run after run.
            warnings.simplefilter("ignore", Notice)
            accuracy, seconds = np.array([trial(seed, keywords or {}) for seed in range(runs)]).T
        spread = float(100 * accuracy.std(ddof=1)) if runs > 1 else 0.0
        yield Result(name, runs, float(100 * accuracy.mean()), spread, float(seconds.mean()))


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


def inductive(model: type, corpus: Corpus, /, **preset: Any) -> Trial:
    """Return the trial that fits ``model(**preset)`` without ever seeing a test text."""
    texts, labels, train, test = corpus

    def trial(seed: int, keywords: Mapping[str, Any]) -> Outcome:
        estimator = model(random_state=seed).set_params(**preset | dict(keywords))
        start = time.perf_counter()
        estimator.fit(texts[train], labels[train])
        seconds = time.perf_counter() - start
        return Outcome(estimator.score(texts[test], labels[test]), seconds)

    return trial
