"""The report of a recommender, and the sentences that the terminal shares with it."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from hyperloom.display import shown
from hyperloom.errors import counted
from hyperloom.report.reading import Reading

if TYPE_CHECKING:
    from hyperloom.model import Model

_FEWEST_NODES, _CLEAR_GAIN = 50, 1.05
_EXAMPLES, _GROUPS, _ON_CARD = 8, 5, 3


def verdict(metrics: dict[str, Any]) -> tuple[int, str, str]:
    """Return 1, 0 or -1 for good, open or bad, a headline, and how the scores came about."""
    if (found := metrics["validation"]) is None:
        reason = "No membership was held out. That takes rows that are in two groups or more."
        return 0, "There is no score", reason
    which = "the latest of each" if metrics["held_out"] == "latest" else "drawn at random"
    method = (
        f"{counted(found['memberships'], 'membership')} of {counted(found['nodes'], 'row')} were "
        f"held out, {which}. Recall is the share of a row's held-out groups that came back "
        f"in its top {metrics['at']}. The verdict goes by NDCG, which also rewards a high rank."
    )
    if found["nodes"] < _FEWEST_NODES:
        return 0, "Too few rows to judge the recommendations", method
    if found["ndcg"] > _CLEAR_GAIN * metrics["baseline"]["ndcg"]:
        return 1, "Better than recommending the most popular groups", method
    return -1, "Hardly better, or worse, than recommending the most popular groups", method


def score_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """Return the table of scores, with its headings."""
    if metrics["validation"] is None:
        return []
    parts = {"recommender": metrics["validation"], "most popular": metrics["baseline"]}
    rows = [[who, f"{s['recall']:.1%}", f"{s['ndcg']:.3f}"] for who, s in parts.items()]
    return [["", f"recall at {metrics['at']}", f"NDCG at {metrics['at']}"], *rows]


def recommender_page(
    name: str, reading: Reading, model: "Model", metrics: dict[str, Any], found: pd.DataFrame
) -> str:
    """Return the report of a `Recommender` that has `found` these recommendations."""
    from hyperloom.report.atlas import MapOptions
    from hyperloom.report.page import render
    from hyperloom.report.presentations.interface import Cards

    ids, hypergraph = model.rows.ids, model.context.structure.hypergraph
    rows = np.random.default_rng(0).permutation(len(ids))[:_EXAMPLES].tolist()
    first = found[found["id"].isin(ids[rows]) & (found["rank"] <= _GROUPS)]
    examples = [
        (
            row,
            hypergraph.edges[hypergraph.incidence()[[row]].indices],
            first["group"][first["id"] == ids[row]].tolist(),
        )
        for row in rows
    ]
    return render(
        "recommender.html",
        model,
        pinned=rows,
        options=MapOptions(cards=lambda some: Cards(_best(found, ids[some]), title="Recommended")),
        name=name,
        reading=reading,
        metrics=metrics,
        verdict=verdict(metrics),
        scores=score_rows(metrics),
        examples=examples,
        found=found,
        most=_GROUPS,
        counts=list(found["group"].value_counts().items()),
    )


def _best(found: pd.DataFrame, ids: np.ndarray) -> list[str]:
    """Name the first groups that are recommended to each of `ids`."""
    first, groups = found[found["rank"] <= _ON_CARD], defaultdict(list)
    for node, group in zip(first["id"].tolist(), first["group"].tolist(), strict=True):
        groups[node].append(group)
    return [", ".join(shown(group, 40) for group in groups[node]) for node in ids]
