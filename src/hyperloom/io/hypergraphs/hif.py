"""The Hypergraph Interchange Format (Coll et al., 2025), checked as its JSON schema checks it."""

import json
import math
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.files import ending, parse_json, read_text
from hyperloom.io.hypergraphs.records import Records, text_ids
from hyperloom.io.limits import MAX_DEPTH


def _is_id(value: Any) -> bool:
    return type(value) in (str, int) or (type(value) is float and value.is_integer())


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= sys.float_info.max


_LIST = (lambda value: isinstance(value, list), "a list")
_OBJECT = (lambda value: isinstance(value, dict), "an object")
_ID = (_is_id, "a string or an integer")
_SHARED = {"weight": (_is_number, "a finite number"), "attrs": _OBJECT}
_TOP = {
    "network-type": (("undirected", "directed", "asc").__contains__, "undirected, directed or asc"),
    "metadata": _OBJECT,
    **dict.fromkeys(["nodes", "edges", "incidences"], _LIST),
}
_DIRECTION = {"direction": (("head", "tail").__contains__, "head or tail")}
# For each level: its list in the file, the ids that a record needs, and its other fields.
_LISTS: dict[str, tuple[str, list[str], dict[str, Any]]] = {
    "node": ("nodes", ["node"], _SHARED),
    "hyperedge": ("edges", ["edge"], _SHARED),
    "membership": ("incidences", ["edge", "node"], _SHARED | _DIRECTION),
}


def is_hif(path: Path, encoding: str | None = None) -> bool:
    """Whether a file is meant as HIF. The ending ``.json`` may also be a table."""
    if ending(path) != ".json" or ".hif.json" in path.name.lower():
        return ending(path) in (".hif", ".json")
    text = read_text(path, encoding)[0].strip()
    return text == "{}" or bool(re.match(r'(?s)\{.*?"(incidences|network-type)"\s*:', text))


def read_hif(path: Path, encoding: str | None) -> Records:
    text, repairs = read_text(path, encoding)
    try:
        document = parse_json(text)
    except ValueError as error:
        raise InputError(
            f"{path.name} is not valid JSON ({error}). Correct it, or export it again."
        ) from None
    records = from_document(document, path.name)
    records.repairs += repairs
    return records


def from_document(document: Any, name: str) -> Records:
    """Return the records of a parsed HIF file."""
    if fault := _fault(document, _TOP, ["incidences"]):
        raise InputError(f"{name} is not valid HIF: the top level {fault}.")
    for key, required, optional in _LISTS.values():
        fields = dict.fromkeys(required, _ID) | optional
        for position, item in enumerate(document.get(key, [])):
            if fault := _fault(item, fields, required):
                raise InputError(f"{name} is not valid HIF: {key}[{position}] {fault}.")

    incidences, repairs = document["incidences"], list[str]()
    nodes = _merged(document.get("nodes", []), "node", name, repairs)
    edges = _merged(document.get("edges", []), "edge", name, repairs)
    listed = len(nodes)
    for item in incidences:
        nodes.setdefault(item["node"], {})
        edges.setdefault(item["edge"], {})
    inferred = len(nodes) > listed
    if inferred and nodes.keys() == set(range(len(nodes))):
        nodes, inferred = dict(sorted(nodes.items())), False
    # The schema counts 1.0 as an integer.
    ids = [[key if isinstance(key, str) else int(key) for key in part] for part in (nodes, edges)]
    records = Records(
        name,
        ids[0],
        ids[1],
        _positions(ids[0], incidences, "node"),
        _positions(ids[1], incidences, "edge"),
        header={
            "network-type": document.get("network-type", "undirected"),
            "metadata": _plain(document.get("metadata", {}), name),
        },
        order_inferred=inferred,
        repairs=repairs,
    )
    _weigh_by_attribute(list(edges.values()), name, repairs)
    for level, items in zip(_LISTS, (nodes.values(), edges.values(), incidences), strict=True):
        if any("weight" in item for item in items):
            records.weights[level] = np.array([item.get("weight") for item in items], float)
        if any("attrs" in item for item in items):
            records.attrs[level] = [_plain(item.get("attrs"), name) for item in items]
    if any("direction" in item for item in incidences):
        records.directions = [item.get("direction") for item in incidences]
    return records


