"""Dynamic HGNN."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.utils.validation import check_is_fitted
from torch import Tensor

from hyperloom.arrays import Matrix, dense
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hyperedges import HypergraphClassifier, usual_k
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import (
    AUTO,
    FLAG,
    NONE,
    SHARE,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.nn.dhgnn import DHGNN, Members
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.structure.extension import Arrival
from hyperloom.structure.fitted import FittedHypergraph
from hyperloom.training.dynamic import DynamicBatches, Inputs, aggregated, sweep
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History, Schedule, train

_MOST_CLUSTERS = 400


@settings
class DHGNNClassifier(NetworkClassifier, HypergraphClassifier, name="dhgnn"):
    """The dynamic hypergraph neural network of Jiang et al. (IJCAI 2019).

    Each dynamic layer gives a node a hyperedge of its nearest neighbours and one of its k-means
    cluster, both from that layer's input, and one drawn from `hypergraph_`. It also takes the
    keywords of `NetworkClassifier`, `HypergraphClassifier` and `NodeClassifier`; `k` and `metric`
    hold for the dynamic hyperedges too.

    Parameters
    ----------
    clusters : int or "auto"
        The number of k-means centres, or 0 for none. "auto" is one for each k rows, up to 400.
    nearest_clusters : int
        How many clusters a node reads.
    given_k : int or None
        The slots that are filled from `hypergraph_`: k by default.
    refresh : int or None
        Rebuild after this many epochs. None builds once, and again for the final answers.
    phase_in : int
        Start with the neighbours, and add the given hyperedge and then the clusters after this many
        epochs each.
    static_layer : bool
        Whether the first layer smooths over `hypergraph_`, as in the authors' code. If not, it is
        dynamic too, which makes sparse features dense.
    residual : float or "auto"
        For the static layer, as in `HGNNClassifier`.
    dynamic, plain_means : bool
        The paper's ablations: `hypergraph_` alone; means in place of both aggregations.
    batch_size : int
        An epoch is at most four batches, and at most 2,048 validation rows choose the best epoch.
    candidates : int or None
        In a larger table, neighbours and clusters come from about this many rows. None is all.

    Attributes
    ----------
    k_, clusters_ : int
        The values in use.
    attention_ : dict
        The last layer's mean attention to "neighbors", "given" and "clusters".

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = DHGNNClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    >>> model.dynamic_hypergraph().group("neighbors")
    Hypergraph(6 nodes, 6 hyperedges, 12 memberships)
    """

    epochs: int = setting(100, whole(1))
    patience: int | None = setting(30, whole(1) | NONE)
    clusters: Any = setting("auto", whole(0) | AUTO)
    nearest_clusters: int = setting(1, whole(1))
    given_k: int | None = setting(None, whole(1) | NONE)
    refresh: int | None = setting(5, whole(1) | NONE)
    phase_in: int = setting(0, whole(0))
    static_layer: bool = setting(True, FLAG)
    residual: Any = setting("auto", SHARE | AUTO)
    dynamic: bool = setting(True, FLAG)
    plain_means: bool = setting(False, FLAG)
    batch_size: int = setting(512, whole(1))
    candidates: int | None = setting(8192, whole(2) | NONE)

    @property
    def residual_(self) -> float:
        return float(self.structure_.residual)

    def dynamic_hypergraph(self, layer: int = -1) -> Hypergraph:
        """Return the hyperedges that a dynamic layer reads, with a group for each kind.

        Hyperedge j of a group is row j's, and a membership counts the slots that a node fills.
        """
        check_is_fitted(self)
        network = self._on_device()
        if not -len(network.layers) <= layer < len(network.layers):
            raise InputError(
                f"There is no layer {layer}: the model has "
                f"{counted(len(network.layers), 'dynamic layer')}, numbered from 0."
            )
        x, pool, draws = self._fitted_rows(network)
        network.layers = network.layers[: layer % len(network.layers) + 1]
        selections, _ = sweep(network, x, torch.arange(len(x), device=x.device), pool, draws)
        return _as_hypergraph(selections[-1].members).replace(nodes=self.nodes_)

    def _connect(
        self, hypergraph: Hypergraph | None, sources: list[str], given: Supervision
    ) -> FittedHypergraph:
        structure = super()._connect(hypergraph, sources, given)
        n_rows = min(len(given.labels), self.candidates or len(given.labels))
        self.k_ = _clamped("k", self.k, n_rows, "row", auto=usual_k(n_rows))
        self.clusters_ = _clamped(
            "clusters", self.clusters, n_rows, "row", auto=min(_MOST_CLUSTERS, n_rows // self.k_)
        )
        self.nearest_clusters_ = self.clusters_ and _clamped(
            "nearest_clusters", self.nearest_clusters, self.clusters_, "cluster"
        )
        if self.static_layer and self.layers > 1:
            self._settle_residual(structure, self.residual, given.labels)
        return structure

    def _network(self, n_features: int, n_classes: int) -> Any:
        return DHGNN(
            n_features,
            self.hidden,
            n_classes,
            self.layers,
            self.dropout,
            self.input_dropout,
            self.static_layer,
            k=self.k_,
            clusters=self.clusters_,
            nearest_clusters=self.nearest_clusters_,
            given_k=self.given_k,
            metric=self.metric,
            refresh=self.refresh,
            candidates=self.candidates,
            dynamic=self.dynamic,
            plain_means=self.plain_means,
        )

    def _optimize(
        self,
        network: Any,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        inputs = Inputs(network, features, self.structure_.operator())
        draws = network.layers[0].draws(self.hypergraph_, resolve_device(self.device))
        objective = DynamicBatches(network, inputs, draws, given, self.batch_size, self.phase_in)
        history = train(network, objective, schedule, title)
        if len(given.validation):
            # The loop saw only some of these rows, through hyperedges a few epochs old.
            pool = network.layers[0].pool(len(draws), draws.device)
            with torch.no_grad():
                answers, _ = _answers(network, inputs(), given.validation, pool, draws)
            history.answers = answers.probabilities.argmax(axis=1)
        return history

    def _answer_fitted(self) -> Answers:
        network = self._on_device()
        x, pool, draws = self._fitted_rows(network)
        answers, self.attention_ = _answers(network, x, np.arange(len(x)), pool, draws)
        return answers

    @torch.no_grad()
    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        frozen = self._frozen()
        new = frozen.encode(
            self._features(matrices, arrival),
            lambda values: self.structure_.extension(arrival)(frozen.signal, values),
        )
        first = frozen.network.layers[0]
        return frozen.answer(new, first.draws(self.hypergraph_, new.device, arrival.memberships))

    def _adopt(self, weights: Mapping[str, np.ndarray], n_features: int) -> None:
        super()._adopt(weights, n_features)
        self._frozen_on: dict[torch.device, FrozenRows] = {}

    @torch.no_grad()
    def _frozen(self) -> "FrozenRows":
        if (device := resolve_device(self.device)) not in self._frozen_on:
            # In float32, rounding that varies with the size of a request would reorder neighbours.
            network = self._on_device(torch.float64)
            frozen = FrozenRows(network, *self._fitted_rows(network))
            self._frozen_on[device] = frozen._replace(signal=frozen.sent(self._features()))
        return self._frozen_on[device]

    def _on_device(self, dtype: torch.dtype = torch.float32) -> Any:
        """Return a copy of the network to answer with."""
        return deepcopy(self.network_).to(resolve_device(self.device), dtype)

    @torch.no_grad()
    def _fitted_rows(self, network: DHGNN) -> tuple[Tensor, Tensor, Tensor]:
        """Return the first dynamic layer's input, the pool, and the draws from `hypergraph_`."""
        x, first = (
            Inputs(network, self._features(), self.structure_.operator())(),
            network.layers[0],
        )
        return x, first.pool(len(x), x.device), first.draws(self.hypergraph_, x.device)


