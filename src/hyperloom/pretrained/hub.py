"""Find a Hugging Face model in a folder or on the hub, and load it without running its code."""

import hashlib
import os
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from hyperloom.errors import InputError, notify
from hyperloom.pretrained.cache import cache_home

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
"""Settings, vocabularies and weights. Neither pickles nor code are fetched."""


class Checkpoint(NamedTuple):
    """One exact version of a model, on this machine."""

    name: str
    """Its name on the hub, or the absolute path of its folder."""
    revision: str
    """The hub's commit, or a checksum of the folder's files."""
    folder: Path

    def load(self, loader: str, **options: Any) -> Any:
        """Return the part that a class of transformers, such as ``AutoTokenizer``, reads."""
        transformers = optional("transformers")
        with _quietly(transformers.logging):
            try:
                load = getattr(transformers, loader).from_pretrained
                return load(self.folder, trust_remote_code=False, local_files_only=True, **options)
            except Exception as error:  # Each kind of damage raises a type of its own.
                raise _unusable(self.name, error) from None

    def network(self) -> Any:
        import torch

        # Layers that the weights lack, such as a pooler, draw from the global generator.
        with torch.random.fork_rng(devices=[]):
            return self.load("AutoModel", use_safetensors=True).float().eval()


def locate(name: str | os.PathLike[str], revision: str | None = None) -> Checkpoint:
    """Return a model, after downloading it if need be. With a `revision`, no other will do."""
    folder = Path(name).expanduser()
    # A recorded name is a folder's only if it is absolute.
    if not folder.is_absolute() and (revision or not (folder.is_dir() or str(name)[:1] == ".")):
        folder = _snapshot(name := os.fspath(name), revision)
        return Checkpoint(name, folder.name, _with_weights(folder, name))
    name = str(folder := folder.resolve())
    files = {file for pattern in _FILES for file in _with_weights(folder, name).glob(pattern)}
    found = _checksum(tuple((file, file.stat().st_mtime_ns) for file in sorted(files)))
    if revision not in (None, found):
        raise InputError(
            f"The files in {name} have changed since the fit. Put the old ones back, or fit again."
        )
    return Checkpoint(name, found, folder)


def optional(module: str) -> Any:
    """Import a module of the extra ``pretrained``."""
    try:
        return import_module(module)
    except ImportError:
        raise InputError(
            "Pretrained models need more packages. Run: pip install 'hyperloom[pretrained]'"
        ) from None


def _snapshot(name: str, revision: str | None) -> Path:
    hub = optional("huggingface_hub")
    options = {"repo_id": name, "revision": revision, "allow_patterns": _FILES}
    # Another program may have left a part of the files in the hub's cache, such as all but the
    # pooling's settings. So a mark says which revisions were fetched from here.
    marks = cache_home() / "fetched"
    try:
        with suppress(FileNotFoundError):
            folder = Path(hub.snapshot_download(**options, local_files_only=True))
            if (marks / folder.name).exists() and _has_weights(folder):
                return folder
        notify(f"Downloading the pretrained model {name} from Hugging Face.")
        folder = Path(hub.snapshot_download(**options))
    except Exception as error:  # The hub's client raises the errors of its HTTP library too.
        raise _unusable(name, error) from None
    with suppress(OSError):
        (marks / folder.name).mkdir(parents=True, exist_ok=True)
    return folder


def _has_weights(folder: Path) -> bool:
    return any(folder.glob(_FILES[-1]))


def _with_weights(folder: Path, name: str) -> Path:
    if not folder.is_dir():
        raise InputError(f"There is no folder {name}, where the pretrained model should be.")
    if not _has_weights(folder):
        raise InputError(
            f"The pretrained model {name} has no model.safetensors. Weights in other formats can "
            "run code, so they are never loaded. Name another model, or convert this one."
        )
    return folder


@lru_cache(maxsize=16)
def _checksum(files: tuple[tuple[Path, int], ...]) -> str:
    """Hash the files. Their times are there so that a changed one is read again."""
    digest = hashlib.sha256()
    for path, _ in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@contextmanager
def _quietly(logging: Any) -> Iterator[None]:
    """Hide transformers' bar and its report of the layers that go unused."""
    level, had_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bar:
            logging.enable_progress_bar()


def _unusable(name: str, error: Exception) -> InputError:
    cause = textwrap.shorten(str(error), 200, placeholder=" ..").removesuffix(".")
    return InputError(
        f"Cannot load the pretrained model {name!r}: {cause}. Name a folder or a model on Hugging "
        "Face that has safetensors weights and needs no code of its own."
    )
