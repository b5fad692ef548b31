"""Try a blend's members on held-out labels. With many labels, those that cannot win are spared."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hyperloom.errors import counted, notify
from hyperloom.learners.blend_weights import Evidence
from hyperloom.learners.holdout import held_out
from hyperloom.learners.interface import Contexts, Fitted, Learner, Run
from hyperloom.progress import tracked
from hyperloom.tasks import Split

REFIT_COST = 0.75
"""The time that a member's refit takes, as a share of its first fit."""
_ENOUGH_ROWS, _FOLDS = 150, 5
"""With fewer validation rows than this, further folds of the labels are held out in turn."""
_ENOUGH_ROWS_IN_UNITS = 1_500
"""Rows that are held out together count as one, up to this many rows in all."""
_RACE_TRAINING, _RACE_VALIDATION = 2_000, 400
_PROMISING, _WORTH_KEEPING = 0.005, 0.001
"""The `Evidence.gain` for which a costly member is tried, and that for which any one is kept."""


class Plan(NamedTuple):
    """A member: its kind of learner, the hyperedges that it reads, and its keywords."""

    kind: str
    reads: str = "none"
    keywords: Mapping[str, Any] = {}
    prior: float = 1.0
    """Its weight, relative to the others', before any held-out row is seen."""
    scouts: tuple[str, ...] = ()
    """Cheaper members like it. In a race, it is tried only if one of them helps."""

    @property
    def sources(self) -> tuple[str, ...]:
        """Which it reads of "features", "given" and "built" hyperedges, and shared "values"."""
        parts = [part for part in ("given", "built") if self.reads in (part, "all", "both")]
        own, shared = self.kind != "spreading", self.kind == "boosted"
        return (*["features"] * own, *parts, *["values"] * shared)


class Trial(NamedTuple):
    """A member's last fit, its predictions for all folds, and the time that they took."""

    plan: Plan
    fitted: Fitted
    prediction: np.ndarray
    seconds: float


def is_race(split: Split) -> bool:
    """Whether there are enough labels to tell early, and reliably, which members will not help."""
    return len(split.train) >= _RACE_TRAINING and len(split.validation) >= _RACE_VALIDATION


class Race:
    """The `trials` of the members so far, on the held-out `rows`."""

    def __init__(self, learner: Callable[[Plan], Learner], split: Split, run: Run) -> None:
        enough = min(round(_ENOUGH_ROWS * split.unit_size), _ENOUGH_ROWS_IN_UNITS)
        self.in_folds = split.refit and len(split.validation) < enough
        self.folds = [split]
        if self.in_folds:
            self.folds = list(split.folds(_FOLDS, enough, run.seed, lone=False))
        self.rows = np.concatenate([fold.validation for fold in self.folds])
        self.trials: dict[str, Trial] = {}
        self.drops_losers = is_race(split) and not self.in_folds
        now, share = time.monotonic(), 1 / (1 + REFIT_COST * split.refit / len(self.folds))
        self._learner, self._split, self._title = learner, split, run.title("Trying members")
        deadline = now + (run.deadline - now) * share
        self._run = run._replace(verbose=False, deadline=deadline, trial=split.refit)

    def enter(self, plans: Mapping[str, Plan], contexts: Contexts) -> None:
        """Try each member that is new, for as long as the time limit allows."""
        waiting = [name for name in plans if name not in self.trials]
        for place, name in enumerate(tracked(waiting, self._title if waiting else None)):
            if self.trials and self.is_over:
                left_out = counted(len(waiting) - place, "member")
                notify(f"The time limit left out {left_out}, from {name!r} on.")
                break
            if self._has_a_chance(plans[name]):
                self.trials[name] = self._try(plans[name], contexts)

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self._run.deadline

    def would_gain_from(self, prediction: np.ndarray, places: np.ndarray) -> bool:
        """Whether a further member's prediction helps, at some `places` among the `rows`."""
        evidence = self.evidence().among(places).with_member(prediction)
        return evidence.gain([len(self.trials)]) > _PROMISING

    def weights(self) -> np.ndarray:
        """Return the members' weights. In a race, one that the others can replace gets none."""
        return self.evidence().weights(_WORTH_KEEPING if self.drops_losers else 0)

    def evidence(self) -> Evidence:
        split, task = self._split, self._split.task
        outputs = task.link.outputs(np.stack([one.prediction for one in self.trials.values()]))
        known, typical = split.targets[split.train], np.median(outputs, axis=0)
        importance = task.importance(self._truth, known, typical)
        importance *= 1 if split.weights is None else split.weights[self.rows]
        prior = np.array([trial.plan.prior for trial in self.trials.values()])
        return Evidence(task, outputs, self._truth, importance, prior)

    @cached_property
    def _truth(self) -> np.ndarray:
        return self._split.targets[self.rows]

    def _has_a_chance(self, plan: Plan) -> bool:
        if not (self.drops_losers and plan.scouts):
            return True
        scouts = [place for place, name in enumerate(self.trials) if name in plan.scouts]
        return bool(scouts) and self.evidence().gain(scouts) > _PROMISING

    def _try(self, plan: Plan, contexts: Contexts) -> Trial:
        learner, run, start, predictions = self._learner(plan), self._run, time.monotonic(), []
        for done, fold in enumerate(self.folds, 1):
            until = start + (run.deadline - start) * done / len(self.folds)
            # An epoch picked on so few rows would be luck, and would flatter the score.
            seen = fold.without_validation() if self.in_folds else fold
            fitted = learner.fit(contexts(fold), seen, run._replace(deadline=until))
            predictions.append(held_out(fitted, fold, run))
        return Trial(plan, fitted, np.vstack(predictions), time.monotonic() - start)
