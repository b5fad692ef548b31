"""The report of a `HyperedgePredictor`."""

from typing import Any

import pandas as pd

from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report.atlas import MapOptions
from hyperloom.report.listings import LISTED
from hyperloom.report.page import render
from hyperloom.report.reading import Reading

_FALSE_GROUPS = {
    "sized": "random rows",
    "motif": "chains of neighbours",
    "clique": "a known group with one member replaced",
    "swapped": "the group itself with one member swapped",
}


def rank_verdict(metrics: dict[str, Any]) -> tuple[str, str]:
    """Return whether the scores can be trusted, and how that was measured."""
    if not (test := metrics["test"]) or not test["auc"]:
        return "The scores are untested", "There are too few known groups to hold some out."
    # Even random groups differ from false ones built of known pairs, so the worst kind counts.
    auc, count = min(test["auc"].values()), test["groups"]
    # Two standard errors, by the bound on the variance of an AUC that holds for any scores.
    better = auc - 2 * (auc * (1 - auc) / count) ** 0.5 > 0.5
    return (
        "The scores tell real groups from false ones"
        if better
        else "The scores were not shown to be better than chance",
        f"{counted(count, 'known group')} took no part in the fit. Such a group scores above a "
        f"false one of the hardest kind {auc:.0%} of the time, where chance is 50%.",
    )


def auc_rows(metrics: dict[str, Any]) -> list[list[str]]:
    """Return the table of held-out scores, led by its headings."""
    test = metrics["test"] or {"auc": {}}
    rows = [
        [_FALSE_GROUPS[kind], f"{auc:.3f}", f"{test['baseline_auc'][kind]:.3f}"]
        for kind, auc in test["auc"].items()
    ]
    return rows and [["AUC against", "model", "share of pairs seen"], *rows]


def rank_page(
    name: str, reading: Reading, model: Model, metrics: dict[str, Any], candidates: pd.DataFrame
) -> str:
    new = candidates[candidates["score"] < 1].sort_values("score", ascending=False, kind="stable")
    return render(
        "ranker.html",
        model,
        pinned=[],
        options=MapOptions(),
        name=name,
        reading=reading,
        count=len(candidates),
        verdict=rank_verdict(metrics),
        aucs=auc_rows(metrics),
        best=new[:LISTED].to_dict("records"),
        new=new[["group", "score"]],
    )
