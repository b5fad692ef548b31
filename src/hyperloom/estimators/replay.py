"""Rerun a fitted model on variants of one fitted row, at the cost of that row's surroundings."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom import disk
from hyperloom.arrays import Matrix, dense, unit_rows
from hyperloom.estimators.auto import AutoClassifier
from hyperloom.estimators.dhgnn import DHGNNClassifier
from hyperloom.estimators.module import ModuleClassifier
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.networks import PoolingClassifier
from hyperloom.estimators.spreading import SpreadingClassifier
from hyperloom.explanation.surroundings import Surroundings
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.parallel import spans
from hyperloom.structure.dual import DualHypergraph
from hyperloom.structure.extension import Arrival
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.structure.graph import FittedGraph
from hyperloom.structure.singletons import WithSingletons

_NODES_A_HOP, _CELLS_A_HOP, _CELLS_AT_ONCE = 1 << 16, 1 << 25, 1 << 22
_NODES_FOR_A_MODULE = 500
"""A user's module runs on all of the surroundings for each variant."""
_JOINED = "joined"


class Variants(NamedTuple):
    """What each variant of the row keeps, in masks with one row a variant.

    `features` is over the row's non-zero features and may be sparse. The others are as in
    `Surroundings.arrival`; without `edges`, the row is in no hyperedge.
    """

    features: Matrix
    edges: Any
    members: np.ndarray | None = None
    opened: np.ndarray | None = None


