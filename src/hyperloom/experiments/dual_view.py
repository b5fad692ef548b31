"""The dual-view network on AM-GCN's attributed graphs, with its ablations."""

from functools import partial

import hyperloom as hl
from hyperloom.datasets.attributed import amgcn
from hyperloom.experiments.protocol import Experiment, Trial, transductive

_TITLES = {
    "citeseer": "Citeseer",
    "acm": "ACM",
    "uai": "UAI2010",
    "blogcatalog": "BlogCatalog",
    "flickr": "Flickr",
}


def _trials(name: str) -> dict[str, Trial]:
    data = amgcn(name)
    dual = partial(transductive, hl.DualViewClassifier, data)
    joined = partial(transductive, hl.HGNNClassifier, data, structure_views="X", metric="cosine")
    return {
        "Dual view": dual(),
        "Structure view alone": dual(only="structure"),
        "Attribute view alone": dual(only="attributes"),
        "Equal weights in place of attention": dual(attention=False, weigh=False),
        "No shared layer": dual(shared_layers=0),
        "Both layers shared": dual(shared_layers=2),
        "No agreement loss": dual(agreement=0),
        "No residual": dual(residual=0),
        "Hyperedges of shared attributes": dual(builder="shared"),
        "HGNN on both hypergraphs side by side": joined(k=30, weigh=False, hidden=32),
    }


EXPERIMENTS = {
    f"dual-view-{name}": Experiment(
        f"Dual-view network on {title}, AM-GCN's split of 20 labels a class",
        partial(_trials, name),
        runs=5,
    )
    for name, title in _TITLES.items()
}
