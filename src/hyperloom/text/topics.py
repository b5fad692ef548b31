"""Topics, by latent Dirichlet allocation."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

_MOST_VISITS = 4096
"""Only each topic's leading terms are used, and those settle after a few thousand texts."""
_MOST_HOLDERS = 0.98


def fit_topics(counts: sp.csr_array, n_topics: int, size: int, seed: int) -> np.ndarray:
    """Return each topic's `size` most probable terms, from how often each text holds each term."""
    if n_topics == 0:
        return np.empty((0, size), dtype=np.int32)
    rng = np.random.default_rng(seed)
    sample = counts[rng.permutation(counts.shape[0])[:_MOST_VISITS]]
    # An update costs as much for a term that is too rare to lead a topic as for any other.
    common = np.argsort(-sample.sum(axis=0), kind="stable")[: max(2000, 4 * n_topics * size)]
    model = LatentDirichletAllocation(
        n_topics, max_doc_update_iter=12, total_samples=counts.shape[0]
    )
    model.set_params(learning_offset=2.0, random_state=int(rng.integers(2**32)))
    # `fit` would end with one more pass, for a perplexity that nobody reads.
    for _ in range(min(10, _MOST_VISITS // sample.shape[0])):
        model.partial_fit(sample[:, common])
    return _leading(model, common, size)


def fit_topics_in_full(
    counts: sp.csr_array, n_topics: int, size: int, spellings: np.ndarray
) -> np.ndarray:
    """Return what `fit_topics` does, from all texts and with the settings of HyperGAT's authors.

    They leave out scikit-learn's stop words, and the terms that nearly every text holds.
    """
    usual = np.bincount(counts.indices) > _MOST_HOLDERS * counts.shape[0]
    terms = np.flatnonzero(~usual & ~np.isin(spellings, list(ENGLISH_STOP_WORDS)))
    if n_topics == 0 or not len(terms):
        return np.empty((0, size), dtype=np.int32)
    model = LatentDirichletAllocation(
        n_topics, learning_method="online", learning_offset=50.0, random_state=0
    )
    return _leading(model.fit(counts[:, terms].astype(np.float64)), terms, size)


def _leading(model: LatentDirichletAllocation, terms: np.ndarray, size: int) -> np.ndarray:
    return terms[np.argsort(-model.components_, axis=1, kind="stable")[:, :size]].astype(np.int32)
