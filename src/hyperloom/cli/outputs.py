"""The tables that the commands write, and the files that they must leave alone."""

from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.cli.options import Files
from hyperloom.io.files import split_spec


def input_paths(files: Files) -> list[Path]:
    """Return the files that a command reads, which its results must not replace."""
    return [
        files.table,
        *(split_spec(spec)[0] for spec in (*files.members, *files.edges)),
        *map(Path, files.hypergraphs),
        *(Path(view.partition("=")[2]) for view in files.views),
    ]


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
