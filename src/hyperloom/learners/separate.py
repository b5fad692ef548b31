"""Answer for the nodes of another hypergraph, by that hypergraph's own hyperedges.

A network learns what to make of a node's surroundings, so it runs on any hypergraph. Spreading,
and trees that read hyperedges, keep what they know in the fitted hyperedges, and so cannot.
"""

from dataclasses import replace
from typing import Any

import torch

from hyperloom.errors import InputError
from hyperloom.learners.blend import Blend, FittedBlend
from hyperloom.learners.interface import Fitted, Outputs, Trainer
from hyperloom.learners.networks.learner import FittedNetwork
from hyperloom.learners.race import Plan
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows

_NETWORKS = ("hgnn", "self-trained", "dual-view")


def needs_other_members(fitted: Fitted) -> bool:
    """Whether it is a blend that gives weight to members which know only the fitted hyperedges."""
    return isinstance(fitted, FittedBlend) and not all(
        _carries_over(fitted.plans[name]) for name in fitted.members
    )


def with_members_that_carry_over(blend: Any) -> Blend:
    """Return the blend of only those members that can answer on another hypergraph."""

    def plans(*arguments: Any) -> dict[str, Plan]:
        found = blend.plans(*arguments).items()
        return {name: plan._replace(scouts=()) for name, plan in found if _carries_over(plan)}

    return replace(blend, plans=plans)


def separate_outputs(
    fitted: Fitted, trainer: Trainer, other: NodeContext, device: torch.device
) -> Outputs:
    """Return the outputs for the rows of `other`. A blend must not need other members."""
    if isinstance(fitted, FittedNetwork):
        return trainer.restore(fitted.state(), other, fitted.task).outputs(device)
    assert isinstance(fitted, FittedBlend) and isinstance(trainer, Blend)
    found = {name: member_outputs(fitted, name, trainer, other, device) for name in fitted.members}
    prediction = fitted.combine({name: one.prediction for name, one in found.items()})
    return Outputs(prediction, found[fitted.embedder].embedding)


def member_outputs(
    fitted: FittedBlend, name: str, blend: Blend, other: NodeContext, device: torch.device
) -> Outputs:
    member, plan = fitted.members[name], fitted.plans[name]
    if plan.reads == "none":
        return member.predict(NewRows(other.n_rows, other.views.matrices, {}), device)
    if not _carries_over(plan):
        raise InputError(
            f"The model's vectors come from {name!r}, which knows only the fitted hyperedges. "
            "Fit it without a time limit, or use the model hgnn."
        )
    return blend.learner(plan).restore(member.state(), other, fitted.task).outputs(device)


def _carries_over(plan: Plan) -> bool:
    return plan.reads == "none" or plan.kind in _NETWORKS
