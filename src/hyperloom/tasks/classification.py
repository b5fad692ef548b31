"""One class for each row."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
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
from hyperloom.tasks.links import Link, Softmax
from hyperloom.tasks.losses import CrossEntropy, Loss
from hyperloom.tasks.task import Answer

_MANY_CLASSES = 20
_PRIORS = (0.0, 0.25, 0.5, 0.75, 1.0)
_SHARPNESS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_MANY_LABELS = 1_000
_TINY = 1e-12


@dataclass(frozen=True, eq=False)
class Classification:
    """A target is a position in `classes`, or -1. A prediction holds probabilities."""

    classes: np.ndarray

    kind: ClassVar[str] = "class"
    loss: ClassVar[Loss] = CrossEntropy()
    link: ClassVar[Link] = Softmax()

    @property
    def n_outputs(self) -> int:
        return len(self.classes)

    @classmethod
    def read(cls, y: Any, unlabeled: Any, name: str) -> tuple[Self, np.ndarray]:
        codes, values = pd.factorize(as_labels(y, name))
        values = pd.Series(values).tolist()  # NumPy would turn dates in nanoseconds into integers.
        if unlabeled == "auto":
            _refuse_markers(values, name)
        # In an array of text, NumPy has turned the marker into text too.
        marks = () if unlabeled in ("auto", None) else (unlabeled, str(unlabeled))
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
        return cls(np.array(classes, object if isinstance(classes[0], str) else None)), targets

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        return targets >= 0

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        return (targets[:, None] == np.arange(self.n_outputs)).astype(np.float32)

    def labels(self, targets: np.ndarray) -> list[Any]:
        return self.classes[targets].tolist()

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        return self.classes[prediction.argmax(axis=1)]

    def table(self, prediction: np.ndarray) -> pd.DataFrame:
        table = pd.DataFrame(prediction.astype(np.float32), columns=self.classes).add_prefix("p_")
        table.insert(0, "confidence", prediction.max(axis=1).astype(np.float32))
        table.insert(0, "prediction", pd.Categorical.from_codes(prediction.argmax(1), self.classes))
        return table

    def scores(self, targets: np.ndarray, prediction: np.ndarray) -> dict[str, float]:
        answers = prediction.argmax(axis=1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of many classes.
            return {
                "accuracy": float(metrics.accuracy_score(targets, answers)),
                "macro_f1": float(metrics.f1_score(targets, answers, average="macro")),
            }

    def state(self) -> dict[str, Any]:
        return {"classes": self.classes}

    def strata(self, targets: np.ndarray) -> np.ndarray:
        return targets

    def check_training(self, targets: np.ndarray) -> None:
        if len(np.unique(targets)) < 2:
            raise InputError(
                "Outside the validation rows, fewer than two classes have a label. "
                "Leave some labelled rows of each class to train on."
            )

    def learnable(self, targets: np.ndarray, trained_on: np.ndarray) -> np.ndarray:
        return np.isin(targets, trained_on)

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
            "hyperloom predicts classes, so cut the numbers into a few ranges first."
        )
    # One label for each class is fine, as long as they leave rows to answer for.
    if n_classes == len(targets) > 2 or n_classes > max(_MANY_CLASSES, len(targets) / 2):
        degree = "all" if n_classes == n_labelled else "nearly all"
        raise InputError(
            f"The labels in {name} are {degree} different ({n_classes:,} classes in "
            f"{counted(n_labelled, 'row')}), like ids. Use a column whose values repeat."
        )