class FrozenRows(NamedTuple):
    """The fitted rows as new ones meet them, in the order of `_fitted_rows`."""

    network: DHGNN
    x: Tensor
    pool: Tensor
    draws: Any
    signal: Any = None
    """What the fitted rows send into the static layer's hyperedges."""

    def sent(self, features: Matrix) -> Any:
        """Return the `signal` of any rows, or None without a static layer."""
        static = self.network.static
        return static and static.theta(as_operand(features, self.x.dtype, self.x.device))

    def encode(self, features: Matrix, structure: Structure) -> Tensor:
        """Return the `x` of new rows."""
        features = features if self.network.static else dense(features)
        return self.network.encode(as_operand(features, self.x.dtype, self.x.device), structure)

    def answer(self, x: Tensor, draws: Tensor) -> Answers:
        """Answer for new rows, numbered after the fitted ones and reading only those in reach."""
        n_fitted = len(self.x)
        read = torch.cat([self.pool, draws[draws < n_fitted]]).unique()
        for _ in self.network.layers[1:]:
            read = torch.cat([read, self.draws[read].flatten()]).unique()
        ids = torch.cat([read, n_fitted + torch.arange(len(x), device=x.device)])
        # Being outside the pool, new rows never meet each other.
        pool = torch.searchsorted(ids, self.pool)
        draws = torch.searchsorted(ids, torch.cat([self.draws[read], draws]))
        rows = len(read) + np.arange(len(x))
        return _answers(self.network, torch.cat([self.x[read], x]), rows, pool, draws)[0]


def _clamped(name: str, value: Any, limit: int, noun: str, auto: int = 0) -> int:
    if value == "auto":
        return auto
    if value > limit:
        notify(
            f"{name}={value} is more than the {counted(limit, noun)} to choose from. Used {limit}."
        )
    return min(int(value), limit)


@torch.no_grad()
def _answers(
    network: DHGNN, x: Tensor, rows: np.ndarray, pool: Tensor, draws: Tensor
) -> tuple[Answers, dict[str, float]]:
    """Return the answers for `rows`, and the last layer's mean attention to each kind."""
    selections, x = sweep(network, x, torch.as_tensor(rows, device=x.device), pool, draws)
    last, members = network.layers[-1], selections[-1].members
    embedding, attention = aggregated(last, x, members)
    probabilities = last.output(embedding).double().softmax(dim=1)
    parts = attention.mean(dim=0).split([slots.shape[1] for slots in members.values()])
    shares = {kind: float(part.sum()) for kind, part in zip(members, parts, strict=True)}
    return Answers(probabilities.cpu().numpy(), embedding.float().cpu().numpy()), shares


def _as_hypergraph(members: Members) -> Hypergraph:
    blocks = []
    groups: list[Group] = []
    for kind, slots in members.items():
        n_nodes, count, k = slots.shape
        for place, rows in enumerate(slots.cpu().numpy().swapaxes(0, 1), 1):
            entries = (np.ones(rows.size), (rows.ravel(), np.arange(n_nodes).repeat(k)))
            blocks.append(sp.csr_array(entries, (n_nodes, n_nodes)))
            start = len(groups) * n_nodes
            groups.append(Group(kind if count == 1 else f"{kind} {place}", start, start + n_nodes))
    return Hypergraph(sp.hstack(blocks, format="csr"), groups=groups)
