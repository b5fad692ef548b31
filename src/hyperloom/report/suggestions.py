"""The rows most worth labelling next."""

import numpy as np

from hyperloom.model import Model
from hyperloom.parallel import spans

_POOL = 15
_CELLS_AT_ONCE = 1 << 20


def worth_labelling(model: Model, scored: np.ndarray, count: int) -> np.ndarray:
    """Return unlabelled rows that the model is least sure of, and that differ from each other.

    The `scored` rows are left out: they have labels already.
    """
    wanted = model.labels.targets < 0
    wanted[scored[scored < len(wanted)]] = False
    if model.featureless:
        wanted &= (
            ~model.context.structure.isolated()
        )  # Such a label would teach nothing about the rest.
    rows = np.flatnonzero(wanted)
    if not len(rows):
        return rows
    blocks = spans(len(rows), _CELLS_AT_ONCE // len(model.task.classes))
    margins = np.concatenate([_margins(model.rows.outputs.prediction[rows[b]]) for b in blocks])
    size = min(_POOL * count, max(len(rows) // 3, 1))
    pool = np.argpartition(margins, size - 1)[:size]
    pool = rows[pool[np.lexsort((pool, margins[pool]))]]

    vectors = model.rows.outputs.embedding[pool]
    chosen: list[int] = []
    while len(pool) and len(chosen) < count:
        chosen.append(pool[0])
        # Each choice stands for its share of the pool: the rows nearest to it.
        distances = np.square(vectors - vectors[0]).sum(axis=1)
        far = distances > np.sort(distances)[: max(1, size // count)][-1]
        pool, vectors = pool[far], vectors[far]
    return np.array(chosen)


def _margins(probabilities: np.ndarray) -> np.ndarray:
    second, first = np.partition(probabilities, -2, axis=1)[:, -2:].T
    return first - second
