"""How a model trains with the other processes of a `Team`, and how those follow."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

from torch import nn

from hyperloom.distributed.pooled import Finished, Pooled
from hyperloom.distributed.team import Team, current_team
from hyperloom.estimators.settings import resolve_device
from hyperloom.estimators.storage import MODELS
from hyperloom.nn.randomness import generator, seeded, sharing
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.training.carrying import reload, unloaded
from hyperloom.training.checkpoints import Logbook, keeping, logbook
from hyperloom.training.loop import History, Schedule, train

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

    A process's objective is ``model._part(network, team, **parts(n_processes)(rank))``.
    """
    if (team := current_team()) is None:
        return train(network, model._part(network, None, **parts(1)(0)), schedule, title)
    job = {
        "model": model.model_name,
        "keywords": model.get_params(),
        "shape": shape,
        "weights": weights_of(network),
        "generator": unloaded(generator()),
        # A follower goes on until the leader says stop.
        "schedule": schedule._replace(epochs=sys.maxsize, patience=None, deadline=math.inf),
        "record": logbook().upcoming(),
    }
    team.training = True
    part = model._part(network, team, **_dealt(team, job, parts(team.size)))
    objective = Pooled(network, part, team)
    with sharing(team.place):
        history = train(network, objective, schedule, title)
    objective.finish()
    team.training = False
    return history


def _dealt(team: Team, job: dict[str, Any], part_of: Parts) -> dict[str, Any]:
    """Send the followers their parts, holding one at a time, and return the leader's."""
    for rank in range(1, team.size):
        team.send(rank, job | {"part": part_of(rank)})
    return part_of(0)


def follow(team: Team) -> None:
    """Take part in each training that the leader begins, until it calls `dismiss`."""
    while (job := team.receive()) is not None:
        model: Any = MODELS[job["model"]](**job["keywords"])
        with seeded(0), sharing(team.place), keeping(Logbook.replaying(job["record"])):
            network = model._network(*job["shape"]).to(resolve_device(model.device))
            load_weights(network, job["weights"])
            reload(generator(), job["generator"])
            objective = Pooled(network, model._part(network, team, **job.pop("part")), team)
            with suppress(Finished):
                train(network, objective, Schedule(*job["schedule"]))
                # The checkpoint held this training whole, so no epoch has heard the leader's stop.
                objective.finish()
        del objective


def dismiss(team: Team) -> None:
    """Let the followers end."""
    for rank in range(1, team.size):
        team.send(rank, None)
