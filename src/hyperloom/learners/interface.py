"""The interfaces between learners and everything that uses them."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import torch

from hyperloom.structure.context import NodeContext
from hyperloom.structure.probe import Probe, Replay
from hyperloom.tasks import Split, Task
from hyperloom.text.context import TextContext
from hyperloom.text.explanation import Credit
from hyperloom.text.grams import Reading
from hyperloom.training.loop import History

Context: TypeAlias = NodeContext | TextContext
"""The encoded inputs of the fitted rows, without their labels."""
Contexts: TypeAlias = Callable[[Split], Any]
"""Gives the `Context` whose views and hyperedges are weighed on a split's training labels."""


class Run(NamedTuple):
    """How a fit is carried out. Checkpoints and other processes come from `with` blocks."""

    seed: int
    device: torch.device
    verbose: bool = False
    deadline: float = math.inf
    """When training has to stop, by `time.monotonic`."""
    trial: bool = False
    """Whether the model only serves to weigh a member of a blend, which is then trained again."""

    def halved(self) -> "Run":
        """Return the run that has half of the time that is left."""
        return self._replace(deadline=(time.monotonic() + self.deadline) / 2)

    def title(self, text: str) -> str | None:
        """Return the title of a progress bar, if there is to be one."""
        return text if self.verbose else None


class Outputs(NamedTuple):
    """What a model gives for some rows."""

    prediction: np.ndarray
    """In the task's terms, such as class probabilities."""
    embedding: np.ndarray
    view_embeddings: dict[str, np.ndarray] | None = None
    view_attention: np.ndarray | None = None
    """Each row's weights for the `view_embeddings`."""
    edge_attention: dict[str, float] | None = None
    """The mean attention to each kind of dynamic hyperedge."""


class Summary(NamedTuple):
    """What others may know of a fitted model."""

    reads_fitted_rows: bool = False
    """Whether new rows are answered from the fitted rows' features or hyperedges."""
    hops: int = 1
    """How many hyperedges away a row reads nodes whose values are computed afresh."""
    reruns_per_row: bool = False
    """Whether each new row costs a run on all fitted ones."""
    n_epochs: int = 0
    curves: Mapping[str, History] = {}
    """By member. A model that is no blend has the empty name."""
    members: Mapping[str, Mapping[str, float]] = {}
    """Each member's validation scores, its share of the weight and its seconds."""
    plain_members: Sequence[str] = ()
    """The members that read no hyperedge."""
    member_sources: Mapping[str, Sequence[str]] = {}
    """What each member reads, as far as the fit has it. See `Plan.sources`."""
    notes: Sequence[tuple[str, str]] = ()
    """Structure of the model's own, as titles and descriptions."""


class Fitted(Protocol):
    """A fitted model. It never changes, though it may cache."""

    @property
    def context(self) -> Any:
        """Its `Context`, with any change that the fit made to the structure."""

    @property
    def summary(self) -> Summary: ...

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        """Answer for all fitted rows, or for some."""

    def predict(self, new: Any, device: torch.device) -> Outputs:
        """Answer for the new rows that the context's `read` gave, each on its own."""

    def state(self) -> dict[str, Any]:
        """Return what `restore` needs beside the context and the task, as plain values."""


class FittedOnNodes(Fitted, Protocol):
    def replay(self, probe: Probe, device: torch.device) -> Replay:
        """Return a function that answers for variants of one row, fitted or new."""


class FittedOnTexts(Fitted, Protocol):
    def credit(self, text: Reading, slopes: np.ndarray, device: torch.device) -> Credit:
        """Share out ``slopes @ raw outputs`` of one text, less that of an empty text."""


class Learner(Protocol):
    """One kind of model with its settings. It only ever meets its own kind of `Fitted`."""

    def fit(self, context: Any, split: Split, run: Run) -> Fitted:
        """Learn from the training rows. The validation rows may pick an epoch or a setting."""

    def refit(self, fitted: Any, context: Any, split: Split, run: Run) -> Fitted:
        """Learn from the validation rows too, with the choices that `fitted` made on them."""

    def restore(self, state: dict[str, Any], context: Any, task: Task) -> Fitted: ...


class Validation(NamedTuple):
    """The rows that were held out in turn, and their predictions from before any trained."""

    folds: list[np.ndarray]
    prediction: np.ndarray
    ablation: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None
    """Rows, and a blend's predictions with and without the members that read hyperedges."""
    reason: str = ""
    units: np.ndarray | None = None
    times: np.ndarray | None = None
    """These three are the `Split`'s."""

    @property
    def rows(self) -> np.ndarray:
        return np.concatenate(self.folds)


class Trainer(Protocol):
    """The whole course of a fit: `HoldOut` for one learner, or a `Blend` of several."""

    def train(self, contexts: Contexts, split: Split, run: Run) -> tuple[Fitted, Validation]: ...

    def restore(self, state: dict[str, Any], context: Any, task: Task) -> Fitted: ...
