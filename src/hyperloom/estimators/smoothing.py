"""The networks that read their hypergraph through one fixed operator, at any size."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.distributed.group import ProcessGroup, current_group
from hyperloom.distributed.partition import partition
from hyperloom.distributed.shards import ShardedOperator, Sharder
from hyperloom.errors import notify
from hyperloom.estimators.memory import capacity
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import AUTO, NONE, resolve_device, setting, settings, whole
from hyperloom.estimators.teamwork import Parts, train_together
from hyperloom.nn.stack import Stack
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_streamed
from hyperloom.training import full_batch
from hyperloom.training.checkpoints import current_checkpointer
from hyperloom.training.full_batch import Supervision
from hyperloom.training.loop import History, Objective, Schedule
from hyperloom.training.sampled import SampledBatches, Sampling
from hyperloom.training.tuned_hgnn import TunedHGNN

_BATCH_SIZES = (16, 256)
"""The least and the most of a batch whose size is chosen to suit the memory."""


@settings
class SmoothingClassifier(NetworkClassifier):
    """A `NetworkClassifier` that can also train in sampled batches, and across processes.

    Parameters
    ----------
    batch_size : int, None or "auto"
        How many labelled rows a step reads, each with a sample of its surroundings. None is the
        full batch, which "auto" takes unless it would not fit in memory. Answers are always exact.
    fan_out : int
        The most hyperedges of a node, and members of a hyperedge, that a batch reads.

    Attributes
    ----------
    batch_size_ : int or None
    """

    batch_size: Any = setting("auto", whole(1) | NONE | AUTO)
    fan_out: int = setting(5, whole(1))

    shares_training: ClassVar[bool] = True
    _plain_layers: ClassVar[bool] = True
    """Whether each layer is ``S X Theta + b``."""

    def _objective(
        self, network: Stack, features: Matrix, operator: Any, given: Supervision
    ) -> Objective:
        if self._plain_layers and self.layers == 2 and isinstance(operator, Operator):
            return TunedHGNN(network, features, operator, given)
        return super()._objective(network, features, operator, given)

    def _choose(self, given: Supervision, final: bool) -> np.ndarray:
        answers = super()._choose(given, final)
        if self.batch_size_ is not None and len(given.validation):
            # Epochs were compared through a sample, but the score that is reported is exact.
            found = self.label_distributions_ if final else self._answer_fitted().probabilities
            answers = self.history_.answers = found[given.validation].argmax(axis=1)
        return answers

    def _optimize(
        self,
        network: Stack,
        features: Matrix,
        given: Supervision,
        schedule: Schedule,
        title: str | None,
    ) -> History:
        group = current_group()
        self.batch_size_ = current_checkpointer().choice(
            partial(self._choose_batch_size, features, group)
        )
        if self.batch_size_ is None and group is None:
            return super()._optimize(network, features, given, schedule, title)
        parts = partial(self._parts, features, given)
        shape = (features.shape[1], len(self.classes_))
        return train_together(self, network, shape, parts, schedule, title)

    def _choose_batch_size(self, features: Matrix, group: ProcessGroup | None) -> int | None:
        if self.batch_size != "auto":
            return self.batch_size
        # Dense features are held beside their smoothed copy, and sparse ones beside a transpose.
        inputs = 5 * features.nnz if sp.issparse(features) else 2 * features.size
        needed = 4 * (inputs + 4 * features.shape[0] * self.hidden * (self.layers - 1))
        device = resolve_device(self.device)
        memories = 1 if group is None else group.size if device.type == "cuda" else group.n_machines
        if needed < 0.75 * memories * capacity(device):
            return None
        reach = min(features.shape[0], (1 + self.fan_out**2) ** self._hops())
        row_bytes = needed / features.shape[0] * reach
        size = int(np.clip(capacity(device) / 2 / row_bytes, *_BATCH_SIZES))
        notify(
            f"A full batch would take about {needed / 1e9:,.1f} GB, so training reads sampled "
            f"batches of {size} rows. Set batch_size to choose for yourself."
        )
        return size

    def _parts(self, features: Matrix, given: Supervision, count: int) -> Parts:
        """Deal each process its own shard, or else all that there is to sample from."""
        smoothing = self._operator()
        if self.batch_size_ is not None:
            sampling = Sampling(self.batch_size_, self._hops(), self.fan_out)
            everything = {"features": features, "smoothing": smoothing.factors, "given": given}
            return lambda rank: everything | {"sampling": sampling}
        # A fit may train several times, over the same structure.
        shards = self._shards = getattr(self, "_shards", None) or partition(smoothing, count)
        cutter = Sharder(smoothing, shards)
        return lambda rank: {
            "features": disk.take(features, shards[rank]),
            "smoothing": cutter.shard(rank),
            "given": given.among(shards[rank]),
        }

    def _part(
        self,
        network: Stack,
        group: ProcessGroup | None,
        features: Matrix,
        smoothing: Any,
        given: Any,
        sampling: Any = None,
    ) -> Objective:
        """Return the objective of what `_parts` gave this process."""
        objective, given = partial(self._objective, network), Supervision(*given)
        if sampling is None:
            assert group is not None
            return objective(features, ShardedOperator.of(smoothing, group), given)
        share = group.share if group else full_batch.whole
        return SampledBatches(
            network, objective, features, Operator(smoothing), given, Sampling(*sampling), share
        )

    def _answering_device(self) -> torch.device:
        # What was too large for a GPU's full batch is answered on the host.
        sampled = getattr(self, "batch_size_", None) is not None
        return resolve_device("cpu" if sampled else self.device)

    def _input(self, features: Matrix) -> Any:
        return as_streamed(features, self._answering_device())
