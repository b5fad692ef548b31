"""Models that read only a row's own features. Their embedding is their prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import torch

from hyperloom import disk
from hyperloom.arrays import Matrix, ranks_within
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.parallel import one_thread
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows
from hyperloom.structure.probe import Probe, Replay
from hyperloom.tasks import Split, Task

_MOST_ROWS = 50_000


class RowModel(Protocol):
    """A named tuple of arrays."""

    @classmethod
    def fit(cls, x: Matrix, split: Split, run: Run) -> Self: ...

    def predict(self, x: Matrix, task: Task) -> np.ndarray: ...

    def _asdict(self) -> dict[str, Any]: ...


class Linear(NamedTuple):
    """The task's linear model, such as logistic regression."""

    coefficients: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(cls, x: Matrix, split: Split, run: Run | None = None) -> "Linear":
        task, rows = split.task, thinned(split)
        # NumPy's and SciPy's BLAS take turns, and the idle one's threads spin on the other's cores.
        with one_thread():
            sample = disk.take(x, rows), split.targets[rows], split.weights_of(rows)
            return cls(*task.fit_linear(*sample))

    def predict(self, x: Matrix, task: Task) -> np.ndarray:
        return task.link.predict(disk.product(x, self.coefficients) + self.intercepts)


def thinned(split: Split) -> np.ndarray:
    """Return as many training rows as a linear model needs, with every rare stratum."""
    if len(rows := split.train) <= _MOST_ROWS:
        return rows
    ranks = ranks_within(split.task.strata(split.targets[rows]))
    return rows[ranks % -(-len(rows) // _MOST_ROWS) == 0]


@dataclass(frozen=True)
class RowLearner:
    model: type[RowModel]

    def fit(self, context: NodeContext, split: Split, run: Run) -> "FittedRowModel":
        return FittedRowModel(context, split.task, self.model.fit(context.features(), split, run))

    def refit(self, fitted: Any, context: NodeContext, split: Split, run: Run) -> "FittedRowModel":
        return self.fit(context, split.with_all_training(), run._replace(deadline=np.inf))

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> "FittedRowModel":
        make: Callable[..., RowModel] = self.model
        return FittedRowModel(context, task, make(**state))


@dataclass(frozen=True, eq=False)
class FittedRowModel:
    context: NodeContext
    task: Task
    model: RowModel

    summary: ClassVar[Summary] = Summary()

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._outputs(self.context.features(rows))

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        return self._outputs(self.context.attach(new)[0])

    def replay(self, probe: Probe, device: torch.device) -> Replay:
        return probe.replay(
            self.context.structure, lambda _: lambda x, *_: self.model.predict(x, self.task)
        )

    def state(self) -> dict[str, Any]:
        return self.model._asdict()

    def _outputs(self, x: Matrix) -> Outputs:
        prediction = self.model.predict(x, self.task)
        return Outputs(prediction, prediction.astype(np.float32))
