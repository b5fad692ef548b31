"""Plain values, arrays and hypergraphs as a JSON tree beside named tensors, with no pickle.

Model files, checkpoints and the messages between processes all take this form.
"""

import hashlib
import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import as_matrix
from hyperloom.errors import InputError, notify
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.io import scalars


def fields_of(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name. Unlike `dataclasses.asdict`, it copies nothing."""
    return {field.name: getattr(value, field.name) for field in fields(value)}


def fingerprint(value: Any) -> str:
    """Return a text that changes when `value` does."""
    tensors: dict[str, np.ndarray] = {}
    return checksum(pack(value, tensors), tensors)


def checksum(tree: Any, tensors: dict[str, np.ndarray]) -> str:
    """Return the SHA-256 of what `pack` made."""
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        for block in disk.blocks(tensor.reshape(-1)):
            digest.update(block.view(np.uint8).data)
    return digest.hexdigest()


def pack(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """Return JSON in which every container is ``{kind: content}``, adding arrays to `tensors`."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        return {"time": [value.dtype.name, int(value.astype(np.int64))]}
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Path):
        value = str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {"dict": [[pack(part, tensors) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [pack(v, tensors) for v in value]}
    if isinstance(value, Hypergraph):
        return {"hypergraph": pack(value.__getstate__(), tensors)}
    if sp.issparse(value):
        value = sp.csr_array(value)
        return {"csr": pack([value.data, value.indices, value.indptr, value.shape], tensors)}
    if not isinstance(value, np.ndarray):
        if parts := scalars.to_parts(value):
            return {"scalar": pack(parts, tensors)}
        raise InputError(
            f"A model file cannot hold {value!r}. Use text or numbers for ids, classes and "
            "column names."
        )
    if value.dtype.kind in "mM":
        return {"times": pack([value.dtype.name, value.astype(np.int64)], tensors)}
    if value.dtype.kind in "OU":
        # A million ids would not fit the header, so they go into a tensor of bytes.
        items = value.tolist()
        if not set(map(type, items)) <= {str, int}:
            items = [pack(_plain(item), tensors) for item in items]
        text = np.frombuffer(json.dumps(items).encode(), dtype=np.uint8)
        return {"objects" if value.dtype == object else "strings": pack(text, tensors)}
    if value.dtype.kind not in "biuf":
        raise InputError(
            f"A model file cannot hold values of type {value.dtype}. Use text instead."
        )
    # An array that several parts of a model share is kept once.
    name = next((name for name, other in tensors.items() if other is value), str(len(tensors)))
    tensors[name] = np.require(value, requirements="C")
    return {"tensor": name}


def _plain(item: Any) -> Any:
    """Return an id or a class as it is, or as text if it is of a type that no file holds."""
    basic = str | int | float | tuple | np.number | np.bool_ | np.datetime64
    if item is None or isinstance(item, basic) or scalars.to_parts(item):
        return item
    notify(f"The model file holds ids or classes of the type {type(item).__name__} as text.")
    return str(item)


def unpack(tree: Any, tensors: dict[str, np.ndarray]) -> Any:
    """Return the value that `pack` was given."""
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind == "tensor":
        return tensors[content]
    if kind == "time":
        return np.int64(content[1]).astype(content[0])
    if kind == "dict":
        return {unpack(key, tensors): unpack(value, tensors) for key, value in content}
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(unpack(item, tensors) for item in content)
    content = unpack(content, tensors)
    if kind == "scalar":
        return scalars.from_parts(*content)
    if kind == "times":
        return content[1].astype(content[0])
    if kind == "hypergraph":
        return Hypergraph(**content | {"groups": [Group(*group) for group in content["groups"]]})
    if kind == "csr":
        return as_matrix(sp.csr_array(tuple(content[:3]), content[3]), "a matrix in it")
    items = json.loads(content.tobytes())
    if dict in set(map(type, items)):
        items = [unpack(item, tensors) for item in items]
    objects = np.fromiter(items, object, len(items))
    return objects.astype(str) if kind == "strings" else objects
