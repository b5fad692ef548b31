"""How the answers for rows that were not trained on compare with their labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from hyperloom.tasks import Task


class Judged(NamedTuple):
    """The rows behind the score: their `labels` as given, and in the task's terms."""

    rows: np.ndarray
    labels: np.ndarray
    truth: np.ndarray
    prediction: np.ndarray
    answers: np.ndarray
    """The task's `decisions`."""
    later_ids: Sequence[Any] = ()
    """The ids of rows that were answered as new ones, which count as following the fitted rows."""

    @classmethod
    def of(
        cls, task: "Task", rows: np.ndarray, labels: np.ndarray, prediction: np.ndarray
    ) -> "Judged":
        """`labels` are those of all rows, and `prediction` is that of `rows`."""
        truth = task.encode(labels[rows], None, "The label")
        return cls(rows, labels[rows], truth, prediction, task.decisions(prediction))

    def all_ids(self, fitted: np.ndarray) -> np.ndarray:
        """Return the ids that `rows` refer to."""
        return np.append(fitted, np.array(self.later_ids, dtype=object))

    def places(self, rows: np.ndarray) -> np.ndarray:
        """Return where each of `rows` is among the judged ones, or -1."""
        return pd.Index(self.rows).get_indexer(rows)


def largest(sizes: np.ndarray, most: int) -> np.ndarray:
    """Return the positions of the `most` largest sizes that are not zero, in their own order."""
    return np.sort(np.argsort(-sizes, kind="stable")[: min(most, np.count_nonzero(sizes))])