def write_hif(records: Records, path: Path) -> None:
    """Write one record a line. Every node and hyperedge is listed, which keeps their order."""
    nodes, edges = _ids(records.nodes, "node"), _ids(records.edges, "hyperedge")
    columns: dict[str, dict[str, Any]] = {
        "node": {"node": nodes},
        "hyperedge": {"edge": edges},
        "membership": {
            "edge": [edges[column] for column in records.columns.tolist()],
            "node": [nodes[row] for row in records.rows.tolist()],
            "direction": records.directions,
        },
    }
    for level, weights in records.weights.items():
        columns[level]["weight"] = [_plain(weight, path.name) for weight in weights.tolist()]
    if not records.header and "hyperedge" in records.weights:
        # xgi looks for a hyperedge's weight among its attributes, and nowhere else.
        columns["hyperedge"]["attrs"] = [{"weight": w} for w in columns["hyperedge"]["weight"]]
    for level, attrs in records.attrs.items():
        columns[level]["attrs"] = attrs
    as_json = json.JSONEncoder(allow_nan=False).encode
    with path.open("w", encoding="ascii", newline="\n") as file:
        file.write(as_json(records.header or {"network-type": "undirected"}).removesuffix("}"))
        for level, (key, _, _) in _LISTS.items():
            file.write(f',\n"{key}": [\n')
            file.write(",\n".join(map(as_json, _items(columns[level]))))
            file.write("\n]")
        file.write("}\n")


def _fault(item: Any, fields: dict[str, Any], required: list[str]) -> str | None:
    if not isinstance(item, dict):
        return f"is {item!r:.40}, but must be an object with {' and '.join(map(repr, required))}"
    for key, value in item.items():
        if key not in fields:
            home = "attrs" if "attrs" in fields else "metadata"
            return f"has the unknown field {key!r:.60}. Remove it, or move it into {home!r}"
        if not fields[key][0](value):
            return f"has {key!r}: {value!r:.60}, which must be {fields[key][1]}"
    for key in required:
        if key not in item:
            return f"lacks the required field {key!r}. Add it"
    return None


def _merged(items: list[Any], key: str, name: str, repairs: list[str]) -> dict[Any, Any]:
    """Return the records by id. The schema lets an id come twice."""
    merged: dict[Any, Any] = {}
    for item in items:
        if (earlier := merged.get(item[key])) and "attrs" in earlier:
            item = item | {"attrs": earlier["attrs"] | item.get("attrs", {})}
        merged[item[key]] = (earlier or {}) | item
    if repeats := len(items) - len(merged):
        repairs.append(f"{name}: merged {counted(repeats, 'repeated ' + key)}; later values win.")
    return merged


def _positions(ids: list[Any], incidences: list[Any], key: str) -> np.ndarray:
    position_of = {one: position for position, one in enumerate(ids)}
    return np.array([position_of[item[key]] for item in incidences], dtype=np.int64)


def _weigh_by_attribute(edges: list[Any], name: str, repairs: list[str]) -> None:
    """Take up the weights that xgi writes among a hyperedge's attributes."""
    weights = [_plain(edge.get("attrs", {}).get("weight"), name) for edge in edges]
    taken = [
        edge.setdefault("weight", weight)
        for edge, weight in zip(edges, weights, strict=True)
        if "weight" not in edge and _is_number(weight)
    ]
    if taken:
        repairs.append(f"{name}: the attribute 'weight' weighs {counted(len(taken), 'hyperedge')}.")


def _plain(value: Any, name: str, depth: int = 0) -> Any:
    """Return `value` as strict JSON holds it: NaN is null, and what JSON lacks is text."""
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > MAX_DEPTH:
        raise InputError(f"{name} nests attributes more than {MAX_DEPTH} deep. Flatten them.")
    if isinstance(value, np.generic | np.ndarray):
        return _plain(value.tolist(), name, depth + 1)
    if isinstance(value, Mapping):
        return {str(key): _plain(part, name, depth + 1) for key, part in value.items()}
    if isinstance(value, list | tuple | set):
        return [_plain(part, name, depth + 1) for part in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return str(value)


def _ids(ids: Sequence[Any], level: str) -> Sequence[Any]:
    if set(map(type, ids)) <= {str, int}:
        return ids
    notify(f"HIF ids are strings or integers, so the {level} ids are written as text.")
    return list(text_ids(ids, level, "The hypergraph").to_pylist())


def _items(columns: dict[str, Any]) -> Iterator[dict[str, Any]]:
    columns = {key: values for key, values in columns.items() if len(values)}
    for values in zip(*columns.values(), strict=True):
        yield {key: value for key, value in zip(columns, values, strict=True) if value is not None}
