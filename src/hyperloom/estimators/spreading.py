"""Transductive hypergraph learning, which spreads the labels themselves."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from scipy.special import softmax

from hyperloom.arrays import Matrix
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.hyperedges import HypergraphClassifier
from hyperloom.estimators.settings import (
    AUTO,
    RATE,
    SHARE,
    resolve_device,
    setting,
    settings,
)
from hyperloom.ops.smoothing import Structure
from hyperloom.spectral import spread
from hyperloom.structure.extension import Arrival
from hyperloom.structure.weighing import class_seeds
from hyperloom.training.full_batch import Supervision

# The first of each is the choice where validation rows are too few to overrule it.
_ALPHAS = (0.9, 0.5, 0.99)
_PRIORS = (0.0, 0.25, 0.5, 0.75, 1.0)
_SHARPNESS = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
_ROWS_TO_CHOOSE = 20


@settings
class SpreadingClassifier(HypergraphClassifier, name="spreading"):
    """Label spreading over a hypergraph (Zhou, Huang and Schölkopf, 2007). It needs no features.

    It solves ``F = (1 - alpha) (I - alpha P)^-1 Y``. Features, where there are some, add a group of
    nearest-neighbour hyperedges. It also takes the keywords of `HypergraphClassifier`.

    Parameters
    ----------
    alpha : float or "auto"
        How far labels travel. "auto" picks 0.5, 0.9 or 0.99 on the validation rows.
    prior : float or "auto"
        Each class's column of F is scaled to the same mass, and then by its share of the labels to
        this power. 1 is close to the plain solution, which on skewed classes answers with the
        largest one everywhere. "auto" picks on the validation rows.
    """

    alpha: Any = setting("auto", RATE | AUTO)
    prior: Any = setting("auto", SHARE | AUTO)

    _always_builds: ClassVar[bool] = True

    def _choose(self, given: Supervision, final: bool) -> np.ndarray:
        rows, truth = given.validation, given.labels[given.validation]
        count = None if len(rows) >= _ROWS_TO_CHOOSE else 1
        trials, smoothing = [], self.structure_.operator()
        self.alpha_: float
        self.scores_: np.ndarray
        for alpha in _ALPHAS[:count] if self.alpha == "auto" else [self.alpha]:
            self._spread(given, alpha, smoothing)
            for prior in _PRIORS[:count] if self.prior == "auto" else [self.prior]:
                for sharpness in _SHARPNESS[:count]:
                    self.prior_, self.sharpness_ = float(prior), sharpness
                    found = self._answers(self.scores_[rows]).probabilities
                    brier = np.square(found).sum() - 2 * found[np.arange(len(rows)), truth].sum()
                    trials.append((brier, self.alpha_, self.prior_, sharpness, self.scores_))
        _, self.alpha_, self.prior_, self.sharpness_, self.scores_ = min(
            trials, key=lambda trial: trial[0]
        )
        self.n_epochs_ = 0
        self._keep(self._answers(self.scores_))
        return self.label_distributions_[rows].argmax(axis=1)

    def _learn_from_all(self, given: Supervision) -> None:
        self._spread(given, self.alpha_, self.structure_.operator())
        self._keep(self._answers(self.scores_))

    def _spread(self, given: Supervision, alpha: float, smoothing: Structure) -> None:
        n_classes = len(self.classes_)
        # In float64, since a distant node is decided by values many orders below the seeds.
        seeds = class_seeds(given.labels, given.train, n_classes).to(
            resolve_device(self.device), torch.float64
        )
        scores = spread(seeds, smoothing, alpha, tol=1e-8).clamp_(min=0)
        self.scores_ = (scores / scores.sum(dim=0).clamp_(min=1e-300)).cpu().numpy()
        self.class_shares_ = np.bincount(given.labels[given.train], minlength=n_classes) / len(
            given.train
        )
        self.alpha_ = float(alpha)

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        # A new node has no seed, so its row of F is a multiple of what its hyperedges bring it.
        from_fitted = self.structure_.extension(arrival).from_fitted
        return self._answers(from_fitted(torch.from_numpy(self.scores_)).numpy())

    def _answers(self, scores: np.ndarray) -> Answers:
        totals = scores.sum(axis=1, keepdims=True)
        shares = scores / np.where(totals > 0, totals, 1)
        logits = self.sharpness_ * np.log(shares * self.class_shares_**self.prior_ + 1e-12)
        probabilities = np.where(totals > 0, softmax(logits, axis=1), self.class_shares_)
        return Answers(probabilities, shares.astype(np.float32))
