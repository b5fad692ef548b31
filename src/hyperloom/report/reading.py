"""How the input was read, as rows under titles. The terminal and the page both show them."""

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, TypeAlias

from hyperloom.errors import counted
from hyperloom.features import Encoder
from hyperloom.features.pretrained import PretrainedFeaturizer
from hyperloom.io.tables import listed
from hyperloom.report import wording

if TYPE_CHECKING:
    from hyperloom.model import Model

Reading: TypeAlias = dict[str, list[list[str]]]

NO_IDS = ["id", "none, so the ids are row numbers, from 0"]
_READINGS = {
    "number": "numbers",
    "date": "dates",
    "category": "categories",
    "code": "numbers",
    "list": "lists",
    "image": "pictures",
    "empty": "left out, empty",
    "unique": "left out, like ids or names",
}


def how_read(model: "Model", roles: Mapping[str, str], repairs: list[str]) -> Reading:
    """`roles` says what each column that is no feature was used for."""
    encoders = {} if model.reads_texts else model.context.views.given
    notes = [*map(list, model.fitted.summary.notes)]
    numbered = [NO_IDS] * ("id" not in roles.values())
    groups = {"Words": notes} if model.reads_texts else {"Groups": _structure(model) + notes}
    return {
        "Columns": numbered + _columns(roles, encoders) + _pretrained(model),
        "Repairs": [[line] for line in (*repairs, *_filled_gaps(encoders))],
        **groups,
    }


def _columns(roles: Mapping[str, str], encoders: Mapping[str, Encoder]) -> list[list[str]]:
    columns = defaultdict(list)
    for name, role in roles.items():
        columns[role].append(name)
    matrices = []
    for view, encoder in encoders.items():
        prefix = f"{view}: " if len(encoders) > 1 else ""
        if encoder.columns is None:
            matrices.append([f"{prefix}numbers", counted(encoder.n_inputs, "column")])
        for column in encoder.columns or []:
            counts = column.kind == "number" and encoder.scaler and encoder.scaler.counts
            read_as = "counts" if counts else _READINGS.get(column.kind) or column.kind
            columns[prefix + read_as].append(str(column.name))
            if column.kind == "code":
                columns[prefix + "also as categories"].append(str(column.name))
    return [*([read_as, listed(names)] for read_as, names in columns.items()), *matrices]


def _pretrained(model: "Model") -> list[list[str]]:
    encoders = [] if model.reads_texts else model.context.views.encoders.values()
    return [
        ["encoder", f"{listed([str(column.name)])}: {found.encoder}, revision {found.revision[:8]}"]
        for column in (column for encoder in encoders for column in encoder.columns or [])
        if isinstance(found := column.featurizer, PretrainedFeaturizer)
    ]


def _filled_gaps(encoders: Mapping[str, Encoder]) -> list[str]:
    gaps = [c for e in encoders.values() for c in e.columns or [] if c.gaps]
    lines = []
    for kinds, cure in (
        (("number", "code", "date"), "filled with the column's mean"),
        (("category", "list"), "given no category"),
    ):
        if found := [column for column in gaps if column.kind in kinds]:
            total = counted(sum(column.gaps for column in found), "gap")
            lines.append(f"{total} {cure}, in {listed([str(column.name) for column in found])}.")
    return lines


def _structure(model: "Model") -> list[list[str]]:
    if not model.context.structure.has_hyperedges:
        return [["given", "none"]]
    groups = wording.weighted_groups(model).values()
    rows = [
        [title, what + f", {share:.0%} of a row's links" * (len(groups) > 1)]
        for title, what, share in groups
    ]
    if shares := model.rows.outputs.edge_attention:
        attention = ", ".join(f"{kind} {share:.0%}" for kind, share in shares.items())
        rows.append(["dynamic", f"groups are rebuilt in each layer; attention to {attention}"])
    if count := model.context.n_isolated:
        rows.append(["alone", f"{counted(count, 'row')} in no group"])
    if model.task and (count := model.n_unreached):
        reason = "no group leads from them to a label, so they got the average of the labels"
        rows.append(["unreached", f"{counted(count, 'row')}: {reason}"])
    if ungrouped := wording.rows_in_no_given_group(model):
        rows.append(["no group", ungrouped])
    if residual := model.context.structure.residual:
        rows.append(["own values", f"a row keeps {residual:.0%}, and takes the rest from others"])
    return rows
