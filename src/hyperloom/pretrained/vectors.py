"""Encode texts or pictures in batches, each of them only once."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from typing import Any

import numpy as np
import torch

from hyperloom.errors import InputError
from hyperloom.pretrained.cache import VectorCache
from hyperloom.pretrained.hub import Checkpoint, locate
from hyperloom.pretrained.pictures import PictureEncoder
from hyperloom.pretrained.texts import TextEncoder
from hyperloom.progress import tracked

_ENCODERS: dict[str, Any] = {"text": TextEncoder, "image": PictureEncoder}
_BATCH = 32
_RECIPE = 1
"""Raise this when the same model and content would give another vector, to retire the caches."""

_HOW: ContextVar[tuple[Any, bool]] = ContextVar("encoding", default=("cpu", False))


@contextmanager
def encoding_on(device: torch.device, verbose: bool) -> Iterator[None]:
    """Set where `encode` runs in this thread, and whether it draws a progress bar."""
    token = _HOW.set((device, verbose))
    try:
        yield
    finally:
        _HOW.reset(token)


def encode(
    kind: str, items: Sequence[str], model: str, revision: str | None = None
) -> tuple[np.ndarray, Checkpoint]:
    """Return a vector for each text or each picture's path, and the model that made them."""
    # Keys come first, so that a bad picture is reported before a download.
    keys = [_ENCODERS[kind].key(item) for item in items]
    checkpoint = locate(model, revision)
    recipe = f"{kind} {checkpoint.revision} {_RECIPE}"
    cache = VectorCache(hashlib.sha256(recipe.encode()).hexdigest()[:32])
    vectors = cache.read(keys)
    wanted = {key: item for key, item in zip(keys, items, strict=True) if key not in vectors}
    # Texts of like length need little padding.
    order = sorted(wanted, key=lambda key: len(wanted[key]))
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    device, verbose = _HOW.get()
    for batch in tracked(batches, f"Encoding {kind}s" if verbose and batches[1:] else None):
        found = _run(kind, checkpoint, device, [wanted[key] for key in batch])
        cache.write(new := dict(zip(batch, found, strict=True)))
        vectors |= new
    return np.array([vectors[key] for key in keys]), checkpoint


def _run(kind: str, checkpoint: Checkpoint, device: Any, items: list[str]) -> np.ndarray:
    try:
        encoder = _loaded(kind, checkpoint, device)
        with torch.inference_mode():
            return encoder(items).cpu().numpy()
    except InputError:
        raise
    except (TypeError, ValueError, AttributeError, LookupError) as error:
        raise InputError(
            f"The pretrained model {checkpoint.name!r} cannot encode {kind}s ({error}). Name "
            "another, or correct the column's kind with --column NAME=KIND."
        ) from None


@lru_cache(maxsize=2)
def _loaded(kind: str, checkpoint: Checkpoint, device: Any) -> Any:
    """Keep a model of texts and one of pictures, so that each request need not load them."""
    return _ENCODERS[kind](checkpoint, device)
