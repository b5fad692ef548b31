"""Boosted trees as a member of a blend. Their inputs include the labels in a row's hyperedges."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom import boosting
from hyperloom.arrays import Matrix, dense, reciprocal
from hyperloom.boosting import Booster, Describer, ResidualPropagation, Rows
from hyperloom.hypergraph import Group
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.learners.tree_inputs import TreeInputs
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows
from hyperloom.structure.probe import Probe, Replay
from hyperloom.structure.surroundings import Variants
from hyperloom.tasks import Split, Task

_FOLDS, _TRIAL_FOLDS = 5, 3
"""A model that only serves to weigh the member can do with fewer."""
_MANY_EXAMPLES = (5_000, 20_000, 100_000)
_MODELS = {_FOLDS: (5, 5, 4, 2), _TRIAL_FOLDS: (3, 2, 2, 1)}
"""How many folds get trees of their own, up to each of those sizes and beyond the last."""


@dataclass(frozen=True)
class BoostedLearner:
    rounds: int
    labels_as_inputs: bool = True
    """If not, the trees read no other row's label, and take ages and amounts only as numbers."""
    spread_residuals: bool = False
    """Whether their errors then spread over the given hyperedges, as in LP-GNN."""
    greedy: bool = False
    """Larger trees, which find the few sharp rules that some tables follow."""

    def fit(self, context: NodeContext, split: Split, run: Run) -> "FittedBoosted":
        return self._fit(context, split.without_validation(), run)

    def refit(self, fitted: Any, context: NodeContext, split: Split, run: Run) -> "FittedBoosted":
        return self._fit(context, split.with_all_training(), run)

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> "FittedBoosted":
        residuals = state["residuals"] and ResidualPropagation.from_state(state["residuals"])
        parts = Describer.from_state(state["describer"]), Booster.from_state(state["booster"])
        return FittedBoosted(TreeInputs(context, self.labels_as_inputs), task, *parts, residuals)

    def _fit(self, context: NodeContext, split: Split, run: Run) -> "FittedBoosted":
        n_folds = _TRIAL_FOLDS if run.trial else _FOLDS
        inputs = TreeInputs(context, self.labels_as_inputs)
        describer, rows = inputs.fitted(split.task.n_outputs)
        labels = _labels(split, n_folds, run.seed)
        limits = (run.seed, run.deadline, self.labels_as_inputs, self.rounds, self.greedy)
        # More labels steady each fold's trees, so that fewer of them need to be averaged.
        many = np.searchsorted(_MANY_EXAMPLES, len(split.train) * min(split.task.n_outputs, 4))
        n_models = None if self.spread_residuals else _MODELS[n_folds][many]
        (booster, found), residuals = Booster.fit(rows, labels, *limits, n_models), None
        if self.spread_residuals:
            residuals, corrections = ResidualPropagation.fit(rows, labels, found)
            found = found + corrections
        own = (labels.held_out, found)
        return FittedBoosted(inputs, split.task, describer, booster, residuals, own)


