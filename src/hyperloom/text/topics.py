"""Topics, by latent Dirichlet allocation."""

import numpy as np
import scipy.sparse as sp
from sklearn.decomposition import LatentDirichletAllocation

_MOST_VISITS = 4096
"""Only each topic's leading terms are used, and those settle after a few thousand texts."""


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
    leading = np.argsort(-model.components_, axis=1, kind="stable")[:, :size]
    return common[leading].astype(np.int32)
