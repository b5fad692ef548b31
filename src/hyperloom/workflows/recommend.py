"""The work of ``hyperloom recommend``, and of ``predict`` with its model."""

import time
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.tables import Table
from hyperloom.workflows.inputs import open_table, read_inputs
from hyperloom.workflows.member_times import read_member_times, without_time
from hyperloom.workflows.new_rows import NewRows, read_new_rows
from hyperloom.workflows.result import Result, record_inputs
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators import Recommender


@dataclass(frozen=True, eq=False, repr=False)
class RecommendResult(Result):
    """Each node's best groups."""

    model: "Recommender"
    recommendations: pd.DataFrame

    command = "recommend"
    table_files = ("recommendations.csv",)

    def tables(self) -> list[pd.DataFrame]:
        return [self.recommendations]

    def page(self) -> str:
        from hyperloom.report.recommendations import recommender_page

        return recommender_page(
            self.inputs.name, self.reading, self.fitted, self.metrics, self.recommendations
        )


def recommend_sources(
    sources: Sources, k: int, member_time: str | None, keywords: dict[str, Any]
) -> RecommendResult:
    """Read the `sources`, fit a `Recommender` that has these `keywords`, and serve every node."""
    times = None
    if member_time is not None:
        times, sources = read_member_times(sources, member_time)
    inputs = read_inputs(*open_table(sources))
    inputs.source["member_time"] = member_time
    # Links and the values of columns are evidence, but nothing that a node could join.
    among = [name for name, flag in inputs.source["flags"].items() if flag != "--edges"]
    if not (among or "among" in keywords):
        raise InputError("There are no groups to recommend. Name them with --members FILE.")

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import Recommender
    from hyperloom.learners.recommending.ranking import DEPTH

    model, start = (
        Recommender(among=among, **inputs.keywords).set_params(**keywords),
        time.perf_counter(),
    )
    named = inputs.hypergraph and inputs.hypergraph.replace(nodes=inputs.ids)
    model.fit(inputs.X, hypergraph=named, member_times=times)
    fitted, recommendations = record_inputs(model, inputs), model.recommend(k=k)
    scores, names = model.validation_scores_, ("recall", "ndcg")
    metrics = {
        "model": model.model_name,
        "seconds": time.perf_counter() - start,
        "at": DEPTH,
        "held_out": "random" if times is None else "latest",
        "validation": scores and {name: scores[name] for name in ("nodes", "memberships", *names)},
        "baseline": scores
        and {"name": "popularity", **{name: scores[f"popularity_{name}"] for name in names}},
        "chosen": model.chosen_,
    }
    return RecommendResult(model, fitted, inputs, metrics, recommendations)


def read_new_nodes(
    estimator: "Recommender",
    table: Table | None,
    sources: Sources,
    no_structure: bool,
    text: str | None,
) -> NewRows:
    """Read the nodes to recommend to. They may bring memberships, features or both."""
    model = estimator.model_
    if (column := model.source.get("member_time")) and len(sources.members) == 1:
        sources = without_time(sources, column)
    if table is None:
        table, _ = open_table(sources)
        sources = sources._replace(id=table.columns[0])
        if not sources.views:
            model = replace(model, fitted=estimator.fitted_.without_features())
    only_features = no_structure or not (sources.has_structure or model.featureless)
    rows = read_new_rows(model, table, sources, only_features, text)
    if rows.X is None and rows.hypergraph is None:
        raise InputError("The model was fitted without features, so new rows need --members FILE.")
    return rows
