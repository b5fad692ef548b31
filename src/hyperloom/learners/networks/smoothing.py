"""HGNN, and the two networks that its paper sets beside it."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn

from hyperloom.distributed.group import current_group
from hyperloom.errors import InputError, notify
from hyperloom.learners.networks.inference import OperatorInference, like_weights
from hyperloom.learners.networks.large import train_at_any_size
from hyperloom.learners.networks.learner import Architecture, Trained, Training
from hyperloom.nn import chebyshev, hgnn
from hyperloom.ops.smoothing import smooth
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import FittedHypergraph
from hyperloom.structure.weighing import choose_residual
from hyperloom.tasks import Split
from hyperloom.training.full_batch import full_batch


def builder(network: Callable[..., nn.Module], *keywords: str) -> Callable[..., nn.Module]:
    """Return an `Architecture.build` for a class with `nn.HGNN`'s arguments and these keywords."""

    def build(settings: Any, n_features: int, n_outputs: int) -> nn.Module:
        shape = (n_features, settings.hidden, n_outputs, settings.layers)
        own = {name: getattr(settings, name) for name in keywords}
        return network(*shape, settings.dropout, settings.input_dropout, **own)

    return build


def residual_of(settings: Any, context: NodeContext, split: Split, seed: int) -> dict[str, Any]:
    """Return the residual that the keyword names, or that held-out labels choose."""
    if settings.residual != "auto":
        return {"residual": float(settings.residual)}
    if not context.feature_views:
        return {"residual": 0.0}
    return {
        "residual": choose_residual(context.features(), context.structure.operator, split, seed)
    }


def _train(training: Training) -> Trained:
    return train_at_any_size(training, training.context.structure.operator)


def _train_hgnn(training: Training) -> Trained:
    if not training.settings.learn_edge_weights:
        return _train(training)
    if training.settings.batch_size not in ("auto", None):
        raise InputError("learn_edge_weights needs the full batch. Leave out batch_size.")
    if current_group():
        notify("With learn_edge_weights, the first process trains alone.")
    network, structure = training.network, cast(FittedHypergraph, training.context.structure)
    smoothing = _LearntSmoothing(structure).to(like_weights(network).device)
    objective = full_batch(network, training.features, smoothing, training.split)
    trained = training._replace(network=nn.ModuleList([network, smoothing])).minimize(objective)
    learnt = structure.with_weights(smoothing.weights())
    return trained._replace(context=training.context.over(learnt))


class _LearntSmoothing(nn.Module):
    """Smoothing whose hyperedge weights are trained. Weight decay pulls them to their start."""

    first: Tensor
    own_share: Tensor

    def __init__(self, structure: FittedHypergraph) -> None:
        super().__init__()
        self.hypergraph = structure.hypergraph
        self.log_factors = nn.Parameter(torch.zeros(self.hypergraph.n_edges))
        own_share = torch.tensor(structure.own_share()[:, None]).float()
        self.register_buffer("first", torch.tensor(self.hypergraph.edge_weights), persistent=False)
        self.register_buffer("own_share", own_share, persistent=False)

    def weights(self) -> Tensor:
        return self.first * self.log_factors.exp()

    def forward(self, x: Tensor) -> Tensor:
        return torch.lerp(smooth(x, self.hypergraph, self.weights()), x, self.own_share)


HGNN = Architecture(
    "hgnn",
    builder(hgnn.HGNN, "init", "bias_first"),
    _train_hgnn,
    OperatorInference,
    residual_of,
    may_continue=lambda settings: not (settings.learn_edge_weights or settings.lr_milestones),
)
GCN = Architecture("gcn", builder(hgnn.HGNN), _train, OperatorInference)
"""The same layers, over a graph's operator."""
CHEBYSHEV = Architecture(
    "chebyshev",
    builder(chebyshev.ChebyshevNetwork, "order", "lambda_max"),
    _train,
    OperatorInference,
    hops=lambda settings: settings.layers * settings.order,
)
