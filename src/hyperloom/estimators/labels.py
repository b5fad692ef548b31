"""From a user's labels to class codes, and which rows train and which choose."""

from typing import Any

import numpy as np
import pandas as pd

from hyperloom.arrays import from_tensor
from hyperloom.errors import InputError, counted, notify
from hyperloom.training.full_batch import Supervision

HELD_OUT_SHARE = 0.2
_MANY_CLASSES = 20


def encode_labels(y: Any, unlabeled: Any, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them, or -1 if it has no label."""
    codes, values = pd.factorize(as_labels(y, name))
    values = pd.Series(values).tolist()  # NumPy would turn dates in nanoseconds into integers.
    if unlabeled == "auto" and -1 in values and len(values) > 2:
        raise InputError(
            f"{name} holds -1 beside {len(values) - 1} other classes. Pass unlabeled=-1 if it "
            "marks rows without a label, or unlabeled=None if it is a class."
        )
    kept = [value for value in values if unlabeled == "auto" or value != unlabeled]
    try:
        classes = sorted(kept)
    except TypeError:
        raise InputError(
            f"{name} mixes types, as in {kept[:5]}. Use all text or all numbers."
        ) from None
    position = {value: code for code, value in enumerate(classes)}
    labels = np.array([*(position.get(value, -1) for value in values), -1])[codes]
    _check_classes(classes, labels, name)
    return np.array(classes, dtype=object if isinstance(classes[0], str) else None), labels


def supervision(labels: np.ndarray, validation: Any, rng: np.random.Generator) -> Supervision:
    """Split the labelled rows as `validation` says, or else hold out a share of every class."""
    labelled = np.flatnonzero(labels >= 0)
    chosen = _held_out(labels, labelled, rng) if validation is None else _given(validation, labels)
    train = np.setdiff1d(labelled, chosen, assume_unique=True)
    if len(np.unique(labels[train])) < 2:
        raise InputError(
            "Outside the validation rows, fewer than two classes have a label. "
            "Leave some labelled rows of each class to train on."
        )
    return Supervision(labels, train, chosen)


def ranks_within_class(labels: np.ndarray) -> np.ndarray:
    """Return, for each entry, how many earlier entries have its class."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty(len(labels), dtype=np.int64)
    ranks[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return ranks


def _held_out(labels: np.ndarray, labelled: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    rows = rng.permutation(labelled)
    # Rounding gives a class of three one row to choose with, and leaves smaller ones whole.
    quotas = np.round(HELD_OUT_SHARE * np.bincount(labels[rows]))
    return np.sort(rows[ranks_within_class(labels[rows]) < quotas[labels[rows]]])


def _given(validation: Any, labels: np.ndarray) -> np.ndarray:
    rows, n_rows = np.asarray(from_tensor(validation)), len(labels)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        return np.empty(0, dtype=np.int64)
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise InputError(
            f"validation must be row positions from 0 to {n_rows - 1}, "
            f"or a mask of {n_rows} booleans."
        )
    rows = np.unique(rows).astype(np.int64)
    if (missing := labels[rows] < 0).all():
        raise InputError(
            "No validation row has a label. Give their labels in y: they are never trained on."
        )
    if missing.any():
        notify(f"Left out {counted(int(missing.sum()), 'validation row')} without a label.")
    return rows[~missing]


def as_labels(y: Any, name: str) -> np.ndarray:
    """Return one label for each row, with None or NaN for a gap, a masked value or empty text."""
    y = from_tensor(y)
    if np.ma.isMaskedArray(y):
        y = y.tolist()
    elif isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        y = y.astype(object)  # Or whole numbers with gaps would turn into floats.
    # A plain list stays objects: NumPy would turn the NaN in ["a", nan] into the class "nan".
    vector = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise InputError(f"{name} has shape {vector.shape}, but it needs one label for each row.")
    if vector.dtype.kind in "OU":
        vector = pd.Series(vector, dtype=object).mask(lambda labels: labels.eq("")).to_numpy()
    return vector


def _check_classes(classes: list[Any], labels: np.ndarray, name: str) -> None:
    n_classes, n_labelled = len(classes), int((labels >= 0).sum())
    if n_classes == 0:
        raise InputError(f"{name} has no labels. Label a few rows of each class.")
    if n_classes == 1:
        raise InputError(f"{name} has only one class, {classes[0]!r}. Label rows of a second one.")
    numbers = pd.to_numeric(
        pd.Series(classes, dtype=object).astype(str).str.replace(",", "."), errors="coerce"
    )
    fractional = numbers.notna().all() and (numbers % 1 != 0).any()
    if fractional and n_classes > min(_MANY_CLASSES, max(2, n_labelled / 2)):
        raise InputError(
            f"{name} is continuous: it has {n_classes:,} different numbers, such as {classes[1]}. "
            "hyperloom predicts classes, so cut the numbers into a few ranges first."
        )
    # One label for each class is fine, as long as they leave rows to answer for.
    if n_classes == len(labels) > 2 or n_classes > max(_MANY_CLASSES, len(labels) / 2):
        degree = "all" if n_classes == n_labelled else "nearly all"
        raise InputError(
            f"The labels in {name} are {degree} different ({n_classes:,} classes in "
            f"{counted(n_labelled, 'row')}), like ids. Use a column whose values repeat."
        )
