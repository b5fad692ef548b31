"""What ``recommend`` prints, and ``explain`` with its model."""

import json
import textwrap
from typing import Any

import pandas as pd

from hyperloom.cli.summary import describe
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.report.recommendations import score_rows, verdict
from hyperloom.workflows.recommend import RecommendResult

_REASONS = 3
_WITHOUT_MEMBERSHIPS = {
    "features": "common among the nodes with similar features",
    "popularity": "one of the most popular groups",
}


def print_recommend(result: RecommendResult) -> None:
    describe(result, counted(len(result.inputs.ids), "row"))
    say()
    made = counted(len(result.recommendations), "recommendation")
    say(f"Made {made} ({result.metrics['seconds']:.1f} s)")
    say_table(score_rows(result.metrics))
    say()
    _, headline, method = verdict(result.metrics)
    say(headline)
    for line in textwrap.wrap(method, 86):
        say(f"  {line}")
    say()


def explain_recommendations(reasons: pd.DataFrame, node: str, as_json: bool) -> None:
    """Print a node's best groups, each with the memberships that add most to its score."""
    found = []
    for _, rows in reasons.groupby("rank"):
        because = rows[["because", "weight"]].dropna().rename(columns={"because": "group"})
        (first,) = rows[:1].drop(columns=["because", "weight"]).to_dict("records")
        found.append(first | {"because": because.to_dict("records")})
    if as_json:
        say(json.dumps({"id": node, "recommendations": found}, default=str))
    elif found:
        say(f"{node}: its best groups, and the memberships that add most to each score")
        rows = [
            [str(one["rank"]), str(one["group"]), f"{one['score']:.3g}", _why(one)] for one in found
        ]
        say_table([["rank", "group", "score", "because"], *rows])
    else:
        say(f"{node} is already in every group.")


def _why(recommendation: dict[str, Any]) -> str:
    strongest = recommendation["because"][:_REASONS]
    named = ", ".join(f"{one['group']} ({one['weight']:+.2g})" for one in strongest)
    return named or _WITHOUT_MEMBERSHIPS[recommendation["basis"]]
