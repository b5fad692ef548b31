"""Try several learners on held-out labels, and blend those that help."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import torch

from hyperloom.errors import counted, notify
from hyperloom.learners.blend_weights import blend_weights, cross_validated
from hyperloom.learners.holdout import held_out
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
from hyperloom.progress import tracked
from hyperloom.structure.probe import Probe, Replay
from hyperloom.tasks import Split, Task
from hyperloom.tasks.scores import scores_of
from hyperloom.text.explanation import Credit
from hyperloom.text.grams import Reading

_ENOUGH_ROWS, _FOLDS = 150, 5
"""With fewer validation rows than this, further folds of the labels are held out in turn."""
_ENOUGH_ROWS_IN_UNITS = 1_500
"""Rows that are held out together count as one, up to this many rows in all."""
_REFIT_COST = 0.75
"""The time that a member's refit takes, as a share of its first fit."""


class Plan(NamedTuple):
    """A member: its kind of learner, the hyperedges that it reads, and its keywords."""

    kind: str
    reads: str = "none"
    keywords: Mapping[str, Any] = {}
    prior: float = 1.0
    """Its weight, relative to the others', before any held-out row is seen."""

    @property
    def sources(self) -> tuple[str, ...]:
        """Which it reads of "features", "given" and "built" hyperedges, and shared "values"."""
        parts = [part for part in ("given", "built") if self.reads in (part, "all", "both")]
        own, shared = self.kind != "spreading", self.kind == "boosted"
        return (*["features"] * own, *parts, *["values"] * shared)


class _Trial(NamedTuple):
    """A member's last fit, its predictions for all folds, and the time that they took."""

    fitted: Fitted
    prediction: np.ndarray
    seconds: float


@dataclass(frozen=True)
class Blend:
    """A `Trainer` whose raw outputs are a weighted sum of its members'."""

    plans: Callable[[Any, Split, bool], dict[str, Plan]]
    """Names the members, the most needed first. The flag says if they get rows to validate on."""
    learner: Callable[[Plan], Learner]

    def train(self, contexts: Contexts, split: Split, run: Run) -> tuple["FittedBlend", Validation]:
        enough = min(round(_ENOUGH_ROWS * split.unit_size), _ENOUGH_ROWS_IN_UNITS)
        task, few = split.task, split.refit and len(split.validation) < enough
        folds = list(split.folds(_FOLDS, enough, run.seed, lone=False)) if few else [split]
        plans = self.plans(contexts(folds[0]), split, not few and len(split.validation) > 0)
        trials = self._try(plans, contexts, folds, few, split.refit, run)

        rows = np.concatenate([fold.validation for fold in folds])
        truth = split.targets[rows]
        outputs = task.link.outputs(np.stack([trial.prediction for trial in trials.values()]))
        importance = task.importance(truth, split.targets[split.train], np.median(outputs, axis=0))
        importance *= 1 if split.weights is None else split.weights[rows]
        prior = np.array([plans[name].prior for name in trials])
        weights = blend_weights(task, outputs, truth, importance, prior)
        standings = _standings(task, trials, outputs, weights, truth)
        embedder = max(reversed(trials), key=lambda n: _rank(trials[n].fitted, standings[n]))
        kept = {name: float(weight) for name, weight in zip(trials, weights, strict=True) if weight}

        members = {name: trials[name].fitted for name in [*kept, embedder]}
        context = contexts(split.with_all_training() if split.refit else split)
        for name in members if split.refit else ():
            learner = self.learner(plans[name])
            if time.monotonic() + _REFIT_COST * trials[name].seconds / len(folds) > run.deadline:
                notify(f"The time limit kept {name!r} from learning from the held-out labels too.")
                members[name] = learner.restore(members[name].state(), context, task)
            else:
                quiet = run._replace(verbose=False)
                members[name] = learner.refit(members[name], context, split, quiet)
        plans = {name: plans[name] for name in trials}
        n_epochs = sum(trial.fitted.summary.n_epochs for trial in trials.values())
        fitted = FittedBlend(context, task, members, plans, kept, embedder, standings, n_epochs)
        parts, ablation = split.parts(rows), None
        prediction = cross_validated(task, outputs, truth, parts, importance, prior)
        plain = np.array([name in fitted.summary.plain_members for name in trials])
        if len(rows) and 0 < plain.sum() < len(plain):
            without = cross_validated(task, outputs[plain], truth, parts, importance, prior[plain])
            ablation = (rows, prediction.astype(np.float32), without.astype(np.float32))
        return fitted, Validation([fold.validation for fold in folds], prediction, ablation)

    def restore(self, state: dict[str, Any], context: Context, task: Task) -> "FittedBlend":
        plans = {name: Plan(*plan) for name, plan in state["plans"].items()}
        members = {
            name: self.learner(plans[name]).restore(member, context, task)
            for name, member in state["members"].items()
        }
        facts = (state["weights"], state["embedder"], state["standings"], state["n_epochs"])
        return FittedBlend(context, task, members, plans, *facts)

    def _try(
        self,
        plans: dict[str, Plan],
        contexts: Contexts,
        folds: list[Split],
        few: bool,
        refit: bool,
        run: Run,
    ) -> dict[str, _Trial]:
        """Fit each member on each fold, for as long as the time limit allows."""
        now, trials = time.monotonic(), dict[str, _Trial]()
        deadline = now + (run.deadline - now) * len(folds) / (len(folds) + _REFIT_COST * refit)
        for name, plan in tracked(plans.items(), run.title("Trying members")):
            if trials and time.monotonic() > deadline:
                left_out = counted(len(plans) - len(trials), "member")
                notify(f"The time limit left out {left_out}, from {name!r} on.")
                break
            learner, start, predictions = self.learner(plan), time.monotonic(), []
            for done, fold in enumerate(folds, 1):
                until = start + (deadline - start) * done / len(folds)
                # An epoch picked on so few rows would be luck, and would flatter the score.
                seen = fold.without_validation() if few else fold
                fitted = learner.fit(
                    contexts(fold), seen, run._replace(verbose=False, deadline=until, trial=refit)
                )
                predictions.append(held_out(fitted, fold, run))
            trials[name] = _Trial(fitted, np.vstack(predictions), time.monotonic() - start)
        return trials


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
        )

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._blended(
            {n: member.outputs(device, rows) for n, member in self.members.items()}
        )

    def predict(self, new: Any, device: torch.device) -> Outputs:
        return self._blended({n: member.predict(new, device) for n, member in self.members.items()})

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
        }

    def _blended(self, outputs: Mapping[str, Outputs]) -> Outputs:
        prediction = self.combine({name: found.prediction for name, found in outputs.items()})
        return Outputs(prediction, outputs[self.embedder].embedding)


def _standings(
    task: Task,
    trials: dict[str, _Trial],
    outputs: np.ndarray,
    weights: np.ndarray,
    truth: np.ndarray,
) -> dict[str, dict[str, float]]:
    """Return each member's validation scores, its share of the weight, and its seconds."""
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
