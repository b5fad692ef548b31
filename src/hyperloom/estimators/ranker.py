"""How likely proposed groups are to be real."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hyperloom.data import align
from hyperloom.errors import InputError
from hyperloom.estimators.base import Attribute, Estimator, check_named
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.embedding import unlabeled_views
from hyperloom.learners.ranking.learner import FittedRanking, Set, fit_ranking
from hyperloom.model import FittedRows, Model
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.ranking import HyperedgePredictorSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import FittedHypergraph


class HyperedgePredictor(Estimator, HyperedgePredictorSettings, name="hyperedge-predictor"):
    """Learns what the known hyperedges look like, and scores other sets of the same nodes.

    Attributes
    ----------
    test_scores_ : dict or None
        How many `groups` were held out, and their `auc` against each kind of false group, beside
        the `baseline_auc` of the share of pairs already seen together. None under 20 groups.

    Examples
    --------
    >>> from itertools import combinations
    >>> teams = [*combinations("abcdef", 3), *combinations("uvwxyz", 3)]
    >>> model = HyperedgePredictor().fit(None, hypergraph=Hypergraph.from_edges(teams[1:]))
    >>> within, across = model.predict_proba([["a", "b", "c"], ["a", "b", "z"]])
    >>> bool(within > 0.5 > across)
    True
    """

    test_scores_ = Attribute(lambda model: model.fitted.test)

    def fit(
        self, X: Any = None, y: Any = None, hypergraph: Hypergraph | None = None, examples: Any = ()
    ) -> Self:
        """Learn from the known hyperedges. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : as for `Embedder.fit`, or None
        y : ignored
        hypergraph : Hypergraph
            Its first group of hyperedges is what is predicted. Any others serve as features.
        examples : lists of node ids
            Further real hyperedges, which teach the model but are not there when it scores.
        """
        check_named(X, y)
        if hypergraph is None:
            raise InputError("There are no known groups to learn from. Pass them as hypergraph=.")
        settings, run = self._start()
        data = align(X, None, hypergraph)
        assert data.hypergraph is not None
        with self._training(run, None), encoding_on(run.device, run.verbose):
            views = unlabeled_views(data, settings)
            structure = FittedHypergraph(data.hypergraph.replace(nodes=data.row_ids))
            context = NodeContext(views, list(views.matrices), structure)
            fitted = fit_ranking(
                settings, context, _positions(examples, data.row_ids, "Example"), run
            )
            rows = FittedRows(data.row_ids, fitted.outputs(run.device))
        self.model_ = Model(self.model_name, settings, None, fitted, rows)
        return self

    def predict_proba(self, candidates: Any) -> np.ndarray:
        """Return one number from 0 to 1 for each candidate, whatever the order of its members.

        Parameters
        ----------
        candidates : lists of node ids, a dict or Series of those, or a Hypergraph
        """
        check_is_fitted(self)
        fitted: Any = self.model_.fitted
        return fitted.score(_positions(candidates, fitted.ids, "Candidate"))

    def _restore(self, state: dict[str, Any], context: Any, task: Any) -> FittedRanking:
        return FittedRanking.from_state(state, context)


def _positions(groups: Any, ids: np.ndarray, kind: str) -> list[Set]:
    if isinstance(groups, Hypergraph):
        groups = [groups.members(edge) for edge in range(groups.n_edges)]
    nodes = ids.tolist()
    row_of, sets = {node: row for row, node in enumerate(nodes)}, []
    for name, group in groups.items() if isinstance(groups, Mapping) else enumerate(groups):
        if isinstance(group, str | bytes) or not isinstance(group, Iterable):
            raise InputError(f"{kind} {name!r} is {group!r}, but it must be a list of node ids.")
        members = group.tolist() if hasattr(group, "tolist") else list(group)
        if not members:
            raise InputError(f"{kind} {name!r} is empty. Give it members, or leave it out.")
        if unknown := [member for member in members if member not in row_of]:
            raise InputError(
                f"{kind} {name!r} holds {unknown[0]!r}, which is not among the fitted nodes, such "
                f"as {nodes[0]!r}. Fit with a row for it, or check its type: '7' and 7 differ."
            )
        sets.append(tuple(sorted({row_of[member] for member in members})))
    return sets
