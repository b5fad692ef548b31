"""Try several learners on held-out labels, and blend those that help."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
import torch

from hyperloom.errors import notify
from hyperloom.learners.blend_weights import Evidence
from hyperloom.learners.interface import (
    Context,
    Contexts,
    Fitted,
    Learner,
    Outputs,
    Run,
    Summary,
    Validation,
)
from hyperloom.learners.race import REFIT_COST, Plan, Race, Trial
from hyperloom.structure.probe import Probe, Replay
from hyperloom.tasks import Split, Task
from hyperloom.tasks.scores import scores_of
from hyperloom.text.explanation import Credit
from hyperloom.text.grams import Reading

_SPARED_SEARCH = ("similar rows", "not used, because they did not improve the answers on a sample")


@dataclass(frozen=True)
class Deferred:
    """`Contexts` whose search for similar rows can wait until a sample shows it to be of use."""

    searched: Contexts
    unsearched: Contexts
    preview: Callable[[Split], tuple[np.ndarray, np.ndarray]]
    """Predicts some validation rows from their nearest training rows, and gives their places."""

    def __call__(self, split: Split) -> Any:
        return self.searched(split)


@dataclass(frozen=True)
class Blend:
    """A `Trainer` whose raw outputs are a weighted sum of its members'."""

    plans: Callable[[Any, Split, bool], dict[str, Plan]]
    """Names the members, the most needed first. The flag says if they get rows to validate on."""
    learner: Callable[[Plan], Learner]

    def train(self, contexts: Contexts, split: Split, run: Run) -> tuple["FittedBlend", Validation]:
        race, task = Race(self.learner, split, run), split.task
        contexts, spared = self._try_members(race, contexts, split)
        trials, evidence, weights = race.trials, race.evidence(), race.weights()
        standings = _standings(trials, evidence, weights)
        embedder = max(reversed(trials), key=lambda n: _rank(trials[n].fitted, standings[n]))
        kept = {name: float(weight) for name, weight in zip(trials, weights, strict=True) if weight}

        members = {name: trials[name].fitted for name in [*kept, embedder]}
        context = contexts(split.with_all_training() if split.refit else split)
        for name in members if split.refit else ():
            learner, seconds = self.learner(trials[name].plan), trials[name].seconds
            late = time.monotonic() + REFIT_COST * seconds / len(race.folds) > run.deadline
            if late:
                notify(f"The time limit kept {name!r} from learning from the held-out labels too.")
            if late or (race.drops_losers and name not in kept):
                members[name] = learner.restore(members[name].state(), context, task)
            else:
                quiet = run._replace(verbose=False)
                members[name] = learner.refit(members[name], context, split, quiet)
        plans = {name: trial.plan for name, trial in trials.items()}
        n_epochs = sum(trial.fitted.summary.n_epochs for trial in trials.values())
        fitted = FittedBlend(
            context, task, members, plans, kept, embedder, standings, n_epochs, spared
        )

        parts, ablation = split.parts(race.rows), None
        prediction = evidence.cross_validated(parts)
        plain = np.array([name in fitted.summary.plain_members for name in trials])
        if len(race.rows) and 0 < plain.sum() < len(plain):
            without = evidence.of(plain).cross_validated(parts)
            ablation = (race.rows, prediction.astype(np.float32), without.astype(np.float32))
        return fitted, Validation([fold.validation for fold in race.folds], prediction, ablation)

    def restore(self, state: dict[str, Any], context: Context, task: Task) -> "FittedBlend":
        plans = {name: Plan(*plan) for name, plan in state["plans"].items()}
        members = {
            name: self.learner(plans[name]).restore(member, context, task)
            for name, member in state["members"].items()
        }
        facts = (state["weights"], state["embedder"], state["standings"], state["n_epochs"])
        return FittedBlend(context, task, members, plans, *facts, state.get("spared_search", False))

    def _try_members(self, race: Race, contexts: Contexts, split: Split) -> tuple[Contexts, bool]:
        """Run the race. Return the contexts to go on with, and if a sample spared their search."""
        validated = not race.in_folds and len(split.validation) > 0
        if race.drops_losers and isinstance(contexts, Deferred):
            cheap = contexts.unsearched
            plans = self.plans(cheap(split), split, validated)
            # The search leaves what these read as it is.
            first = {n: p for n, p in plans.items() if p.reads == "none" or p.kind == "boosted"}
            race.enter(first, cheap)
            useless = not race.would_gain_from(*contexts.preview(split))
            if useless or race.is_over:
                race.enter(plans, cheap)
                return cheap, useless
        race.enter(self.plans(contexts(race.folds[0]), split, validated), contexts)
        return contexts, False


