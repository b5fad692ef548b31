"""One class for each row."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.special import softmax
from sklearn import metrics
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from hyperloom.arrays import Matrix, reciprocal
from hyperloom.data import as_labels
from hyperloom.errors import InputError, counted
from hyperloom.io.tree import fields_of
from hyperloom.tasks.links import Link, Softmax
from hyperloom.tasks.losses import CrossEntropy, Loss
from hyperloom.tasks.scores import Metric, chosen_metric, score_of, scores_of
from hyperloom.tasks.task import Answer

_MANY_CLASSES, _MOST_AREAS = 20, 100
_PRIORS = (0.0, 0.25, 0.5, 0.75, 1.0)
_SHARPNESS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_MANY_LABELS = 1_000
_TINY = 1e-12


def _on_classes(metric: Any) -> Metric:
    return lambda truth, _, answers, weights: metric(truth, answers, sample_weight=weights)


def _log_loss(truth: np.ndarray, found: np.ndarray, _: Any, weights: Any) -> float:
    # Only the true class's probability counts. One that the model never saw has none.
    known = truth < found.shape[1]
    chances, least = found[np.arange(len(truth)), truth * known] * known, np.finfo(found.dtype).eps
    return -np.average(np.log(chances.clip(least, 1 - least)), weights=weights)


def _auc(truth: np.ndarray, found: np.ndarray, _: Any, weights: Any) -> float:
    """Return the mean over the commonest classes of each one's area against the rest."""
    counts = np.bincount(truth, minlength=found.shape[1])[: found.shape[1]]
    present = np.flatnonzero((counts > 0) & (counts < len(truth)))
    classes = present[np.argsort(-counts[present])[: 1 if len(counts) == 2 else _MOST_AREAS]]
    weights = np.ones(len(truth)) if weights is None else weights
    areas = [_area(truth == c, found[:, c], weights) for c in classes]
    return float(np.mean(areas)) if areas else np.nan


