"""Without features, nothing is known of a node that no label reaches. It gets the usual answer."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.interface import Validation
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows
from hyperloom.tasks import Split


class Prior(NamedTuple):
    """The mean of the labels, such as the class shares, and the hyperedges that a label reaches."""

    prediction: np.ndarray
    reached: np.ndarray

    @classmethod
    def of(cls, hypergraph: Hypergraph, split: Split) -> "Prior":
        incidence = hypergraph.incidence()
        links = sp.block_array([[None, incidence], [incidence.T, None]], format="csr")
        component = connected_components(links, directed=False)[1]
        return cls(split.mean(), np.isin(component[hypergraph.n_nodes :], component[split.train]))

    def for_rows(self, prediction: np.ndarray, memberships: sp.csr_array) -> np.ndarray:
        """Return `prediction`, with the prior for each row that is in no reached hyperedge."""
        return np.where((memberships @ self.reached > 0)[:, None], prediction, self.prediction)

    def for_new_rows(self, prediction: np.ndarray, new: NewRows) -> np.ndarray:
        return self.for_rows(prediction, sp.hstack(list(new.memberships.values()), format="csr"))


def held_out_with_prior(context: NodeContext, split: Split, validation: Validation) -> Validation:
    """Answer a held-out row that no training label reaches as such an unlabelled row will be."""
    hypergraph = context.structure.hypergraph
    folds = [split.before(rows) for rows in validation.folds] if split.refit else [split]
    parts = np.split(validation.prediction, np.cumsum([len(rows) for rows in validation.folds]))
    answers = [
        Prior.of(hypergraph, fold).for_rows(part, hypergraph.incidence()[rows])
        for fold, rows, part in zip(folds, validation.folds, parts, strict=False)
    ]
    return validation._replace(prediction=np.vstack(answers))
