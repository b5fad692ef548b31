"""How a model trains with the other processes of a `ProcessGroup`, and how those follow."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from torch import nn

from hyperloom.distributed.data_parallel import DataParallel, Finished
from hyperloom.distributed.group import ProcessGroup, current_group
from hyperloom.estimators.settings import resolve_device
from hyperloom.estimators.storage import MODELS
from hyperloom.nn.randomness import generator, seeded, sharing
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.training.checkpoints import Checkpointer, current_checkpointer, using_checkpointer
from hyperloom.training.loop import History, Schedule, train
from hyperloom.training.state import load_state_dict, state_dict

Parts: TypeAlias = Callable[[int], dict[str, Any]]
"""Gives what the process of some rank trains on, as plain values and arrays."""


def train_together(
    model: Any,
    network: nn.Module,
    shape: tuple[int, int],
    parts: Callable[[int], Parts],
    schedule: Schedule,
    title: str | None,
) -> History:
    """Train `network`, which is ``model._network(*shape)``, with any other processes there are.

    A process's objective is ``model._part(network, group, **parts(n_processes)(rank))``.
    """
    if (group := current_group()) is None:
        return train(network, model._part(network, None, **parts(1)(0)), schedule, title)
    job = {
        "model": model.model_name,
        "keywords": model.get_params(),
        "shape": shape,
        "weights": weights_of(network),
        "generator": state_dict(generator()),
        # A follower goes on until the leader says stop.
        "schedule": schedule._replace(epochs=sys.maxsize, patience=None, deadline=math.inf),
        "record": current_checkpointer().next_record(),
    }
    group.training = True
    part = model._part(network, group, **_dealt(group, job, parts(group.size)))
    objective = DataParallel(network, part, group)
    with sharing(group.place):
        history = train(network, objective, schedule, title)
    objective.finish()
    group.training = False
    return history


def _dealt(group: ProcessGroup, job: dict[str, Any], part_of: Parts) -> dict[str, Any]:
    """Send the followers their parts, holding one at a time, and return the leader's."""
    for rank in range(1, group.size):
        group.send(rank, job | {"part": part_of(rank)})
    return part_of(0)


def follow(group: ProcessGroup) -> None:
    """Take part in each training that the leader begins, until it calls `dismiss`."""
    while (job := group.receive()) is not None:
        model: Any = MODELS[job["model"]](**job["keywords"])
        with (
            seeded(0),
            sharing(group.place),
            using_checkpointer(Checkpointer.replaying(job["record"])),
        ):
            network = model._network(*job["shape"]).to(resolve_device(model.device))
            load_weights(network, job["weights"])
            load_state_dict(generator(), job["generator"])
            objective = DataParallel(network, model._part(network, group, **job.pop("part")), group)
            with suppress(Finished):
                train(network, objective, Schedule(*job["schedule"]))
                # The checkpoint held this training whole, so no epoch has heard the leader's stop.
                objective.finish()
        del objective


def dismiss(group: ProcessGroup) -> None:
    """Let the followers end."""
    for rank in range(1, group.size):
        group.send(rank, None)