def _area(inside: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """Return `roc_auc_score`, whose checks of its input take a sixth of a whole fit on Cora."""
    levels = np.unique(scores, return_inverse=True)[1]
    hits, others = (np.bincount(levels, weights * side) for side in (inside, ~inside))
    return float(hits @ (others.cumsum() - others / 2) / (hits.sum() * others.sum()))


@dataclass(frozen=True, eq=False)
class Classification:
    """A target is a position in `classes`, or -1. A prediction holds probabilities."""

    classes: np.ndarray
    metric: str = "accuracy"
    frequencies: Any = None
    balance: float = 0.0
    """A class weighs its frequency to the power ``-balance``."""
    class_weight: Any = None
    """Or else what the user gave it."""

    kind: ClassVar[str] = "class"
    missing: ClassVar[float] = -1
    loss: ClassVar[Loss] = CrossEntropy()
    link: ClassVar[Link] = Softmax()
    metrics: ClassVar[Mapping[str, Metric]] = {
        "accuracy": _on_classes(metrics.accuracy_score),
        "macro_f1": _on_classes(partial(metrics.f1_score, average="macro")),
        "balanced_accuracy": _on_classes(metrics.balanced_accuracy_score),
        "log_loss": _log_loss,
        "auc": _auc,
    }

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @classmethod
    def read(
        cls, y: Any, unlabeled: Any, name: str, scoring: str | None = None, class_weight: Any = None
    ) -> tuple[Self, np.ndarray]:
        codes, values = pd.factorize(as_labels(y, name))
        values = pd.Series(values).tolist()  # NumPy would turn dates in nanoseconds into integers.
        if unlabeled == "auto":
            _refuse_markers(values, name)
        marks = _marks(unlabeled)
        kept = [value for value in values if value not in marks]
        try:
            classes = sorted(kept)
        except TypeError:
            raise InputError(
                f"{name} mixes types, as in {kept[:5]}. Use all text or all numbers."
            ) from None
        position = {value: code for code, value in enumerate(classes)}
        targets = np.array([*(position.get(value, -1) for value in values), -1], np.int64)[codes]
        _check_classes(classes, targets, name)
        metric = chosen_metric(scoring, cls.metrics, "classes")
        task = cls(np.array(classes, object if isinstance(classes[0], str) else None), metric)
        if not isinstance(class_weight, Mapping):
            balanced = class_weight == "balanced" or metric == "balanced_accuracy"
            return replace(task, balance=float(balanced)), targets
        if unknown := [value for value in class_weight if value not in position]:
            raise InputError(f"class_weight names {unknown[0]!r}, which is no class of {name}.")
        weights = np.array([class_weight.get(value, 1) for value in classes], dtype=float)
        return replace(task, class_weight=weights), targets

    def encode(self, y: Any, unlabeled: Any, name: str) -> np.ndarray:
        """Classes that the model never saw get positions beyond its own."""
        labels = pd.Series(as_labels(y, name)).astype(object)
        labels = labels.mask(labels.isin(_marks(unlabeled)))
        known = pd.Series(self.classes).astype(object)
        return pd.factorize(pd.concat([known, labels]))[0][self.n_outputs :].astype(np.int64)

    def for_training(self, targets: np.ndarray) -> Self:
        counts = np.bincount(targets, minlength=self.n_outputs)
        if np.count_nonzero(counts) < 2:
            raise InputError(
                "Outside the validation rows, fewer than two classes have a label. "
                "Leave some labelled rows of each class to train on."
            )
        return replace(self, frequencies=counts.clip(1) / len(targets))

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return targets >= 0

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        return (targets[:, None] == np.arange(self.n_outputs)).astype(np.float32)

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def labels(self, targets: np.ndarray) -> list[Any]:
        return self.classes[targets].tolist()

    def calibrated(self, targets: np.ndarray, prediction: np.ndarray) -> Self:
        if self.metric != "macro_f1" or self.class_weight is not None:
            return self
        tried = [replace(self, balance=power) for power in _PRIORS]
        return max(tried, key=lambda task: task.score(targets, task.adjust(prediction)))

    def adjust(self, prediction: np.ndarray) -> np.ndarray:
        """Weigh the probabilities, which has the effect of training with weighted classes."""
        if not self.balance and self.class_weight is None:
            return prediction
        weights = self.frequencies**-self.balance
        weighted = (
            prediction * (weights if self.class_weight is None else self.class_weight) + _TINY
        )
        return weighted / weighted.sum(axis=1, keepdims=True)

    def decisions(self, prediction: np.ndarray) -> np.ndarray:
        return prediction.argmax(axis=1)

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        return self.classes[self.decisions(prediction)]

    def table(self, prediction: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(prediction.astype(np.float32), columns=self.classes).add_prefix("p_")
        table.insert(0, "confidence", prediction.max(axis=1).astype(np.float32))
        table.insert(0, "prediction", pd.Categorical.from_codes(prediction.argmax(1), self.classes))
        return table

    def scores(self, targets: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
        return scores_of(self, targets, prediction)

    def score(self, targets: np.ndarray, prediction: np.ndarray, weights: Any = None) -> float:
        return score_of(self, targets, prediction, weights)

    def state(self) -> dict[str, Any]:
        return fields_of(self)

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def importance(self, targets: np.ndarray, trained_on: np.ndarray, found: np.ndarray) -> Any:
        # A class that was not trained on can be right only by luck.
        return np.isin(targets, trained_on).astype(float)

    def fit_linear(
        self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        # Encoded rows are short, so this is about scikit-learn's default on standardised columns.
        # A few rows of counts need a weaker penalty still, or the intercepts alone would answer.
        model = LogisticRegression(C=max(20, 5_000 / len(targets)) if sp.issparse(x) else 20)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes")
            model.fit(x, targets, weights)
        # For two classes, scikit-learn gives one logit. A class without a label gets no chance.
        halves = [-0.5, 0.5] if len(model.classes_) == 2 else 1
        coefficients = np.zeros((x.shape[1], self.n_outputs))
        intercepts = np.full(self.n_outputs, -np.inf)
        coefficients[:, model.classes_] = model.coef_.T * halves
        intercepts[model.classes_] = model.intercept_ * halves
        return coefficients, intercepts

    def seeds(self, targets: np.ndarray) -> np.ndarray:
        return self.as_matrix(targets)

    def readouts(self, targets: np.ndarray, prior: float | str) -> list[dict[str, Any]]:
        shares = np.bincount(targets, minlength=self.n_outputs) / len(targets)
        return [
            {"shares": shares, "prior": float(power), "sharpness": sharpness}
            for power in (_PRIORS if prior == "auto" else [prior])
            for sharpness in _SHARPNESS
        ]

    def read_spread(self, spread: np.ndarray, readout: Mapping[str, Any]) -> np.ndarray:
        totals, shares = spread.sum(axis=1, keepdims=True), readout["shares"]
        logits = np.log(spread * reciprocal(totals) * shares ** readout["prior"] + _TINY)
        return np.where(totals > 0, softmax(readout["sharpness"] * logits, axis=1), shares)

    def skill(self, spread: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> float:
        """Return the balanced accuracy less chance. Rows that no label reaches do not count."""
        # A class with a single label cannot be right once that label is hidden.
        counts = (spread.sum(axis=1) > 0) & (np.bincount(labelled)[targets] > 1)
        hits = np.bincount(targets, counts & (spread.argmax(axis=1) == targets), self.n_outputs)
        chance = 1 / self.n_outputs
        # Half a row at chance in each class keeps a few lucky hits from looking perfect.
        recall = (hits + chance / 2) / (np.bincount(targets, counts, self.n_outputs) + 1 / 2)
        # At least half a standard error, so that sources of which little is known come out alike.
        error = (chance * (1 - chance) / min(len(labelled), _MANY_LABELS)) ** 0.5
        return float(max(recall.mean() - chance, error / 2))

    def credit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (outputs.argmax(axis=1) == targets).astype(float)

    def answer(self, prediction: np.ndarray) -> Answer:
        best = int(prediction.argmax())
        return Answer(self.classes.tolist()[best], float(prediction[best]), best)

    def strength(self, prediction: np.ndarray, output: int) -> np.ndarray:
        """Return the log-odds of one class."""
        others = np.delete(prediction, output, axis=1).sum(axis=1)
        return np.log((prediction[:, output] + _TINY) / (others + _TINY))

    def tally(self, targets: np.ndarray) -> dict[Any, Any]:
        codes, counts = np.unique(targets, return_counts=True)
        order = np.argsort(-counts, kind="stable")
        return dict(zip(self.labels(codes[order]), counts[order].tolist(), strict=True))


def _marks(unlabeled: Any) -> tuple[Any, ...]:
    # In an array of text, NumPy has turned the marker into text too.
    return () if unlabeled in ("auto", None) else (unlabeled, str(unlabeled))


def _refuse_markers(values: list[Any], name: str) -> None:
    """Ask about a value that may be a class, but more likely marks the rows without a label."""
    for marker, most_classes in ((-1, 2), ("-1", 2), ("-1.0", 2), ("nan", 1)):
        if marker in values and len(values) > most_classes:
            raise InputError(
                f"{name} holds {marker!r} beside {counted(len(values) - 1, 'other value')}. Pass "
                f"unlabeled={marker!r} if it marks rows without a label, or unlabeled=None if it "
                "is a class."
            )


def _check_classes(classes: list[Any], targets: np.ndarray, name: str) -> None:
    n_classes, n_labelled = len(classes), int((targets >= 0).sum())
    if n_classes == 0:
        raise InputError(f"{name} has no labels. Label a few rows of each class.")
    if n_classes == 1:
        raise InputError(f"{name} has only one class, {classes[0]!r}. Label rows of a second one.")
    numbers = pd.to_numeric(
        pd.Series(classes, dtype=object).astype(str).str.replace(",", "."), errors="coerce"
    )
    fractional = numbers.notna().all() and (numbers % 1 != 0).any()
    if fractional and n_classes > min(_MANY_CLASSES, max(2, n_labelled / 2)):
        raise InputError(
            f"{name} is continuous: it has {n_classes:,} different numbers, such as {classes[1]}. "
            "To predict numbers, use a regressor such as AutoRegressor (--task number)."
        )
    # One label for each class is fine, as long as they leave rows to answer for.
    if n_classes == len(targets) > 2 or n_classes > max(_MANY_CLASSES, len(targets) / 2):
        degree = "all" if n_classes == n_labelled else "nearly all"
        raise InputError(
            f"The labels in {name} are {degree} different ({n_classes:,} classes in "
            f"{counted(n_labelled, 'row')}), like ids. Use a column whose values repeat."
        )
