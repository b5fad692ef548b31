"""Adam, without the start-up cost of `torch.optim.Optimizer`."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """The update of `torch.optim.Adam`, with coupled weight decay.

    Making the first `torch.optim.Optimizer` imports torch's compiler, which takes ten times as long
    as a whole fit on a small hypergraph. The function behind it does not.
    """

    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        self.lr = lr
        self.weight_decay = weight_decay
        self._states = [
            (p, torch.zeros_like(p), torch.zeros_like(p), torch.zeros((), device=p.device))
            for p in parameters
        ]

    @torch.no_grad()
    def step(self) -> None:
        """Update the parameters that have a gradient, and clear those gradients."""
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
            beta1=0.9,
            beta2=0.999,
            lr=self.lr,
            weight_decay=self.weight_decay,
            eps=1e-8,
            maximize=False,
        )
        for parameter in parameters:
            parameter.grad = None