class Replay:
    """Answers for variants of a fitted `row` as for new rows, in a copy of its surroundings.

    Attributes
    ----------
    around : Surroundings
    features : csr_array of shape (1, width)
        The row's own. It is empty for a model without features.
    """

    def __init__(self, model: Any, row: int) -> None:
        self._model = model
        blended = isinstance(model, AutoClassifier)
        parts = {name: model._members[name] for name in model.weights_} if blended else {"": model}
        own = features_of(model, np.array([row])) if model.feature_views_ else (1, 0)
        self.features = sp.csr_array(own)
        self.features.eliminate_zeros()

        if isinstance(model.structure_, FittedGraph):
            by_node = sp.csr_array(model.structure_.adjacency)
            by_edge = sp.eye_array(by_node.shape[0], format="csr")
        else:
            by_node, by_edge = model.hypergraph_.incidence(), model.hypergraph_.transposed()
        matrices = [model.views_.matrices[name] for name in model.feature_views_]
        width = sum(matrix.shape[1] for matrix in matrices if not sp.issparse(matrix))
        budget = min(_NODES_A_HOP, _CELLS_A_HOP // max(width, 1))
        budget = _NODES_FOR_A_MODULE if isinstance(model, ModuleClassifier) else budget
        self.around = Surroundings(by_node, by_edge, row, max(map(_hops, parts.values())), budget)

        x = _with_blanks(features_of(model, self.around.nodes), self.around) if matrices else None
        self._parts = {
            name: _Local(part, model.hypergraph_, self.around, x, self.features)
            for name, part in parts.items()
        }

    def __call__(self, variants: Variants) -> np.ndarray:
        """Return the class probabilities of each variant."""
        found = {name: part.probabilities(variants) for name, part in self._parts.items()}
        return found[""] if "" in found else self._model._blend(found)


class _Local:
    """One model, or one member of a blend, as if it had been fitted on the surroundings."""

    def __init__(
        self, fitted: Any, whole: Hypergraph, around: Surroundings, x: Matrix, own: sp.csr_array
    ) -> None:
        self._fitted, self._around, self._own = fitted, around, own
        structure = fitted.structure_
        self._cuts: list[Hypergraph] = []
        if isinstance(structure, FittedGraph):
            memberships = sp.csr_array(structure.adjacency)
            adjacency = around.cut_graph(memberships)
            nothing = Hypergraph(sp.csr_array((adjacency.shape[0], 0)))
            local: Any = FittedGraph(nothing, adjacency, {}, None)
            self._columns = around.edges
        else:
            dual = isinstance(structure, DualHypergraph)
            views = structure.views if dual else {"": structure}
            parts = [view.hypergraph for view in views.values()]
            columns = [around.columns_in(part, whole) for part in parts]
            self._cuts = list(map(around.cut, parts, columns, views))
            cuts = [FittedHypergraph(cut, {}, structure.residual) for cut in self._cuts]
            named = dict(zip(views, cuts, strict=True))
            local = replace(structure, views=named) if dual else cuts[0]
            memberships, self._columns = parts[0].incidence(), columns[0][: len(around.edges)]

        if x is None:
            x = _with_blanks(unit_rows(memberships[around.nodes]), around)
            self._own = unit_rows(memberships[[around.row]])
        self._x, self._model = x, self._copy(local, x)

    def probabilities(self, variants: Variants) -> np.ndarray:
        kept, edges, members, opened = variants
        if not self._fitted.feature_views_:
            # The features are the memberships, so they go with their hyperedges.
            kept = edges[:, self._columns >= 0]
        own, kept = self._own, sp.csr_array(kept)
        entries = (own.data[kept.indices], own.indices[kept.indices], kept.indptr)
        x = sp.csr_array(entries, (kept.shape[0], own.shape[1]))
        sparse, found = sp.issparse(self._x), []
        for rows in spans(x.shape[0], x.shape[0] if sparse else _CELLS_AT_ONCE // x.shape[1] + 1):
            joined, heard = (mask if mask is None else mask[rows] for mask in (edges, members))
            found.append(self._answer(x[rows] if sparse else dense(x[rows]), joined, heard, opened))
        return np.vstack(found)

    def _answer(self, x: Matrix, edges: Any, members: Any, opened: Any) -> np.ndarray:
        around, model = self._around, self._model
        arrival: Any
        if edges is None:
            widths = [cut.n_edges for cut in self._cuts] or [len(around.sources)]
            arrival = [Arrival(sp.csr_array((x.shape[0], width))) for width in widths]
        elif self._cuts:
            arrival = [around.arrival(cut, edges, members, opened) for cut in self._cuts]
        else:
            arrival = [around.links(edges, members)]
        arrival = arrival if isinstance(model.structure_, DualHypergraph) else arrival[0]
        if isinstance(model, DHGNNClassifier):
            return self._answer_dynamic(x, arrival, edges, members)
        return model._answer({_JOINED: x}, arrival).probabilities

    @torch.no_grad()
    def _answer_dynamic(self, x: Matrix, arrival: Arrival, edges: Any, members: Any) -> np.ndarray:
        """DHGNN seeks neighbours among all fitted rows, and reads the few members that it drew."""
        frozen, around = self._fitted._frozen(), self._around
        extension = self._model.structure_.extension(arrival)
        encoded = frozen.encode(x, lambda values: extension(frozen.sent(self._x), values))
        blank = frozen.encode(x[:1] * 0, lambda values: values)

        # The last of the new rows is the blank, which fills the slots of silenced members.
        drawn, new = frozen.draws[around.row].cpu().numpy(), np.arange(len(encoded) + 1)[:, None]
        heard = np.zeros((len(new), len(drawn)), dtype=bool)
        if edges is not None:
            heard[:-1] = edges @ self._fitted.hypergraph_.incidence()[drawn][:, around.edges].T > 0
        if members is not None:
            heard[:-1] &= ~(~members @ (around.members[:, None] == drawn))
        new += len(frozen.x)
        draws = np.where(drawn == around.row, new, np.where(heard, drawn, new[-1]))
        others = frozen._replace(pool=frozen.pool[frozen.pool != around.row])
        answers = others.answer(torch.cat([encoded, blank]), torch.tensor(draws).to(frozen.draws))
        return answers.probabilities[:-1]

    def _copy(self, structure: Any, x: Matrix) -> Any:
        """Return a model with the fitted one's weights, and none of what it keeps for each row."""
        fitted, around = self._fitted, self._around
        model = object.__new__(type(fitted))
        public = {name: value for name, value in vars(fitted).items() if name[0] != "_"}
        vars(model).update(public, structure_=structure, _smoothed=[], _notes={})
        model.views_, model.feature_views_ = Views({}, {_JOINED: x}), [_JOINED]
        if isinstance(model, PoolingClassifier):
            model._looped = WithSingletons(structure.hypergraph, model.self_loops)
        if isinstance(model, SpreadingClassifier):
            model.scores_ = fitted.scores_[around.sources]
            blanks = model.scores_[len(around.nodes) :]
            blanks[:] = blanks.mean(axis=1, keepdims=True)
        return model


def _hops(model: Any) -> int:
    """Return how many hyperedges away a row hears nodes whose values are not stored."""
    if not isinstance(model, NetworkClassifier) or isinstance(model, DHGNNClassifier):
        return 1
    return max(1, model._hops())


def features_of(model: Any, rows: np.ndarray) -> Matrix:
    """Return the features of some fitted rows, and read no others."""
    names, views = model.feature_views_, model.views_
    return views.join(names, {name: disk.take(views.matrices[name], rows) for name in names})


def _with_blanks(x: Matrix, around: Surroundings) -> Matrix:
    shape = (len(around.members), x.shape[1])
    if sp.issparse(x):
        return sp.vstack([x, sp.csr_array(shape, dtype=x.dtype)], format="csr")
    return np.vstack([x, np.zeros(shape, x.dtype)])
