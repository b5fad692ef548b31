"""Dynamic HGNN, whose layers find their own hyperedges."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import Matrix, dense, rescaled
from hyperloom.errors import InputError, counted, notify
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.learners.contexts import usual_k
from hyperloom.learners.interface import Outputs
from hyperloom.learners.networks.inference import LocalInference, as_outputs, like_weights
from hyperloom.learners.networks.learner import Architecture, Trained, Training
from hyperloom.learners.networks.smoothing import builder, residual_of
from hyperloom.nn import dhgnn
from hyperloom.nn.neighborhoods import NeighborhoodMean, Neighborhoods
from hyperloom.ops.operator import select_columns, used_columns
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.settings.nodes import DHGNNSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.extension import Attachment
from hyperloom.structure.surroundings import Surroundings, Variants
from hyperloom.tasks import Split
from hyperloom.text.ragged import ones_at
from hyperloom.training.dynamic import DynamicBatches, Inputs, aggregated, receptive_fields, sweep

_MOST_CLUSTERS = 400
_KEYWORDS = "k clusters nearest_clusters given_k metric refresh candidates dynamic plain_means"


def _choose(
    settings: DHGNNSettings, context: NodeContext, split: Split, seed: int
) -> dict[str, Any]:
    n_rows = min(context.n_rows, settings.candidates or context.n_rows)
    k = _clamped("k", settings.k, n_rows, "row", auto=usual_k(n_rows))
    clusters = _clamped(
        "clusters", settings.clusters, n_rows, "row", min(_MOST_CLUSTERS, n_rows // k)
    )
    nearest = clusters and _clamped(
        "nearest_clusters", settings.nearest_clusters, clusters, "cluster"
    )
    chosen = {"k": k, "clusters": clusters, "nearest_clusters": nearest}
    static = settings.static_layer not in (False, "mean") and settings.layers > 1
    return chosen | (residual_of(settings, context, split, seed) if static else {})


def _clamped(name: str, value: Any, limit: int, noun: str, auto: int = 0) -> int:
    if value == "auto":
        return auto
    if value > limit:
        notify(
            f"{name}={value} is more than the {counted(limit, noun)} to choose from. Used {limit}."
        )
    return min(int(value), limit)


def _means(network: dhgnn.DHGNN, context: NodeContext) -> Neighborhoods | None:
    """Return what the static layer averages over, unless it smooths as HGNN does."""
    averages = isinstance(network.static, NeighborhoodMean)
    return Neighborhoods.of(context.structure.hypergraph) if averages else None


def _silenced(means: Neighborhoods, around: Surroundings, variants: Variants) -> Neighborhoods:
    """Return the means of a fitted row's variants, in which what they silence counts as zero."""
    count, row = variants.features.shape[0], around.row
    if variants.edges is None:
        return Neighborhoods(
            sp.csr_array((count, means.shares.shape[1])), means.members, np.ones(count)
        )
    by_edge = rescaled(means.members[around.edges], means.shares[[row]].toarray()[0, around.edges])
    nodes = used_columns(by_edge)
    shares = variants.edges @ select_columns(by_edge, nodes) * (nodes != row)
    if variants.members is not None:
        _, in_nodes, in_members = np.intersect1d(nodes, around.members, return_indices=True)
        shares[:, in_nodes] *= variants.members[:, in_members]
    own = np.full(count, means.own[row] + by_edge[:, [row]].sum())
    return Neighborhoods(
        sp.csr_array(shares), ones_at(nodes, np.arange(len(nodes) + 1), len(means.own)), own
    )


def _train(training: Training) -> Trained:
    network, settings, structure = training.network, training.settings, training.context.structure
    inputs = Inputs(
        network, training.features, _means(network, training.context) or structure.operator
    )
    draws = network.layers[0].draws(structure.hypergraph, like_weights(network).device)
    batches = (training.split, settings.batch_size, settings.phase_in)
    return training.minimize(DynamicBatches(network, inputs, draws, *batches))


class _Encoded(NamedTuple):
    """The fitted rows as the first dynamic layer meets them."""

    network: dhgnn.DHGNN
    x: Tensor
    pool: Tensor
    """The rows that neighbours and clusters are taken from."""
    draws: Any
    """The members that each row reads from the structure's own hyperedges."""

    @torch.no_grad()
    def outputs(self, rows: np.ndarray) -> Outputs:
        wanted = torch.as_tensor(rows, device=self.x.device)
        selections, x = sweep(self.network, self.x, wanted, self.pool, self.draws)
        last, members = self.network.layers[-1], selections[-1].members
        embedding, attention = aggregated(last, x, members)
        parts = attention.mean(dim=0).split([slots.shape[1] for slots in members.values()])
        shares = {kind: float(part.sum()) for kind, part in zip(members, parts, strict=True)}
        return as_outputs([last.output(embedding), embedding.float()])._replace(
            edge_attention=shares
        )

    @torch.no_grad()
    def sent(self, features: Matrix) -> Any:
        """Return what rows send into the static layer's hyperedges, or None without that layer."""
        static = self.network.static
        return static and static.theta(as_operand(features, self.x.dtype, self.x.device))

    @torch.no_grad()
    def encode(self, features: Matrix, structure: Structure) -> Tensor:
        """Return the `x` of new rows."""
        features = features if self.network.static else dense(features)
        return self.network.encode(as_operand(features, self.x.dtype, self.x.device), structure)

    def new_outputs(self, x: Tensor, draws: Tensor) -> Outputs:
        """Answer for new rows, numbered after the fitted ones and reading only those in reach."""
        n_fitted = len(self.x)
        near = torch.cat([self.pool, draws[draws < n_fitted]]).unique()
        read = torch.cat(
            receptive_fields(near, self.pool, self.draws, len(self.network.layers) - 1)
        )
        ids = torch.cat([read := read.unique(), n_fitted + torch.arange(len(x), device=x.device)])
        # Being outside the pool, new rows never meet each other.
        pool = torch.searchsorted(ids, self.pool)
        draws = torch.searchsorted(ids, torch.cat([self.draws[read], draws]))
        extended = _Encoded(self.network, torch.cat([self.x[read], x]), pool, draws)
        return extended.outputs(len(read) + np.arange(len(x)))


