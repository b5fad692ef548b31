"""The experiments behind ``hyperloom reproduce``.

Listing them must not wait for torch. So each module reaches the estimators through `hyperloom`,
which loads them on first use, and imports whatever else needs torch where it is used.
"""

from hyperloom.experiments import (
    auto,
    auto_text,
    clustering,
    dhgnn,
    dual_view,
    embeddings,
    hgnn,
    hyperedges,
    hypergat,
    modalities,
    networks,
    recommending,
)

_PAPERS = (
    hgnn,
    modalities,
    dhgnn,
    dual_view,
    hypergat,
    networks,
    auto,
    auto_text,
    embeddings,
    recommending,
    clustering,
    hyperedges,
)

EXPERIMENTS = {name: found for paper in _PAPERS for name, found in paper.EXPERIMENTS.items()}
