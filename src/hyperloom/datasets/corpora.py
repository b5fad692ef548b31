"""The five text corpora of the HyperGAT paper, with their published splits."""

import gzip
from typing import NamedTuple

import numpy as np

from hyperloom.datasets.download import data_home, fetch
from hyperloom.errors import InputError, notify

_FILES = {
    "r8": ("hypergat/R8_labels.txt", "hypergat/R8_corpus.txt"),
    "r52": ("hypergat/R52_labels.txt", "hypergat/R52_corpus.txt"),
    "ohsumed": ("textgcn/ohsumed.txt", "textgcn/corpus/ohsumed.txt"),
    "mr": ("textgcn/mr.txt", "textgcn/corpus/mr.txt"),
    "20ng": ("textgcn/20ng.txt", "textgcn/corpus/20ng.txt.gz"),
}
CORPORA = tuple(_FILES)


class Corpus(NamedTuple):
    """Raw texts, their classes by name, and the positions of the training and the test texts."""

    texts: np.ndarray
    labels: np.ndarray
    train: np.ndarray
    test: np.ndarray


def load_corpus(name: str) -> Corpus:
    """Return the corpus `name`, one of `CORPORA`."""
    if name not in _FILES:
        raise InputError(f"There is no corpus {name!r}. The names are {', '.join(CORPORA)}.")
    label_file, text_file = _FILES[name]
    rows = [line.split("\t") for line in _lines(fetch(label_file).read_bytes())]
    # A copy that was rebuilt from the original collection stands in for the authors' file.
    path = (data_home() / text_file).with_suffix(".rebuilt.txt")
    if path.exists():
        notify(f"Using {path.name} in place of the authors' file.")
    else:
        path = fetch(text_file)
    texts = _lines(
        gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    )
    if len(texts) != len(rows):
        raise InputError(
            f"{path} has {len(texts):,} lines for {len(rows):,} labels. Delete it to get it anew."
        )
    is_test = np.array([split.endswith("test") for _, split, _ in rows])
    return Corpus(
        np.array(texts, dtype=object),
        np.array([label for *_, label in rows], dtype=object),
        np.flatnonzero(~is_test),
        np.flatnonzero(is_test),
    )


def _lines(content: bytes) -> list[str]:
    # Texts hold other characters that Python takes for line ends.
    return [line.strip().decode("latin-1") for line in content.removesuffix(b"\n").split(b"\n")]
