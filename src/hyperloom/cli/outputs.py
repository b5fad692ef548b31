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


def predictions(ids: pd.Index, answers: pd.DataFrame) -> pd.DataFrame:
    """Return a task's table of answers, led by the ids."""
    answers.insert(0, "id", ids)
    return answers


def embeddings(ids: pd.Index, vectors: np.ndarray) -> pd.DataFrame:
    """Return the table of vectors: id, and one column per dimension."""
    frame = pd.DataFrame(vectors, columns=[f"dim_{i}" for i in range(vectors.shape[1])])
    frame.insert(0, "id", ids)
    return frame
