"""One objective from the parts that the processes hold."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from hyperloom.distributed.group import ProcessGroup
from hyperloom.training.loop import Objective


class Finished(Exception):
    """Tells a follower that the leader has ended this training."""


class DataParallel:
    """Sums the parts' losses and gradients, and puts their validation rows together.

    Every process then takes the same step. Only the leader sees the validation rows, and it says
    before each epoch whether there is one, so the processes cannot disagree about stopping.
    """

    def __init__(self, network: nn.Module, part: Objective, group: ProcessGroup) -> None:
        self._parameters, self.part, self._group = [*network.parameters()], part, group

    def gradients(self) -> Iterator[Tensor]:
        if not self._group.leader_says(True):
            raise Finished
        for loss in self.part.gradients():
            dense = [loss.detach()]
            for parameter in self._parameters:
                if (gradient := parameter.grad) is not None and gradient.is_sparse:
                    parameter.grad = self._sparse_total(gradient)
                elif gradient is not None:
                    dense.append(gradient)
            totals = self._group.total(torch.cat([tensor.flatten() for tensor in dense]))
            for tensor, total in zip(dense, totals.split([t.numel() for t in dense]), strict=True):
                tensor.copy_(total.view_as(tensor))
            yield dense[0]

    def validation(self) -> tuple[Tensor, ...] | None:
        if (held_out := self.part.validation()) is None:
            return None
        gathered = tuple(map(self._group.gathered, held_out))
        return None if self._group.rank else gathered

    def finish(self) -> None:
        """End the training, on the leader and on any follower that `Finished` did not reach."""
        self._group.leader_says(False)

    def _sparse_total(self, gradient: Tensor) -> Tensor:
        # NCCL cannot add sparse tensors, but an uncoalesced one is the sum of its entries.
        rows, values = map(self._group.concatenated, (gradient._indices()[0], gradient._values()))
        return torch.sparse_coo_tensor(rows[None], values, gradient.shape, check_invariants=False)
