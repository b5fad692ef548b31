"""What commands print: how the input was read, what was repaired, and how good the answers are."""

import textwrap
from typing import Any

from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.report import wording
from hyperloom.report.listings import DOUBTED, ERRORS, TO_LABEL
from hyperloom.report.scores import TITLES, score_text
from hyperloom.report.verdict import verdict
from hyperloom.workflows.embed import EmbedResult
from hyperloom.workflows.fit import FitResult
from hyperloom.workflows.result import Result

_LISTS = {
    TO_LABEL: ("row", "worth labelling next"),
    DOUBTED: ("label", "worth a second look"),
    ERRORS: ("error", "on the rows that were scored, the worst first"),
}


def print_fit(result: FitResult) -> None:
    # It needs torch, which no command imports before its files are read.
    from hyperloom.report.presentations import overview, presentation, shown_metrics

    model, metrics = result.fitted, result.metrics
    describe(result, overview(model))
    _section("Models that were tried, and combined by their shares", _members(result))
    say()
    say(wording.fitted(model, metrics["seconds"]))
    _scores(metrics, shown_metrics(model, metrics["metric"]))
    say()
    _, headline, reasons = verdict(model, metrics)
    say(headline)
    for reason in reasons:
        for line in textwrap.wrap(reason, 86, subsequent_indent="  ", break_on_hyphens=False):
            say(f"  {line}")
    say()
    for caution in presentation(model).cautions(result.judged):
        for line in [*textwrap.wrap(caution, 88, break_on_hyphens=False), ""]:
            say(line)
    _lists(result)


def print_embed(result: EmbedResult) -> None:
    describe(result, counted(len(result.inputs.ids), "row"))
    say()
    how = f"{result.model.method}, {result.metrics['seconds']:.1f} s"
    say(f"{wording.embedded(result.fitted)} ({how})")


def describe(result: Result, overview: str) -> None:
    """Print how the input was read, and how much each source of features counts."""
    say(f"{result.inputs.name}: {overview}")
    for title, rows in result.reading.items():
        _section(title, rows)
    model = result.fitted
    if not model.reads_texts and len(shares := model.context.view_weights) > 1:
        rows = [[wording.view_title(v), f"{share:.0%} of the input"] for v, share in shares.items()]
        _section("Features", rows)


def _section(title: str, rows: list[list[str]]) -> None:
    if rows:
        say()
        say(title)
        say_table(rows)


def _members(result: FitResult) -> list[list[str]]:
    metric = result.metrics["metric"]
    rows = [
        [member.name, member.score, f"{member.share:.0%}", member.reads]
        for member in wording.members(result.fitted, metric)
    ]
    return rows and [["", f"held-out {TITLES[metric]}", "share", "reads"], *rows]


def _lists(result: FitResult) -> None:
    rows = [
        [name, f"{counted(len(table), noun)} {rest}"]
        for name, table in result.lists().items()
        for noun, rest in [_LISTS[name]]
        if len(table)
    ]
    if rows:
        say("To act on")
        say_table(rows)
        say()


def _scores(metrics: dict[str, Any], shown: list[str]) -> None:
    if found := wording.score_rows(metrics):
        rows = [[title, *(score_text(name, s.get(name)) for name in shown)] for title, s in found]
        say_table([["", *map(TITLES.__getitem__, shown)], *rows])
