"""One vector for each picture."""

import hashlib
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from hyperloom.errors import InputError
from hyperloom.pretrained.hub import Checkpoint, optional

_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")
"""Pillow knows more, but hands some of them to other programs."""
_MOST_PIXELS = 80_000_000
_LONGEST_SIDE, _MOST_STRETCHED = 1024, 8


class PictureEncoder:
    """A transformer's first token beside the mean of the others, or a feature map's mean."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        network = checkpoint.network()
        self._network, self._device = getattr(network, "vision_model", network).to(device), device
        self._processor = checkpoint.load("AutoImageProcessor")

    @staticmethod
    def key(path: str) -> bytes:
        """Return the checksum of a file, if its header is that of a picture that can be used."""
        with _opened(path), Path(path).open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    def __call__(self, paths: Sequence[str]) -> torch.Tensor:
        pixels = self._processor([_read(path) for path in paths], return_tensors="pt")
        # Not the pooler's output: many checkpoints have no weights for it.
        found = self._network(pixels["pixel_values"].to(self._device)).last_hidden_state
        if found.ndim == 4:
            return found.mean(dim=(2, 3))
        return torch.cat([F.normalize(found[:, 0]), F.normalize(found[:, 1:].mean(dim=1))], dim=1)


def _read(path: str) -> Any:
    """Return a picture upright, in RGB on white, and small enough to keep a batch of them."""
    image = optional("PIL.Image")
    with _opened(path) as picture:
        # Pillow would cut off all above 255. Its older versions call a 16-bit PNG's mode "I".
        if picture.mode.startswith("I;16") or (picture.mode, picture.format) == ("I", "PNG"):
            picture = image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
        picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        picture = optional("PIL.ImageOps").exif_transpose(picture).convert("RGBA")
    # Processors enlarge the shorter side, which would make a thin strip huge.
    size = [max(side, max(picture.size) // _MOST_STRETCHED) for side in picture.size]
    white = image.new("RGBA", picture.size, "white")
    return image.alpha_composite(white, picture).convert("RGB").resize(size)


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    image = optional("PIL.Image")
    too_large = InputError(
        f"The picture {path!r} has over {_MOST_PIXELS:,} pixels. Scale it down, or empty its cell."
    )
    try:
        if not Path(path).is_file():
            raise FileNotFoundError("there is no such file")
        with warnings.catch_warnings(action="ignore", category=image.DecompressionBombWarning):
            picture = image.open(path, formats=_FORMATS)
        with picture:
            if picture.width * picture.height > _MOST_PIXELS:
                raise image.DecompressionBombError
            yield picture
    except image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError) as error:
        known = not isinstance(error, image.UnidentifiedImageError)
        cause = error if known else f"it is none of {', '.join(_FORMATS)}"
        raise InputError(
            f"Cannot read the picture {path!r}: {cause}. Correct the path, replace the file, or "
            "empty its cell."
        ) from None
