"""How the first of several processes hands out a training, and how the others take part."""

import math
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

from torch import nn

from hyperloom.devices import resolve_device
from hyperloom.distributed.data_parallel import DataParallel, Finished
from hyperloom.distributed.group import ProcessGroup, current_group
from hyperloom.io.tree import fields_of
from hyperloom.nn.randomness import generator, seeded, sharing
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.settings import SETTINGS
from hyperloom.tasks import TASKS, Split
from hyperloom.training.checkpoints import Checkpointer, current_checkpointer, using_checkpointer
from hyperloom.training.loop import History, Objective, Schedule, train
from hyperloom.training.state import load_state_dict, state_dict

Shares: TypeAlias = Callable[[int], tuple[Split, dict[str, Any]]]
"""Gives the labels of the process of some rank, and its other inputs as plain values and arrays."""
ShareObjective: TypeAlias = Callable[..., Objective]
"""Makes a process's objective, from ``(network, group, split, **inputs)``."""


class Job(NamedTuple):
    """What another process needs to build the same network, and to take the same steps."""

    model: str
    settings: Any
    shape: tuple[int, int]
    schedule: Schedule


def train_in_group(
    job: Job,
    network: nn.Module,
    objective: ShareObjective,
    shares: Callable[[int], Shares],
    title: str | None,
) -> History:
    """Train with any other processes there are. ``shares(n_processes)`` divides the work."""
    if (group := current_group()) is None:
        split, inputs = shares(1)(0)
        alone = objective(network, None, split, **inputs)
        return train(network, alone, job.schedule, split.task.loss, title)
    group.training = True
    split, inputs = _scatter(group, job, network, shares(group.size))
    together = DataParallel(network, objective(network, group, split, **inputs), group)
    with sharing(group.place):
        history = train(network, together, job.schedule, split.task.loss, title)
    together.finish()
    group.training = False
    return history


def follow(group: ProcessGroup, models: Mapping[str, tuple[Any, ShareObjective]]) -> None:
    """Take part in each training of the first process, until it calls `release`.

    `models` has each model's function that builds its network, and its objective.
    """
    while (job := group.receive()) is not None:
        (build, objective), settings = (
            models[job["model"]],
            SETTINGS[job["model"]](**job["keywords"]),
        )
        (kind, task), *rows = job.pop("split")
        split = Split(TASKS[kind](**task), *rows)
        replaying = using_checkpointer(Checkpointer.replaying(job["record"]))
        with seeded(0), sharing(group.place), replaying:
            network = build(settings, *job["shape"]).to(resolve_device(settings.device))
            load_weights(network, job["weights"])
            load_state_dict(generator(), job["generator"])
            share = objective(network, group, split, **job.pop("inputs"))
            together = DataParallel(network, share, group)
            with suppress(Finished):
                train(network, together, Schedule(*job["schedule"]))
                # The checkpoint held this training whole, so no epoch has been told to stop.
                together.finish()
        del share, together


def release(group: ProcessGroup) -> None:
    """Let the other processes end."""
    for rank in range(1, group.size):
        group.send(rank, None)


def _scatter(
    group: ProcessGroup, job: Job, network: nn.Module, shares: Shares
) -> tuple[Split, dict[str, Any]]:
    """Send the others their shares, holding one at a time, and return this process's."""
    device = next(network.parameters()).device.type
    message = {
        "model": job.model,
        "keywords": fields_of(job.settings) | {"device": device},
        "shape": job.shape,
        "weights": weights_of(network),
        "generator": state_dict(generator()),
        # The others go on until this process says stop.
        "schedule": job.schedule._replace(epochs=sys.maxsize, patience=None, deadline=math.inf),
        "record": current_checkpointer().next_record(),
    }
    for rank in range(1, group.size):
        (task, *rows), inputs = shares(rank)
        group.send(rank, message | {"split": [(task.kind, task.state()), *rows], "inputs": inputs})
    return shares(0)
