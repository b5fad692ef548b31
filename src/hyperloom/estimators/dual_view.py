"""The dual-view network as a classifier."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
import torch

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.hyperedges import SearchingEstimator
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import (
    AUTO,
    FLAG,
    NON_NEGATIVE,
    NONE,
    POSITIVE,
    RATE,
    SHARE,
    one_of,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.hypergraph import Hypergraph
from hyperloom.nn.dual_view import DualViewHGNN
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.structure.dual import (
    ATTRIBUTES,
    STRUCTURE,
    DualHypergraph,
    SharedAttributes,
    feature_residual,
    nearest_neighbors,
)
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.training.co_training import CoTraining
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import Objective


class DualViewAnswers(NamedTuple):
    """Class probabilities and the fused embedding, with what each view gave to them."""

    probabilities: np.ndarray
    embedding: np.ndarray
    view_embeddings: dict[str, np.ndarray]
    attention: np.ndarray


@settings
class DualViewClassifier(NetworkClassifier, SearchingEstimator, name="dual-view"):
    """Learns over the given hypergraph and one built from the features, and fuses the two.

    It is after Wu et al. (Knowledge-Based Systems, 2021), with equations of our own. It also takes
    the keywords of `NetworkClassifier` and `NodeClassifier`.

    Parameters
    ----------
    builder : "knn" or "shared"
        The attribute view has a hyperedge for each row's nearest neighbours, or for each feature:
        the rows that have it.
    k : int or "auto"
        The size of a nearest-neighbour hyperedge: 30, or less for under 600 rows.
    metric : "auto", "cosine" or "euclidean"
        "auto" is the cosine for sparse features, such as word counts.
    residual : float or "auto"
        The share of its own value that a node keeps at each smoothing. "auto" is a half, or less if
        held-out labels show that the features tell much less than the given hyperedges.
    shared_layers : int
        How many layers, counted from the last, have the same weights in both views.
    attention : bool
        Without it, all nodes weigh the views alike.
    weigh : bool
        Whether held-out labels shift the attention towards the view that predicts them better.
    agreement : float or "auto"
        The weight of the loss by which the views teach each other on unlabelled rows. "auto" is 240
        over the number of training rows, and at most 2.
    only : "structure", "attributes" or None
        Use a single view.

    Attributes
    ----------
    view_embeddings_ : dict
        The embeddings of the views "structure" and "attributes". `embedding_` is their fusion.
    attention_ : array of shape (n_rows, n_views)
        Each row's weights for those views, in that order. `group_weights_` has their means.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> teams = Hypergraph.from_edges([[0, 1, 2], [3, 4, 5]])
    >>> model = DualViewClassifier().fit(X, ["low", None, None, None, None, "high"], teams)
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    >>> list(model.view_embeddings_), model.attention_.shape
    (['structure', 'attributes'], (6, 2))
    """

    builder: str = setting("knn", one_of("knn", "shared"))
    k: Any = setting("auto", whole(1) | AUTO)
    metric: str = setting("auto", one_of("auto", "cosine", "euclidean"))
    residual: Any = setting("auto", SHARE | AUTO)
    shared_layers: int = setting(1, whole(0))
    attention: bool = setting(True, FLAG)
    weigh: bool = setting(True, FLAG)
    agreement: Any = setting("auto", NON_NEGATIVE | AUTO)
    only: str | None = setting(None, one_of(STRUCTURE, ATTRIBUTES, None))

    hidden: int = setting(32, whole(1))
    dropout: float = setting(0.3, RATE)
    input_dropout: float = setting(0.6, RATE)
    lr: float = setting(0.03, POSITIVE)
    epochs: int = setting(100, whole(1))
    patience: int | None = setting(None, whole(1) | NONE)

    _structure_type: ClassVar[Any] = DualHypergraph
    _always_builds: ClassVar[bool] = True

    @property
    def group_weights_(self) -> dict[str, float]:
        return self.structure_.group_weights(self.attention_.mean(axis=0, dtype=float))

    @property
    def residual_(self) -> float:
        return self.structure_.residual

    def predict_views(
        self, X: Any, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> DualViewAnswers:
        """Return the answers for new nodes with each view's part in them. See `predict_proba`."""
        return cast(DualViewAnswers, self._answer_new(X, hypergraph, no_structure))

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> DualHypergraph:
        views = {}
        if self.only != ATTRIBUTES:
            views[STRUCTURE] = self._structure_view(hypergraph)
        elif hypergraph is not None:
            notify("Ignored the given hyperedges, since only='attributes'.")
        if self.only != STRUCTURE:
            views[ATTRIBUTES] = self._attribute_view(sources, len(given.labels))
        residual = self.residual
        if residual == "auto":
            residual = feature_residual(views, given.labels, self.seed_)
        return DualHypergraph(views, float(residual))

    def _structure_view(self, hypergraph: Hypergraph | None) -> FittedHypergraph:
        if hypergraph is None:
            raise InputError(
                "dual-view needs structure beside the features, but there is none. Give --edges, "
                "--members, --hypergraph or --group-by (in Python, hypergraph=), or use the model "
                "hgnn, which learns from features alone."
            )
        return FittedHypergraph(hypergraph, {})

    def _attribute_view(self, sources: list[str], n_rows: int) -> FittedHypergraph:
        if not sources:
            raise InputError(
                "dual-view needs features to build its attribute view from, but there are none. "
                "Add feature columns, or use the model hgnn, which learns from structure alone."
            )
        if self.builder == "shared":
            return SharedAttributes.fit(self.views_, sources)
        k = min(30, max(2, n_rows // 20)) if self.k == "auto" else self.k
        device = resolve_device(self.device)
        return nearest_neighbors(self.views_, sources, k, self.metric, device, self.search)

    def _report_gaps_in_structure(self) -> None:
        super()._report_gaps_in_structure()
        for name, view in self.structure_.views.items():
            if missing := int(view.isolated().sum()) - self.n_isolated_:
                notify(
                    f"The view {name!r} has {counted(missing, 'isolated node')}, in no hyperedge: "
                    "answered from their own features and the other view."
                )

    def _network(self, n_features: int, n_classes: int) -> Any:
        shape = (n_features, self.hidden, n_classes, self.layers)
        sharing = (self.shared_layers, self.attention, len(self.structure_.views))
        return DualViewHGNN(*shape, self.dropout, self.input_dropout, *sharing)

    def _objective(
        self, network: Any, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        if hasattr(self, "network_"):
            # This run learns from every label, so it keeps what the held-out rows chose.
            for name, chosen in self.network_.named_buffers():
                network.get_buffer(name).copy_(chosen)
        x = as_operand(features, device=resolve_device(self.device))
        agreement = min(2, 240 / len(given.train)) if self.agreement == "auto" else self.agreement
        return CoTraining(network, x, operator, given, agreement, self.weigh)

    def _each(self, wrap: Callable[[Any], Structure], operators: Any) -> Any:
        return [wrap(operator) for operator in operators]

    @torch.no_grad()
    def _run(self, features: Matrix, structure: Any) -> Any:
        device = resolve_device(self.device)
        network: Any = self.network_.to(device)
        logits, fused, embeddings, attention = (
            part.cpu() for part in network.outputs(as_operand(features, device=device), structure)
        )
        by_view = dict(zip(self.structure_.views, embeddings.numpy(), strict=True))
        probabilities = logits.double().softmax(dim=1).numpy()
        return DualViewAnswers(probabilities, fused.numpy(), by_view, attention.T.numpy().copy())

    def _keep(self, answers: Any) -> None:
        self.label_distributions_, self.embedding_, self.view_embeddings_, self.attention_ = answers
