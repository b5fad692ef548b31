"""What `fit` prints: how the input was read, what was repaired, and how good the answers are."""

import textwrap
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from hyperloom.cli.inputs import Inputs
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.io.tables import listed
from hyperloom.report import wording
from hyperloom.report.verdict import verdict

if TYPE_CHECKING:
    from hyperloom.model import Model

_READINGS = {
    "number": "numbers",
    "date": "dates",
    "category": "categories",
    "empty": "left out, empty",
    "unique": "left out, like ids or free text",
}


def print_summary(name: str, inputs: Inputs, model: "Model", metrics: dict[str, Any]) -> None:
    say(f"{name}: {wording.overview(model)}")
    describe(inputs, model)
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


def describe(inputs: Inputs, model: "Model") -> None:
    """Print how the input was read, and the weights of its views."""
    for title, rows in reading(inputs, model).items():
        _section(title, rows)
    if not model.reads_texts and len(shares := model.context.view_weights) > 1:
        _section("Features", [[view, f"weight {share:.0%}"] for view, share in shares.items()])


def reading(inputs: Inputs, model: "Model") -> dict[str, list[list[str]]]:
    """Return how the input was read, as rows under titles. The report shows them too."""
    of_texts = "text" in inputs.source
    encoders = {} if of_texts else model.context.views.encoders
    return {
        "Columns": _columns(inputs, encoders),
        "Repairs": [[line] for line in (*inputs.repairs, *_filled_gaps(encoders))],
        "Structure": [*map(list, model.fitted.summary.notes)] if of_texts else _structure(model),
    }


def _section(title: str, rows: list[list[str]]) -> None:
    if rows:
        say()
        say(title)
        say_table(rows)


def _columns(inputs: Inputs, encoders: dict[str, Any]) -> list[list[str]]:
    columns = defaultdict(list)
    for column, role in inputs.roles.items():
        columns[role].append(column)
    matrices = []
    for view, encoder in encoders.items():
        prefix = f"{view}: " if len(encoders) > 1 else ""
        if encoder.columns is None:
            matrices.append([f"{prefix}numbers", counted(encoder.n_inputs, "column")])
        for column in encoder.columns or []:
            counts = column.kind == "number" and encoder.scaler and encoder.scaler.counts
            read_as = "counts" if counts else _READINGS.get(column.kind, column.kind)
            columns[prefix + read_as].append(column.name)
    return [*([read_as, listed(names)] for read_as, names in columns.items()), *matrices]


def _filled_gaps(encoders: dict[str, Any]) -> list[str]:
    gaps = [c for e in encoders.values() for c in e.columns or [] if c.gaps]
    lines = []
    for categorical, cure in (
        (False, "filled with the column's mean"),
        (True, "given no category"),
    ):
        if found := [column for column in gaps if (column.kind == "category") == categorical]:
            total = counted(sum(column.gaps for column in found), "gap")
            lines.append(f"{total} {cure}, in {listed([column.name for column in found])}.")
    return lines


def _structure(model: "Model") -> list[list[str]]:
    groups = wording.weighted_groups(model).values()
    rows = [
        [title, what, f"weight {share:.0%}" * (len(groups) > 1)] for title, what, share in groups
    ]
    if shares := model.rows.outputs.edge_attention:
        attention = ", ".join(f"{kind} {share:.0%}" for kind, share in shares.items())
        rows.append(["dynamic", f"rebuilt in each layer; attention to {attention}", ""])
    if model.context.n_isolated:
        rows.append(["isolated", f"{counted(model.context.n_isolated, 'row')} in no hyperedge", ""])
    if model.task and (count := model.n_unreached):
        reason = "no label reaches them, so they got the overall shares"
        rows.append(["unreached", f"{counted(count, 'row')}: {reason}", ""])
    if left_out := wording.left_out_of_given(model):
        rows.append(["left out", left_out, ""])
    if residual := model.context.structure.residual:
        rows.append(["residual", f"each row keeps {residual:.0%} of its own values", ""])
    return rows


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
