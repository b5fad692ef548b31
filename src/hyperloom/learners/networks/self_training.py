"""Self-training: a network's surest answers in each class become labels for a second one."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperloom.arrays import ranks_within
from hyperloom.learners.interface import Run
from hyperloom.learners.networks.learner import FittedNetwork, NetworkLearner
from hyperloom.structure.context import NodeContext
from hyperloom.tasks import Split, Task

_SUREST = 0.3


@dataclass(frozen=True)
class SelfTraining:
    """For classes only."""

    learner: NetworkLearner

    def fit(self, context: NodeContext, split: Split, run: Run) -> FittedNetwork:
        teacher = self.learner.fit(context, split, run)
        return self.learner.fit(context, _with_pseudo_labels(split, teacher, run), run)

    def refit(
        self, fitted: FittedNetwork, context: NodeContext, split: Split, run: Run
    ) -> FittedNetwork:
        teacher = self.learner.fit(context, split.with_all_training(), run)
        return self.learner.refit(fitted, context, _with_pseudo_labels(split, teacher, run), run)

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> FittedNetwork:
        return self.learner.restore(state, context, task)


def _with_pseudo_labels(split: Split, teacher: FittedNetwork, run: Run) -> Split:
    probabilities = teacher.outputs(run.device).prediction
    guesses = probabilities.argmax(axis=1)
    rows = np.setdiff1d(np.arange(len(guesses)), split.labelled)
    rows = rows[np.argsort(-probabilities[rows].max(axis=1), kind="stable")]
    quotas = _SUREST * np.bincount(guesses[rows])
    rows = rows[ranks_within(guesses[rows]) < quotas[guesses[rows]]]
    targets = split.targets.copy()
    targets[rows] = guesses[rows]
    return split._replace(targets=targets, train=np.union1d(split.train, rows))
