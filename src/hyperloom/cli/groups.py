"""What ``cluster`` and ``rank`` print."""

import textwrap
from typing import Any

from hyperloom.cli.summary import describe
from hyperloom.cli.terminal import say, say_table
from hyperloom.display import shown
from hyperloom.errors import counted
from hyperloom.report.candidates import auc_rows, rank_verdict
from hyperloom.report.clusters import cluster_verdict
from hyperloom.workflows.result import Result

_LISTED = 20


def print_clusters(result: Result) -> None:
    clusters = result.metrics["clusters"]
    rows = [
        [str(one["cluster"]), f"{one['size']:,}", _percent(one["stability"]), shown(one["name"])]
        for one in clusters[:_LISTED]
    ]
    more = [["...", "", "", ""]] * (len(clusters) > _LISTED)
    table = [["cluster", "rows", "stable", "name"], *rows, *more]
    _print(result, table, *cluster_verdict(result.metrics))


def print_ranking(result: Result) -> None:
    _print(result, auc_rows(result.metrics), *rank_verdict(result.metrics))


def _print(result: Result, table: list[list[str]], headline: str, reason: str) -> None:
    describe(result, counted(len(result.inputs.ids), "row"))
    if table:
        say()
        say_table(table)
    say()
    say(f"{headline} ({result.metrics['seconds']:.1f} s)")
    for line in textwrap.wrap(reason, 86):
        say(f"  {line}")
    say()


def _percent(share: Any) -> str:
    return "" if share is None else f"{share:.0%}"
