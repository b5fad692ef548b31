"""Run and train a DHGNN on some of its nodes at a time.

A sweep chooses hyperedges layer by layer, without dropout or gradients. Until the next sweep, each
step computes only the rows that its batch reads through them, which is exact.

Those rows decide the shapes of a step's tensors, which the host must know. So a sweep copies its
choice to the host, and the steps read nothing back from the device.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom.arrays import Matrix, dense
from hyperloom.nn.dhgnn import DHGNN, DynamicConv, Members
from hyperloom.nn.hgnn import HGNNConv
from hyperloom.nn.randomness import generator
from hyperloom.ops.primitives import as_operand
from hyperloom.parallel import spans
from hyperloom.tasks import Split

_STEPS_AN_EPOCH = 4
_VALIDATION_ROWS = 2_048
"""This many rows are enough to tell which epoch is best."""
_VALUES_AT_ONCE = 1 << 21


class Selection(NamedTuple):
    """One layer's hyperedges for some `rows`, which are in order."""

    rows: Tensor
    members: Members


class Inputs:
    """The input of the first dynamic layer, for any rows."""

    def __init__(
        self, network: DHGNN, features: Matrix, smoothing: Callable[[Tensor], Tensor]
    ) -> None:
        like = next(network.parameters())
        self._network = network
        x: Any = as_operand(
            features if network.static else dense(features), like.dtype, like.device
        )
        self._x, self._smoothing = x, smoothing if network.static else None
        is_linear = isinstance(network.static, HGNNConv)
        if is_linear and not sp.issparse(features) and not network.input_dropout.p:
            # Smoothed once, the features of a row are all that its hidden units need.
            self._x, self._smoothing = smoothing(x), None

    def __call__(self, rows: Tensor | None = None) -> Tensor:
        if rows is None:
            return self._network.encode(self._x, self._smoothing)
        if self._smoothing is None:
            return self._network.encode(self._x[rows], None)
        return self().index_select(0, rows)


def receptive_fields(rows: Tensor, pool: Tensor, draws: Tensor, depth: int) -> list[Tensor]:
    """Return the rows that `rows` may read through `depth` layers, then one fewer, down to none."""
    fields = [rows]
    for _ in range(depth):
        fields.insert(0, torch.cat([pool, draws[fields[0]].flatten()]).unique())
    return fields


@torch.no_grad()
def sweep(
    network: DHGNN, x: Tensor, rows: Tensor, pool: Tensor, draws: Tensor, follow: bool = False
) -> tuple[list[Selection], Tensor]:
    """Return the hyperedges that `rows` depend on in each layer, and the last layer's input.

    `x` and `draws` have a row for every node. With `follow`, the k-means centres move.
    """
    wanted, selections = receptive_fields(rows, pool, draws, len(network.layers) - 1), []
    for layer, rows in zip(network.layers, wanted, strict=True):
        selections.append(Selection(rows, layer.select(x, rows, pool, draws, follow)))
        if layer is not network.layers[-1]:
            out = layer.output(aggregated(layer, x, selections[-1].members)[0]).relu_()
            x = out.new_zeros(len(x), out.shape[1]).index_copy_(0, rows, out)
    return selections, x


