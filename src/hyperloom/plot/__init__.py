"""Pictures of hypergraphs, embeddings and learning curves, on matplotlib axes."""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError(
        'hyperloom.plot needs matplotlib. In a clone of hyperloom, run: pip install ".[plot]"',
        name="matplotlib",
    )

from hyperloom.plot.curves import learning_curves
from hyperloom.plot.diagrams import hypergraph, surroundings
from hyperloom.plot.maps import embeddings

__all__ = ["embeddings", "hypergraph", "learning_curves", "surroundings"]
