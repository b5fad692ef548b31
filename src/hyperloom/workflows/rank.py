"""The work of ``hyperloom rank``."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from hyperloom.errors import InputError
from hyperloom.workflows.inputs import open_table, read_groups, read_inputs
from hyperloom.workflows.result import Result, record_inputs
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators import HyperedgePredictor


@dataclass(frozen=True, eq=False, repr=False)
class RankResult(Result):
    """A score for each proposed group."""

    model: "HyperedgePredictor"
    candidates: pd.DataFrame
    """Each one's `group`, `score` and `members`."""

    command = "rank"
    table_files = ("candidates.csv",)

    def tables(self) -> list[pd.DataFrame]:
        return [self.candidates[["group", "score"]]]

    def page(self) -> str:
        from hyperloom.report.candidates import rank_page

        return rank_page(self.inputs.name, self.reading, self.fitted, self.metrics, self.candidates)


def rank_sources(sources: Sources, candidates: str, keywords: dict[str, Any]) -> RankResult:
    """Fit a `HyperedgePredictor` that has these `keywords`, and score the file of `candidates`."""
    inputs = read_inputs(*open_table(sources))
    if (known := inputs.hypergraph) is None:
        raise InputError("There are no known groups to learn from. Give them with --members.")
    ids, id_column = inputs.ids, inputs.source["id"]
    proposed, repairs = read_groups("--members", candidates, ids, id_column, sources.encoding)
    inputs = inputs._replace(repairs=[*inputs.repairs, *repairs])
    proposed = proposed.replace(nodes=ids)
    members = {name: proposed.members(edge).tolist() for edge, name in enumerate(proposed.edges)}

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import HyperedgePredictor

    model, start = (
        HyperedgePredictor().set_params(**{**inputs.keywords, **keywords}),
        time.perf_counter(),
    )
    model.fit(inputs.X, hypergraph=known.replace(nodes=ids))
    table = pd.DataFrame({"group": proposed.edges, "score": model.predict_proba(members)})
    metrics = {
        "model": model.model_name,
        "candidates": len(table),
        "test": model.test_scores_,
        "seconds": time.perf_counter() - start,
    }
    table["members"] = list(members.values())
    return RankResult(model, record_inputs(model, inputs), inputs, metrics, table)
