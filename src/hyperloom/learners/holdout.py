"""Train one learner, validate it, and train it again on every label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hyperloom.learners.interface import Context, Contexts, Fitted, Learner, Run, Validation
from hyperloom.tasks import Split, Task


@dataclass(frozen=True)
class HoldOut:
    learner: Learner

    def train(self, contexts: Contexts, split: Split, run: Run) -> tuple[Fitted, Validation]:
        fitted = self.learner.fit(contexts(split), split, run)
        validation = Validation([split.validation], held_out(fitted, split, run))
        if split.refit:
            fitted = self.learner.refit(fitted, contexts(split.with_all_training()), split, run)
        return fitted, validation

    def restore(self, state: dict[str, Any], context: Context, task: Task) -> Fitted:
        return self.learner.restore(state, context, task)


def held_out(fitted: Fitted, split: Split, run: Run) -> np.ndarray:
    """Return the prediction for the validation rows, of which there may be none."""
    if not len(split.validation):
        return np.empty((0, split.task.n_outputs))
    rows, raw = getattr(fitted, "validated", None) or ((), None)
    if raw is not None and np.array_equal(rows, split.validation):
        return split.task.link.predict(raw.astype(np.float64))
    return fitted.outputs(run.device, split.validation).prediction
