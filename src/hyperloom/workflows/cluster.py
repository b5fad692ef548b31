"""The work of ``hyperloom cluster``."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hyperloom.workflows.inputs import open_table, read_inputs
from hyperloom.workflows.result import Result, led_by_ids, record_inputs
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators import Clusterer


@dataclass(frozen=True, eq=False, repr=False)
class ClusterResult(Result):
    """A cluster for each row, and a description of each cluster."""

    model: "Clusterer"

    command = "cluster"
    table_files = ("clusters.csv",)

    def tables(self) -> list[pd.DataFrame]:
        clusters = pd.DataFrame(self.fitted.rows.outputs.prediction, columns=["cluster"])
        return [led_by_ids(self.inputs.ids, clusters)]

    def page(self) -> str:
        from hyperloom.report.clusters import cluster_page

        return cluster_page(self.inputs.name, self.reading, self.fitted, self.metrics)


def cluster_sources(sources: Sources, keywords: dict[str, Any]) -> ClusterResult:
    """Read the `sources`, and fit a `Clusterer` that has these `keywords`."""
    inputs = read_inputs(*open_table(sources))

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import Clusterer

    model, start = Clusterer().set_params(**{**inputs.keywords, **keywords}), time.perf_counter()
    model.fit(inputs.X, hypergraph=inputs.hypergraph)
    seconds, fitted = time.perf_counter() - start, record_inputs(model, inputs)
    metrics = {
        "model": fitted.name,
        "rows": len(inputs.ids),
        "n_clusters": model.n_clusters_,
        "stability": model.stability_,
        "seconds": seconds,
        "clusters": [cluster.as_dict() for cluster in model.clusters_],
        "tried": [candidate._asdict() for candidate in model.tried_],
    }
    return ClusterResult(model, fitted, inputs, metrics)
