"""Any number of tags for each row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, product
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.optimize import minimize
from scipy.special import expit, logit
from sklearn import metrics

from hyperloom.arrays import Matrix, dense, from_tensor
from hyperloom.errors import InputError
from hyperloom.io.tree import fields_of
from hyperloom.tasks import independent
from hyperloom.tasks.links import Link, Sigmoid
from hyperloom.tasks.losses import BinaryCrossEntropy, Loss
from hyperloom.tasks.scores import Metric, chosen_metric, score_of, scores_of
from hyperloom.tasks.task import Answer

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_SLOPES, _INTERCEPTS = (0.0, 0.25, 0.5, 0.75), np.linspace(-2.5, 2.5, 11)
"""A tag's threshold is a line in the logit of its frequency, so a rare tag needs few examples."""
_MOST_CELLS_TO_CALIBRATE = 200_000
_PENALTY, _MOST_STEPS = 0.1, 60
_TINY = 1e-9


def holds_tags(y: Any) -> bool:
    """Whether `y` has a collection for each row, or is a matrix of several columns."""
    shape: Any = getattr(y, "shape", ())
    if len(shape) == 2:
        return shape[1] > 1
    holds_objects = getattr(y, "dtype", np.dtype(object)).kind == "O"
    cells = [cell for cell in y if isinstance(cell, _COLLECTIONS)] if holds_objects else []
    # A tuple may be the name of a class, and a plain list of lists of one is a column.
    column = isinstance(y, list) and len(cells) == len(y) and all(len(cell) == 1 for cell in cells)
    return not column and any(type(cell) is not tuple for cell in cells)


def _average_precision(truth: np.ndarray, found: np.ndarray, _: Any, weights: Any) -> float:
    if not (seen := truth.any(axis=0)).any():
        return np.nan
    return metrics.average_precision_score(truth[:, seen], found[:, seen], sample_weight=weights)


def _f1(average: str) -> Metric:
    def f1(truth: np.ndarray, _: Any, decisions: np.ndarray, weights: Any) -> float:
        # A column of zeros keeps a single tag from being read as two classes.
        tags, pad = np.flatnonzero((truth | decisions).any(axis=0)), [(0, 0), (0, 1)]
        pair = np.pad(truth, pad), np.pad(decisions, pad)
        return metrics.f1_score(*pair, labels=tags, average=average, sample_weight=weights)

    return f1


