"""The contract that every classifier of nodes follows."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.labels import encode_labels, supervision
from hyperloom.estimators.rows import Rows, align
from hyperloom.estimators.scores import scores
from hyperloom.estimators.settings import (
    FLAG,
    NAMES,
    NONE,
    check_settings,
    setting,
    settings,
    whole,
)
from hyperloom.estimators.storage import StoredEstimator
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.randomness import seeded
from hyperloom.structure.extension import Arrival
from hyperloom.training.full_batch import Supervision


class Answers(NamedTuple):
    """Class probabilities and embeddings, one row per node."""

    probabilities: np.ndarray
    embedding: np.ndarray


@settings
class NodeClassifier(ClassifierMixin, StoredEstimator):
    """Learns from the labelled rows, answers for all of them, and later for new ones.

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
    unlabeled : "auto", None or a label
        The value of y that marks a row without a label, beside None and NaN. With "auto", -1 is a
        class beside one other class, and an error beside several.
    device : "auto", "cpu" or "cuda"
    random_state : int or None
        No global random state is read or changed.
    verbose : bool
        Whether to draw a progress bar.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    transduction_, label_distributions_, embedding_ : arrays with one row per fitted row
        The predicted classes, their probabilities, and the vectors that the last layer read.
    nodes_ : array
        The fitted rows' ids.
    hypergraph_ : Hypergraph
        All hyperedges, given and built, with their final weights.
    group_weights_, view_weights_ : dict
        The share of each group of hyperedges, and of each view's features.
    validation_rows_, validation_scores_
        The rows that chose, and their accuracy and macro F1 before any of them was trained on.
    n_epochs_ : int
        The epochs that were run to choose with.
    n_isolated_ : int
        The nodes in no hyperedge, which were answered from their own features.
    """

    feature_views: Any = setting(None, NAMES)
    structure_views: Any = setting(None, NAMES)
    scale: bool = setting(True, FLAG)
    unlabeled: Any = "auto"
    device: Any = "auto"
    random_state: int | None = setting(0, whole(0) | NONE)
    verbose: bool = False

    _structure_type: ClassVar[Any]
    _always_builds: ClassVar[bool] = False
    """Whether features give hyperedges even beside a hypergraph."""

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
        check_settings(self)
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None.")
        fresh = type(self)(**self.get_params())
        fresh._fit(X, y, hypergraph, validation)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fresh))
        return self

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

    @property
    def transduction_(self) -> np.ndarray:
        return self.classes_[self.label_distributions_.argmax(axis=1)]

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
        name = f"Column {y.name!r}" if isinstance(y, pd.Series) and y.name is not None else "y"
        self.classes_, labels = encode_labels(rows.y, self.unlabeled, name)
        rng = np.random.default_rng(self.random_state)
        given = supervision(labels, validation, rng)
        self.seed_ = int(rng.integers(2**62))
        self._read_features(rows)
        builds = hypergraph is None or isinstance(X, Mapping) or self._always_builds
        wanted = () if self.structure_views is None and not builds else self.structure_views
        self.structure_ = self._connect(
            rows.hypergraph, self.views_.select(wanted, "structure_views"), given
        )
        self._report_gaps_in_structure()

        refits = validation is None and len(given.validation) > 0
        with seeded(self.seed_):
            chosen = self._choose(given, final=not refits)
            if refits:
                self._learn_from_all(
                    Supervision(labels, np.flatnonzero(labels >= 0), given.validation[:0])
                )
        self.validation_rows_ = given.validation
        self.validation_scores_ = scores(labels[given.validation], chosen) if len(chosen) else None
        self.labels_ = labels
        self.source_: dict[str, Any] = {}

    def _read_features(self, rows: Rows) -> None:
        self.nodes_ = np.arange(rows.n_rows) if rows.ids is None else rows.ids.to_numpy(copy=True)
        self.views_ = Views.fit(rows.views, self.scale)
        self.feature_views_ = self.views_.select(self.feature_views, "feature_views")
        self.n_features_in_ = sum(view.shape[1] for view in rows.views.values())
        columns = getattr(rows.views.get(Views.SINGLE), "columns", None)
        if columns is not None and all(isinstance(column, str) for column in columns):
            self.feature_names_in_ = columns.to_numpy(dtype=object)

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

    def _answer_new(self, X: Any, hypergraph: Hypergraph | None, no_structure: bool) -> Answers:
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
                "The answers for the fitted rows are in transduction_."
            )
        rows = align(X, None, None if no_structure else hypergraph)
        matrices = self.views_.encode(rows.views)
        arrival = self.structure_.attach(self.views_, matrices, rows.hypergraph, rows.n_rows)
        return self._answer(matrices, arrival)

    def _state(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name.endswith("_")}
        return state | {"views_": self.views_.state(), "structure_": self.structure_.state()}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.views_ = Views.from_state(state["views_"])
        self.structure_ = self._structure_type.from_state(state["structure_"])

    def _keep(self, answers: Answers) -> None:
        self.label_distributions_, self.embedding_ = answers

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import TransformerTags

        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags
