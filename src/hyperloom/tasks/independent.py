"""What numbers and tags share: each output is a mean, which spreads and correlates on its own."""

import numpy as np

from hyperloom.arrays import reciprocal

_SHARPNESS = (1.0, 0.5, 2.0, 4.0)
_MANY_LABELS = 1_000


def seeds(values: np.ndarray) -> np.ndarray:
    """Return `values` from 0 to 1, and a last column that counts the labels."""
    return np.column_stack([values, np.ones(len(values))])


def readouts(values: np.ndarray) -> list[dict[str, object]]:
    return [{"mean": values.mean(axis=0), "sharpness": sharpness} for sharpness in _SHARPNESS]


def read_spread(spread: np.ndarray, mean: np.ndarray, sharpness: float) -> np.ndarray:
    """Return the mean of the values that reached each row, or their overall mean if none did."""
    return (mean * (1 + sharpness * _lift(spread))).clip(0, 1)


def skill(spread: np.ndarray, ideal: np.ndarray, n_labels: int) -> float:
    """Return the mean correlation of spread seeds with the truth, on the rows that they reach."""
    reached = spread[:, -1] > 0
    found = credit(_lift(spread[reached]), ideal[reached]).mean() if reached.any() else 0.0
    # At least half a standard error, so that sources of which little is known come out alike.
    return float(max(found, 0.5 / (min(n_labels, _MANY_LABELS) * ideal.shape[1]) ** 0.5))


def credit(outputs: np.ndarray, ideal: np.ndarray) -> np.ndarray:
    """Return each row's part in the correlation of the outputs with the truth."""
    left, right = (
        (part - part.mean(axis=0)) * reciprocal(part.std(axis=0)) for part in (outputs, ideal)
    )
    return (left * right).mean(axis=1)


def _lift(spread: np.ndarray) -> np.ndarray:
    """Each column of seeds has the same mass, so this is 0 where a row sees the usual values."""
    return (spread[:, :-1] - spread[:, -1:]) * reciprocal(spread[:, -1:])
