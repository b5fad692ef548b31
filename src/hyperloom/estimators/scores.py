"""How answers are scored."""

import numpy as np


def scores(truth: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    """Return the accuracy, and the mean F1 over the classes that occur in either array."""
    classes, codes = np.unique(np.concatenate([truth, predicted]), return_inverse=True)
    actual, answered = np.split(codes, 2)
    hits = np.bincount(actual[actual == answered], minlength=len(classes))
    return {
        "accuracy": float(hits.sum() / len(truth)),
        "macro_f1": float(np.mean(2 * hits / np.bincount(codes))),
    }
