"""A user's own torch module, of which nothing is assumed."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor, nn

from hyperloom.arrays import Matrix, dense
from hyperloom.errors import InputError
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.interface import Outputs
from hyperloom.learners.networks.inference import LocalInference, as_outputs, like_weights
from hyperloom.learners.networks.learner import Architecture, Trained, Training
from hyperloom.learners.networks.pooling import looped
from hyperloom.nn.hgnn import HGNN
from hyperloom.ops.primitives import Operand, as_operand
from hyperloom.ops.smoothing import Structure
from hyperloom.settings.nodes import ModuleSettings
from hyperloom.structure import pool_extension
from hyperloom.structure.context import NodeContext
from hyperloom.structure.extension import Attachment
from hyperloom.structure.singletons import WithSingletons
from hyperloom.structure.surroundings import Surroundings
from hyperloom.training.full_batch import FullBatch


@contextmanager
def global_seed(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators, which torch's own layers draw from, and then restore them."""
    gpus = [device] if device.type == "cuda" else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            with torch.cuda.device(gpu):
                torch.cuda.manual_seed(seed)
        yield


class _Wrapped(nn.Module):
    """A user's module, with the `outputs` of `nn.Stack`."""

    def __init__(self, module: Any) -> None:
        super().__init__()
        if not isinstance(module, nn.Module) or not list(module.parameters()):
            raise InputError(
                f"module must give a torch.nn.Module with parameters to train; got {module!r}."
            )
        self.module: Any = module

    def forward(self, x: Operand, hypergraph: Structure) -> Tensor:
        return self.module(x, hypergraph)

    def outputs(self, x: Operand, hypergraph: Structure) -> tuple[Tensor, Tensor]:
        if hasattr(self.module, "outputs"):
            return self.module.outputs(x, hypergraph)
        logits = self(x, hypergraph)
        return logits, logits


def _build(settings: ModuleSettings, n_features: int, n_outputs: int) -> _Wrapped:
    if isinstance(module := settings.module, str):
        raise InputError(
            f"The model file holds the weights of {module}, but never code. To answer for new "
            f"rows, supply it in Python: hyperloom.load(path).with_module({module})."
        )
    if module is None:
        return _Wrapped(HGNN(n_features, 64, n_outputs))
    made = copy.deepcopy(module) if isinstance(module, nn.Module) else module(n_features, n_outputs)
    return _Wrapped(made)


def _input(settings: ModuleSettings, network: nn.Module, features: Matrix) -> Operand:
    features = features if settings.sparse else dense(features)
    return as_operand(features, device=like_weights(network).device)


def _train(training: Training) -> Trained:
    network, hypergraph = training.network, looped(training).hypergraph
    x = _input(training.settings, network, training.features)
    with torch.no_grad():
        outputs = network.eval()(x, hypergraph)
    wanted = (x.shape[0], training.split.task.n_outputs)
    if (found := getattr(outputs, "shape", type(outputs))) != wanted:
        raise InputError(
            f"The module must return logits of shape {wanted}, one for each node and class; "
            f"got {found}."
        )
    return training.minimize(FullBatch(network, lambda: network(x, hypergraph), training.split))


@dataclass(frozen=True, eq=False)
class RerunInference:
    """Each new row costs one run on the fitted hypergraph with that row added."""

    settings: ModuleSettings
    network: Any
    context: NodeContext

    def fitted_rows(self, rows: np.ndarray | None) -> Outputs:
        return as_outputs(self._run(self.context.features(), self._looped.hypergraph), rows)

    def new_rows(self, features: Matrix, attachment: Attachment) -> Outputs:
        fitted, attachment, parts = self.context.features(), self._looped.attach(attachment), []
        stack = sp.vstack if sp.issparse(fitted) else np.vstack
        for row in range(features.shape[0]):
            alone = pool_extension.select(attachment, slice(row, row + 1))
            grown = pool_extension.with_new_nodes(self._looped.hypergraph, alone)
            result = self._run(stack([fitted, features[row : row + 1]]), grown)
            parts.append([part[-1:].clone() for part in result])
        return as_outputs(map(torch.cat, zip(*parts, strict=True)))

    def within(self, context: NodeContext, around: Surroundings) -> LocalInference:
        local = replace(self, context=context)
        return lambda features, attachment, _: local.new_rows(features, attachment)

    @torch.no_grad()
    def _run(self, features: Matrix, hypergraph: Hypergraph) -> tuple[Tensor, Tensor]:
        with global_seed(0, like_weights(self.network).device):
            return self.network.outputs(_input(self.settings, self.network, features), hypergraph)

    @cached_property
    def _looped(self) -> WithSingletons:
        return WithSingletons(self.context.structure.hypergraph, self.settings.self_loops)


# The module's depth is unknown, and two hops is the usual one.
MODULE = Architecture(
    "module", _build, _train, RerunInference, hops=lambda _: 2, reruns_per_row=True
)
