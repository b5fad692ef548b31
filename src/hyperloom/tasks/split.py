"""Which labelled rows train, and which are held out to validate."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import torch

from hyperloom.arrays import from_tensor, ranks_within
from hyperloom.errors import InputError, counted, notify
from hyperloom.tasks.folds import by_time, by_unit
from hyperloom.tasks.losses import Batch
from hyperloom.tasks.task import Task

HELD_OUT_SHARE = 0.2
NO_ROWS = np.empty(0, dtype=np.int64)


class Split(NamedTuple):
    """A task, every row's target, and the rows whose targets a learner may read."""

    task: Task
    targets: np.ndarray
    train: np.ndarray
    validation: np.ndarray = NO_ROWS
    weights: np.ndarray | None = None
    """Each row's sample weight."""
    refit: bool = False
    """Whether the final model may train on the validation rows too."""
    totals: tuple[int, int] | None = None
    """How many rows train and validate in all, where these are one process's or batch's part."""
    units: np.ndarray | None = None
    """A code for each row. The rows of one code are held out together."""
    times: np.ndarray | None = None
    """A number for each row. The latest rows are held out, and only earlier ones train."""
    reason: str = ""
    """How the validation rows were chosen, and why, in a plain sentence."""

    @classmethod
    def of(
        cls,
        task: Task,
        targets: np.ndarray,
        validation: Any,
        seed: int,
        units: np.ndarray | None = None,
        times: np.ndarray | None = None,
        share: float = HELD_OUT_SHARE,
    ) -> "Split":
        """Hold out the rows that the user named, or else a `share`: the latest, or by strata."""
        labelled = task.labelled(targets)
        split = cls(task, targets, np.flatnonzero(labelled), units=units, times=times)
        rng = np.random.default_rng([seed, 1])
        if validation is not None:
            held_out = _named_rows(validation, labelled)
        elif split.is_plain:
            rows, strata = split._by_stratum(rng)
            # Rounding gives a stratum of three one row to validate, and leaves smaller ones whole.
            quotas = np.round(share * np.bincount(strata))
            held_out = np.sort(rows[ranks_within(strata) < quotas[strata]])
        else:
            folds = split._fold_of(split.train, round(1 / share), rng, lone=False)
            held_out = split.train[folds == 0] if folds.any() else NO_ROWS
        split = split._holding_out(held_out)
        split = split._replace(task=task.for_training(targets[split.train]))
        return split._replace(refit=validation is None and len(held_out) > 0)

    @property
    def labelled(self) -> np.ndarray:
        return np.sort(np.concatenate([self.train, self.validation]))

    @property
    def is_plain(self) -> bool:
        """Whether rows are held out one by one, at random."""
        return self.units is None and self.times is None

    @property
    def unit_size(self) -> float:
        """The mean number of labelled rows in a unit."""
        rows = self.labelled
        return 1.0 if self.units is None else len(rows) / len(pd.unique(self.units[rows]))

    @property
    def counts(self) -> tuple[int, int]:
        return self.totals or (len(self.train), len(self.validation))

    def with_all_training(self) -> "Split":
        """Return the split in which the validation rows train too."""
        return self._replace(train=self.labelled, validation=NO_ROWS, refit=False)

    def without_validation(self) -> "Split":
        """Return the split in which the validation rows have no label."""
        return self._replace(validation=NO_ROWS, refit=False)

    def folds(
        self, count: int, enough: int, seed: int | np.random.Generator, lone: bool = True
    ) -> Iterator["Split"]:
        """Hold out `count` stratified folds of the labelled rows in turn, until `enough` were.

        Unless `lone`, the only row or unit of a stratum always trains. With `times`, the folds are
        periods from the latest back, and only earlier rows train. So the first period is never
        held out, nor, unless `lone`, any that would leave under half of the rows to train.
        """
        if not self.is_plain:
            yield from self._whole_folds(count, enough, np.random.default_rng(seed), lone)
            return
        rows, strata = self._by_stratum(np.random.default_rng(seed))
        rows = rows if lone else rows[np.bincount(strata)[strata] > 1]
        count = min(count, len(rows))
        for fold in range(min(count, -(-count * enough // len(rows)))):
            train = np.delete(rows, slice(fold, None, count))
            split = self._replace(train=train, validation=rows[fold::count], refit=False)
            yield split if lone else self._holding_out(split.validation)

    def parts(self, rows: np.ndarray, count: int = 5, stratified: bool = True) -> np.ndarray:
        """Number `count` even parts of some held-out `rows`. Units and periods stay whole."""
        if self.times is not None and len(rows):
            return by_time(self.times[rows], _of_rows(self.units, rows), count)
        if self.units is not None:
            return pd.factorize(self.units[rows])[0] % count
        if not stratified or not len(rows):
            return np.arange(len(rows)) % count
        # A part with most of a rare class would be answered as if that class were rarer still.
        return np.argsort(np.argsort(self.task.strata(self.targets[rows]), kind="stable")) % count

    def before(self, rows: np.ndarray) -> "Split":
        """Return the split that holds out `rows`, and trains on the others, or on earlier ones."""
        split = self._holding_out(rows)
        if self.times is None:
            return split
        start = pd.Series(self.times[split.train])
        if self.units is not None:
            start = start.groupby(self.units[split.train], sort=False).transform("min")
        return split._replace(train=split.train[start < self.times[rows].min()])

    def earlier(self, seed: int) -> tuple[np.ndarray, "Split"]:
        """Return the rows from before all validation rows, and a new split of them alone."""
        assert self.times is not None
        start = self.times[self.validation].min()
        # The user's own validation rows may lie among the others, which then still train.
        before = self.times < start if self.refit else self.times <= self.times[self.train].max()
        rows = np.setdiff1d(np.flatnonzero(before), self.validation, assume_unique=True)
        if self.task.labelled(self.targets[rows]).sum() < len(self.train) / 2:
            raise InputError(
                "The groups overlap in time, so the latest rows cannot be held out in whole "
                "groups. Hold out either by group or by time."
            )
        part = self.among(rows)
        split = Split.of(self.task, part.targets, None, seed, part.units, part.times)
        return rows, split._replace(task=self.task, weights=part.weights)

    def among(self, rows: np.ndarray) -> "Split":
        """Return the part that falls on some ascending `rows`, with positions among them."""
        train, validation = (
            np.searchsorted(rows, part[np.isin(part, rows)])
            for part in (self.train, self.validation)
        )
        weights, units, times = (_of_rows(v, rows) for v in (self.weights, self.units, self.times))
        targets = self.targets[rows]
        return Split(
            self.task, targets, train, validation, weights, False, self.counts, units, times
        )

    def balanced(self, power: float) -> "Split":
        """Return the split in which a row also weighs its stratum's size to the ``-power``."""
        strata, weights = self.task.strata(self.targets[self.train]), np.ones(len(self.targets))
        factors = np.bincount(strata)[strata] ** -float(power)
        weights[self.train] = factors / factors.mean()
        return self._replace(weights=weights if self.weights is None else weights * self.weights)

    def weights_of(self, rows: np.ndarray) -> np.ndarray | None:
        return _of_rows(self.weights, rows)

    def batch(self, rows: np.ndarray, device: torch.device) -> Batch:
        """Return what a loss needs of `rows`."""
        weights = self.weights_of(rows)
        return Batch(
            torch.as_tensor(self.task.for_loss(self.targets[rows]), device=device),
            None if weights is None else torch.as_tensor(weights, device=device).float(),
        )

    def mean(self) -> np.ndarray:
        """Return the prediction that knows only the training labels, such as the class shares."""
        ideal = self.task.as_matrix(self.targets[self.train])
        return ideal.sum(axis=0, dtype=float) / len(ideal)

    def seeds(self) -> torch.Tensor:
        """Return what the training rows spread, and zeros elsewhere. Each column sums to 1."""
        values = self.task.seeds(self.targets[self.train])
        if self.weights is not None:
            values = values * self.weights[self.train, None]
        seeds = np.zeros((len(self.targets), values.shape[1]), dtype=np.float32)
        seeds[self.train] = values / values.sum(axis=0).clip(1e-30)
        return torch.from_numpy(seeds)

    def _by_stratum(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Return the labelled rows and their strata, in random order within each stratum."""
        rows = rng.permutation(self.labelled)
        strata = self.task.strata(self.targets[rows])
        order = np.argsort(strata, kind="stable")
        return rows[order], strata[order]

    def _fold_of(
        self, rows: np.ndarray, count: int, rng: np.random.Generator, lone: bool
    ) -> np.ndarray:
        if self.times is not None or self.units is None:
            return self.parts(rows, count)
        return by_unit(self.units[rows], self.task.strata(self.targets[rows]), count, rng, lone)

    def _whole_folds(
        self, count: int, enough: int, rng: np.random.Generator, lone: bool
    ) -> Iterator["Split"]:
        rows = self.labelled
        folds = self._fold_of(rows, count, rng, lone)
        for fold in range(folds.max() + 1):
            split = self.before(rows[folds == fold])
            if not len(split.train):
                # Rows of one unit, or of one moment, can only be divided at random.
                plain = self._replace(units=None, times=None)
                yield from () if fold else plain.folds(count, enough, rng, lone)
                return
            if fold and not lone and self.times is not None:
                alike = (self.targets[split.train] == self.targets[split.train[0]]).all()
                if alike or len(split.train) < len(rows) / 2:
                    return
            yield split
            if (enough := enough - len(split.validation)) <= 0:
                return

    def _holding_out(self, rows: np.ndarray) -> "Split":
        train = np.setdiff1d(self.labelled, rows, assume_unique=True)
        return self._replace(train=train, validation=rows, refit=False)


def _of_rows(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def _named_rows(validation: Any, labelled: np.ndarray) -> np.ndarray:
    rows, n_rows = np.asarray(from_tensor(validation)), len(labelled)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    if not rows.size:
        return NO_ROWS
    if rows.ndim != 1 or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows:
        raise InputError(
            f"validation must be row positions from 0 to {n_rows - 1}, "
            f"or a mask of {n_rows} booleans."
        )
    rows = np.unique(rows).astype(np.int64)
    if (missing := ~labelled[rows]).all():
        raise InputError(
            "No validation row has a label. Give their labels in y: they are never trained on."
        )
    if missing.any():
        notify(f"Left out {counted(int(missing.sum()), 'validation row')} without a label.")
    return rows[~missing]
