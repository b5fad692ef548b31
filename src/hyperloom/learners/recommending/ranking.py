"""From scores to each row's best groups, and how good such lists are."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import entry_rows
from hyperloom.parallel import spans

DEPTH = 20
"""Recall and NDCG are reported for lists of this length."""
_TIE_BREAK = 1e-7
_ROWS_AT_ONCE, _SCORES_AT_ONCE = 256, 1 << 24


class Lists(NamedTuple):
    """Each row's groups, best first. Where it has too few to join, the rest are -1."""

    groups: np.ndarray
    scores: np.ndarray


class Catalog(NamedTuple):
    """Which groups may be recommended, and the share of the nodes that each holds."""

    offered: np.ndarray
    shares: np.ndarray

    @classmethod
    def of(cls, memberships: sp.csr_array, among: np.ndarray) -> "Catalog":
        counts = memberships.count_nonzero(axis=0)
        return cls(among & (counts > 0), (counts / memberships.shape[0]).astype(np.float32))

    @property
    def offsets(self) -> np.ndarray:
        """Added to the scores, they let popularity break ties, and rule out what is not offered."""
        return np.where(self.offered, _TIE_BREAK * self.shares, np.float32(-np.inf))

    def best(self, scores: Tensor, joined: sp.csr_array, k: int) -> Lists:
        """Return the `k` best groups that each row has not `joined`. It overwrites `scores`."""
        scores += torch.from_numpy(self.offsets).to(scores.device)
        entries = torch.from_numpy(np.stack([entry_rows(joined), joined.indices])).to(scores.device)
        scores[entries[0], entries[1]] = -torch.inf
        values, groups = (part.cpu().numpy() for part in scores.topk(min(k, scores.shape[1])))
        return Lists(np.where(np.isfinite(values), groups, -1), values)

    def popular(self, joined: sp.csr_array, k: int) -> Lists:
        return self.best(torch.from_numpy(np.tile(self.shares, (joined.shape[0], 1))), joined, k)


def batches(n_rows: int, memberships: sp.csr_array) -> list[slice]:
    """Return runs of rows whose dense scores fit in little memory."""
    return spans(n_rows, min(_ROWS_AT_ONCE, max(16, _SCORES_AT_ONCE // max(memberships.shape))))


def hits_of(groups: np.ndarray, wanted: sp.csr_array) -> np.ndarray:
    """Return which of each row's `groups` are among its `wanted` ones."""
    rows = np.repeat(np.arange(len(groups)), groups.shape[1])
    return (wanted[rows, groups.ravel()].reshape(groups.shape) != 0) & (groups >= 0)


def ndcg(hits: np.ndarray, n_wanted: np.ndarray) -> np.ndarray:
    """Return the discounted gain along the last axis, over the most that it could have been."""
    discounts = 1 / np.log2(np.arange(2, hits.shape[-1] + 2, dtype=np.float32))
    return hits @ discounts / discounts.cumsum()[np.minimum(n_wanted, len(discounts)) - 1]


def list_scores(groups: np.ndarray, wanted: sp.csr_array) -> dict[str, float]:
    """Return the mean recall and NDCG of rows that each want at least one group."""
    hits, n_wanted = hits_of(groups, wanted), np.diff(wanted.indptr)
    recall = hits.sum(axis=1) / n_wanted
    return {"recall": float(recall.mean()), "ndcg": float(ndcg(hits, n_wanted).mean())}
