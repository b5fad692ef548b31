"""The work of ``hyperloom embed``."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hyperloom.features import Views
from hyperloom.workflows.inputs import open_table, read_inputs
from hyperloom.workflows.result import Result, record_inputs, vector_table
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators import Embedder


@dataclass(frozen=True, eq=False, repr=False)
class EmbedResult(Result):
    """Vectors for the nodes and the hyperedges."""

    model: "Embedder"

    command = "embed"
    table_files = ("embeddings.parquet", "hyperedges.parquet")
    has_metrics = False

    def tables(self) -> list[pd.DataFrame]:
        return [vector_table(self.inputs.ids, self.model.embedding_), self._hyperedges()]

    def page(self) -> str:
        from hyperloom.report.page import embedder_page

        return embedder_page(self.inputs.name, self.reading, self.fitted)

    def _hyperedges(self) -> pd.DataFrame:
        """Return id, source and vector. A hyperedge around a node goes by that node's id."""
        model, given = self.model, self.fitted.context.structure.given_groups
        ids: list[Any] = []
        sources: list[str] = []
        for group in model.edge_groups_:
            around_nodes = group.graph or group not in given
            ids.extend(model.nodes_ if around_nodes else model.hypergraph_.edges[group.span])
            name = "features" if group.name == Views.SINGLE and around_nodes else group.name
            sources += [name] * (group.stop - group.start)
        table = vector_table(pd.Index(ids, dtype=str), model.edge_embedding_)
        table.insert(1, "source", sources)
        return table


def embed_sources(sources: Sources, keywords: dict[str, Any]) -> EmbedResult:
    """Read the `sources`, and fit an `Embedder` that has these `keywords`."""
    inputs = read_inputs(*open_table(sources))

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import Embedder

    model, start = Embedder().set_params(**{**inputs.keywords, **keywords}), time.perf_counter()
    model.fit(inputs.X, hypergraph=inputs.hypergraph)
    metrics = {"seconds": time.perf_counter() - start}
    return EmbedResult(model, record_inputs(model, inputs), inputs, metrics)
