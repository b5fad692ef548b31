"""The files that the commands write, and the checks that come before any work."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.cli.options import Files
from hyperloom.errors import InputError
from hyperloom.io.files import split_spec


def check_targets(targets: Iterable[Path], force: bool, files: Files | None = None) -> None:
    """Refuse to replace an input, a folder, or without `force` anything at all."""
    inputs = []
    if files is not None:
        inputs = [files.table, *(split_spec(spec)[0] for spec in (*files.members, *files.edges))]
        inputs += map(Path, files.hypergraphs)
        inputs += [Path(view.partition("=")[2]) for view in files.views]
    for target in targets:
        if blocker := next((path for path in target.parents if path.is_file()), None):
            raise InputError(f"{blocker} is a file, but a folder is needed there. Write elsewhere.")
        if not target.exists():
            continue
        if target.is_dir() or any(path.exists() and path.samefile(target) for path in inputs):
            what = "a folder" if target.is_dir() else "one of the input files"
            raise InputError(f"{target} is {what}, and will not be replaced. Write elsewhere.")
        if not force:
            raise InputError(
                f"{target} already exists. Pass --force to replace it, or write elsewhere."
            )


def predictions(ids: pd.Index, classes: np.ndarray, probabilities: np.ndarray) -> pd.DataFrame:
    """Return the table of answers: id, prediction, confidence, and one probability per class."""
    best = pd.Categorical.from_codes(probabilities.argmax(axis=1), classes)
    probabilities = probabilities.astype(np.float32)
    return pd.DataFrame(
        {
            "id": ids,
            "prediction": best,
            "confidence": probabilities.max(axis=1),
            **{f"p_{name}": column for name, column in zip(classes, probabilities.T, strict=True)},
        }
    )


def embeddings(ids: pd.Index, vectors: np.ndarray) -> pd.DataFrame:
    """Return the table of vectors: id, and one column per dimension."""
    frame = pd.DataFrame(vectors, columns=[f"dim_{i}" for i in range(vectors.shape[1])])
    frame.insert(0, "id", ids)
    return frame
