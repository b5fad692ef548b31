"""One number for each row."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.stats import norm, rankdata, skew
from sklearn import metrics
from sklearn.linear_model import Ridge, RidgeCV

from hyperloom.arrays import Matrix
from hyperloom.data import as_labels
from hyperloom.errors import InputError
from hyperloom.io.tree import fields_of
from hyperloom.tasks import independent
from hyperloom.tasks.links import Identity, Link
from hyperloom.tasks.losses import Loss, SquaredError
from hyperloom.tasks.scores import Metric, chosen_metric, score_of, scores_of
from hyperloom.tasks.task import Answer

COVERAGE = 0.9
_SKEWED = 2.0
"""Labels with more skewness are learnt as logarithms, if that at least halves it."""
_FENCE = 3
"""A label is cut off this many times the usual range beyond that range, for learning only."""
_LARGEST = 1e150
_STRATA, _MOST_TUNED_COLUMNS = 5, 500


def _on_values(metric: Any) -> Metric:
    return lambda truth, _, found, weights: metric(truth, found[:, 0], sample_weight=weights)


def _coverage(truth: np.ndarray, _: Any, found: np.ndarray, weights: Any) -> float:
    return np.average((found[:, 1] <= truth) & (truth <= found[:, 2]), weights=weights)


@dataclass(frozen=True, eq=False)
class Regression:
    """A target is the number itself, or NaN. A prediction is on a standardised scale.

    The decisions are the number and the ends of its split-conformal interval.
    """

    metric: str = "r2"
    shift: float | None = None
    """For skewed labels, what is added before the logarithm."""
    center: float = 0.0
    scale: float = 1.0
    bounds: tuple[float, float] = (-math.inf, math.inf)
    """The least and the most of the training labels, standardised."""
    floor: float = -math.inf
    """0, if no training label is negative."""
    factor: float = 1.0
    """Undoing a logarithm gives a median. This makes a mean of it."""
    radius: float = float(norm.ppf(0.5 + COVERAGE / 2))
    """Half of the standardised interval. Until it is calibrated, it is that of the labels."""

    kind: ClassVar[str] = "number"
    missing: ClassVar[float] = math.nan
    n_outputs: ClassVar[int] = 1
    loss: ClassVar[Loss] = SquaredError()
    metrics: ClassVar[Mapping[str, Metric]] = {
        "r2": _on_values(metrics.r2_score),
        "mae": _on_values(metrics.mean_absolute_error),
        "rmse": _on_values(metrics.root_mean_squared_error),
        "coverage": _coverage,
    }

    @property
    def link(self) -> Link:
        # One logarithm that is extrapolated would outweigh all other errors.
        return Identity() if self.shift is None else Identity(*self.bounds)

    @classmethod
    def read(
        cls, y: Any, unlabeled: Any, name: str, scoring: str | None = None, class_weight: Any = None
    ) -> tuple[Self, np.ndarray]:
        if class_weight is not None:
            raise InputError("class_weight is for classes. For numbers, pass sample_weight to fit.")
        task = cls(chosen_metric(scoring, cls.metrics, "numbers"))
        targets = task.encode(y, unlabeled, name)
        known = targets[task.labelled(targets)]
        if not len(known):
            raise InputError(f"{name} has no labels. Give some rows a number.")
        if known.min() == known.max():
            raise InputError(
                f"{name} is {known[0]:g} in every labelled row, so there is nothing to learn. "
                "Label rows with other values."
            )
        return task, targets

    def encode(self, y: Any, unlabeled: Any, name: str) -> np.ndarray:
        labels = pd.Series(as_labels(y, name))
        labels = labels if unlabeled in ("auto", None) else labels.mask(labels == unlabeled)
        if labels.dtype.kind in "cmM":
            raise InputError(f"{name} holds {labels.dtype} values. Turn them into plain numbers.")
        numbers = pd.to_numeric(labels, errors="coerce").to_numpy(float, na_value=np.nan, copy=True)
        if (wrong := labels.notna().to_numpy() & ~(np.abs(numbers) < _LARGEST)).any():
            row = int(wrong.argmax())
            fault = "no number" if np.isnan(numbers[row]) else "infinite or too large"
            raise InputError(
                f"{name} has {labels.tolist()[row]!r} at row {row}, which is {fault}. Replace it, "
                "or leave it empty to mark the row as unlabelled."
            )
        return numbers

    def for_training(self, targets: np.ndarray) -> Self:
        if not len(targets) or targets.min() == targets.max():
            raise InputError(
                "Outside the validation rows, the labels do not differ. Leave rows with several "
                "values to train on."
            )
        task = replace(self, shift=_logarithm_shift(targets))
        values = task._transformed(targets)
        low, high = (
            np.quantile(values, 0.02, method="higher"),
            np.quantile(values, 0.98, method="lower"),
        )
        if high > low:
            values = values.clip(low - _FENCE * (high - low), high + _FENCE * (high - low))
        center, scale = float(values.mean()), float(values.std())
        bounds = (float(values.min() - center) / scale, float(values.max() - center) / scale)
        floor = 0.0 if targets.min() >= 0 else -math.inf
        return replace(task, center=center, scale=scale, bounds=bounds, floor=floor)

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return ~np.isnan(targets)

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        return self._within_reach(self._standardized(targets))[:, None].astype(np.float32)

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        return self.as_matrix(targets)

    def labels(self, targets: np.ndarray) -> list[Any]:
        return targets.tolist()

    def calibrated(self, targets: np.ndarray, prediction: np.ndarray) -> Self:
        errors = np.sort(np.abs(self._standardized(targets) - prediction[:, 0]))
        rank = math.ceil(COVERAGE * (len(errors) + 1))
        # With too few rows for that rank, their largest error alone would cover too little.
        radius = errors[rank - 1] if rank <= len(errors) else max(errors[-1], self.radius)
        factor = 1.0
        if self.shift is not None and self.metric != "mae":
            truth, found = map(self._exp, (self.as_matrix(targets), self.link.outputs(prediction)))
            factor = truth.sum() / found.sum()
        return replace(self, radius=float(radius), factor=float(factor))

    def adjust(self, prediction: np.ndarray) -> np.ndarray:
        return prediction

    def decisions(self, prediction: np.ndarray) -> np.ndarray:
        z = self.link.outputs(prediction).astype(float) + np.array([0, -self.radius, self.radius])
        if self.shift is None:
            return np.maximum(self.center + self.scale * z, self.floor)
        found = np.maximum(self._exp(z) * [self.factor, 1, 1] - self.shift, self.floor)
        return np.column_stack([found[:, 0], found.min(axis=1), found.max(axis=1)])

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        return self.decisions(prediction)[:, 0]

    def table(self, prediction: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(self.decisions(prediction), columns=["prediction", "low", "high"])

    def scores(self, targets: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
        return scores_of(self, targets, prediction)

    def score(self, targets: np.ndarray, prediction: np.ndarray, weights: Any = None) -> float:
        return score_of(self, targets, prediction, weights)

    def state(self) -> dict[str, Any]:
        return fields_of(self)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        count = max(1, min(_STRATA, len(targets) // _STRATA))
        return (rankdata(targets, "ordinal").astype(np.int64) - 1) * count // max(1, len(targets))

    def importance(self, targets: np.ndarray, trained_on: np.ndarray, found: np.ndarray) -> Any:
        # The same error in a logarithm costs more where the number is large.
        return np.ones(len(targets)) if self.shift is None else self._exp(found[:, 0]) ** 1.5

    def fit_linear(
        self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        # Leaving one row out is cheap only for few rows or few columns.
        tuned = min(x.shape) <= _MOST_TUNED_COLUMNS and len(targets) > 2
        model = RidgeCV(np.logspace(-4, 3, 8)) if tuned else Ridge(solver="sparse_cg")
        model.fit(x.astype(float), self.as_matrix(targets)[:, 0].astype(float), weights)
        return model.coef_[:, None], np.array([model.intercept_])

    def seeds(self, targets: np.ndarray) -> np.ndarray:
        return independent.seeds(self._in_unit_range(targets))

    def readouts(self, targets: np.ndarray, prior: float | str) -> list[dict[str, Any]]:
        return independent.readouts(self._in_unit_range(targets))

    def read_spread(self, spread: np.ndarray, readout: Mapping[str, Any]) -> np.ndarray:
        low, high = self.bounds
        return low + (high - low) * independent.read_spread(spread, **readout)

    def skill(self, spread: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> float:
        return independent.skill(spread, self.as_matrix(targets), len(labelled))

    def credit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return independent.credit(outputs, self.as_matrix(targets))

    def answer(self, prediction: np.ndarray) -> Answer:
        # The slope of the number, so that weights come out in its units.
        step = np.diff(self.decide(prediction + np.array([[-1e-3], [1e-3]]))).item() / 2e-3
        return Answer(self.decide(prediction[None]).item(), None, 0, step or self.scale)

    def strength(self, prediction: np.ndarray, output: int) -> np.ndarray:
        return self.decide(prediction)

    def tally(self, targets: np.ndarray) -> dict[Any, Any]:
        """Return the mean label, and how many there are."""
        return {float(f"{targets.mean():.5g}"): len(targets)} if len(targets) else {}

    def _transformed(self, targets: np.ndarray) -> np.ndarray:
        # A held-out label may lie below all that the shift was chosen on.
        return targets if self.shift is None else np.log((targets + self.shift).clip(1e-300))

    def _standardized(self, targets: np.ndarray) -> np.ndarray:
        return (self._transformed(targets) - self.center) / self.scale

    def _within_reach(self, z: np.ndarray) -> np.ndarray:
        """Cut off values that lie far beyond the training labels."""
        low, high = self.bounds
        return z.clip(low - 1, high + 1)

    def _exp(self, z: np.ndarray) -> np.ndarray:
        return np.exp(self.center + self.scale * self._within_reach(z.astype(float)))

    def _in_unit_range(self, targets: np.ndarray) -> np.ndarray:
        low, high = self.bounds
        return ((self.as_matrix(targets) - low) / (high - low)).clip(0, 1).astype(float)


def _logarithm_shift(targets: np.ndarray) -> float | None:
    """Return what to add before the logarithm, or None if the labels are better without one."""
    if targets.min() < 0 or not (before := skew(targets / targets.max())) > _SKEWED:
        return None
    shift = 0.0 if targets.min() > 0 else float(np.median(targets[targets > 0])) / 2
    return shift if abs(skew(np.log(targets + shift))) < before / 2 else None
