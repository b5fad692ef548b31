"""The work behind ``separate=True``: choose or train what can answer on another hypergraph."""

import warnings
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from hyperloom.errors import InputError, Notice, notify
from hyperloom.learners.blend import FittedBlend
from hyperloom.learners.interface import Fitted
from hyperloom.learners.networks.learner import FittedNetwork
from hyperloom.learners.separate import (
    member_outputs,
    needs_other_members,
    separate_outputs,
    with_members_that_carry_over,
)
from hyperloom.memory import explaining_exhaustion
from hyperloom.model import Model
from hyperloom.nn.randomness import seeded
from hyperloom.structure.context import NodeContext
from hyperloom.tasks import Split, Task
from hyperloom.tasks.scores import calibrate
from hyperloom.training.checkpoints import Checkpointer, using_checkpointer

_second_blends: WeakKeyDictionary[Model, tuple[Task, Fitted]] = WeakKeyDictionary()


def check_separable(model: Model, no_structure: bool = False) -> None:
    """Refuse a model that can say nothing of another hypergraph."""
    if no_structure:
        raise InputError("separate reads hyperedges, so it cannot go with no_structure. Drop one.")
    if model.reads_texts:
        raise InputError("Each text is a hypergraph of its own already. Leave out separate.")
    if model.task is None:
        raise InputError(
            f"The model {model.name} describes the hypergraph that it was fitted on, and cannot "
            "answer for a separate one. It needs no labels, so fit it on the other hypergraph."
        )
    if not isinstance(model.fitted, FittedNetwork | FittedBlend):
        raise InputError(
            f"The model {model.name} passes labels along the fitted hyperedges, and none reaches a "
            "separate hypergraph. Use a model that learns from features, such as auto or hgnn."
        )


def separate_prediction(
    model: Model, other: NodeContext, device: torch.device
) -> tuple[Task, np.ndarray]:
    """Return the prediction for the rows of `other`, and the task that reads it."""
    task, fitted = model.task, model.fitted
    if needs_other_members(fitted):
        if model not in _second_blends:
            _second_blends[model] = _train_second_blend(model, device)
        task, fitted = _second_blends[model]
    return task, task.adjust(separate_outputs(fitted, _trainer(model), other, device).prediction)


def separate_embedding(model: Model, other: NodeContext, device: torch.device) -> np.ndarray:
    """Return the vectors of the rows of `other`, in the space of the fitted rows' vectors."""
    if isinstance(fitted := model.fitted, FittedBlend):
        return member_outputs(fitted, fitted.embedder, _trainer(model), other, device).embedding
    return separate_outputs(fitted, _trainer(model), other, device).embedding


def _trainer(model: Model) -> Any:
    estimator: Any = model.settings
    return estimator.recipe.trainer(estimator)


def _train_second_blend(model: Model, device: torch.device) -> tuple[Task, Fitted]:
    """Train on the fitted rows again. A member that lost to spreading may be the best one left."""
    (targets, held_out, refitted, weights), context = model.labels, model.context
    notify(
        "Part of the model knows only the fitted hyperedges, so the members that suit a separate "
        "hypergraph are trained first. That takes about as long as the fit."
    )
    estimator: Any = model.settings
    run = type(estimator)(**estimator.get_params() | {"device": device})._start()[1]
    rows = None if refitted else held_out.rows
    split = Split.of(model.task, targets, rows, run.seed, held_out.units, held_out.times)
    split, blend = split._replace(weights=weights), with_members_that_carry_over(_trainer(model))
    with (
        using_checkpointer(Checkpointer(None)),
        warnings.catch_warnings(action="ignore", category=Notice),
        explaining_exhaustion(),
        seeded(run.seed),
    ):
        fitted, validation = blend.train(lambda _: context, split, run)
    truth, parts = targets[validation.rows], split.parts(validation.rows)
    return calibrate(split.task, truth, validation.prediction, parts)[0], fitted
