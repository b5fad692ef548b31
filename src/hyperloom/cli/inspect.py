"""``hyperloom inspect``: what a table, a matrix, a hypergraph file or a model file holds."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError
from hyperloom.features.columns import infer_kind
from hyperloom.io.files import ending
from hyperloom.io.hypergraphs import formats
from hyperloom.io.hypergraphs.hif import is_hif
from hyperloom.io.hypergraphs.records import Records
from hyperloom.io.model_file import MODEL_FILE
from hyperloom.io.tables import Table, read_table
from hyperloom.io.tables.labels import read_ids
from hyperloom.io.tables.values import read_features
from hyperloom.io.tables.views import MATRIX_ENDINGS, open_matrix
from hyperloom.persist import files

_MOST_SHOWN = 20
_VALUES_AT_ONCE = 2**22


def run_inspect(
    path: Path, encoding: str | None, as_json: bool, header_rows: int | None = None
) -> None:
    """Print what `describe` finds."""
    facts = describe(path, encoding, header_rows)
    if as_json:
        say(json.dumps(facts, default=str))
        return
    columns, repairs = facts.pop("columns", []), facts.pop("repairs", [])
    say(facts.pop("file"))
    shown = {key: value for key, value in facts.items() if value not in (None, [], {})}
    say_table([(key.removeprefix("n_").replace("_", " "), _text(shown[key])) for key in shown])
    if columns:
        heads = ["name", "kind", "missing", "distinct"]
        say()
        say_table([heads, *([_text(column.get(head, "")) for head in heads] for column in columns)])
    for line in (*repairs, *(column["problem"] for column in columns if "problem" in column)):
        say(line)


def describe(
    path: Path, encoding: str | None = None, header_rows: int | None = None
) -> dict[str, Any]:
    """Return what a file holds and how it was read, as JSON values."""
    kind = formats.FORMATS.get(ending(path), formats.MEMBERSHIPS)
    if ending(path) == ".safetensors" or (path / MODEL_FILE).is_file():
        facts = _model(path)
    elif path.suffix.lower() in MATRIX_ENDINGS:
        facts = _matrix(open_matrix(path))
    elif kind is formats.MEMBERSHIPS or (kind is formats.HIF and not is_hif(path, encoding)):
        facts = _table(table := read_table(path, encoding, header_rows))
        if kind is formats.MEMBERSHIPS and table.find("node") and table.find("group"):
            try:
                facts |= _hypergraph(kind.read(path, encoding), kind.name)
            except InputError as error:
                facts["repairs"].append(str(error))
    else:
        facts = _hypergraph(kind.read(path, encoding), kind.name)
    return {"file": str(path), **facts}


def _table(table: Table) -> dict[str, Any]:
    columns = [{"name": column, **_column(table, column)} for column in table.columns]
    return {
        "kind": "table",
        "n_rows": len(table),
        "n_columns": len(columns),
        "separator": table.conventions.separator or None,
        "columns": columns,
        "repairs": table.repairs,
    }


def _column(table: Table, column: str) -> dict[str, Any]:
    """Read one column as `fit` would. Its fault is reported, so that the others are still seen."""
    try:
        if column == table.find("id") and table.text(column).is_unique:
            kind, values = "id", pd.Series(read_ids(table, column)[1])
        else:
            values = read_features(table, [column])[column]
            kind = "number" if (kind := infer_kind(values)) == "code" else kind
    except InputError as error:
        return {"kind": "unreadable", "problem": str(error)}
    known = values.dropna()
    distinct = (known.map(repr) if known.dtype == object else known).nunique()
    return {"kind": kind, "missing": len(values) - len(known), "distinct": int(distinct)}


def _matrix(matrix: Any) -> dict[str, Any]:
    values = matrix.tocoo().data if sp.issparse(matrix) else matrix.ravel("K")
    # The file may be larger than memory.
    blocks = np.array_split(values, 1 + len(values) // _VALUES_AT_ONCE)
    counts = np.sum([(np.count_nonzero(b), np.count_nonzero(~np.isfinite(b))) for b in blocks], 0)
    return {
        "kind": "matrix",
        "n_rows": matrix.shape[0],
        "n_columns": matrix.shape[1],
        "type": matrix.dtype.name,
        "sparse": sp.issparse(matrix),
        "n_nonzero": int(counts[0]),
        "n_not_finite": int(counts[1]),
    }


def _hypergraph(records: Records, format_name: str) -> dict[str, Any]:
    matrix = records.incidence()
    sizes = np.bincount(matrix.indices, minlength=matrix.shape[1])
    spread = np.percentile(sizes, [0, 50, 100], method="lower").tolist() if len(sizes) else []
    return {
        "kind": "hypergraph",
        "format": format_name,
        "n_nodes": matrix.shape[0],
        "n_edges": matrix.shape[1],
        "n_memberships": int(matrix.nnz),
        "n_isolated_nodes": int((np.diff(matrix.indptr) == 0).sum()),
        "n_empty_edges": int((sizes == 0).sum()),
        "edge_sizes": dict(zip(["min", "median", "max"], spread, strict=False)),
        "directed": records.directed,
        "weights": [level for level in records.weights if (records.weights_of(level) != 1).any()],
        **{
            f"{level}_attributes": list(dict.fromkeys(chain.from_iterable(filter(None, attrs))))
            for level, attrs in records.attrs.items()
        },
        "repairs": records.repairs,
    }


def _model(path: Path) -> dict[str, Any]:
    model, rows = files.read(path)
    facts = {"kind": "model"} | {key: model[key] for key in ("model", "written_by")}
    if model["task"]:
        kind, state = model["task"]
        facts |= {"task": kind, "metric": state.get("metric", "accuracy")}
        if "classes" in state:
            facts["tags" if kind == "tags" else "classes"] = state["classes"].tolist()
    _, context = (isinstance(rows, dict) and rows["context"]) or model["context"]
    if hypergraph := context.get("structure", ("", {}))[1].get("hypergraph"):
        facts["n_nodes"] = len(rows["ids"]) if isinstance(rows, dict) else None
        facts |= {"n_edges": hypergraph.n_edges, "groups": [g.name for g in hypergraph.groups]}
    return facts | {"keywords": model["keywords"]}


def _text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case dict():
            return ", ".join(f"{key}={part}" for key, part in value.items())
        case list():
            return ", ".join(map(str, value[:_MOST_SHOWN])) + ", ..." * (len(value) > _MOST_SHOWN)
    return str(value)
