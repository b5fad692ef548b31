"""Transductive hypergraph learning, which spreads the labels themselves (Zhou et al., 2007)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import torch

from hyperloom.arrays import reciprocal
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.settings.nodes import SpreadingSettings
from hyperloom.spectral import spread
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows
from hyperloom.structure.probe import Predict, Probe, Replay
from hyperloom.tasks import Split, Task

_NEAR_ALPHA, _USUAL_ALPHA, _FAR_ALPHA = 0.5, 0.9, 0.99
_TOLERANCE = 1e-8
_ROWS_TO_CHOOSE = 20
"""With fewer validation rows, the usual alpha and the first readout stand."""


@dataclass(frozen=True)
class SpreadingLearner:
    settings: SpreadingSettings
    tolerance: float = _TOLERANCE

    def fit(self, context: NodeContext, split: Split, run: Run) -> "FittedSpreading":
        task, rows, alpha = split.task, split.validation, self.settings.alpha
        count = None if len(rows) >= _ROWS_TO_CHOOSE else 1
        readouts = task.readouts(split.targets[split.train], self.settings.prior)[:count]
        ideal = task.as_matrix(split.targets[rows])

        def error(fitted: FittedSpreading) -> float:
            # Rounded, so that among perfect candidates the first stands.
            return np.square(fitted.outputs(run.device, rows).prediction - ideal).sum().round(12)

        def spread_by(reach: float) -> FittedSpreading:
            found = reach, _spread(split.seeds(), context, reach, run.device, self.tolerance)
            ways = enumerate(readouts)
            return min((FittedSpreading(context, task, *found, r, i) for i, r in ways), key=error)

        usual = spread_by(_USUAL_ALPHA if alpha == "auto" else float(alpha))
        if alpha != "auto" or count:
            return usual
        near = spread_by(_NEAR_ALPHA)
        # The longest reach takes the most steps, so it is tried only where a shorter one lost.
        return near if error(near) < error(usual) else min(usual, spread_by(_FAR_ALPHA), key=error)

    def refit(
        self, fitted: "FittedSpreading", context: NodeContext, split: Split, run: Run
    ) -> "FittedSpreading":
        split = split.with_all_training()
        scores = _spread(split.seeds(), context, fitted.alpha, run.device, self.tolerance)
        readouts = split.task.readouts(split.targets[split.train], self.settings.prior)
        return replace(fitted, context=context, scores=scores, readout=readouts[fitted.choice])

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> "FittedSpreading":
        return FittedSpreading(context, task, **state)


@dataclass(frozen=True, eq=False)
class FittedSpreading:
    context: NodeContext
    task: Task
    alpha: float
    scores: np.ndarray
    """How much of each seed has reached each fitted row. Each column sums to 1."""
    readout: Mapping[str, Any]
    choice: int = 0
    """The place of the `readout` among the task's."""

    summary: ClassVar[Summary] = Summary(reads_fitted_rows=True)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._read(self.scores if rows is None else self.scores[rows])

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        return self._extended(self.context.structure.attach(new, self.context.views))

    def replay(self, probe: Probe, device: torch.device) -> Replay:
        around, split = probe.around, probe.split
        scores = self.scores[around.sources]
        if probe.row in split.train:
            # The row's own label has spread to its neighbours, and would come back as evidence.
            own = np.flatnonzero(self.task.seeds(split.targets[[probe.row]])[0])
            seeds = split._replace(train=split.train[split.train != probe.row]).seeds()[:, own]
            scores[:, own] = _spread(seeds, self.context, self.alpha, device)[around.sources]
        blanks = scores[len(around.nodes) :]
        blanks[:] = blanks.mean(axis=1, keepdims=True)

        def within(context: NodeContext) -> Predict:
            local = replace(self, context=context, scores=scores)
            return lambda x, attachment, _: local._extended(attachment).prediction

        return probe.replay(self.context.structure, within)

    def state(self) -> dict[str, Any]:
        return {"alpha": self.alpha, "scores": self.scores, "readout": self.readout}

    def _extended(self, attachment: Any) -> Outputs:
        # A new node has no seed, so its scores are a multiple of what its hyperedges bring it.
        from_fitted = self.context.structure.extension(attachment).from_fitted
        return self._read(from_fitted(torch.from_numpy(self.scores)).numpy())

    def _read(self, scores: np.ndarray) -> Outputs:
        shares = scores * reciprocal(scores.sum(axis=1, keepdims=True))
        return Outputs(self.task.read_spread(scores, self.readout), shares.astype(np.float32))


def _spread(
    seeds: torch.Tensor,
    context: NodeContext,
    alpha: float,
    device: torch.device,
    tolerance: float = _TOLERANCE,
) -> np.ndarray:
    # In float64, since a distant node is decided by values many orders below the seeds.
    seeds = seeds.to(device, torch.float64)
    scores = spread(seeds, context.structure.operator, alpha, tol=tolerance).clamp_(min=0)
    return (scores / scores.sum(dim=0).clamp_(min=1e-300)).cpu().numpy()