@dataclass(frozen=True, eq=False)
class DynamicInference:
    """New rows seek their neighbours and clusters among the fitted rows."""

    settings: DHGNNSettings
    network: Any
    context: NodeContext

    def fitted_rows(self, rows: np.ndarray | None) -> Outputs:
        rows = np.arange(self.context.n_rows) if rows is None else rows
        return self._encode(self.network).outputs(rows)

    def new_rows(self, features: Matrix, attachment: Attachment) -> Outputs:
        structure, fitted = self.context.structure, self._exact
        means, joined = self._means, attachment.memberships
        join = (
            means.of_new(structure.hypergraph, joined) if means else structure.extension(attachment)
        )
        x = fitted.encode(features, lambda own: join(self._sent, own))
        draws = self.network.layers[0].draws(structure.hypergraph, x.device, joined)
        return fitted.new_outputs(x, draws)

    def within(self, context: NodeContext, around: Surroundings) -> LocalInference:
        """The row still seeks neighbours among all fitted rows, and reads the members it drew."""
        fitted = self._exact._replace(pool=self._exact.pool[self._exact.pool != around.row])
        if around.row < len(fitted.x):
            own = fitted.draws[around.row]
        else:
            whole = self.context.structure.hypergraph
            joined = around.links.by_node[[around.row]][:, : whole.n_edges]
            (own,) = self.network.layers[0].draws(whole, fitted.x.device, joined)
        drawn, sent = own.cpu().numpy(), fitted.sent(context.features())
        holding = around.links.by_node[drawn][:, around.edges].T

        def answer(features: Matrix, attachment: Attachment, variants: Variants) -> Outputs:
            blank = fitted.encode(features[:1] * 0, lambda own: own)
            if self._means:
                means = _silenced(self._means, around, variants)
                x = fitted.encode(
                    features, lambda own: means(self._sent - blank, own - blank) + blank
                )
            else:
                extension = context.structure.extension(attachment)
                x = fitted.encode(features, lambda own: extension(sent, own))
            # One more new row is a blank, which fills the slots of silenced members.
            x = torch.cat([x, blank])
            new, kept = (
                len(fitted.x) + np.arange(len(x))[:, None],
                np.zeros((len(x), len(drawn)), bool),
            )
            if variants.edges is not None:
                kept[:-1] = variants.edges @ holding > 0
            if variants.members is not None:
                kept[:-1] &= ~(~variants.members @ (around.members[:, None] == drawn))
            draws = np.where(drawn == around.row, new, np.where(kept, drawn, new[-1]))
            outputs = fitted.new_outputs(x, torch.tensor(draws).to(fitted.draws))
            return Outputs(outputs.prediction[:-1], outputs.embedding[:-1])

        return answer

    def hypergraph(self, layer: int) -> Hypergraph:
        """Return the hyperedges that a dynamic layer reads, with a group for each kind."""
        network, n_nodes = deepcopy(self.network), self.context.n_rows
        if not -len(network.layers) <= layer < len(network.layers):
            raise InputError(
                f"There is no layer {layer}: the model has "
                f"{counted(len(network.layers), 'dynamic layer')}, numbered from 0."
            )
        _, x, pool, draws = self._encode(network)
        network.layers = network.layers[: layer % len(network.layers) + 1]
        selections, _ = sweep(network, x, torch.arange(n_nodes, device=x.device), pool, draws)
        blocks, groups = [], list[Group]()
        for kind, slots in selections[-1].members.items():
            _, count, k = slots.shape
            for place, rows in enumerate(slots.cpu().numpy().swapaxes(0, 1), 1):
                entries = (np.ones(rows.size), (rows.ravel(), np.arange(n_nodes).repeat(k)))
                blocks.append(sp.csr_array(entries, (n_nodes, n_nodes)))
                name, start = kind if count == 1 else f"{kind} {place}", len(groups) * n_nodes
                groups.append(Group(name, start, start + n_nodes))
        return Hypergraph(sp.hstack(blocks, format="csr"), groups=groups)

    @torch.no_grad()
    def _encode(self, network: Any) -> _Encoded:
        structure, first = self.context.structure, network.layers[0]
        x = Inputs(network, self.context.features(), self._means or structure.operator)()
        draws = first.draws(structure.hypergraph, x.device)
        return _Encoded(network, x, first.pool(len(x), x.device), draws)

    @cached_property
    def _exact(self) -> _Encoded:
        # In float32, rounding that varies with the size of a request would reorder neighbours.
        return self._encode(deepcopy(self.network).double())

    @cached_property
    def _means(self) -> Neighborhoods | None:
        return _means(self.network, self.context)

    @cached_property
    def _sent(self) -> Any:
        return self._exact.sent(self.context.features())


DHGNN = Architecture(
    "dhgnn",
    builder(dhgnn.DHGNN, "static_layer", "init", *_KEYWORDS.split()),
    _train,
    DynamicInference,
    _choose,
    hops=lambda settings: 1,
)
