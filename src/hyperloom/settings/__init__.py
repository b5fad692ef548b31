"""Every model's keywords, with their defaults and the values that they may take.

Nothing heavy is imported here, so the command line can refuse a mistyped `--set` at once.
"""

from hyperloom.settings import clusters, nodes, ranking, recommender, texts
from hyperloom.settings.common import Settings

NODE_MODELS: dict[str, type[Settings]] = {
    "auto": nodes.AutoSettings,
    "hgnn": nodes.HGNNSettings,
    "dhgnn": nodes.DHGNNSettings,
    "dual-view": nodes.DualViewSettings,
    "chebyshev": nodes.ChebyshevSettings,
    "spreading": nodes.SpreadingSettings,
    "gcn": nodes.GCNSettings,
    "hgnn+": nodes.HGNNPlusSettings,
    "hnhn": nodes.HNHNSettings,
    "hypergcn": nodes.HyperGCNSettings,
    "unigcnii": nodes.UniGCNIISettings,
    "allset": nodes.AllSetSettings,
    "ed-hnn": nodes.EDHNNSettings,
}
TEXT_MODELS: dict[str, type[Settings]] = {
    "auto-text": texts.AutoTextSettings,
    "hypergat": texts.HyperGATSettings,
}
SETTINGS = (
    NODE_MODELS
    | TEXT_MODELS
    | {
        "embedder": nodes.EmbedderSettings,
        "recommender": recommender.RecommenderSettings,
        "clusterer": clusters.ClustererSettings,
        "hyperedge-predictor": ranking.HyperedgePredictorSettings,
    }
)
"""The keywords of each built-in model, by the name that `--model` and model files use."""
