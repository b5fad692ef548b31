"""Who visited, rated or played what, in the splits that papers on recommending share."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from hyperloom.datasets.download import fetch
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph


def _matrix_pairs(path: Path) -> np.ndarray:
    return np.column_stack(sp.load_npz(path).nonzero())


def _listed_pairs(path: Path) -> np.ndarray:
    lines = map(str.split, path.read_text("ascii").splitlines())
    return np.array([(user, item) for user, *items in lines for item in items], dtype=np.int64)


def _play_pairs(path: Path) -> np.ndarray:
    return np.loadtxt(path, dtype=np.int64, usecols=(0, 1)) - 1


INTERACTIONS: dict[str, tuple[Callable[[Path], np.ndarray], str, str]] = {
    "gowalla": (_matrix_pairs, "gowalla_train.npz", "gowalla_test.npz"),
    "ml-1m": (_listed_pairs, "train.txt", "test.txt"),
    "lastfm": (_play_pairs, "data1.txt", "test1.txt"),
}


def load_interactions(name: str) -> tuple[Hypergraph, Hypergraph]:
    """Return the training and the test memberships of users in items, over the same of both."""
    if name not in INTERACTIONS:
        raise InputError(f"There is no data set {name!r}. The names are {', '.join(INTERACTIONS)}.")
    read, *files = INTERACTIONS[name]
    parts = [read(fetch(f"recommend/{name}/{file}")) for file in files]
    shape = tuple(np.concatenate(parts).max(axis=0) + 1)
    train, test = (sp.csr_array((np.ones(len(p), dtype=bool), tuple(p.T)), shape) for p in parts)
    return Hypergraph(train), Hypergraph(test)
