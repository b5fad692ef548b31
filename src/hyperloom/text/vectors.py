"""Pretrained word vectors, from a text file or a Hugging Face model."""

import os
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from hyperloom.errors import InputError
from hyperloom.pretrained.hub import locate
from hyperloom.text.ragged import ones_at

_FILE_ENDINGS = (".txt", ".vec")


def read_vectors(source: str | os.PathLike[str], words: Sequence[str]) -> np.ndarray:
    """Return one row for each of `words`, with zeros where `source` has no vector.

    `source` is a GloVe or word2vec text file, or the name or folder of a Hugging Face model.
    """
    path = Path(source).expanduser()
    is_file = path.is_file() or path.suffix in _FILE_ENDINGS
    vectors = _from_file(path, words) if is_file else _from_model(os.fspath(source), words)
    if not vectors.any():
        raise InputError(
            f"{source} has a vector for none of the texts' words. Use vectors of their language, "
            "with a word and its numbers on each line."
        )
    return vectors


def standardized(vectors: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Return unit vectors, less what all words share at these `frequencies`. Zeros stay."""
    units = normalize(vectors)
    if (known := units.any(axis=1)).any():
        units[known] -= np.average(units[known], axis=0, weights=frequencies[known])
    return units


def _from_file(path: Path, words: Sequence[str]) -> np.ndarray:
    wanted, found = set(words), dict[str, np.ndarray]()
    number = width = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                word, _, rest = line.rstrip().partition(" ")
                if not rest or (number == 1 and word.isdigit() and rest.isdigit()):
                    continue  # word2vec opens with the numbers of rows and columns.
                width, key = width or len(rest.split()), word.lower()
                # A few of GloVe's entries are phrases, which have more fields.
                if key in wanted and (word == key or key not in found):
                    if len(fields := rest.split()) > width:
                        continue
                    found[key] = np.array(fields, dtype=np.float32)
                    if len(fields) < width or not np.isfinite(found[key]).all():
                        raise ValueError(f"it does not have {width} finite numbers")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read word vectors from {path}: {error}. Name a text file in UTF-8."
        ) from None
    except ValueError as error:
        raise InputError(
            f"Line {number} of {path} is no word vector: {error}. "
            "Each line needs a word and then its numbers, with spaces between."
        ) from None
    return np.array([found.get(word, np.zeros(width, np.float32)) for word in words])


def _from_model(name: str, words: Sequence[str]) -> np.ndarray:
    """Return the mean of the input embeddings of each word's tokens."""
    checkpoint = locate(name)
    tokenizer, model = checkpoint.load("AutoTokenizer"), checkpoint.network()
    table = model.get_input_embeddings().weight.detach().float().numpy()
    # Some tokenizers mark the start of a word by the space before it.
    split = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"]
    known = [[token for token in row if token != tokenizer.unk_token_id] for row in split]
    starts = np.cumsum([0, *map(len, known)])
    sums = ones_at(list(chain.from_iterable(known)), starts, len(table)) @ table
    return (sums / np.diff(starts).clip(1)[:, None]).astype(np.float32)