@dataclass(frozen=True, eq=False)
class Tagging:
    """A target is a row of 0 and 1, or of -1. A prediction has each tag's own probability."""

    classes: np.ndarray
    """The tags."""
    as_lists: bool
    """Whether the labels came as lists rather than as a matrix. Answers come back likewise."""
    metric: str = "macro_ap"
    frequencies: Any = None
    thresholds: Any = 0.5
    at_least_one: bool = False
    """Whether every training row had a tag, so that every answer gets one."""

    kind: ClassVar[str] = "tags"
    missing: ClassVar[float] = -1
    metrics: ClassVar[Mapping[str, Metric]] = {
        "macro_ap": _average_precision,
        "micro_f1": _f1("micro"),
        "macro_f1": _f1("macro"),
    }

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @cached_property
    def loss(self) -> Loss:
        return BinaryCrossEntropy(logit(self.frequencies))

    @cached_property
    def link(self) -> Link:
        return Sigmoid(self.frequencies)

    @classmethod
    def read(
        cls, y: Any, unlabeled: Any, name: str, scoring: str | None = None, class_weight: Any = None
    ) -> tuple[Self, np.ndarray]:
        if class_weight is not None:
            raise InputError("class_weight is for classes. For rare tags, use scoring='macro_f1'.")
        if (matrix := _as_matrix(y)) is not None:
            tags = np.array(getattr(y, "columns", range(matrix.shape[1])))
        else:
            found = set(chain.from_iterable(filter(None, _as_lists(y, unlabeled))))
            try:
                tags = np.fromiter(sorted(found), object, len(found))
            except TypeError:
                raise InputError(
                    f"{name} mixes types of tags. Use all text or all numbers."
                ) from None
        if not len(tags):
            raise InputError(f"{name} has no tags. Give some rows a tag.")
        task = cls(tags, matrix is None, chosen_metric(scoring, cls.metrics, "tags"))
        return task, task.encode(y, unlabeled, name)

    def encode(self, y: Any, unlabeled: Any, name: str) -> np.ndarray:
        if (matrix := _as_matrix(y)) is None:
            lists, place = _as_lists(y, unlabeled), {tag: i for i, tag in enumerate(self.classes)}
            targets = np.zeros((len(lists), self.n_outputs), dtype=np.int8)
            for row, tags in zip(targets, lists, strict=True):
                row[slice(None) if tags is None else [place[t] for t in tags if t in place]] = (
                    -1 if tags is None else 1
                )
            return targets
        gaps = pd.isna(matrix) | (matrix == -1)
        if matrix.shape[1] != self.n_outputs or not (gaps | (matrix == 0) | (matrix == 1)).all():
            raise InputError(
                f"{name} has {matrix.shape[1]} columns, so it must be a matrix of 0 and 1 with one "
                "column for each tag. For one label a row, pass one column."
            )
        if (partial := gaps.any(axis=1) & ~gaps.all(axis=1)).any():
            raise InputError(
                f"Row {partial.argmax()} of {name} has gaps beside known tags. Fill them with 0, "
                "or leave the whole row empty."
            )
        return np.where(gaps, -1, matrix).astype(np.int8)

    def for_training(self, targets: np.ndarray) -> Self:
        if not len(targets) or (targets == targets[0]).all():
            raise InputError(
                "The rows to train on do not differ in their tags. Label rows with other tags too."
            )
        frequencies = (targets.sum(axis=0) + 0.5) / (len(targets) + 1)
        return replace(self, frequencies=frequencies, at_least_one=bool(targets.any(axis=1).all()))

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return targets[:, 0] >= 0

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        return targets.astype(np.float32)

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        return self.as_matrix(targets)

    def labels(self, targets: np.ndarray) -> list[Any]:
        return [self.classes[row > 0].tolist() for row in targets]

    def calibrated(self, targets: np.ndarray, prediction: np.ndarray) -> Self:
        step = 1 + targets.size // _MOST_CELLS_TO_CALIBRATE
        truth, prediction = targets[::step] > 0, prediction[::step]
        axis = None if self.metric == "micro_f1" else 0

        # Written out, since scikit-learn's checks would take far longer than the search.
        def f1(task: Self) -> float:
            found = task.decisions(prediction) > 0
            return np.mean((truth & found).sum(axis) / (truth.sum(axis) + found.sum(axis) + _TINY))

        lines = product(_SLOPES, _INTERCEPTS)
        tried = [expit(slope * logit(self.frequencies) + intercept) for slope, intercept in lines]
        return max([self, *(replace(self, thresholds=thresholds) for thresholds in tried)], key=f1)

    def adjust(self, prediction: np.ndarray) -> np.ndarray:
        return prediction

    def decisions(self, prediction: np.ndarray) -> np.ndarray:
        found = prediction >= self.thresholds
        if self.at_least_one:
            bare = np.flatnonzero(~found.any(axis=1))
            found[bare, prediction[bare].argmax(axis=1)] = True
        return found.astype(np.int8)

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        if not self.as_lists:
            return self.decisions(prediction).astype(int)
        return np.fromiter(self._ranked(prediction), object, len(prediction))

    def table(self, prediction: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(prediction.astype(np.float32), columns=self.classes).add_prefix("p_")
        table.insert(
            0, "prediction", ["|".join(map(str, tags)) for tags in self._ranked(prediction)]
        )
        return table

    def scores(self, targets: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
        return scores_of(self, targets, prediction)

    def score(self, targets: np.ndarray, prediction: np.ndarray, weights: Any = None) -> float:
        return score_of(self, targets, prediction, weights)

    def state(self) -> dict[str, Any]:
        return fields_of(self)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Return each row's rarest tag, of those that are common enough to share out."""
        counts = targets.sum(axis=0)
        rarity = np.where(counts >= 5, 1 / counts.clip(1), 0).astype(np.float32)
        return np.column_stack([np.zeros(len(targets), np.float32), targets * rarity]).argmax(
            axis=1
        )

    def importance(self, targets: np.ndarray, trained_on: np.ndarray, found: np.ndarray) -> Any:
        return np.ones(len(targets))

    def fit_linear(
        self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the logistic regressions of all tags as one, which scikit-learn would do in turn."""
        shape, offsets = (
            (x.shape[1] + 1, self.n_outputs),
            logit(self.frequencies).astype(np.float32),
        )
        share = np.ones((len(targets), 1), np.float32) if weights is None else weights[:, None]

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            coefficients, intercepts = np.split(flat.reshape(shape).astype(np.float32), [-1])
            logits = x @ coefficients + intercepts + offsets
            total = (share * (np.logaddexp(0, logits) - targets * logits)).sum(dtype=float)
            errors = share * (expit(logits) - targets)
            gradient = np.vstack([x.T @ errors + _PENALTY * coefficients, errors.sum(axis=0)])
            return total + _PENALTY / 2 * np.square(coefficients).sum(), gradient.ravel()

        options = {"maxiter": _MOST_STEPS, "ftol": 1e-5, "maxcor": 5}
        found = minimize(
            loss, np.zeros(np.prod(shape)), method="L-BFGS-B", jac=True, options=options
        )
        return found.x.reshape(shape)[:-1], found.x.reshape(shape)[-1]

    def seeds(self, targets: np.ndarray) -> np.ndarray:
        return independent.seeds(targets)

    def readouts(self, targets: np.ndarray, prior: float | str) -> list[dict[str, Any]]:
        return independent.readouts(targets)

    def read_spread(self, spread: np.ndarray, readout: Mapping[str, Any]) -> np.ndarray:
        return independent.read_spread(spread, **readout)

    def skill(self, spread: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> float:
        return independent.skill(spread, self.as_matrix(targets), len(labelled))

    def credit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return independent.credit(outputs, self.as_matrix(targets))

    def answer(self, prediction: np.ndarray) -> Answer:
        """Return the tags, of which the first is the one that is explained."""
        given = self.decisions(prediction[None])[0]
        best = int((prediction + given).argmax())
        return Answer(self._ranked(prediction[None])[0], float(prediction[best]), best)

    def strength(self, prediction: np.ndarray, output: int) -> np.ndarray:
        return logit(prediction[:, output].clip(_TINY, 1 - _TINY))

    def tally(self, targets: np.ndarray) -> dict[Any, Any]:
        counts = targets.sum(axis=0, dtype=int)
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return dict(zip(self.classes[order].tolist(), counts[order].tolist(), strict=True))

    def _ranked(self, prediction: np.ndarray) -> list[list[Any]]:
        """Return each row's tags, the likeliest first."""
        rows, tags = self.decisions(prediction).nonzero()
        names = self.classes[tags[np.lexsort((-prediction[rows, tags], rows))]].tolist()
        ends = np.bincount(rows, minlength=len(prediction)).cumsum().tolist()
        return [names[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _as_matrix(y: Any) -> np.ndarray | None:
    """Return labels that are a matrix as an array. Equally long lists of 0 and 1 are one too."""
    y = from_tensor(y)
    if len(getattr(y, "shape", ())) == 2:
        return np.asarray(dense(sp.csr_array(y)) if sp.issparse(y) else y)
    if not all(isinstance(row, list | np.ndarray) for row in y) or len(set(map(len, y))) > 1:
        return None
    cells = list(chain.from_iterable(y))
    flags = all(cell in (0, 1) for cell in cells) and len(cells) > len(y)
    return np.array(list(y)) if flags else None


def _as_lists(y: Any, unlabeled: Any) -> list[list[Any] | None]:
    """Return each row's tags, or None for a row without a label. A lone value is one tag."""
    marks = ("",) if unlabeled in ("auto", None) else ("", unlabeled)
    return [
        list(cell.tolist() if isinstance(cell, np.ndarray) else cell)
        if isinstance(cell, _COLLECTIONS)
        else (None if pd.isna(cell) or cell in marks else [cell])
        for cell in y
    ]
