"""What every estimator on nodes has, with or without labels: views and a structure."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.utils.validation import check_is_fitted

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.memory import must_stay_on_disk
from hyperloom.estimators.rows import Rows, align, is_dict_of_views
from hyperloom.estimators.settings import (
    FLAG,
    NAMES,
    setting,
    settings,
)
from hyperloom.estimators.storage import StoredEstimator
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.structure.extension import Arrival


@settings
class NodeEstimator(StoredEstimator):
    """Reads views, holds a structure over their rows, and attaches new rows to both.

    Parameters
    ----------
    feature_views : list of str, optional
        The views that give features: all, by default. With none, a node's features are its
        memberships.
    structure_views : list of str, optional
        The views that hyperedges are built from: all, unless X is a single matrix or table that
        comes with a hypergraph.
    scale : bool
        Whether to standardise numbers, and give rows of counts unit length.

    Attributes
    ----------
    nodes_ : array
        The fitted rows' ids.
    hypergraph_ : Hypergraph
        All hyperedges, given and built, with their final weights.
    group_weights_, view_weights_ : dict
        The share of each group of hyperedges, and of each view's features.
    n_isolated_ : int
        The nodes in no hyperedge, which were answered from their own features.
    """

    feature_views: Any = setting(None, NAMES)
    structure_views: Any = setting(None, NAMES)
    scale: bool = setting(True, FLAG)

    _structure_type: ClassVar[Any]
    _always_builds: ClassVar[bool] = False
    """Whether features give hyperedges even beside a hypergraph."""

    @property
    def hypergraph_(self) -> Hypergraph:
        return self.structure_.hypergraph

    @property
    def group_weights_(self) -> dict[str, float]:
        return self.structure_.group_weights()

    @property
    def view_weights_(self) -> dict[str, float]:
        squares = {name: self.views_.weights.get(name, 1.0) ** 2 for name in self.feature_views_}
        return {name: square / sum(squares.values()) for name, square in squares.items()}

    def _read_features(self, rows: Rows) -> None:
        self.nodes_ = np.arange(rows.n_rows) if rows.ids is None else rows.ids.to_numpy(copy=True)
        self.views_ = Views.fit(rows.views, self.scale)
        self.feature_views_ = self.views_.select(self.feature_views, "feature_views")
        self.n_features_in_ = sum(view.shape[1] for view in rows.views.values())
        columns = getattr(rows.views.get(Views.SINGLE), "columns", None)
        if columns is not None and all(isinstance(column, str) for column in columns):
            self.feature_names_in_ = columns.to_numpy(dtype=object)

    def _sources(self, X: Any, hypergraph: Hypergraph | None) -> list[str]:
        """Return the views to build hyperedges from."""
        builds = hypergraph is None or is_dict_of_views(X) or self._always_builds
        wanted = () if self.structure_views is None and not builds else self.structure_views
        sources = self.views_.select(wanted, "structure_views")
        if hypergraph is None or self.structure_views is not None:
            return sources
        for name in [name for name in sources if must_stay_on_disk(self.views_.matrices[name])]:
            notify(f"Built no hyperedges from {name!r}: the search would not fit in memory.")
            sources.remove(name)
        return sources

    def _report_gaps_in_structure(self) -> None:
        self.n_isolated_ = int(self.structure_.isolated().sum())
        if self.n_isolated_:
            basis = "their own features" if self.feature_views_ else "little more than class sizes"
            notify(
                f"{counted(self.n_isolated_, 'isolated node')}, in no hyperedge: "
                f"answered from {basis}."
            )
        if empty := len(self.hypergraph_.empty_edges):
            notify(f"Ignored {counted(empty, 'empty hyperedge')}.")

    def _features(
        self, matrices: Mapping[str, Matrix] | None = None, arrival: Arrival | None = None
    ) -> Matrix:
        """Return the input of the fitted rows, or of new ones."""
        if self.feature_views_:
            return self.views_.join(self.feature_views_, matrices)
        return self.structure_.membership_features(arrival)

    def _attach(
        self, X: Any, hypergraph: Hypergraph | None, no_structure: bool
    ) -> tuple[dict[str, Matrix], Arrival]:
        """Return the encoded views of new rows, and how they join the fitted structure."""
        check_is_fitted(self)
        if hypergraph is not None and not self.structure_.given_groups:
            raise InputError(
                "The model was fitted without a hypergraph, so new rows cannot bring one."
            )
        if no_structure and not self.views_.matrices:
            raise InputError(
                "The model was fitted without features, so new rows need their memberships."
            )
        if hypergraph is None and self.structure_.given_groups and not no_structure:
            raise InputError(
                "The model was fitted with a hypergraph. Pass the new rows' memberships as "
                "hypergraph=, or no_structure=True to answer from features alone. "
                "The fitted rows' results are in transduction_ and embedding_."
            )
        rows = align(X, None, None if no_structure else hypergraph)
        if rows.hypergraph is not None and (alone := len(rows.hypergraph.isolated_nodes)):
            notify(f"{counted(alone, 'new row')} came without a membership or a link.")
        matrices = self.views_.encode(rows.views)
        arrival = self.structure_.attach(self.views_, matrices, rows.hypergraph, rows.n_rows)
        return matrices, arrival

    def _state(self) -> dict[str, Any]:
        return super()._state() | {
            "views_": self.views_.state(),
            "structure_": self.structure_.state(),
        }

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self.views_ = Views.from_state(state["views_"])
        self.structure_ = self._structure_type.from_state(state["structure_"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
