"""The descriptions of a fit that the terminal and the page share."""

from typing import TYPE_CHECKING, Any, NamedTuple

from hyperloom.errors import counted
from hyperloom.features import Views
from hyperloom.report.scores import score_text

if TYPE_CHECKING:
    from hyperloom.model import Model


class Weighted(NamedTuple):
    """One source of hyperedges: its title, what it holds, and its share of a row's links."""

    title: str
    what: str
    share: float


class Member(NamedTuple):
    """One model of a blend: what it reads, its held-out score, and its share of the answer."""

    name: str
    reads: str
    score: str
    share: float


ROW_NUMBERS = "There is no id column, so the ids are row numbers. The first row of data is 0."


def fitted(model: "Model", seconds: float) -> str:
    """Say which classifier was fitted, and for how long."""
    epochs = (
        f"{counted(model.fitted.summary.n_epochs, 'epoch')}, "
        if model.fitted.summary.n_epochs
        else ""
    )
    return f"Fitted {model.name} ({epochs}{seconds:.1f} s)"


def embedded(model: "Model") -> str:
    """Say what an embedder gave vectors to."""
    rows, n_edges = counted(len(model.rows.ids), "row"), model.context.main_groups[-1].stop
    width = model.rows.outputs.embedding.shape[1]
    return (
        f"Gave {rows} and {counted(n_edges, 'group')} a vector of {counted(width, 'number')} each"
    )


def score_rows(metrics: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Return each score of ``metrics.json`` with its title, the baseline's last."""
    if (baseline := metrics["baseline"]) is None:
        return []
    titles = {"validation": "validation ({}, held out)", "test": "test ({})"}
    found = [
        (titles[part].format(counted(metrics[part]["rows"], "row")), metrics[part])
        for part in titles
        if metrics[part]
    ]
    return [*found, (f"baseline on the {baseline['on']} rows: {baseline['name']}", baseline)]


def members(model: "Model", metric: str) -> list[Member]:
    """Return the models that a blend tried, the largest share of the answer first."""
    summary, names = model.fitted.summary, source_names(model)
    found = [
        Member(
            name,
            ", ".join(names[one] for one in summary.member_sources[name] if one in names),
            score_text(metric, standing.get(metric)),
            standing["weight"],
        )
        for name, standing in summary.members.items()
    ]
    return sorted(found, key=lambda member: -member.share)


def source_names(model: "Model") -> dict[str, str]:
    """Name what this fit has of the `Summary.member_sources`."""
    if model.reads_texts:
        return {"features": "text", "built": "groups of words"}
    structure = model.context.structure
    built = structure.hypergraph.groups[len(structure.given_groups) :]
    found = {
        "features": "columns" * (not model.featureless),
        "given": "groups" * bool(structure.given_groups),
        "built": "similar rows" * any(group.stop > group.start for group in built),
        "values": "shared values" * bool(model.context.views.families()),
    }
    return {source: name for source, name in found.items() if name}


def weighted_groups(model: "Model") -> dict[str, Weighted]:
    """Describe each group of a model's hyperedges, by its name."""
    groups = {group.name: group for group in model.context.structure.hypergraph.groups}
    given = {group.name for group in model.context.structure.given_groups}
    described = {}
    for name, share in model.group_weights.items():
        if name not in groups:
            what = "links between rows with similar features"
        elif groups[name].graph:
            what = "each row with the rows that it links to"
        else:
            what = counted(groups[name].stop - groups[name].start, "group")
            built = name not in given and groups[name].stop > groups[name].start
            if built:
                kind = model.context.structure.origin(groups[name].start, -1).kind
                what += " of similar rows" if kind == "neighbors" else " of rows that share a value"
        title = "columns" if name == Views.SINGLE and name not in given else name
        described[name] = Weighted(title, what, share)
    return described


def rows_in_no_given_group(model: "Model") -> str | None:
    """Say how many rows only built hyperedges hold, since those would hide a gap in the files."""
    hypergraph, given = model.context.structure.hypergraph, model.context.structure.given_groups
    if not given or len(given) == len(hypergraph.groups):
        return None
    # The given groups come first.
    held = hypergraph.incidence()[:, : given[-1].stop].sum(axis=1)
    count = int((held == 0).sum()) - model.context.n_isolated
    answered = "so only their columns and similar rows say anything about them"
    return f"{counted(count, 'row')} in none of your groups, {answered}" if count > 0 else None


def view_title(name: str) -> str:
    """Return what a view is called among several. A table has only its single columns beside it."""
    return "other columns" if name == Views.SINGLE else name
