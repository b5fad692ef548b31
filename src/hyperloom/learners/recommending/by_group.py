"""The best groups of very many rows, found a run of groups at a time.

Scores are linear in a row's memberships. Where rows outnumber the groups, it is cheaper to filter
each group once than each row, and to add up what a row's own groups give.
"""

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.jit import compiled
from hyperloom.learners.recommending.filter import GroupFilter, Response, signal
from hyperloom.learners.recommending.ranking import Catalog, Lists, batches
from hyperloom.parallel import in_parallel, spans
from hyperloom.progress import tracked

_ROWS_AT_ONCE = 8_192


def best_by_group(
    lowpass: GroupFilter,
    response: Response,
    catalog: Catalog,
    joined: sp.csr_array,
    k: int,
    device: torch.device,
    title: str | None = None,
) -> Lists:
    """Return what `Catalog.best` would make of the filter's scores."""
    shape, x = (joined.shape[0], min(k, joined.shape[1])), signal(joined)
    lists = Lists(np.full(shape, -1), np.full(shape, -np.inf, np.float32))
    offered = np.flatnonzero(catalog.offered)
    for span in tracked(batches(len(offered), lowpass.memberships), title):
        groups = offered[span]
        run = groups, lowpass.towards(groups, response, device), catalog.offsets[groups]

        def merge(rows: slice, run: tuple[np.ndarray, ...] = run) -> None:
            entries = x.indptr[rows.start : rows.stop + 1], x.indices, x.data
            _merge(*entries, *run, lists.groups[rows], lists.scores[rows])

        in_parallel(merge, spans(shape[0], _ROWS_AT_ONCE))
    return lists


@compiled()
def _merge(
    starts: np.ndarray,
    own: np.ndarray,
    strengths: np.ndarray,
    groups: np.ndarray,
    given: np.ndarray,
    offsets: np.ndarray,
    best_groups: np.ndarray,
    best_scores: np.ndarray,
) -> None:
    """Put each of `groups` into the lists of the rows for which it beats the last entry."""
    scores = np.empty(len(groups), np.float32)
    for row in range(len(best_groups)):
        listed, marks, n_better = best_groups[row], best_scores[row], 0
        scores[:] = 0
        for entry in range(starts[row], starts[row + 1]):
            strength, gifts = strengths[entry], given[own[entry]]
            for place in range(len(scores)):
                scores[place] += strength * gifts[place]
        for place in range(len(scores)):
            scores[place] += offsets[place]
            n_better += scores[place] > marks[-1]
        for place in range(len(scores) if n_better else 0):
            if (
                scores[place] > marks[-1]
                and groups[place] not in own[starts[row] : starts[row + 1]]
            ):
                at = len(marks) - 1
                while at and marks[at - 1] < scores[place]:
                    listed[at], marks[at], at = listed[at - 1], marks[at - 1], at - 1
                listed[at], marks[at] = groups[place], scores[place]
