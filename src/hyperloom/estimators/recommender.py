"""Recommendations of groups, without labels."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hyperloom.arrays import entry_rows
from hyperloom.checks import check_count
from hyperloom.data import Data, align, ids_of, position_of
from hyperloom.devices import resolve_device
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.attributes import NodeAttributes
from hyperloom.estimators.base import Attribute, Estimator, is_new_row
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.recommending.fitted import FittedRecommender, fit_recommender
from hyperloom.model import FittedRows, Model
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.recommender import RecommenderSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import FittedHypergraph
from hyperloom.structure.matching import edge_ids


class Recommender(Estimator, NodeAttributes, RecommenderSettings, name="recommender"):
    """Ranks, for each node, the groups that it is not in.

    Attributes
    ----------
    validation_scores_ : dict or None
        `recall` and `ndcg` at 20 on held-out memberships, the same for the most popular groups,
        and how many `nodes` and `memberships` were held out.
    chosen_ : dict
        The values of `cutoff`, `sharpness`, `boost` and `popularity`, and how many `lookalikes`
        serve a node that has only features. That is 0 if popularity serves it better.
    embedding_ : array
        Each node's direction among the first 32 eigenvectors.

    Examples
    --------
    >>> bought = Hypergraph.from_edges({"tea": ["a", "b", "c"], "jam": ["a", "b"], "ink": ["d"]})
    >>> Recommender().fit(hypergraph=bought).recommend(nodes=["c"], k=1)["group"].tolist()
    ['jam']
    """

    validation_scores_ = Attribute(lambda model: model.validation_scores)
    chosen_ = Attribute(
        lambda model: model.fitted.response._asdict() | {"lookalikes": model.fitted.n_lookalikes}
    )

    def fit(
        self,
        X: Any = None,
        y: Any = None,
        hypergraph: Hypergraph | None = None,
        member_times: pd.DataFrame | None = None,
    ) -> Self:
        """Choose the settings on held-out memberships, and then learn from all of them.

        Parameters
        ----------
        X : array, sparse matrix, tensor, DataFrame, dict of those by view name, or None
            The features, which serve only the nodes that memberships cannot.
        y : ignored
        hypergraph : Hypergraph
        member_times : DataFrame of node, group and time, optional
            With it, each node's latest memberships are the ones held out.
        """
        if hypergraph is None:
            raise InputError("A recommender needs memberships, as in fit(X, hypergraph=hg).")
        settings, run = self._start()
        data = align(X, None, hypergraph)
        assert data.hypergraph is not None
        among = _among(data.hypergraph, settings.among)
        times = None if member_times is None else _times(member_times, data)
        with self._training(run, None), encoding_on(run.device, run.verbose):
            views = Views.fit(data.views, settings.scale, settings.columns, settings.encoders)
            context = NodeContext(views, list(views.matrices), FittedHypergraph(data.hypergraph))
            fitted, scores = fit_recommender(settings, context, among, times, run)
            rows = FittedRows(data.row_ids, fitted.outputs(run.device))
        self.model_ = Model(self.model_name, settings, None, fitted, rows, scores)
        return self

    def recommend(
        self,
        X: Any = None,
        hypergraph: Hypergraph | None = None,
        k: int = 10,
        nodes: Iterable[Any] | None = None,
    ) -> pd.DataFrame:
        """Return `id`, `rank`, `group` and `score` of each node's `k` best groups.

        Parameters
        ----------
        X, hypergraph : optional
            The features of new nodes, their memberships in the fitted groups, or both. Without
            either, the fitted nodes are served.
        nodes : list of ids, optional
            Only these of the fitted nodes.
        """
        check_count(k, "k")
        fitted, device = self.fitted_, resolve_device(self.device)
        if X is None and hypergraph is None:
            rows = self._positions(nodes)
            ids, (memberships, features) = self.nodes_[rows], fitted.fitted_rows(rows)
        elif nodes is None:
            memberships, features = self._new_rows(Model.read, X, hypergraph)
            ids = self._new_ids(X, hypergraph, memberships.shape[0])
        else:
            raise InputError("nodes= names fitted nodes, so it cannot go with X or hypergraph.")
        title = "Recommending" if self.verbose else None
        lists, reached = fitted.best(memberships, features, k, device, title)
        full = lists.groups[:, 0] < 0
        if alone := int((~reached & ~full).sum()):
            basis = "the most popular groups" if features is None else "the groups of similar rows"
            notify(f"{counted(alone, 'node')} had no membership that leads further: given {basis}.")
        if full.any():
            notify(
                f"Nothing is left to recommend to {counted(int(full.sum()), 'node')} already in "
                f"every group, such as {ids[full][:1].tolist()[0]!r}."
            )
        row, place = np.nonzero(lists.groups >= 0)
        table = {"id": ids[row], "rank": place + 1} | self._named(lists.groups[row, place])
        return pd.DataFrame(table | {"score": lists.scores[row, place]})

    def explain(
        self, node: Any = None, k: int = 10, *, X: Any = None, hypergraph: Any = None
    ) -> pd.DataFrame:
        """Return the reasons for one node's `k` best groups, the strongest first.

        Give a fitted `node`, or one new node as `X` and `hypergraph`, as for `recommend`.

        Beside `rank`, `group` and `score`, each row has one of the node's groups in `because`, and
        what that adds to the score in `weight`. `basis` is "memberships", or else "features" or
        "popularity", and then `because` is empty.
        """
        check_count(k, "k")
        if is_new_row(node, X, hypergraph):
            memberships, features = self._new_rows(Model.read_one, X, hypergraph)
        else:
            memberships, features = self.fitted_.fitted_rows(self._positions([node]))
        fitted, device = self.fitted_, resolve_device(self.device)
        lists, (reached,) = fitted.best(memberships, features, k, device)
        groups, scores = (part[lists.groups >= 0] for part in lists)
        table = pd.DataFrame(
            {"rank": np.arange(len(groups)) + 1, **self._named(groups), "score": scores}
        )
        if not (reached and len(groups)):
            basis = "popularity" if features is None else "features"
            return table.assign(basis=basis, because=None, weight=scores)
        shares = fitted.lowpass.shares(memberships, groups, fitted.response, device)
        order = np.argsort(-shares, kind="stable")
        table = table.loc[table.index.repeat(memberships.nnz)].reset_index(drop=True)
        return table.assign(
            basis="memberships",
            because=self._named(memberships.indices[order.ravel()])["group"],
            weight=np.take_along_axis(shares, order, axis=1).ravel(),
        )

    @property
    def fitted_(self) -> FittedRecommender:
        check_is_fitted(self)
        assert isinstance(self.model_.fitted, FittedRecommender)
        return self.model_.fitted

    def _new_rows(self, read: Callable[..., Any], X: Any, hypergraph: Any) -> tuple[Any, Any]:
        """Return the memberships and the features of new nodes."""
        fitted, model = self.fitted_, self.model_
        if X is None:  # A basket has no features, even if the fitted nodes had.
            model = replace(model, fitted=fitted.without_features())
        with encoding_on(resolve_device(self.device), self.verbose):
            return fitted.new_rows(read(model, X, hypergraph, hypergraph is None))

    def _new_ids(self, X: Any, hypergraph: Any, count: int) -> np.ndarray:
        if (ids := ids_of(self.fitted_.context.views.as_views(X))) is not None:
            return ids.to_numpy()
        return hypergraph.nodes if isinstance(hypergraph, Hypergraph) else np.arange(count)

    def _positions(self, nodes: Iterable[Any] | None) -> np.ndarray:
        ids = self.nodes_
        if nodes is None:
            return np.arange(len(ids))
        if isinstance(nodes, str) or not isinstance(nodes, Iterable) or not (nodes := list(nodes)):
            raise InputError(f"nodes must be a list of ids, such as {ids[:1].tolist()}.")
        rows = pd.Index(ids, dtype=ids.dtype, tupleize_cols=False).get_indexer_for(nodes)
        if len(rows) != len(nodes) or (rows < 0).any():
            return np.array([position_of(node, ids) for node in nodes])  # It names the fault.
        return rows

    def _named(self, edges: np.ndarray) -> dict[str, np.ndarray]:
        """Return the ids of hyperedges, and their source if several may be recommended from."""
        hypergraph = self.fitted_.context.structure.hypergraph
        groups = hypergraph.groups
        ids: Any = [
            self.model_.link_ids if g.graph else edge_ids(hypergraph, g.span) for g in groups
        ]
        named = {"group": np.concatenate(ids)[edges]}
        if sum(self.fitted_.among[group.span].any() for group in groups) > 1:
            places = np.searchsorted([group.stop for group in groups], edges, side="right")
            named["source"] = np.array([group.name for group in groups], dtype=object)[places]
        return named

    def _restore(self, state: dict[str, Any], context: Any, task: Any) -> FittedRecommender:
        return FittedRecommender.from_state(state, context)


def _among(hypergraph: Hypergraph, names: Any) -> np.ndarray:
    """Return a mask of the hyperedges that may be recommended."""
    spans = {group.name: group.span for group in hypergraph.groups}
    among = np.zeros(hypergraph.n_edges, dtype=bool)
    for name in spans if names is None else [names] if isinstance(names, str) else names:
        if name not in spans:
            raise InputError(f"among names {name!r}, but the hypergraph has {list(spans)}.")
        among[spans[name]] = True
    if not (hypergraph.edge_degrees * hypergraph.edge_weights)[among].any():
        raise InputError("There is nothing to recommend: no group has a member. Give memberships.")
    return among


def _times(member_times: pd.DataFrame, data: Data) -> np.ndarray:
    """Return the order in which the memberships began. Those without a time come first."""
    if not isinstance(member_times, pd.DataFrame) or member_times.shape[1] != 3:
        raise InputError("member_times must be a DataFrame of three columns: node, group and time.")
    nodes, groups, times = (member_times.iloc[:, column] for column in range(3))
    if times.dtype.kind not in "iufM":
        raise InputError("The times must be numbers or dates. Convert them with pd.to_datetime.")
    assert data.hypergraph is not None
    incidence = data.hypergraph.incidence()
    pairs = [data.row_ids[entry_rows(incidence)], data.hypergraph.edges[incidence.indices]]
    began = times.rank().groupby([nodes, groups]).min().reindex(pd.MultiIndex.from_arrays(pairs))
    if began.isna().all():
        raise InputError(
            "No membership has a time. The first two columns of member_times must hold the ids of "
            "the nodes and of the groups; check their type, since '7' and 7 differ."
        )
    return began.fillna(0).to_numpy()
