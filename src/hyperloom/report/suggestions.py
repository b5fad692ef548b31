"""The rows most worth labelling next."""

import math

import numpy as np

from hyperloom.model import Model
from hyperloom.parallel import spans

_ROUND, _POOL = 20, 300
"""Each round chooses so many rows, from so many of the least sure that are left."""
_CELLS_AT_ONCE = 1 << 20


def worth_labelling(model: Model, scored: np.ndarray, count: int) -> np.ndarray:
    """Return unlabelled rows that the model is least sure of, and that differ from each other.

    The `scored` rows are left out: they have labels already.
    """
    wanted = model.labels.targets < 0
    wanted[scored[scored < len(wanted)]] = False
    if model.featureless:
        # The label of a row in no hyperedge would teach nothing about the rest.
        wanted &= ~model.context.structure.isolated()
    rows = np.flatnonzero(wanted)
    if not len(rows):
        return rows
    blocks = spans(len(rows), _CELLS_AT_ONCE // len(model.task.classes))
    margins = np.concatenate([_margins(model.rows.outputs.prediction[rows[b]]) for b in blocks])
    size = min(_POOL * math.ceil(count / _ROUND), max(len(rows) // 3, 1))
    unsure = np.argpartition(margins, size - 1)[:size]
    unsure = rows[unsure[np.lexsort((unsure, margins[unsure]))]]
    share, vectors = max(1, min(size, _POOL) // min(count, _ROUND)), model.rows.outputs.embedding
    rounds = (_unlike(unsure[pool], vectors, share)[:_ROUND] for pool in spans(size, _POOL))
    return np.concatenate(list(rounds))[:count]


def _unlike(pool: np.ndarray, embedding: np.ndarray, share: int) -> list[int]:
    """Choose the first of `pool`, drop the `share` rows that are nearest to it, and repeat."""
    vectors, chosen = embedding[pool], []
    while len(pool):
        chosen.append(pool[0])
        distances = np.square(vectors - vectors[0]).sum(axis=1)
        far = distances > np.sort(distances)[:share][-1]
        pool, vectors = pool[far], vectors[far]
    return chosen


def _margins(probabilities: np.ndarray) -> np.ndarray:
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return first - second
