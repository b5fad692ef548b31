"""What `fit` prints: how the input was read, what was repaired, and how good the answers are."""

from collections import defaultdict
from typing import Any

from hyperloom.cli.inputs import Inputs
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.features import Views
from hyperloom.io.tables import listed

_MOST_TOPICS = 8
_READINGS = {
    "number": "numbers",
    "date": "dates",
    "category": "categories",
    "empty": "left out, empty",
    "unique": "left out, like ids or free text",
}


def print_summary(name: str, inputs: Inputs, model: Any, metrics: dict[str, Any]) -> None:
    labelled = int((model.labels_ >= 0).sum())
    say(
        f"{name}: {counted(len(inputs.ids), 'row')}, {labelled:,} with a label to learn from, "
        f"{counted(len(model.classes_), 'class', 'classes')}"
    )
    (_describe_texts if "text" in inputs.source else describe_nodes)(inputs, model)
    _section("Members", _members(metrics.get("members", {})))
    say()
    epochs = f"{counted(model.n_epochs_, 'epoch')}, " if model.n_epochs_ else ""
    say(f"Fitted {metrics['model']} ({epochs}{metrics['seconds']:.1f} s)")
    _scores(metrics)
    say()


def describe_nodes(inputs: Inputs, model: Any) -> None:
    _section("Columns", _columns(inputs, model.views_.encoders))
    _section("Repairs", [[line] for line in (*inputs.repairs, *_filled_gaps(model))])
    _section("Structure", _structure(model))
    if len(shares := model.view_weights_) > 1:
        _section("Features", [[view, f"weight {share:.0%}"] for view, share in shares.items()])


def _describe_texts(inputs: Inputs, model: Any) -> None:
    _section("Columns", _columns(inputs, {}))
    _section("Repairs", [[line] for line in inputs.repairs])
    if not hasattr(model, "topics_"):
        return
    spellings, stemmer = model.vocabulary_.spellings, model.vocabulary_.stemmer
    stemmed = f", stemmed as {stemmer.title()}" if stemmer else ""
    rows = [["words", counted(len(spellings), "term") + stemmed]]
    if model.sentences:
        rows.append(["sentences", "one hyperedge each"])
    for number, terms in enumerate(model.topics_[:_MOST_TOPICS]):
        rows.append([f"topic {number}", " ".join(spellings[terms])])
    if (others := len(model.topics_) - _MOST_TOPICS) > 0:
        rows.append(["", f"and {counted(others, 'more topic')}"])
    _section("Structure", rows)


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
            columns[prefix + ("counts" if counts else _READINGS[column.kind])].append(column.name)
    return [*([reading, listed(names)] for reading, names in columns.items()), *matrices]


def _filled_gaps(model: Any) -> list[str]:
    gaps = [c for e in model.views_.encoders.values() for c in e.columns or [] if c.gaps]
    lines = []
    for categorical, cure in (
        (False, "filled with the column's mean"),
        (True, "given no category"),
    ):
        if found := [column for column in gaps if (column.kind == "category") == categorical]:
            total = counted(sum(column.gaps for column in found), "gap")
            lines.append(f"{total} {cure}, in {listed([column.name for column in found])}.")
    return lines


def _structure(model: Any) -> list[list[str]]:
    groups = {group.name: group for group in model.hypergraph_.groups}
    given = {group.name for group in model.structure_.given_groups}
    shares, rows = model.group_weights_, []
    for name, share in shares.items():
        if name not in groups:
            what = "a probability graph"
        elif groups[name].graph:
            what = "each row's neighbours in the graph"
        else:
            what = counted(groups[name].stop - groups[name].start, "hyperedge")
            what += " of nearest neighbours" * (name in getattr(model.structure_, "built", ()))
        title = "features" if name == Views.SINGLE and name not in given else name
        rows.append([title, what, f"weight {share:.0%}" if len(shares) > 1 else ""])
    if hasattr(model, "clusters_"):
        attention = ", ".join(f"{kind} {share:.0%}" for kind, share in model.attention_.items())
        rows.append(["dynamic", f"rebuilt in each layer; attention to {attention}", ""])
    if model.n_isolated_:
        rows.append(["isolated", f"{counted(model.n_isolated_, 'row')} in no hyperedge", ""])
    if residual := getattr(model, "residual_", 0):
        rows.append(["residual", f"each row keeps {residual:.0%} of its own values", ""])
    return rows


def _members(standings: dict[str, dict[str, float]]) -> list[list[str]]:
    rows = [
        [name, f"{found['accuracy']:.1%}" if "accuracy" in found else "", f"{found['weight']:.0%}"]
        for name, found in sorted(standings.items(), key=lambda item: -item[1]["weight"])
    ]
    return rows and [["", "held out", "weight"], *rows]


def _scores(metrics: dict[str, Any]) -> None:
    baseline = metrics["baseline"]
    if baseline is None:
        say("  There is no held-out score: it takes three labelled rows in a class, or a --split.")
        return
    titles = {"validation": "validation, {} held out to choose with", "test": "test, {}"}
    found = [
        (titles[part].format(counted(metrics[part]["rows"], "row")), metrics[part])
        for part in titles
        if metrics[part]
    ]
    found.append((f"baseline on the {baseline['on']} rows: {baseline['name']}", baseline))
    rows = [[title, f"{s['accuracy']:.1%}", f"{s['macro_f1']:.1%}"] for title, s in found]
    say_table([["", "accuracy", "macro F1"], *rows])
    if "members" not in metrics and baseline["accuracy"] > metrics[baseline["on"]]["accuracy"]:
        say("  The baseline scored higher: --model auto would weigh the two.")
