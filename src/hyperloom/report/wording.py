"""The descriptions of a fit that the terminal and the page share."""

from typing import TYPE_CHECKING, Any, NamedTuple

from hyperloom.errors import counted
from hyperloom.features import Views

if TYPE_CHECKING:
    from hyperloom.model import Model


class Weighted(NamedTuple):
    """A group of hyperedges: its title, what it holds, and its share of the weight."""

    title: str
    what: str
    share: float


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
    nodes, n_edges = counted(len(model.rows.ids), "node"), model.context.main_groups[-1].stop
    width = model.rows.outputs.embedding.shape[1]
    return f"Embedded {nodes} and {counted(n_edges, 'hyperedge')} in {width} dimensions"


def score_rows(metrics: dict[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    """Return each score of ``metrics.json`` with its title, the baseline's last."""
    if (baseline := metrics["baseline"]) is None:
        return []
    titles = {"validation": "validation, {} held out to choose with", "test": "test, {}"}
    found = [
        (titles[part].format(counted(metrics[part]["rows"], "row")), metrics[part])
        for part in titles
        if metrics[part]
    ]
    return [*found, (f"baseline on the {baseline['on']} rows: {baseline['name']}", baseline)]


def ranked_members(metrics: dict[str, Any]) -> list[tuple[str, dict[str, float]]]:
    """Return a blend's members with their standings, the weightiest first."""
    return sorted(metrics.get("members", {}).items(), key=lambda item: -item[1]["weight"])


def weighted_groups(model: "Model") -> dict[str, Weighted]:
    """Describe each group of a model's hyperedges, by its name."""
    groups = {group.name: group for group in model.context.structure.hypergraph.groups}
    given = {group.name for group in model.context.structure.given_groups}
    described = {}
    for name, share in model.group_weights.items():
        if name not in groups:
            what = "a probability graph"
        elif groups[name].graph:
            what = "each row's neighbours in the graph"
        else:
            what = counted(groups[name].stop - groups[name].start, "hyperedge")
            built = name not in given and groups[name].stop > groups[name].start
            if built and model.context.structure.origin(groups[name].start, -1).kind == "neighbors":
                what += " of nearest neighbours"
        title = "features" if name == Views.SINGLE and name not in given else name
        described[name] = Weighted(title, what, share)
    return described


def left_out_of_given(model: "Model") -> str | None:
    """Say how many rows only built hyperedges hold, since those would hide a gap in the files."""
    hypergraph, given = model.context.structure.hypergraph, model.context.structure.given_groups
    if not given or len(given) == len(hypergraph.groups):
        return None
    # The given groups come first.
    held = hypergraph.incidence()[:, : given[-1].stop].sum(axis=1)
    count = int((held == 0).sum()) - model.context.n_isolated
    return f"{counted(count, 'row')} in none of the given hyperedges" if count > 0 else None


def view_title(name: str) -> str:
    """Return what a view is called among several. A table has only its single columns beside it."""
    return "other columns" if name == Views.SINGLE else name
