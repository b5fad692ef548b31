"""The fitted recommender. A node is served by its memberships, or its features, or popularity."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.arrays import Matrix, entry_rows, reciprocal, rescaled
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.learners.recommending.filter import GroupFilter, Response
from hyperloom.learners.recommending.lookalikes import Lookalikes
from hyperloom.learners.recommending.ranking import Catalog, Lists, batches
from hyperloom.learners.recommending.validation import given_response, hold_out, validate
from hyperloom.progress import progress_bar, tracked
from hyperloom.settings.recommender import RecommenderSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows

_EIGENVECTORS, _EIGENVECTOR_VALUES = 512, 1 << 27
_EMBEDDING_WIDTH, _MANY_ROWS = 32, 5_000


def fit_recommender(
    settings: RecommenderSettings,
    context: NodeContext,
    among: np.ndarray,
    times: np.ndarray | None,
    run: Run,
) -> tuple["FittedRecommender", dict[str, float] | None]:
    """Return the model and its held-out scores. `times` has a number for each membership."""
    hypergraph = context.structure.hypergraph
    if times is not None:
        times = times[hypergraph.edge_weights[hypergraph.incidence().indices] > 0]
    memberships, count = _strengths(hypergraph.incidence(), hypergraph), settings.eigenvectors
    if count == "auto":
        count = min(_EIGENVECTORS, max(1, _EIGENVECTOR_VALUES // hypergraph.n_edges))
    held = hold_out(memberships, among, times, settings.validation_nodes, run.seed)
    response, scores = given_response(settings), None
    if len(held.nodes):
        response, scores = validate(held, among, settings, count, run)
    with progress_bar(run.title("Fitting"), 1) as advance:
        lowpass = GroupFilter.fit(memberships, count, run.device)
        fitted = FittedRecommender(context, among, response, lowpass, 0)
        if context.feature_views:
            fitted = replace(fitted, n_lookalikes=fitted.lookalikes.best_count(run.seed))
        advance("")
    return fitted, scores


@dataclass(frozen=True, eq=False)
class FittedRecommender:
    """Its predictions have no columns: `best` gives the lists."""

    context: NodeContext
    among: np.ndarray
    """Which hyperedges may be recommended."""
    response: Response
    lowpass: GroupFilter
    n_lookalikes: int
    """How many members with similar features stand in for a node's memberships."""

    @property
    def summary(self) -> Summary:
        return Summary(reads_fitted_rows=True)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.of(self.lowpass.memberships, self.among)

    @cached_property
    def lookalikes(self) -> Lookalikes:
        return Lookalikes(self.context.features(), self.lowpass.memberships, self.catalog)

    def without_features(self) -> Self:
        """Return the model for new rows that bring only memberships."""
        context = replace(self.context, views=Views({}, {}), feature_views=[])
        return replace(self, context=context, n_lookalikes=0)

    def fitted_rows(self, rows: np.ndarray) -> tuple[sp.csr_array, Matrix | None]:
        """Return the memberships of some fitted rows, and their features if those are of use."""
        features = self.context.features(rows) if self.n_lookalikes else None
        return self.lowpass.memberships[rows], features

    def new_rows(self, new: NewRows) -> tuple[sp.csr_array, Matrix | None]:
        """Return the same of new rows."""
        joined = sp.hstack(list(new.memberships.values()), format="csr")
        memberships = _strengths(joined, self.context.structure.hypergraph)
        if not (self.n_lookalikes and new.matrices):
            return memberships, None
        return memberships, self.context.views.join(self.context.feature_views, new.matrices)

    def best(
        self,
        memberships: sp.csr_array,
        features: Matrix | None,
        k: int,
        device: torch.device,
        title: str | None = None,
    ) -> tuple[Lists, np.ndarray]:
        """Return each row's `k` best groups, and a mask of the rows that memberships served."""
        n_rows, n_groups = memberships.shape
        if n_rows < max(_MANY_ROWS, 1.5 * n_groups):
            return self._best_by_row(memberships, features, k, device, title)
        # Only here, since serving a few rows need not load Numba.
        from hyperloom.learners.recommending.by_group import best_by_group

        found = (self.lowpass, self.response, self.catalog)
        lists = best_by_group(*found, memberships, k, device, title)
        reached = self.lowpass.surely_reach(memberships)
        if len(rest := np.flatnonzero(~reached)):
            own = memberships[rest], None if features is None else features[rest]
            (lists.groups[rest], lists.scores[rest]), reached[rest] = self._best_by_row(
                *own, k, device
            )
        return lists, reached

    def _best_by_row(
        self,
        memberships: sp.csr_array,
        features: Matrix | None,
        k: int,
        device: torch.device,
        title: str | None = None,
    ) -> tuple[Lists, np.ndarray]:
        lists, reached = [], []
        for span in tracked(batches(memberships.shape[0], self.lowpass.memberships), title):
            scores, reach = self.lowpass.scores(memberships[span], self.response, device)
            if len(rest := np.flatnonzero(~reach)):
                instead = self.catalog.shares
                if features is not None:
                    instead = self.lookalikes.scores(features[span][rest], self.n_lookalikes)
                scores[torch.from_numpy(rest).to(device)] = torch.from_numpy(instead).to(device)
            lists.append(self.catalog.best(scores, memberships[span], k))
            reached.append(reach)
        return Lists(*map(np.concatenate, zip(*lists, strict=True))), np.concatenate(reached)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._embedded(self.lowpass.memberships[slice(None) if rows is None else rows])

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        return self._embedded(self.new_rows(new)[0])

    def state(self) -> dict[str, Any]:
        return {
            "among": self.among,
            "response": self.response._asdict(),
            "values": self.lowpass.values,
            "vectors": self.lowpass.vectors,
            "n_lookalikes": self.n_lookalikes,
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], context: NodeContext) -> Self:
        hypergraph, response = context.structure.hypergraph, Response(**state["response"])
        memberships = _strengths(hypergraph.incidence(), hypergraph)
        lowpass = GroupFilter(memberships, state["values"], state["vectors"])
        return cls(context, state["among"], response, lowpass, state["n_lookalikes"])

    def _embedded(self, memberships: sp.csr_array) -> Outputs:
        vectors = self.lowpass.rare_signal(memberships) @ self.lowpass.vectors[:, :_EMBEDDING_WIDTH]
        vectors *= reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))
        padding = (0, 0), (0, _EMBEDDING_WIDTH - vectors.shape[1])
        return Outputs(np.empty((len(vectors), 0)), np.pad(vectors, padding))


def _strengths(memberships: sp.csr_array, fitted: Hypergraph) -> sp.csr_array:
    """Return the fourth root of each weight over its node's mean weight.

    A thousand plays say little more than a hundred, and an avid node is no better witness.
    """
    strengths = rescaled(memberships, columns=fitted.edge_weights).copy()
    strengths.eliminate_zeros()
    rows = entry_rows(strengths)
    means = strengths.sum(axis=1)[rows] / np.diff(strengths.indptr)[rows]
    strengths.data = (strengths.data / means) ** 0.25
    return strengths
