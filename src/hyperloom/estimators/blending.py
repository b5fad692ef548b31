"""Try several models on held-out labels, and blend those that help."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import softmax

from hyperloom.errors import counted, notify
from hyperloom.estimators.classifier import Classifier
from hyperloom.estimators.scores import scores
from hyperloom.estimators.settings import NONE, POSITIVE, setting, settings
from hyperloom.training.full_batch import Supervision
from hyperloom.training.progress import tracked

_ENOUGH_ROWS = 150
"""With fewer held-out rows than this, further folds of the labels are held out in turn."""
_MOST_ROWS = 10_000
_FOLDS = 5
FLOOR = 0.01
"""Added to each probability, so that no single member can veto a class."""
_EVENNESS, _MODESTY = 1.5, 0.15
"""How strongly the weights are drawn towards each other, and their sum towards 1."""
_NEGLIGIBLE = 0.03


class Trial(NamedTuple):
    """One training of a member, and the rows whose answers it is judged by."""

    given: Supervision
    judged: np.ndarray


@settings
class Blend(Classifier):
    """A classifier whose log probabilities are a weighted sum of its members'.

    Parameters
    ----------
    time_limit : float or None
        Seconds after which training stops and no further member starts. The first always runs.

    Attributes
    ----------
    leaderboard_ : DataFrame
        Each member's held-out accuracy and macro F1, its seconds, and its share of the weight.
        That share counts each weight times how much the member's answers vary.
    """

    time_limit: float | None = setting(None, POSITIVE | NONE)

    shares_training: ClassVar[bool] = True

    @property
    def leaderboard_(self) -> pd.DataFrame:
        return pd.DataFrame.from_dict(self.standings_, orient="index")

    def _repeatable(self) -> bool:
        return self.time_limit is None

    def _start_clock(self) -> None:
        self._deadline = time.monotonic() + (self.time_limit or math.inf)

    def _compete(
        self,
        members: Mapping[str, Any],
        given: Supervision,
        refits: bool,
        attempt: Callable[[Any, Trial], np.ndarray],
    ) -> None:
        """Set `weights_` and the held-out scores. `attempt` trains, and returns probabilities."""
        trials = self._trials(given, refits)
        rows = np.concatenate([trial.judged for trial in trials])
        truth, now = given.labels[rows], time.monotonic()
        # Learning from every label afterwards takes up to one more trial's time.
        deadline = now + (self._deadline - now) * len(trials) / (len(trials) + 0.75 * refits)
        answers: dict[str, np.ndarray] = {}
        seconds = {}
        for name, member in tracked(members.items(), "Trying members" if self.verbose else None):
            if answers and time.monotonic() > deadline:
                left_out = counted(len(members) - len(answers), "member")
                notify(f"The time limit left out {left_out}, from {name!r} on.")
                break
            start, found = time.monotonic(), []
            for done, trial in enumerate(trials, 1):
                member._deadline = start + (deadline - start) * done / len(trials)
                found.append(attempt(member, trial))
            member._deadline = math.inf
            answers[name], seconds[name] = np.concatenate(found), time.monotonic() - start

        evidence = _evidence(list(answers.values()))
        # Being right about a class that no member has seen could only be luck.
        learnable = np.where(np.isin(truth, given.labels[given.train]), truth, -1)
        weights = blend_weights(evidence, learnable)
        self.weights_ = {name: float(w) for name, w in zip(answers, weights, strict=True) if w}
        # A member that says much the same for every row has little say, whatever its weight.
        says = weights * (_spread(evidence) if len(rows) > 1 else 1)
        self.standings_ = {
            name: (scores(truth, found.argmax(axis=1)) if len(rows) else {})
            | {"weight": float(say / says.sum()), "seconds": seconds[name]}
            for (name, found), say in zip(answers.items(), says, strict=True)
        }
        self._score_validation(rows, _unseen_answers(evidence, learnable))
        self.validation_folds_ = [trial.judged for trial in trials]

    def _has_time_for(self, name: str) -> bool:
        """Whether a member can learn from every label. If not, it stays as its trials left it."""
        needed = self.standings_[name]["seconds"] / len(self.validation_folds_)
        if late := time.monotonic() + 0.75 * needed > self._deadline:
            notify(f"The time limit kept {name!r} from learning from the held-out labels too.")
        return not late

    def _blend(self, probabilities: Mapping[str, np.ndarray]) -> np.ndarray:
        logits = sum(w * _evidence([probabilities[name]])[0] for name, w in self.weights_.items())
        return softmax(logits, axis=1)

    def _trials(self, given: Supervision, refits: bool) -> list[Trial]:
        if not refits or len(given.validation) >= _ENOUGH_ROWS:
            return [Trial(given, given.validation)]
        # Folds this small cannot also pick an epoch: the pick would be luck, and flatter the score.
        labels, trials = given.labels, []
        rows = np.flatnonzero(labels >= 0)
        rows = np.random.default_rng(self.seed_).permutation(rows)
        rows = rows[np.argsort(labels[rows], kind="stable")]
        rows = rows[np.bincount(labels[rows])[labels[rows]] > 1]
        for fold in range(min(_FOLDS, len(rows), math.ceil(_FOLDS * _ENOUGH_ROWS / len(rows)))):
            known = labels.copy()
            known[judged := rows[fold::_FOLDS]] = -1
            trials.append(Trial(given._replace(labels=known).without_validation(), judged))
        return trials


def blend_weights(evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the non-negative weights with the best Brier score on the held-out labels.

    Their sum is free, and is the temperature that calibrates the blend. A label of -1 is skipped.
    """
    rows = np.flatnonzero(truth >= 0)[:: max(1, len(truth) // _MOST_ROWS)]
    evidence, truth = evidence[:, rows], truth[rows]
    weights = _closest(evidence, truth)
    # A member of next to no weight is not worth training again, storing and running.
    kept = weights >= min(_NEGLIGIBLE * weights.sum(), weights.max())
    weights[:] = 0
    weights[kept] = _closest(evidence[kept], truth)
    return weights


def _closest(evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
    n_members, n_rows, n_classes = evidence.shape
    flat, one_hot = evidence.reshape(n_members, n_rows * n_classes), np.eye(n_classes)[truth]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        found = softmax((weights @ flat).reshape(n_rows, n_classes), axis=1)
        errors, uneven, excess = found - one_hot, weights - weights.mean(), weights.sum() - 1
        value = np.square(errors).sum() + _EVENNESS * uneven @ uneven + _MODESTY * excess**2
        through_softmax = found * (errors - (errors * found).sum(axis=1, keepdims=True))
        return value, 2 * (flat @ through_softmax.ravel() + _EVENNESS * uneven + _MODESTY * excess)

    start = np.full(n_members, 1 / n_members)
    return minimize(loss, start, jac=True, bounds=[(1e-6, None)] * n_members).x


def _evidence(probabilities: list[np.ndarray]) -> np.ndarray:
    return np.log(np.stack(probabilities) + FLOOR)


def _spread(evidence: np.ndarray) -> np.ndarray:
    """Return how much each member's log-odds vary from row to row."""
    return (evidence - evidence.mean(axis=2, keepdims=True)).std(axis=1).mean(axis=1) + 1e-9


def _unseen_answers(evidence: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Answer each held-out row with weights chosen on the others, so choosing earns no score."""
    answers, fold = np.zeros_like(truth), np.arange(len(truth)) % _FOLDS
    for judged in (fold == part for part in range(min(_FOLDS, len(truth)))):
        weights = blend_weights(evidence[:, ~judged], truth[~judged])
        answers[judged] = np.tensordot(weights, evidence[:, judged], 1).argmax(axis=1)
    return answers
