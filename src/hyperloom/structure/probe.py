"""Rerun a fitted model on variants of one row, at the cost of that row's surroundings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, dense, rescaled, unit_rows
from hyperloom.features import Views
from hyperloom.parallel import spans
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import FittedStructure, Local, NewRows
from hyperloom.structure.surroundings import Surroundings, Variants
from hyperloom.tasks import Split

Replay: TypeAlias = Callable[[Variants], np.ndarray]
"""Gives a model's prediction for each variant of a row."""
Predict: TypeAlias = Callable[[Matrix, Any, Variants], np.ndarray]
"""The same, from the variants' features and their attachment to the surroundings."""

_NODES_A_HOP, _CELLS_A_HOP, _CELLS_AT_ONCE = 1 << 16, 1 << 25, 1 << 22


class Probe:
    """A `row` under explanation, and the nodes within `hops` hyperedges of it.

    Attributes
    ----------
    row : int
        Its position. A new row comes after the fitted ones.
    views : Views
        They hold this row alone.
    origin : function
        Gives the `Origin` of one of its hyperedges.
    split : Split
    trained : array of bool
        The labels that the model was trained on, and a mask of their rows.
    around : Surroundings
    features : csr_array of shape (1, width)
        The row's own. It is empty for a model without features.
    """

    def __init__(
        self,
        context: NodeContext,
        split: Split,
        row: int | NewRows,
        hops: int,
        most_nodes: int | None,
    ) -> None:
        structure, views, names = context.structure, context.views, context.feature_views
        self.split, self.origin = split, partial(structure.origin, row=row)
        if isinstance(row, NewRows):
            self.row, own = context.n_rows, dict(row.matrices)
            links = structure.links_with(row, views)
        else:
            self.row, links = row, structure.links()
            own = {name: disk.take(x, np.array([row])) for name, x in views.matrices.items()}
        self.views = replace(views, matrices=own)
        self.trained = np.zeros(context.n_rows + 1, dtype=bool)
        self.trained[split.train] = True
        width = sum(own[name].shape[1] for name in names if not sp.issparse(own[name]))
        budget = most_nodes or min(_NODES_A_HOP, _CELLS_A_HOP // max(width, 1))
        self.around = Surroundings(links, self.row, hops, budget)
        self.features = sp.csr_array(views.join(names, own) if names else (1, 0), copy=True)
        self.features.eliminate_zeros()
        self._x = self._with_blanks(context.features(self.around.nodes)) if names else None

    def replay(self, structure: FittedStructure, model: Callable[[NodeContext], Predict]) -> Replay:
        """Answer for variants as for new rows, by a `model` over the row's surroundings."""
        local, x, own = structure.local(self.around), self._x, self.features
        if x is None:
            x, own = self._membership_features(local)
        predict = model(NodeContext(Views({}, {Views.SINGLE: x}), [Views.SINGLE], local.structure))

        def replay(variants: Variants) -> np.ndarray:
            # Where the features are the memberships, they go with their hyperedges.
            kept = variants.edges[:, local.columns >= 0] if self._x is None else variants.features
            kept = sp.csr_array(kept)
            entries = (own.data[kept.indices], own.indices[kept.indices], kept.indptr)
            features = sp.csr_array(entries, (kept.shape[0], own.shape[1]))
            if sp.issparse(x):
                return predict(features, local.attach(variants), variants)
            blocks = spans(kept.shape[0], _CELLS_AT_ONCE // own.shape[1] + 1)
            parts = ((dense(features[rows]), variants.take(rows)) for rows in blocks)
            return np.vstack([predict(block, local.attach(part), part) for block, part in parts])

        return replay

    def _membership_features(self, local: Local) -> tuple[Matrix, sp.csr_array]:
        """Return the features of the surroundings and of the row, where they are memberships."""
        kept = np.ones(local.memberships.shape[1], dtype=np.float32)
        if self.trained[self.row]:
            # What the model knows of a hyperedge with no other label, it has from this row's own.
            lonely = self.around.memberships @ self.trained[self.around.members] == 0
            kept[local.columns[lonely & (local.columns >= 0)]] = 0
        inside = local.columns >= 0
        entries = (self.around.own[inside], local.columns[inside], [0, inside.sum()])
        x, own = (
            rescaled(unit_rows(memberships), columns=kept)
            for memberships in (
                local.memberships[self.around.nodes],
                sp.csr_array(entries, (1, len(kept))),
            )
        )
        return self._with_blanks(x), own

    def _with_blanks(self, x: Matrix) -> Matrix:
        shape = (len(self.around.members), x.shape[1])
        if sp.issparse(x):
            return sp.vstack([x, sp.csr_array(shape, dtype=x.dtype)], format="csr")
        return np.vstack([x, np.zeros(shape, x.dtype)])
