"""Train over one fixed operator at any size: in full, in sampled batches, or across processes."""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.distributed.group import ProcessGroup, current_group
from hyperloom.distributed.partition import partition
from hyperloom.distributed.shards import ShardedOperator, Sharder
from hyperloom.errors import notify
from hyperloom.learners.networks.inference import like_weights
from hyperloom.learners.networks.learner import Trained, Training
from hyperloom.learners.processes import Job, Shares, train_in_group
from hyperloom.memory import capacity
from hyperloom.nn.hgnn import HGNN
from hyperloom.nn.hgnn_plus import HGNNPlus
from hyperloom.ops.operator import Operator
from hyperloom.tasks import Split
from hyperloom.training.checkpoints import current_checkpointer
from hyperloom.training.full_batch import full_batch
from hyperloom.training.loop import Objective, everything
from hyperloom.training.plain_layers import plain_objective
from hyperloom.training.sampled import SampledBatches, Sampling

_BATCH_SIZES = (16, 256)
"""The least and the most of a batch whose size is chosen to suit the memory."""
_shards: WeakKeyDictionary[Any, list[np.ndarray]] = WeakKeyDictionary()
"""A fit may train several times over one hypergraph, which is partitioned once."""


def train_at_any_size(training: Training, smoothing: Operator) -> Trained:
    """Train as the size allows."""
    architecture, settings, network, context, features, split, schedule, title, _ = training
    batch_size = current_checkpointer().choice(partial(_batch_size, training))
    if batch_size is None and current_group() is None:
        trained = training.minimize(full := objective(network, features, smoothing, split))
        with torch.no_grad():
            held_out = full.validation()
        return trained._replace(held_out=held_out[0].cpu().numpy() if held_out else None)

    def shares(count: int) -> Shares:
        """Give each process its own shard, or else all that there is to sample from."""
        if batch_size is not None:
            sampling = Sampling(batch_size, architecture.hops(settings), settings.fan_out)
            whole = {"features": features, "smoothing": smoothing.factors, "sampling": sampling}
            return lambda rank: (split, whole)
        if len(_shards.get(key := context.structure.hypergraph, ())) != count:
            _shards[key] = partition(smoothing, count)
        shards, sharder = _shards[key], Sharder(smoothing, _shards[key])
        return lambda rank: (
            split.among(shards[rank]),
            {"features": disk.take(features, shards[rank]), "smoothing": sharder.shard(rank)},
        )

    job = Job(architecture.name, settings, (features.shape[1], split.task.n_outputs), schedule)
    history = train_in_group(job, network, share_objective, shares, title)
    return Trained(history, context, batch_size)


def objective(network: Any, features: Matrix, smoothing: Operator, split: Split) -> Objective:
    """Return the fastest full-batch objective of a network over an operator."""
    plain = type(network) in (HGNN, HGNNPlus)
    return (plain_objective if plain else full_batch)(network, features, smoothing, split)


def share_objective(
    network: Any,
    group: ProcessGroup | None,
    split: Split,
    features: Matrix,
    smoothing: Any,
    sampling: Any = None,
) -> Objective:
    """Return the objective of one process's share."""
    if sampling is None:
        assert group is not None
        return objective(network, features, ShardedOperator.of(smoothing, group), split)
    parts = (features, Operator(smoothing), split, Sampling(*sampling))
    share = group.share if group else everything
    return SampledBatches(network, partial(objective, network), *parts, share)


def _batch_size(training: Training) -> int | None:
    settings, features, group = training.settings, training.features, current_group()
    if settings.batch_size != "auto":
        return settings.batch_size
    # Dense features are held beside their smoothed copy, and sparse ones beside a transpose.
    inputs = 5 * features.nnz if sp.issparse(features) else 2 * features.size
    needed = 4 * (inputs + 4 * features.shape[0] * settings.hidden * (settings.layers - 1))
    device = like_weights(training.network).device
    memories = 1 if group is None else group.size if device.type == "cuda" else group.n_machines
    if needed < 0.75 * memories * capacity(device):
        return None
    reach = min(
        features.shape[0], (1 + settings.fan_out**2) ** training.architecture.hops(settings)
    )
    row_bytes = needed / features.shape[0] * reach
    size = int(np.clip(capacity(device) / 2 / row_bytes, *_BATCH_SIZES))
    notify(
        f"A full batch would take about {needed / 1e9:,.1f} GB, so training reads sampled "
        f"batches of {size} rows. Set batch_size to choose for yourself."
    )
    return size
