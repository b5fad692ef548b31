"""How the answers for rows that were not trained on compare with their labels."""

from typing import NamedTuple

import numpy as np


class Judged(NamedTuple):
    """The rows behind the score, with their true and their answered positions in `classes`."""

    rows: np.ndarray
    truth: np.ndarray
    answers: np.ndarray
    classes: np.ndarray
    """The model's classes, followed by those that only test rows have."""
