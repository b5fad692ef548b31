"""How a trained network answers for the fitted rows, and for new rows beside them.

A new row meets what the fitted rows sent at the same layer, which is cached. Over a linear operator
it gets the row that the operator would have had for it. Through pools, which may attend or pick, it
gets private copies of its hyperedges.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
import torch
from torch import Tensor

from hyperloom.arrays import Matrix
from hyperloom.learners.interface import Outputs
from hyperloom.learners.networks.activations import LazyActivations, worth_sparing
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand, as_streamed
from hyperloom.ops.smoothing import Structure
from hyperloom.structure import pool_extension
from hyperloom.structure.context import NodeContext
from hyperloom.structure.extension import Attachment, Extension, joined_hyperedges
from hyperloom.structure.singletons import WithSingletons
from hyperloom.structure.surroundings import Surroundings, Variants

LocalInference: TypeAlias = Callable[[Matrix, Any, Variants], Outputs]


class Inference(Protocol):
    """Its `Outputs` hold the network's raw outputs, before the task's link."""

    def fitted_rows(self, rows: np.ndarray | None) -> Outputs: ...

    def new_rows(self, features: Matrix, attachment: Any) -> Outputs: ...

    def within(self, context: NodeContext, around: Surroundings) -> LocalInference:
        """Return `new_rows` for variants of a row, whose surroundings are `context`."""


def as_outputs(result: Any, rows: Any = None) -> Outputs:
    """Return some rows of what `Stack.outputs` gave, on the host."""
    raw, embedding = (part.cpu().numpy()[slice(None) if rows is None else rows] for part in result)
    return Outputs(raw.astype(np.float64), embedding)


def like_weights(network: torch.nn.Module) -> Tensor:
    """Return a tensor with the network's dtype and device."""
    return next(network.parameters()).detach()


@dataclass(frozen=True, eq=False)
class OperatorInference:
    """For networks that smooth with the structure's operator, or with each of a list of them."""

    settings: Any
    network: Any
    context: NodeContext
    read: Callable[[Any, Any], Outputs] = as_outputs

    def fitted_rows(self, rows: np.ndarray | None) -> Outputs:
        activations = []

        def recording(operator: Operator) -> Structure:
            def smooth(x: Tensor) -> Tensor:
                activations.append(x)
                return operator(x)

            return smooth

        operators = _each(recording, self.context.structure.operator)
        outputs = self._run(self.context.features(), operators, rows)
        if rows is None:
            self._activations[:] = activations
        return outputs

    def new_rows(self, features: Matrix, attachment: Any) -> Outputs:
        if not self.context.structure.has_hyperedges:
            return self._run(features, _each(lambda _: torch.clone, attachment), None)
        extensions = self.context.structure.extension(attachment)
        if not self._activations and self._lazy is None:
            self.fitted_rows(None)
        sent = iter(self._activations or self._lazy.read_by(extensions.from_fitted.factors[-1]))

        def extended(extension: Extension) -> Structure:
            extension = extension.with_backflow() if self.settings.layers > 1 else extension
            return lambda x: extension(next(sent), x)

        return self._run(features, _each(extended, extensions), None)

    def within(self, context: NodeContext, around: Surroundings) -> LocalInference:
        local = replace(self, context=context)
        return lambda features, attachment, _: local.new_rows(features, attachment)

    @torch.no_grad()
    def _run(self, features: Matrix, structure: Any, rows: np.ndarray | None) -> Outputs:
        x = as_streamed(features, like_weights(self.network).device)
        return self.read(self.network.outputs(x, structure), rows)

    @cached_property
    def _activations(self) -> list[Tensor]:
        """What the fitted rows hold each time that the network smooths, once it has run on them."""
        return []

    @cached_property
    def _lazy(self) -> Any:
        if not worth_sparing(self.network, self.context.n_rows):
            return None
        operator = self.context.structure.operator
        return LazyActivations(self.network.layers, self.context.features(), operator)


@dataclass(frozen=True, eq=False)
class PoolInference:
    """For networks that read their hypergraph through `ops.pools`."""

    network: Any
    context: NodeContext
    self_loops: bool
    mean_pools: bool = False
    """Whether each layer applies `WithSingletons.mean_operator`, and nothing else."""

    @torch.no_grad()
    def fitted_rows(self, rows: np.ndarray | None) -> Outputs:
        return as_outputs(self._run(self.context.features(), self._looped.hypergraph), rows)

    @torch.no_grad()
    def new_rows(self, features: Matrix, attachment: Attachment) -> Outputs:
        hypergraph, attachment = self._looped.hypergraph, self._looped.attach(attachment)
        if self._lazy is None:
            sent = self._activations
        else:
            sent = self._lazy.read_by(joined_hyperedges(hypergraph, attachment)[1])
        like = like_weights(self.network)
        parts = [
            self._run(features[rows], pool_extension.extended(hypergraph, batch, like, sent))
            for rows, batch in pool_extension.batches(attachment)
        ]
        return as_outputs(map(torch.cat, zip(*parts, strict=True)))

    def within(self, context: NodeContext, around: Surroundings) -> LocalInference:
        local = replace(self, context=context)
        return lambda features, attachment, _: local.new_rows(features, attachment)

    def _run(self, features: Matrix, structure: Any) -> tuple[Tensor, Tensor]:
        device = like_weights(self.network).device
        x = (
            as_streamed(features, device)
            if self.mean_pools
            else as_operand(features, device=device)
        )
        return self.network.outputs(x, structure)

    @cached_property
    def _looped(self) -> WithSingletons:
        return WithSingletons(self.context.structure.hypergraph, self.self_loops)

    @cached_property
    def _activations(self) -> list[Tensor]:
        sent: list[Tensor] = []
        pools = pool_extension.recording(self._looped.hypergraph, like_weights(self.network), sent)
        self._run(self.context.features(), pools)
        return sent

    @cached_property
    def _lazy(self) -> LazyActivations | None:
        if not (self.mean_pools and worth_sparing(self.network, self.context.n_rows)):
            return None
        operator = self._looped.mean_operator
        return LazyActivations(self.network.layers, self.context.features(), operator)


def _each(function: Callable[[Any], Any], parts: Any) -> Any:
    return [function(part) for part in parts] if isinstance(parts, list) else function(parts)
