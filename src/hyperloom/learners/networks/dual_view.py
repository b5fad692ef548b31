"""The dual-view network. Its views teach each other classes, so it serves no other task."""

from functools import partial
from typing import Any, cast

import torch

from hyperloom.learners.interface import Outputs
from hyperloom.learners.networks.inference import OperatorInference, as_outputs, like_weights
from hyperloom.learners.networks.learner import Architecture, Trained, Training
from hyperloom.nn.dual_view import DualViewHGNN, DualViewOutputs
from hyperloom.ops.primitives import as_operand
from hyperloom.settings.nodes import DualViewSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.dual import ATTRIBUTES, STRUCTURE, DualHypergraph
from hyperloom.structure.weighing import skill
from hyperloom.tasks import Split
from hyperloom.training.co_training import CoTraining

_RESIDUAL = 0.5


def _build(settings: DualViewSettings, n_features: int, n_classes: int) -> DualViewHGNN:
    shape = (n_features, settings.hidden, n_classes, settings.layers)
    sharing = (settings.shared_layers, settings.attention, len(_views(settings)))
    return DualViewHGNN(*shape, settings.dropout, settings.input_dropout, *sharing)


def _choose(
    settings: DualViewSettings, context: NodeContext, split: Split, seed: int
) -> dict[str, Any]:
    """Keep a half of each node's own value, unless labels spread much worse over the attributes.

    A node's own features are then noise, which the network would learn by heart.
    """
    if settings.residual != "auto":
        return {"residual": float(settings.residual)}
    if settings.only:
        return {"residual": _RESIDUAL}
    views = cast(DualHypergraph, context.structure).views
    structure, attributes = (skill(views[name].operator, split, seed) for name in _views(settings))
    return {"residual": min(_RESIDUAL, (attributes / structure) ** 2)}


def _train(training: Training) -> Trained:
    network, settings, split = training.network, training.settings, training.split
    if training.previous is not None:
        # A refit has no validation rows, so it keeps the prior and the sharpness that they chose.
        for name, buffer in network.named_buffers():
            buffer.copy_(torch.tensor(training.previous[name]))
    x = as_operand(training.features, device=like_weights(network).device)
    agreement, operators = settings.agreement, training.context.structure.operator
    agreement = min(2, 240 / len(split.train)) if agreement == "auto" else agreement
    return training.minimize(CoTraining(network, x, operators, split, agreement, settings.weigh))


def _inference(settings: DualViewSettings, network: Any, context: NodeContext) -> OperatorInference:
    return OperatorInference(settings, network, context, partial(_read, _views(settings)))


def _read(views: list[str], result: DualViewOutputs, rows: Any) -> Outputs:
    rows = slice(None) if rows is None else rows
    embeddings = result.view_embeddings.cpu().numpy()[:, rows]
    return as_outputs(result[:2], rows)._replace(
        view_embeddings=dict(zip(views, embeddings, strict=True)),
        view_attention=result.attention.cpu().numpy().T[rows].copy(),
    )


def _views(settings: DualViewSettings) -> list[str]:
    return [settings.only] if settings.only else [STRUCTURE, ATTRIBUTES]


DUAL_VIEW = Architecture("dual-view", _build, _train, _inference, _choose)
