"""The experiments behind ``hyperloom reproduce``."""

from hyperloom.experiments import auto, dhgnn, dual_view, hgnn, hypergat, modalities, networks

_PAPERS = (hgnn, modalities, dhgnn, dual_view, hypergat, networks, auto)

EXPERIMENTS = {name: found for paper in _PAPERS for name, found in paper.EXPERIMENTS.items()}
