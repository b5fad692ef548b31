"""What commands print: how the input was read, what was repaired, and how good the answers are."""

import textwrap
from typing import Any

from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.report import wording
from hyperloom.report.verdict import verdict
from hyperloom.workflows.embed import EmbedResult
from hyperloom.workflows.fit import FitResult
from hyperloom.workflows.result import Result


def print_fit(result: FitResult) -> None:
    model, metrics = result.fitted, result.metrics
    describe(result, wording.overview(model))
    _section("Members", _members(metrics))
    say()
    say(wording.fitted(model, metrics["seconds"]))
    _scores(metrics)
    say()
    _, headline, reasons = verdict(model, metrics)
    say(headline)
    for line in textwrap.wrap(" ".join(reasons), 86, break_on_hyphens=False):
        say(f"  {line}")
    say()


def print_embed(result: EmbedResult) -> None:
    describe(result, counted(len(result.inputs.ids), "node"))
    say()
    how = f"{result.model.method}, {result.metrics['seconds']:.1f} s"
    say(f"{wording.embedded(result.fitted)} ({how})")


def describe(result: Result, overview: str) -> None:
    """Print how the input was read, and the weights of its views."""
    say(f"{result.inputs.name}: {overview}")
    for title, rows in result.reading.items():
        _section(title, rows)
    model = result.fitted
    if not model.reads_texts and len(shares := model.context.view_weights) > 1:
        _section("Features", [[view, f"weight {share:.0%}"] for view, share in shares.items()])


def _section(title: str, rows: list[list[str]]) -> None:
    if rows:
        say()
        say(title)
        say_table(rows)


def _members(metrics: dict[str, Any]) -> list[list[str]]:
    rows = [
        [name, f"{found['accuracy']:.1%}" if "accuracy" in found else "", f"{found['weight']:.0%}"]
        for name, found in wording.ranked_members(metrics)
    ]
    return rows and [["", "held out", "weight"], *rows]


def _scores(metrics: dict[str, Any]) -> None:
    if found := wording.score_rows(metrics):
        rows = [[title, f"{s['accuracy']:.1%}", f"{s['macro_f1']:.1%}"] for title, s in found]
        say_table([["", "accuracy", "macro F1"], *rows])
