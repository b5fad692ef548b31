"""The experiments behind ``hyperloom reproduce``."""

from hyperloom.experiments import hgnn, modalities

EXPERIMENTS = {
    name: found for paper in (hgnn, modalities) for name, found in paper.EXPERIMENTS.items()
}
