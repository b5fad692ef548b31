"""A model's two files: one that can be shared, and one about the fitted rows."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.atomic import replacing
from hyperloom.io.model_file import MODEL_FILE, read_model, write_model
from hyperloom.io.tree import fingerprint
from hyperloom.persist.version1 import upgrade


class Content(NamedTuple):
    """Both files as plain values. `model.Model.content` has their keys."""

    model: dict[str, Any]
    rows: dict[str, Any] | str
    """Or else why the second file is missing."""


def rows_file(path: Path) -> Path:
    """Return where the second file of a model file lies."""
    return path.with_name(path.name.removesuffix(".safetensors") + ".rows.safetensors")


ROWS_FILE = rows_file(Path(MODEL_FILE)).name


def write(content: Content, path: Path) -> None:
    """Write both files. Neither is replaced unless both could be written."""
    node_ids: list[Any] = []

    def without_ids(hypergraph: Hypergraph) -> Hypergraph:
        node_ids.append(hypergraph.node_ids)
        return hypergraph if hypergraph.node_ids is None else hypergraph.replace(nodes=None)

    pair = {"pair": fingerprint([content.model[key] for key in ("task", "fitted", "source")])}
    context = _each_hypergraph(without_ids, content.model["context"])
    with replacing(path) as draft:
        write_model(content.model | pair | {"context": context}, draft)
        if isinstance(content.rows, dict):
            with replacing(rows_file(path)) as second:
                write_model(content.rows | pair | {"node_ids": node_ids}, second)
                if path.exists():  # What was kept private stays so.
                    second.chmod(path.stat().st_mode)


def read(path: Path, with_rows: bool = True) -> Content:
    """Return the content of a model file of any version, or of a folder of results."""
    path = path / MODEL_FILE if path.is_dir() else path
    model = read_model(path)
    try:
        if model["format"] == 1:
            return Content(*upgrade(model))
        rows = _second(path, model["pair"]) if with_rows else f"{rows_file(path)} was not read."
    except (LookupError, TypeError, AttributeError):
        raise InputError(f"{path} holds no hyperloom model. Name one that fit wrote.") from None
    if isinstance(rows, dict):
        ids = iter(rows["node_ids"])
        model["context"] = _each_hypergraph(
            lambda one: one if (nodes := next(ids)) is None else one.replace(nodes=nodes),
            model["context"],
        )
    return Content(model, rows)


def _second(path: Path, pair: str) -> dict[str, Any] | str:
    """Return the second file's content, or what is wrong. New rows are answered either way."""
    second = rows_file(path)
    need = f"The fitted rows of {path.name} are kept in a second file."
    if not second.exists():
        return f"{need} {second} is missing: copy it from where the model was saved."
    try:
        rows = read_model(second)
    except InputError as error:
        return f"{need} {error}"
    other = f"{need} {second} belongs to another model: copy the right one there."
    return rows if rows.get("pair") == pair else other


def _each_hypergraph(change: Callable[[Hypergraph], Hypergraph], tree: Any) -> Any:
    if isinstance(tree, dict):
        return {key: _each_hypergraph(change, value) for key, value in tree.items()}
    if type(tree) is tuple:
        return tuple(_each_hypergraph(change, value) for value in tree)
    return change(tree) if isinstance(tree, Hypergraph) else tree