@dataclass(frozen=True, eq=False)
class FittedBoosted:
    """Its embedding is its prediction."""

    inputs: TreeInputs
    task: Task
    describer: Describer
    booster: Booster
    residuals: ResidualPropagation | None
    out_of_fold: tuple[np.ndarray, np.ndarray] | None = None
    """Training rows and their predictions. The whole model would read those rows' own labels."""

    @property
    def context(self) -> NodeContext:
        return self.inputs.context

    @property
    def summary(self) -> Summary:
        # What is kept of a graph's links is one entry for each fitted row.
        return Summary(reads_fitted_rows=self.context.has_links)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        prediction = np.full((self.context.n_rows, self.task.n_outputs), np.nan)
        if self.out_of_fold:
            prediction[self.out_of_fold[0]] = self.out_of_fold[1]
        rows = np.arange(len(prediction)) if rows is None else rows
        if len(others := rows[np.isnan(prediction[rows, 0])]):
            prediction[others] = self._predict(self._rows[others])
        return Outputs(prediction[rows], prediction[rows].astype(np.float32))

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        columns = self.inputs.columns(new.matrices, new.n_rows)
        prediction = self._answer(columns, new.memberships)
        return Outputs(prediction, prediction.astype(np.float32))

    def replay(self, probe: Probe, device: torch.device) -> Replay:
        model, context, split = self, self.context, probe.split
        if probe.trained[probe.row]:
            others = split._replace(train=split.train[split.train != probe.row])
            booster = self.booster.reading(self._rows, _labels(others, 2, 0))
            model = replace(self, booster=booster)
        cells = sp.csr_array(self.inputs.columns(probe.views.matrices, 1))
        cells.eliminate_zeros()

        def replay(variants: Variants) -> np.ndarray:
            kept = sp.csr_array(variants.features)
            entries = (cells.data[kept.indices], cells.indices[kept.indices], kept.indptr)
            columns = sp.csr_array(entries, (kept.shape[0], cells.shape[1]))
            groups = context.structure.given_groups
            return model._answer(columns, {g.name: _joins(probe, variants, g) for g in groups})

        return replay

    def state(self) -> dict[str, Any]:
        return {
            "describer": self.describer.state(),
            "booster": self.booster.state(),
            "residuals": self.residuals and self.residuals.state(),
        }

    def _answer(self, columns: Matrix, memberships: Mapping[str, sp.csr_array]) -> np.ndarray:
        return self._predict(self.describer.describe(*self.inputs.read(columns, memberships)))

    def _predict(self, rows: Rows) -> np.ndarray:
        found = self.booster.predict(rows)
        return found if self.residuals is None else found + self.residuals.predict(rows)

    @cached_property
    def _rows(self) -> Rows:
        return self.inputs.fitted(self.task.n_outputs)[1]


def _labels(split: Split, n_folds: int, seed: int) -> boosting.Labels:
    task = split.task
    values = np.zeros((len(split.targets), task.n_outputs), np.float32)
    values[split.train] = task.as_matrix(split.targets[split.train])
    folds = list(split.folds(n_folds, len(values), seed))
    if len(folds) < 2:
        folds = list(split._replace(units=None, times=None).folds(n_folds, len(values), seed))
    pairs = [boosting.Fold(fold.train, fold.validation) for fold in folds]
    return boosting.Labels(values, task.loss.name, split.train, pairs, split.weights)


def _joins(probe: Probe, variants: Variants, group: Group) -> sp.csr_array:
    """Return the memberships in one group that each variant of a row keeps.

    A silenced member takes with it its share of what the hyperedge's labels say.
    """
    around, split = probe.around, probe.split
    shape = (variants.features.shape[0], group.stop - group.start)
    if variants.edges is None:
        return sp.csr_array(shape)
    kept = variants.edges * around.own
    if variants.members is not None:
        trained = probe.trained[around.members]
        votes = np.zeros((len(trained), split.task.n_outputs))
        votes[trained] = split.task.as_matrix(split.targets[around.members[trained]]) - split.mean()
        totals = around.memberships @ votes
        directions = totals * reciprocal(np.square(totals).sum(axis=1, keepdims=True))
        edge, member = around.memberships.nonzero()
        shares = around.memberships[edge, member] * (votes[member] * directions[edge]).sum(axis=1)
        lost = ~variants.members @ sp.csr_array(
            (shares, (member, edge)), around.memberships.T.shape
        )
        kept = kept * (1 - dense(lost)).clip(0, 2)
    # A graph's hyperedge around the row itself is no link.
    place = around.edges - group.start
    inside = (place >= 0) & (place < shape[1]) & ~(group.graph & (place == probe.row))
    kept = sp.csr_array(kept[:, inside])
    return sp.csr_array((kept.data, place[inside][kept.indices], kept.indptr), shape)
