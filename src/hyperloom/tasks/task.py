"""The interface of a task."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd

from hyperloom.arrays import Matrix
from hyperloom.tasks.links import Link
from hyperloom.tasks.losses import Loss
from hyperloom.tasks.scores import Metric


class Answer(NamedTuple):
    """What is explained of one prediction: its value for the user, and the output behind it."""

    value: Any
    confidence: float | None
    output: int
    slope: float = 1.0
    """How much its `strength` moves with that raw output."""


class Task(Protocol):
    """One meaning of `y`.

    `targets` are the encoded labels, with one entry for each row. A `prediction` is an array of
    shape ``(n_rows, n_outputs)``, such as class probabilities.
    """

    kind: ClassVar[str]
    missing: ClassVar[float]
    """The target of a row without a label."""
    metrics: ClassVar[Mapping[str, Metric]]

    @property
    def metric(self) -> str:
        """The one of `metrics` that decisions serve."""

    @property
    def loss(self) -> Loss: ...

    @property
    def link(self) -> Link: ...

    @property
    def n_outputs(self) -> int: ...

    # Reading labels, and giving answers back.

    @classmethod
    def read(
        cls, y: Any, unlabeled: Any, name: str, scoring: str | None = None, class_weight: Any = None
    ) -> tuple[Self, np.ndarray]:
        """Return the task that a user's labels pose, and their targets."""

    def encode(self, y: Any, unlabeled: Any, name: str) -> np.ndarray:
        """Return the targets of further labels, such as those of test rows."""

    def for_training(self, targets: np.ndarray) -> Self:
        """Return the task with what it takes from the training labels, or refuse them."""

    def labelled(self, targets: np.ndarray) -> np.ndarray:
        """Return a mask of the rows that have a label."""

    def as_matrix(self, targets: np.ndarray) -> np.ndarray:
        """Return the prediction that would be exactly right."""

    def for_loss(self, targets: np.ndarray) -> np.ndarray:
        """Return the targets as the `loss` takes them."""

    def labels(self, targets: np.ndarray) -> list[Any]:
        """Return targets as the user wrote them."""

    def calibrated(self, targets: np.ndarray, prediction: np.ndarray) -> Self:
        """Return the task with the thresholds or intervals that suit some held-out rows."""

    def adjust(self, prediction: np.ndarray) -> np.ndarray:
        """Return a model's prediction as the user gets it, such as with weighted classes."""

    def decisions(self, prediction: np.ndarray) -> np.ndarray:
        """Return the answers as the `metrics` take them."""

    def decide(self, prediction: np.ndarray) -> np.ndarray:
        """Return what `predict` gives."""

    def table(self, prediction: np.ndarray) -> pd.DataFrame:
        """Return the columns of ``predictions.csv`` that follow the id."""

    def scores(self, targets: np.ndarray, prediction: np.ndarray) -> dict[str, Any]:
        """Return the scores of ``metrics.json``."""

    def score(self, targets: np.ndarray, prediction: np.ndarray, weights: Any = None) -> float:
        """Return the `metric`, negated if lower is better, or NaN if it is undefined."""

    def state(self) -> dict[str, Any]:
        """Return the keywords of the constructor."""

    # Holding rows out.

    def strata(self, targets: np.ndarray) -> np.ndarray:
        """Return a code for each row. Every fold gets its share of each code."""

    def importance(self, targets: np.ndarray, trained_on: np.ndarray, found: np.ndarray) -> Any:
        """Return how much each row counts in weighing a blend. `found` is a rough raw output."""

    # Simple models.

    def fit_linear(
        self, x: Matrix, targets: np.ndarray, weights: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the coefficients and the intercepts of a linear model's raw outputs."""

    def seeds(self, targets: np.ndarray) -> np.ndarray:
        """Return the values, none negative, that labelled rows spread over a hypergraph."""

    def readouts(self, targets: np.ndarray, prior: float | str) -> list[dict[str, Any]]:
        """Return the ways to read spread seeds that are worth trying, the safest first."""

    def read_spread(self, spread: np.ndarray, readout: Mapping[str, Any]) -> np.ndarray:
        """Return the prediction for rows that the seeds have reached in these amounts."""

    # Weighing sources of evidence.

    def skill(self, spread: np.ndarray, targets: np.ndarray, labelled: np.ndarray) -> float:
        """Return by how much spread seeds beat chance on `targets`, which are among `labelled`."""

    def credit(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return how well raw outputs of any scale suit each row's target. Higher is better."""

    # Explaining.

    def answer(self, prediction: np.ndarray) -> Answer:
        """Return what to explain of one row's prediction."""

    def strength(self, prediction: np.ndarray, output: int) -> np.ndarray:
        """Return, for each row, the quantity that an explanation's weights add up to."""

    def tally(self, targets: np.ndarray) -> dict[Any, Any]:
        """Sum up the labels of a hyperedge's members."""
