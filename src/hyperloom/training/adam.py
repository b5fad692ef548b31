"""Adam, without the start-up cost of `torch.optim.Optimizer`."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

_BETAS = 0.9, 0.999


class Adam:
    """The update of `torch.optim.Adam`, with coupled weight decay.

    Making the first `torch.optim.Optimizer` imports torch's compiler, which takes ten times as long
    as a whole fit on a small hypergraph. The function behind it does not.

    A parameter whose gradient is sparse takes a plain step of `sparse_lr` instead, which touches
    only the rows that the gradient lists. An `update` takes the place of torch's function; see
    `ops.compiled.steps.adam_update`.
    """

    def __init__(
        self,
        parameters: Iterable[Tensor],
        lr: float,
        weight_decay: float,
        sparse_lr: float = 0.0,
        eps: float = 1e-8,
        update: Callable[..., None] | None = None,
    ) -> None:
        self._update = update
        self.lr = lr
        self.eps = eps
        self.sparse_lr = sparse_lr
        self.weight_decay = weight_decay
        self._states = [
            (p, torch.zeros_like(p), torch.zeros_like(p), p.new_zeros((), dtype=torch.float32))
            for p in parameters
        ]

    @property
    def moments(self) -> list[Tensor]:
        """The running means and step counts, which change in place."""
        return [tensor for _, *state in self._states for tensor in state]

    def step(self, pace: float = 1.0) -> None:
        """Update the parameters that have a gradient, at `pace` times the rates, and clear it."""
        if self._update is None:
            return self._step_in_torch(pace)
        rates = float(pace * self.lr), float(self.weight_decay), float(self.eps), *_BETAS
        for (parameter, *_), (values, *state) in zip(self._states, self._arrays, strict=True):
            if (gradient := parameter.grad) is not None:
                self._update(values, gradient.numpy().reshape(-1), *state, *rates)
                parameter.grad = None

    @cached_property
    def _arrays(self) -> list[list[np.ndarray]]:
        return [[part.detach().view(-1).numpy() for part in state] for state in self._states]

    @torch.no_grad()
    def _step_in_torch(self, pace: float) -> None:
        for parameter, *_ in self._states:
            if (gradient := parameter.grad) is not None and gradient.is_sparse:
                rows, values = gradient._indices()[0], gradient._values()
                parameter.index_add_(0, rows, values * (-pace * self.sparse_lr))
                parameter.grad = None
        active = [(p, p.grad, *state) for p, *state in self._states if p.grad is not None]
        parameters, gradients, means, squares, steps = map(list, zip(*active, strict=True))
        adam(
            parameters,
            gradients,
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=_BETAS[0],
            beta2=_BETAS[1],
            lr=pace * self.lr,
            weight_decay=self.weight_decay,
            eps=self.eps,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
