"""The model file: a tree of plain values and arrays in one safetensors file, with no pickle.

The tree is JSON under the metadata key ``hyperloom``, beside the format version and a SHA-256 of
the tree and all tensors. An array stands in the tree as a reference to its tensor.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from hyperloom.arrays import as_matrix
from hyperloom.errors import InputError, notify
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.io.atomic import replacing

FORMAT_VERSION = 1
MODEL_FILE = "model.safetensors"
"""Its name in a folder of results."""
_KEY = "hyperloom"


def write_model(content: dict[str, Any], path: Path) -> None:
    """Write `content` to `path`, which afterwards holds the old file or the whole new one."""
    tensors: dict[str, np.ndarray] = {}
    tree = _pack(content, tensors)
    header = {"format": FORMAT_VERSION, "sha256": _checksum(tree, tensors), "content": tree}
    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors makes its files private, whatever the umask.
        try:
            save_file(tensors, draft, {_KEY: json.dumps(header)})
        except SafetensorError as error:
            raise OSError(str(error)) from None
        draft.chmod(mode)


def read_model(path: Path) -> dict[str, Any]:
    """Return what `write_model` was given, once the version and the checksum have been verified."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name a saved model, or a folder that fit wrote.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if header["format"] != FORMAT_VERSION:
                raise InputError(
                    f"it has format version {header['format']}, and this release reads up to "
                    f"{FORMAT_VERSION}, so it needs a newer hyperloom"
                )
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] != _checksum(header["content"], tensors):
            raise InputError("its checksum does not match, so it is damaged or was altered")
        return _unpack(header["content"], tensors)
    except InputError as error:
        raise InputError(f"{path} cannot be opened: {str(error).rstrip('.')}.") from None
    except (SafetensorError, OSError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is truncated, or is not a hyperloom model file ({error!r}). Copy it again."
        ) from None


def _checksum(tree: Any, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(json.dumps(tree).encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode())
        digest.update(tensor.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _pack(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """Return JSON in which every container is ``{kind: content}``, adding arrays to `tensors`."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Path):
        value = str(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, dict):
        return {"dict": [[_pack(part, tensors) for part in item] for item in value.items()]}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": [_pack(v, tensors) for v in value]}
    if isinstance(value, Hypergraph):
        return {"hypergraph": _pack(value.__getstate__(), tensors)}
    if sp.issparse(value):
        value = sp.csr_array(value)
        return {"csr": _pack([value.data, value.indices, value.indptr, value.shape], tensors)}
    if not isinstance(value, np.ndarray):
        raise InputError(
            f"A model file cannot hold {value!r}. Use text or numbers for ids, classes and "
            "column names."
        )
    if value.dtype.kind in "mM":
        value = value.astype(str)
    if value.dtype.kind in "OU":
        # A million ids would not fit the header, so they go into a tensor of bytes.
        items = [v if type(v) in (str, int) else _pack(_plain(v), tensors) for v in value.tolist()]
        text = np.frombuffer(json.dumps(items).encode(), dtype=np.uint8)
        return {"objects" if value.dtype == object else "strings": _pack(text, tensors)}
    if value.dtype.kind not in "biuf":
        raise InputError(
            f"A model file cannot hold values of type {value.dtype}. Use text instead."
        )
    name = str(len(tensors))
    tensors[name] = np.require(value, requirements="C")
    return {"tensor": name}


def _plain(item: Any) -> Any:
    """Return an id or a class as it is, or as text if it is a date, a range or the like."""
    if item is None or isinstance(item, str | int | float | tuple | np.number | np.bool_):
        return item
    notify(f"The model file holds ids or classes of the type {type(item).__name__} as text.")
    return str(item)


def _unpack(tree: Any, tensors: dict[str, np.ndarray]) -> Any:
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind == "tensor":
        return tensors[content]
    if kind == "dict":
        return {_unpack(key, tensors): _unpack(value, tensors) for key, value in content}
    if kind in ("list", "tuple"):
        return (list if kind == "list" else tuple)(_unpack(item, tensors) for item in content)
    content = _unpack(content, tensors)
    if kind == "hypergraph":
        return Hypergraph(**content | {"groups": [Group(*group) for group in content["groups"]]})
    if kind == "csr":
        return as_matrix(sp.csr_array(tuple(content[:3]), content[3]), "a matrix in it")
    items = (_unpack(item, tensors) for item in json.loads(content.tobytes()))
    objects = np.fromiter(items, dtype=object)
    return objects.astype(str) if kind == "strings" else objects
