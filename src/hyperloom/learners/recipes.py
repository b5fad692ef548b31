"""What each model that learns from labels is made of."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any, NamedTuple

from hyperloom.learners.auto import auto_blend
from hyperloom.learners.contexts import (
    auto_contexts,
    dual_contexts,
    graph_contexts,
    hypergraph_contexts,
)
from hyperloom.learners.holdout import HoldOut
from hyperloom.learners.interface import Contexts, Run, Trainer
from hyperloom.learners.networks import large, pooling, smoothing
from hyperloom.learners.networks.dhgnn import DHGNN
from hyperloom.learners.networks.dual_view import DUAL_VIEW
from hyperloom.learners.networks.learner import Architecture, NetworkLearner
from hyperloom.learners.networks.module import MODULE, global_seed
from hyperloom.learners.spreading import SpreadingLearner
from hyperloom.learners.texts import hypergat
from hyperloom.learners.texts.auto import auto_text_blend


class Recipe(NamedTuple):
    """The functions take the model's settings."""

    trainer: Callable[[Any], Trainer]
    contexts: Callable[..., Contexts] = hypergraph_contexts
    """Builds the structure of a model of nodes."""
    distributed: bool = False
    """Whether the processes that torchrun starts can share the work."""
    classes_only: bool = False
    repeatable: bool = True
    """Whether the keywords and the data alone decide the course of a fit."""
    guard: Callable[[Run], AbstractContextManager[Any]] = nullcontext
    """Encloses the training."""


def network(architecture: Architecture, **parts: Any) -> Recipe:
    """Return the recipe of a single network."""
    return Recipe(
        lambda settings: HoldOut(NetworkLearner(architecture, settings)),
        distributed=architecture.name in DISTRIBUTED,
        **parts,
    )


DISTRIBUTED: dict[str, Any] = {
    one.name: (one.build, large.share_objective)
    for one in (smoothing.HGNN, smoothing.GCN, smoothing.CHEBYSHEV, pooling.HGNN_PLUS)
} | {"hypergat": (hypergat.build, hypergat.share_objective)}
"""The networks that `processes.follow` can help to train."""

RECIPES = {
    "auto": Recipe(auto_blend, auto_contexts, distributed=True),
    "hgnn": network(smoothing.HGNN),
    "chebyshev": network(smoothing.CHEBYSHEV),
    "gcn": network(smoothing.GCN, contexts=graph_contexts),
    "dhgnn": network(DHGNN),
    "dual-view": network(DUAL_VIEW, contexts=dual_contexts, classes_only=True),
    "spreading": Recipe(
        lambda settings: HoldOut(SpreadingLearner(settings)),
        partial(hypergraph_contexts, always_builds=True),
    ),
    "hgnn+": network(pooling.HGNN_PLUS),
    "hnhn": network(pooling.HNHN),
    "hypergcn": network(pooling.HYPERGCN),
    "unigcnii": network(pooling.UNIGCNII),
    "allset": network(pooling.ALLSET),
    "ed-hnn": network(pooling.EDHNN),
    "module": network(
        MODULE, repeatable=False, guard=lambda run: global_seed(run.seed, run.device)
    ),
    "auto-text": Recipe(auto_text_blend, distributed=True),
    "hypergat": Recipe(lambda s: HoldOut(hypergat.HyperGATLearner(s)), distributed=True),
}
