"""Data sets with several views of each object, in MATLAB files."""

from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from hyperloom.datasets.dataset import Dataset, Split
from hyperloom.datasets.download import fetch
from hyperloom.errors import InputError


def multiview(name: str) -> Dataset:
    """Return a multi-view set, with its views named ``view1``, ``view2`` and so on."""
    content = loadmat(fetch(f"multiview/{name}.mat"))
    views = {f"view{i}": view.astype(np.float32) for i, view in enumerate(content["X"].ravel(), 1)}
    return Dataset(views, content["y"].ravel().astype(np.int64) - 1)


def read_hgnn_features(path: str | Path) -> Dataset:
    """Read the HGNN paper's ModelNet40 or NTU2012 feature file.

    It holds `X`, a cell array of the MVCNN and the GVCNN features; `Y`, labels from 0 or 1; and
    `indices`, one cell with 1 for a training row and 0 for a test row.
    """
    try:
        content = loadmat(path, appendmat=False)
        mvcnn, gvcnn = (view.astype(np.float32) for view in content["X"].ravel())
        labels = content["Y"].ravel().astype(np.int64)
        is_train = content["indices"].item().ravel() == 1
    except (OSError, KeyError, ValueError, TypeError, MatReadError, NotImplementedError) as error:
        raise InputError(
            f"{path} is not a feature file of the HGNN paper ({type(error).__name__}: {error}). It "
            "must be a MATLAB file up to version 7 with X (two cells), Y and indices (one cell)."
        ) from None
    if len(sizes := {len(mvcnn), len(gvcnn), len(labels), len(is_train)}) > 1:
        raise InputError(f"{path}: X, Y and indices differ in their row counts, {sorted(sizes)}.")
    train = np.flatnonzero(is_train)
    split = Split(train, train[:0], np.flatnonzero(~is_train))
    return Dataset({"mvcnn": mvcnn, "gvcnn": gvcnn}, labels - labels.min(), split=split)
