"""A filter on HGNN's operator P, taken over the groups, with the nodes as hyperedges.

A node's memberships x get the scores ``(near + boost * broad) D^popularity``, where

    near  = x P (I - P / p)^sharpness
    broad = x D^-0.3 V diag(gains) V^T

D holds the groups' sizes over their mean, V the leading eigenvectors of P, and p its largest
eigenvalue. Nothing is of size groups by groups.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import reciprocal, rescaled
from hyperloom.kernels import as_tensor
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand
from hyperloom.training.coordinates import leading_eigenpairs

_RARITY = 0.3
"""Belonging to a large group says less about a node than belonging to a small one."""
_ROUNDS = 4
_SMALLEST_EIGENVALUE = 2e-3
"""Relative to the largest. The iteration sees squares, and below this only rounding errors."""


class Response(NamedTuple):
    """The filter's settings. The defaults serve where too few memberships can be held out."""

    cutoff: float = 128
    sharpness: int = 0
    boost: float = 0.4
    popularity: float = 0.3


@dataclass(frozen=True, eq=False)
class GroupFilter:
    """Rows of memberships go in, and one row of scores for each comes out."""

    memberships: sp.csr_array
    values: np.ndarray
    vectors: np.ndarray
    _on_device: dict[torch.device, Tensor] = field(default_factory=dict, init=False)

    @classmethod
    def fit(cls, memberships: sp.csr_array, count: int, device: torch.device) -> Self:
        """Return the filter that has at most `count` eigenvectors."""
        smooth, count = _operator(memberships), min(count, *memberships.shape)
        squares, vectors = leading_eigenpairs(
            lambda x: smooth(smooth(x)), memberships.shape[1], count, _ROUNDS, device
        )
        values = squares.clamp(min=0).sqrt().cpu().numpy()
        count = int((values > _SMALLEST_EIGENVALUE * values[0]).sum())
        return cls(memberships, values[:count], vectors[:, :count].contiguous().cpu().numpy())

    @cached_property
    def sizes(self) -> np.ndarray:
        """D."""
        sizes = self.memberships.sum(axis=0)
        return (sizes / sizes[sizes > 0].mean()).astype(np.float32)

    def near(
        self, rows: sp.csr_array, sharpness: int, device: torch.device
    ) -> tuple[Tensor, np.ndarray]:
        """Return `near`, and which rows share a member with any group that they are not in."""
        x = self._smoothed(rows, device)
        own = self.rare_signal(rows).count_nonzero(axis=1)
        reach = x.count_nonzero(dim=0).cpu().numpy() > own
        return self._sharpened(x, sharpness).T.contiguous(), reach

    def rare_signal(self, rows: sp.csr_array) -> sp.csr_array:
        """Return ``x D^-0.3``."""
        return rescaled(signal(rows), columns=reciprocal(self.sizes) ** _RARITY)

    def broad(self, rows: sp.csr_array, cutoff: float, device: torch.device) -> Tensor:
        vectors, gains = self._spectrum(cutoff, device)
        return (as_operand(self.rare_signal(rows), device=device) @ vectors * gains) @ vectors.T

    def size_factors(self, popularity: float, device: torch.device) -> Tensor:
        return as_tensor(self.sizes**popularity, torch.float32, device)

    def scores(
        self, rows: sp.csr_array, response: Response, device: torch.device
    ) -> tuple[Tensor, np.ndarray]:
        """Return the scores, and the mask that `near` gives."""
        scores, reach = self.near(rows, response.sharpness, device)
        scores.add_(self.broad(rows, response.cutoff, device), alpha=response.boost)
        return scores.mul_(self.size_factors(response.popularity, device)), reach

    def towards(self, groups: np.ndarray, response: Response, device: torch.device) -> np.ndarray:
        """Return what a whole membership in each group adds to the score of each of `groups`."""
        # P is symmetric, so what a group gets from the others is what it would give to them.
        units = sp.eye_array(len(self.sizes), format="csr")[groups]
        near = self._sharpened(self._smoothed(units, device), response.sharpness)
        vectors, gains = self._spectrum(response.cutoff, device)
        broad = vectors @ (vectors[torch.from_numpy(groups).to(device)] * gains).T
        rarity = as_tensor(reciprocal(self.sizes)[:, None] ** _RARITY, torch.float32, device)
        near.addcmul_(broad, rarity, value=response.boost)
        factors = as_tensor(self.sizes[groups] ** response.popularity, torch.float32, device)
        return near.mul_(factors).cpu().numpy()

    def shares(
        self, row: sp.csr_array, groups: np.ndarray, response: Response, device: torch.device
    ) -> np.ndarray:
        """Return, for each of `groups`, how much each of one row's entries adds to its score."""
        return self.towards(groups, response, device)[row.indices].T * signal(row).data

    def surely_reach(self, rows: sp.csr_array) -> np.ndarray:
        """Return which rows share a group with a node that is in more groups than they are."""
        degrees = np.diff(self.memberships.indptr)
        busiest = rescaled(self.memberships > 0, degrees).max(axis=0).toarray()
        return rescaled(rows > 0, columns=busiest).max(axis=1).toarray() > np.diff(rows.indptr)

    def _smoothed(self, rows: sp.csr_array, device: torch.device) -> Tensor:
        """Return ``x P``, as groups by rows."""
        return self._smooth(torch.from_numpy(signal(rows).T.toarray("C")).to(device))

    def _sharpened(self, x: Tensor, sharpness: int) -> Tensor:
        for _ in range(sharpness):
            x.sub_(self._smooth(x), alpha=1 / float(self.values[0]))
        return x

    def _spectrum(self, cutoff: float, device: torch.device) -> tuple[Tensor, Tensor]:
        """Return V and the gains."""
        if device not in self._on_device:
            self._on_device[device] = as_tensor(self.vectors, torch.float32, device)
        return self._on_device[device], torch.from_numpy(self._gains(cutoff)).to(device)

    def _gains(self, cutoff: float) -> np.ndarray:
        ranks = np.arange(len(self.values))
        return (self.values[0] / (1 + (ranks / cutoff) ** 2)).astype(np.float32)

    @cached_property
    def _smooth(self) -> Operator:
        return _operator(self.memberships)


def signal(rows: sp.csr_array) -> sp.csr_array:
    """Return x: each row's memberships as shares of their sum."""
    return rescaled(rows, reciprocal(rows.sum(axis=1))).astype(np.float32)


def _operator(memberships: sp.csr_array) -> Operator:
    """Return P. The mean is added to each node's degree, or tiny components would lead."""
    degrees = memberships.sum(axis=1)
    node_scale = np.sqrt(reciprocal(degrees + degrees.sum() / max(1, np.count_nonzero(degrees))))
    half = rescaled(memberships, node_scale, np.sqrt(reciprocal(memberships.sum(axis=0))))
    return Operator([half.T.tocsr(), half])
