"""How much a linear probe can read from embeddings that were made without labels."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import hyperloom as hl
from hyperloom import datasets
from hyperloom.arrays import Matrix
from hyperloom.datasets import Dataset, Split
from hyperloom.experiments.protocol import Experiment, Outcome, Trial
from hyperloom.hypergraph import Hypergraph
from hyperloom.settings.nodes import EmbedderSettings

_STRENGTHS = (1, 10, 100)
# A baseline gets the best of these on each run's validation rows; the embedder gets no such choice.
_EIGENVECTORS = (8, 32, EmbedderSettings.dim)
_SMOOTHINGS = (1, 4, 8, 16)

Candidates = Callable[[int, Mapping[str, Any]], Sequence[Matrix]]
"""Makes one set of vectors or more, from a run's seed and the keywords that the user changed."""


def probe(candidates: Sequence[Matrix], labels: np.ndarray, rows: Split) -> float:
    """Return the test accuracy of logistic regression on unit rows.

    The validation rows choose among the `candidates`, and choose the strength of the penalty.
    """
    fits = [
        (LogisticRegression(C=C, tol=1e-3, max_iter=500).fit(x[rows.train], labels[rows.train]), x)
        for x in map(normalize, candidates)
        for C in _STRENGTHS
    ]

    def accuracy(fit: tuple[LogisticRegression, Matrix], part: np.ndarray) -> float:
        return float(fit[0].score(fit[1][part], labels[part]))

    return accuracy(max(fits, key=partial(accuracy, part=rows.validation)), rows.test)


def _probed(data: Dataset, candidates: Candidates) -> Trial:
    def trial(seed: int, keywords: Mapping[str, Any]) -> Outcome:
        start = time.perf_counter()
        vectors = candidates(seed, keywords)
        seconds = time.perf_counter() - start
        rows = datasets.random_split(data.labels, 0.1, 0.1, seed)
        return Outcome(probe(vectors, data.labels, rows), seconds)

    return trial


def _embedded(data: Dataset, seed: int, keywords: Mapping[str, Any], **preset: Any) -> list[Matrix]:
    model = hl.Embedder(random_state=seed).set_params(**dict(keywords) | preset)
    return [model.fit_transform(data.features, hypergraph=data.hypergraph)]


def _smoothed_noise(hypergraph: Hypergraph, seed: int, keywords: Mapping[str, Any]) -> list[Matrix]:
    import torch

    generator = torch.Generator().manual_seed(seed)
    x = torch.randn(hypergraph.n_nodes, EmbedderSettings.dim, generator=generator)
    found = []
    for count in range(1, max(_SMOOTHINGS) + 1):
        x = hl.ops.smooth(x, hypergraph)
        if count in _SMOOTHINGS:
            found.append(x.numpy())
    return found


def _trials(name: str) -> dict[str, Trial]:
    data = datasets.load(name)
    hypergraph = data.hypergraph
    assert hypergraph is not None

    @cache  # They are the same in every run.
    def eigenvectors() -> list[Matrix]:
        vectors = hl.spectral.leading_eigenvectors(hypergraph, max(_EIGENVECTORS), tol=1e-3).vectors
        return [vectors[:, :count].float().numpy() for count in _EIGENVECTORS]

    methods: dict[str, Candidates] = {
        "Embedder": partial(_embedded, data),
        "Embedder, spectral": partial(_embedded, data, method="spectral"),
        "Laplacian eigenvectors": lambda seed, keywords: eigenvectors(),
        "Smoothed random vectors": partial(_smoothed_noise, hypergraph),
    }
    if data.features is not None:
        methods["Raw features"] = lambda seed, keywords: [data.features]
    return {title: _probed(data, candidates) for title, candidates in methods.items()}


EXPERIMENTS = {
    f"embedder-{name}": Experiment(
        f"A linear probe on embeddings of {title}, 10/10/80", partial(_trials, name), runs=runs
    )
    for name, title, runs in [
        ("cocitation-cora", "co-citation Cora", 10),
        ("cocitation-citeseer", "co-citation Citeseer", 10),
        ("coauthorship-cora", "co-authorship Cora", 10),
        ("walmart", "Walmart's products", 3),
        ("house", "the House's members", 20),
        ("high-school", "a high school's pupils", 20),
        ("primary-school", "a primary school's pupils", 20),
    ]
}