@dataclass(frozen=True, eq=False)
class FittedBlend:
    """The `members` that have `weights`, and the `embedder`, whose embeddings are the blend's."""

    context: Any
    task: Task
    members: Mapping[str, Any]
    plans: Mapping[str, Plan]
    """Of all that were tried, like the `standings`."""
    weights: Mapping[str, float]
    embedder: str
    standings: Mapping[str, Mapping[str, float]]
    n_epochs: int
    spared_search: bool = False
    """Whether a sample showed that similar rows would not help."""

    @cached_property
    def summary(self) -> Summary:
        parts = {name: member.summary for name, member in self.members.items()}
        return Summary(
            reads_fitted_rows=any(part.reads_fitted_rows for part in parts.values()),
            hops=max(parts[name].hops for name in self.weights),
            n_epochs=self.n_epochs,
            curves={name: part.curves[""] for name, part in parts.items() if part.curves},
            members=self.standings,
            plain_members=[name for name, plan in self.plans.items() if plan.reads == "none"],
            member_sources={name: plan.sources for name, plan in self.plans.items()},
            notes=[_SPARED_SEARCH] * self.spared_search,
        )

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._blended(
            {n: member.outputs(device, rows) for n, member in self.members.items()}
        )

    def predict(self, new: Any, device: torch.device) -> Outputs:
        return self._blended({n: member.predict(new, device) for n, member in self.members.items()})

    @cached_property
    def weighted(self) -> "FittedBlend":
        """The blend that predicts the same, without an embedder that has no weight."""
        members = {name: self.members[name] for name in self.weights}
        return replace(self, members=members, embedder=next(iter(members)))

    def replay(self, probe: Probe, device: torch.device) -> Replay:
        replays = {name: self.members[name].replay(probe, device) for name in self.weights}
        return lambda variants: self.combine({n: replay(variants) for n, replay in replays.items()})

    def credit(self, text: Reading, slopes: np.ndarray, device: torch.device) -> Credit:
        members, weights = [self.members[n] for n in self.weights], [*self.weights.values()]
        starts, ends = (
            [member.predict(reading, device).prediction for member in members]
            for reading in (self.context.blank, text)
        )
        each = slopes.max() * self.task.link.slopes(
            np.array(weights), starts, ends, int(slopes.argmax())
        )
        return Credit.total([m.credit(text, s, device) for m, s in zip(members, each, strict=True)])

    def combine(self, predictions: Mapping[str, np.ndarray]) -> np.ndarray:
        """Return the blend of the members' predictions."""
        link = self.task.link
        parts = [weight * link.outputs(predictions[name]) for name, weight in self.weights.items()]
        return link.predict(sum(parts[1:], parts[0]))

    def state(self) -> dict[str, Any]:
        return {
            "members": {name: member.state() for name, member in self.members.items()},
            "plans": self.plans,
            "weights": self.weights,
            "embedder": self.embedder,
            "standings": self.standings,
            "n_epochs": self.n_epochs,
            "spared_search": self.spared_search,
        }

    def _blended(self, outputs: Mapping[str, Outputs]) -> Outputs:
        prediction = self.combine({name: found.prediction for name, found in outputs.items()})
        return Outputs(prediction, outputs[self.embedder].embedding)


def _standings(
    trials: dict[str, Trial], evidence: Evidence, weights: np.ndarray
) -> dict[str, dict[str, float]]:
    """Return each member's validation scores, its share of the weight, and its seconds."""
    task, outputs, truth = evidence.task, evidence.outputs, evidence.targets
    shown = dict.fromkeys([*islice(task.metrics, 2), task.metric])
    if "auc" in task.metrics and task.n_outputs == 2:
        shown["auc"] = None  # The verdict may go by it.
    # A member that gives much the same answer for every row matters little, whatever its weight.
    shares = weights * [task.link.variation(one) + 1e-9 if len(truth) > 1 else 1 for one in outputs]
    return {
        name: (scores_of(task, truth, task.adjust(trial.prediction), shown) if len(truth) else {})
        | {"weight": float(share / shares.sum()), "seconds": trial.seconds}
        for (name, trial), share in zip(trials.items(), shares, strict=True)
    }


def _rank(fitted: Fitted, standing: Mapping[str, float]) -> tuple[float, ...]:
    """Order members as sources of embeddings: networks first, and then by weight.

    Among those without weight, one that reads no fitted rows keeps them out of the model file.
    """
    summary, score = fitted.summary, next(iter(standing.values())) or 0
    return bool(summary.curves), standing["weight"], not summary.reads_fitted_rows, score
