"""The model file: a tree of plain values and arrays in one safetensors file, with no pickle.

The tree is JSON under the metadata key ``hyperloom``, beside the format version and a SHA-256 of
the tree and all tensors. An array stands in the tree as a reference to its tensor.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from hyperloom.errors import InputError
from hyperloom.io.atomic import replacing
from hyperloom.io.tree import checksum, pack, unpack

FORMAT_VERSION = 2
MODEL_FILE = "model.safetensors"
"""Its name in a folder of results."""
_KEY = "hyperloom"
_MAPPED_ABOVE = 1 << 29


def write_model(content: dict[str, Any], path: Path) -> None:
    """Write `content` to `path`, which afterwards holds the old file or the whole new one."""
    tensors: dict[str, np.ndarray] = {}
    tree = pack(content, tensors)
    header = {"format": FORMAT_VERSION, "sha256": checksum(tree, tensors), "content": tree}
    with replacing(path) as draft:
        draft.touch()
        mode = draft.stat().st_mode  # safetensors makes its files private, whatever the umask.
        try:
            save_file(tensors, draft, {_KEY: json.dumps(header)})
        except SafetensorError as error:
            raise OSError(str(error)) from None
        draft.chmod(mode)


def read_model(path: Path) -> dict[str, Any]:
    """Return what `write_model` was given, and its ``format``, once the checksum is verified."""
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name a saved model, or a folder that fit wrote.")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            if header["format"] not in range(1, FORMAT_VERSION + 1):
                raise InputError(
                    f"it has format version {header['format']}, and this release reads up to "
                    f"{FORMAT_VERSION}, so it needs a newer hyperloom"
                )
            tensors = {name: _tensor(file, name, path) for name in file.keys()}  # noqa: SIM118
        if header["sha256"] != checksum(header["content"], tensors):
            raise InputError("its checksum does not match, so it is damaged or was altered")
        return unpack(header["content"], tensors) | {"format": header["format"]}
    except InputError as error:
        raise InputError(f"{path} cannot be opened: {str(error).rstrip('.')}.") from None
    except (SafetensorError, OSError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is truncated, or is not a hyperloom model file ({error!r}). Copy it again."
        ) from None


def _tensor(file: Any, name: str, path: Path) -> np.ndarray:
    """Return a tensor, which stays on disk if it is a large float32 matrix, as features are."""
    about = file.get_slice(name)
    shape = tuple(about.get_shape())
    if about.get_dtype() != "F32" or len(shape) != 2 or 4 * math.prod(shape) <= _MAPPED_ABOVE:
        return file.get_tensor(name)
    # The library has checked the offsets, but gives NumPy only copies.
    with path.open("rb") as stream:
        length = int.from_bytes(stream.read(8), "little")
        start, _ = json.loads(stream.read(length))[name]["data_offsets"]
        return np.asarray(np.memmap(stream, "<f4", "r", 8 + length + start, shape))