@torch.no_grad()
def aggregated(layer: DynamicConv, x: Tensor, members: Members) -> tuple[Tensor, Tensor]:
    """Return ``layer.aggregate(x, members)``, a cache's worth of rows at a time."""
    size = max(64, _VALUES_AT_ONCE // (x.shape[1] * max(s[0].numel() for s in members.values())))
    counts = [slots.shape[1] for slots in members.values()]
    n_rows = len(next(iter(members.values())))
    z, attention = x.new_empty(n_rows, x.shape[1]), x.new_empty(n_rows, sum(counts))
    for span in spans(n_rows, size):
        part = {kind: slots[span] for kind, slots in members.items()}
        z[span], attention[span] = layer.aggregate(x, part)
    return z, attention


class DynamicBatches:
    """The mean loss of a DHGNN in mini-batches, with a sweep every `refresh` epochs.

    An epoch goes through the training rows, or through a random four batches if there are more.
    With `phase_in`, one more kind of hyperedge joins after each that many epochs.
    """

    state_attributes = ("_epoch", "_ready", "_validation", "_selections")
    """What an epoch hands to the next, beside the network's state. Its tensors are on the host."""

    def __init__(
        self,
        network: DHGNN,
        inputs: Inputs,
        draws: Tensor,
        split: Split,
        batch_size: int,
        phase_in: int = 0,
    ) -> None:
        self._network, self._inputs, self._draws = network, inputs, draws
        self._batch_size, self._phase_in = batch_size, phase_in
        self._split, self._train = split, torch.from_numpy(split.train)
        self._validation = _sample(torch.from_numpy(split.validation), _VALIDATION_ROWS)
        self._refresh = network.layers[0].refresh
        self._pool = network.layers[0].pool(len(draws), draws.device)
        self._epoch = 0
        self._ready = self._train[:0]
        self._selections: list[tuple[Tensor, Members]] = []

    def gradients(self) -> Iterator[Tensor]:
        joins = self._epoch in (0, self._phase_in, 2 * self._phase_in)
        if joins or (self._refresh and self._epoch % self._refresh == 0):
            self._rebuild()
        self._network.train()
        rows = _sample(self._ready, _STEPS_AN_EPOCH * self._batch_size)
        for batch in rows.tensor_split(-(-len(rows) // self._batch_size)):
            targets = self._split.batch(batch.numpy(), self._draws.device)
            with torch.enable_grad():
                loss = self._split.task.loss.total(self._outputs(batch), targets) / len(batch)
            loss.backward()
            yield loss
        self._epoch += 1

    def validation(self) -> tuple[Tensor, ...] | None:
        if not len(self._validation):
            return None
        self._network.eval()
        outputs = [self._outputs(batch) for batch in self._validation.split(self._batch_size)]
        batch = self._split.batch(self._validation.numpy(), self._draws.device)
        return batch.after(torch.cat(outputs))

    @torch.no_grad()
    def _rebuild(self) -> None:
        """Choose the hyperedges of the rows that the epochs up to the next sweep will read."""
        network = self._network.eval()
        if self._phase_in:
            for layer in network.layers:
                layer.n_kinds.fill_(1 + self._epoch // self._phase_in)
        reach = (self._refresh or len(self._train)) * _STEPS_AN_EPOCH * self._batch_size
        self._ready = _sample(self._train, reach)
        rows = self._on_device(torch.cat([self._ready, self._validation]).unique())
        selections, _ = sweep(network, self._inputs(), rows, self._pool, self._draws, True)
        self._selections = [
            (rows.cpu(), {kind: slots.cpu() for kind, slots in members.items()})
            for rows, members in selections
        ]

    def _outputs(self, rows: Tensor) -> Tensor:
        fields: list[Members] = []
        for swept, members in reversed(self._selections):
            places = torch.searchsorted(swept, rows)
            chosen = {kind: slots[places] for kind, slots in members.items()}
            rows, chosen = _renumbered(chosen, len(self._draws))
            fields.insert(0, {kind: self._on_device(slots) for kind, slots in chosen.items()})
        x = self._inputs(self._on_device(rows))
        for depth, (layer, members) in enumerate(zip(self._network.layers, fields, strict=True)):
            x = layer.output(layer.aggregate(x.relu() if depth else x, members)[0])
        return x

    def _on_device(self, indices: Tensor) -> Tensor:
        return indices.to(self._draws.device)


def _renumbered(members: Members, n_nodes: int) -> tuple[Tensor, Members]:
    """Return the rows that `members` read, and `members` as positions among them."""
    read = torch.zeros(n_nodes, dtype=torch.bool)
    for slots in members.values():
        read[slots] = True
    position = read.cumsum(0) - 1
    return read.nonzero()[:, 0], {kind: position[slots] for kind, slots in members.items()}


def _sample(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randperm(len(rows), generator=generator())[:count]]
