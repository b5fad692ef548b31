"""The contract that every classifier of nodes follows."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, counted
from hyperloom.estimators.classifier import Answers, Classifier, required
from hyperloom.estimators.memory import require_memory
from hyperloom.estimators.nodes import NodeEstimator
from hyperloom.estimators.rows import Rows, align, position_of
from hyperloom.estimators.settings import (
    settings,
)
from hyperloom.explanation.evidence import NodeExplanation
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.randomness import seeded
from hyperloom.structure.extension import Arrival
from hyperloom.training.full_batch import Supervision


@settings
class NodeClassifier(NodeEstimator, Classifier):
    """Learns from the labelled rows, answers for all of them, and later for new ones.

    Its keywords and attributes are those of `NodeEstimator` and `Classifier`.
    """

    def fit(
        self, X: Any, y: Any, hypergraph: Hypergraph | None = None, validation: Any = None
    ) -> Self:
        """Fit on all rows, labelled or not. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : array, sparse matrix, tensor, DataFrame, dict of those by view name, or None
            A DataFrame is joined to named nodes by its index; an array is taken in their order.
        y : one label per row, with None or NaN for a row without
        hypergraph : Hypergraph, optional
            By default, hyperedges are built from the features.
        validation : row positions or a mask, optional
            These rows choose, and are never trained on. By default a fifth of the labelled rows
            choose, and the final model then learns from every label.
        """
        return self._fit_afresh(X, required(y), hypergraph, validation)

    def fit_predict(
        self, X: Any, y: Any, hypergraph: Hypergraph | None = None, validation: Any = None
    ) -> np.ndarray:
        """Fit, and return `transduction_`."""
        return self.fit(X, y, hypergraph, validation).transduction_

    def fit_transform(
        self, X: Any, y: Any, hypergraph: Hypergraph | None = None, validation: Any = None
    ) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, hypergraph, validation).embedding_

    def predict_proba(
        self, X: Any, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> np.ndarray:
        """Return the class probabilities of new nodes, each of which is answered on its own.

        Parameters
        ----------
        X : as at fit
        hypergraph : Hypergraph, optional
            The new rows' memberships, with the fitted hyperedges' ids. For a fitted graph, joining
            hyperedge j is a link to node j.
        no_structure : bool
            Answer from features alone, although the model was fitted with a hypergraph.
        """
        return self._answer_new(X, hypergraph, no_structure).probabilities

    def predict(
        self, X: Any, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> np.ndarray:
        """Return the classes of new nodes. See `predict_proba`."""
        best = self.predict_proba(X, hypergraph, no_structure).argmax(axis=1)
        return self.classes_[best]

    def transform(
        self, X: Any, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> np.ndarray:
        """Return the embeddings of new nodes. See `predict_proba`."""
        return self._answer_new(X, hypergraph, no_structure).embedding

    def explain(self, id: Any) -> NodeExplanation:
        """Return a fitted row's answer, with the hyperedges, members and features that drove it.

        `id` is one of `nodes_`. The members are those whose labels the model was trained on.
        """
        # It reruns every kind of model, and they all import this module.
        from hyperloom.estimators.explaining import explain_row

        check_is_fitted(self)
        return explain_row(self, position_of(id, self.nodes_))

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> Any:
        """Return the fitted structure, from the user's hypergraph and the views `sources`."""
        raise NotImplementedError

    def _choose(self, given: Supervision, final: bool) -> np.ndarray:
        """Learn from the training rows, choose on the others, and return those rows' class codes.

        Unless `final`, `_learn_from_all` follows.
        """
        raise NotImplementedError

    def _learn_from_all(self, given: Supervision) -> None:
        """Learn again with what `_choose` chose, now that no row is held out."""
        raise NotImplementedError

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        """Answer for new rows."""
        raise NotImplementedError

    def _fit(self, X: Any, y: Any, hypergraph: Hypergraph | None, validation: Any) -> None:
        rows = align(X, y, hypergraph)
        _refuse_label_among_features(rows)
        given = self._supervise(rows, validation)
        self._read_features(rows)
        self._check_memory(rows.n_rows)
        self.structure_ = self._connect(rows.hypergraph, self._sources(X, hypergraph), given)
        self._report_gaps_in_structure()
        with seeded(self.seed_):
            self._learn(given, self.refitted_)

    def _check_memory(self, n_rows: int) -> None:
        # The logits, and the probabilities in float64 with their copies.
        what = f"Answering {counted(n_rows, 'row')} over {len(self.classes_):,} classes"
        cure = "Merge rare classes, or fit on fewer rows and give the others to predict."
        require_memory(6 * n_rows * len(self.classes_), what, cure)

    def _learn(self, given: Supervision, refits: bool) -> None:
        self._score_validation(given.validation, self._choose(given, final=not refits))
        if refits:
            self._learn_from_all(given.without_validation())

    def _answer_new(self, X: Any, hypergraph: Hypergraph | None, no_structure: bool) -> Answers:
        return self._answer(*self._attach(X, hypergraph, no_structure))


def _refuse_label_among_features(rows: Rows) -> None:
    if (name := getattr(rows.y, "name", None)) is None:
        return
    labels = np.asarray(rows.y, dtype=object)
    known = pd.notna(labels)
    for view, frame in rows.views.items():
        if (
            list(getattr(frame, "columns", ())).count(name) == 1
            and (frame[name].astype(object).fillna("").to_numpy()[known] == labels[known]).all()
        ):
            raise InputError(f"{view} holds the labels, in its column {name!r}. Drop that column.")
