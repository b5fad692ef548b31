"""Score described sets with a network and with boosted trees, and average the two."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from hyperloom.boosting.trees import Trees
from hyperloom.learners.interface import Run
from hyperloom.learners.ranking.examples import Examples
from hyperloom.nn.set_scorer import SetScorer
from hyperloom.nn.weights import weights_of, with_weights
from hyperloom.settings.ranking import HyperedgePredictorSettings
from hyperloom.tasks.losses import Batch, CrossEntropy
from hyperloom.training.loop import Schedule, train

_BATCH, _FEWEST_BATCHES, _WEIGHT_DECAY = 1024, 8, 1e-3


@dataclass(frozen=True, eq=False)
class Scorer:
    """Its scores are probabilities where real and false sets are equally common."""

    trees: Trees
    network: Mapping[str, np.ndarray]
    moments: np.ndarray
    """The mean and the deviation of each compressed statistic."""
    best_epoch: int

    @classmethod
    def fit(
        cls,
        examples: Examples,
        real: np.ndarray,
        validation: np.ndarray,
        settings: HyperedgePredictorSettings,
        run: Run,
    ) -> "Scorer":
        x, weights = examples.statistics, 0.5 / np.where(real, real.mean(), 1 - real.mean())
        from hyperloom.boosting.ensemble import grow

        columns, fine = np.ascontiguousarray(x.T, np.float32), np.ones(x.shape[1], bool)
        (trees,) = grow(columns, fine, real, weights, [validation], True, run.seed)
        x = np.arcsinh(x[~validation])
        moments = np.stack([x.mean(axis=0), x.std(axis=0) + 0.01])

        def batch(rows: np.ndarray) -> tuple[list[Tensor], Batch]:
            targets = torch.tensor(real[rows]).long(), torch.tensor(weights[rows]).float()
            return _inputs(examples.take(rows), moments), Batch(*targets)

        count = min(len(x), max(_FEWEST_BATCHES, len(x) // _BATCH))
        dealt = np.full(len(real), -1)
        dealt[~validation] = np.random.default_rng(run.seed).permutation(len(x)) % count
        network = SetScorer(
            x.shape[1], examples.members.shape[1], settings.hidden, settings.dropout
        )
        objective = _Objective(
            network, [batch(dealt == i) for i in range(count)], batch(validation)
        )
        schedule = Schedule(settings.lr, _WEIGHT_DECAY, settings.epochs, settings.patience)
        history = train(network, objective, schedule, CrossEntropy(), run.title("Training"))
        return cls(trees, weights_of(network), moments, history.best_epoch)

    @torch.no_grad()
    def __call__(self, examples: Examples) -> np.ndarray:
        widths = examples.statistics.shape[1], examples.members.shape[1]
        build = partial(SetScorer, *widths, len(self.network["hidden.bias"]))
        logits = with_weights(build, self.network)(*_inputs(examples, self.moments))
        by_trees = expit(self.trees.predict(examples.statistics.T))
        return (logits.softmax(dim=1)[:, 1].numpy() + by_trees) / 2

    def state(self) -> dict[str, Any]:
        return vars(self) | {"trees": self.trees.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Scorer":
        return cls(
            Trees.from_state(state["trees"]),
            state["network"],
            state["moments"],
            state["best_epoch"],
        )


@dataclass
class _Objective:
    network: SetScorer
    batches: list[tuple[list[Tensor], Batch]]
    held_out: tuple[list[Tensor], Batch]

    def gradients(self) -> Iterator[Tensor]:
        self.network.train()
        for inputs, batch in self.batches:
            with torch.enable_grad():
                loss = CrossEntropy().total(self.network(*inputs), batch) / len(batch.targets)
            loss.backward()
            yield loss

    def validation(self) -> Any:
        inputs, batch = self.held_out
        return batch.after(self.network.eval()(*inputs))


def _inputs(examples: Examples, moments: np.ndarray) -> list[Tensor]:
    statistics = (np.arcsinh(examples.statistics) - moments[0]) / moments[1]
    return [*map(torch.from_numpy, (statistics, examples.members, examples.sizes.astype(np.int64)))]
