"""The networks that came after HGNN. They pass messages through `ops.pools`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.networks.inference import PoolInference, like_weights
from hyperloom.learners.networks.large import train_at_any_size
from hyperloom.learners.networks.learner import Architecture, Trained, Training
from hyperloom.learners.networks.smoothing import builder
from hyperloom.nn import allset, edhnn, hgnn_plus, hnhn, hypergcn, unigcnii
from hyperloom.ops.primitives import as_operand
from hyperloom.structure.context import NodeContext
from hyperloom.structure.singletons import WithSingletons
from hyperloom.training.full_batch import full_batch
from hyperloom.training.loop import Objective
from hyperloom.training.plain_layers import plain_objective
from hyperloom.training.receptive_field import ReceptiveField


def on_all_nodes(training: Training, hypergraph: Hypergraph) -> Objective:
    return full_batch(training.network, training.features, hypergraph, training.split)


def pooling(
    name: str,
    build: Callable[..., nn.Module],
    objective: Callable[[Training, Hypergraph], Objective] = on_all_nodes,
) -> Architecture:
    """Return the architecture of any network that is written in pools and has `self_loops`."""

    def train(training: Training) -> Trained:
        return training.minimize(objective(training, looped(training).hypergraph))

    return Architecture(name, build, train, _inference)


def looped(training: Training) -> WithSingletons:
    return WithSingletons(training.context.structure.hypergraph, training.settings.self_loops)


def _inference(settings: Any, network: Any, context: NodeContext, **more: bool) -> PoolInference:
    return PoolInference(network, context, settings.self_loops, **more)


def _on_receptive_field(training: Training, hypergraph: Hypergraph) -> Objective:
    """For networks in which a node's own row reaches its output only through hyperedges."""
    layers = training.settings.layers
    return ReceptiveField(training.network, layers, training.features, hypergraph, training.split)


def _train_hgnn_plus(training: Training) -> Trained:
    return train_at_any_size(training, looped(training).mean_operator)


def _on_mediator_graph(training: Training, hypergraph: Hypergraph) -> Objective:
    if not training.settings.fast:
        return on_all_nodes(training, hypergraph)
    network, features = training.network, training.features
    x = as_operand(features, device=like_weights(network).device)
    smoothing = network.graph(x, hypergraph).operator()
    return plain_objective(network, features, smoothing, training.split)


def _with_layer_decay(training: Training, hypergraph: Hypergraph) -> Objective:
    extra = training.settings.layer_decay - training.schedule.weight_decay

    def decay(parameter: Any) -> None:
        parameter.grad.add_(parameter.detach(), alpha=extra)

    for theta in training.network.layers.parameters():
        theta.register_post_accumulate_grad_hook(decay)
    return on_all_nodes(training, hypergraph)


HGNN_PLUS = Architecture(
    "hgnn+", builder(hgnn_plus.HGNNPlus), _train_hgnn_plus, partial(_inference, mean_pools=True)
)
HNHN = pooling("hnhn", builder(hnhn.HNHN, "alpha", "beta", "narrow"), _on_receptive_field)
HYPERGCN = pooling("hypergcn", builder(hypergcn.HyperGCN, "fast"), _on_mediator_graph)
UNIGCNII = pooling("unigcnii", builder(unigcnii.UniGCNII, "alpha", "strength"), _with_layer_decay)
ALLSET = pooling("allset", builder(allset.AllSetTransformer, "heads"), _on_receptive_field)
EDHNN = pooling("ed-hnn", builder(edhnn.EDHNN, "alpha", "mlps"))
