"""The default model: a blend of whichever models suit the data."""

import math
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import softmax
from sklearn.preprocessing import scale

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.errors import notify
from hyperloom.estimators.baseline import logistic_regression
from hyperloom.estimators.blending import Blend, Trial
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.dual_view import DualViewClassifier
from hyperloom.estimators.hgnn import HGNNClassifier
from hyperloom.estimators.hyperedges import HypergraphClassifier
from hyperloom.estimators.members import ForestMember, LogisticMember, SelfTrainedMember
from hyperloom.estimators.memory import must_stay_on_disk
from hyperloom.estimators.network import NetworkClassifier
from hyperloom.estimators.settings import AUTO, setting, settings, whole
from hyperloom.estimators.spreading import SpreadingClassifier
from hyperloom.structure.dual import ATTRIBUTES, STRUCTURE, DualHypergraph
from hyperloom.structure.extension import Arrival
from hyperloom.structure.parts import Parts
from hyperloom.training.full_batch import Supervision

_KINDS: dict[str, Any] = {
    "logistic": LogisticMember,
    "forest": ForestMember,
    "hgnn": HGNNClassifier,
    "self-trained": SelfTrainedMember,
    "spreading": SpreadingClassifier,
    "dual-view": DualViewClassifier,
}
_COSTLY = ("self-trained", "dual-view")
_SHARED = ("classes_", "views_", "feature_views_", "seed_")
_NOT_STORED = (*_SHARED, "structure_", "label_distributions_", "embedding_")
_FIXED_EPOCHS = 60
"""How long a network trains where no rows can say when to stop."""
_LARGE = 30_000
"""Above this many rows, the members that cost most and add least stay out."""
_HUGE = 100_000
"""Above this many, only the most promising HGNN is trained, and in fewer and longer steps."""
_MANY_CLASSES = 500
"""Above this many classes, networks take those steps too, and the slowest members stay out."""
_BRISK = {"lr": 0.04, "patience": 10, "epochs": 60}
_SEARCH_SECONDS, _SECONDS_A_CELL = 30, 1e-6
"""A neighbour search that nobody asked for may take either, so that it grows only with the data."""


class Plan(NamedTuple):
    """A member: its kind, the part of the structure that it reads, and its keywords."""

    kind: str
    part: str = "none"
    residual: float = 0.0
    keywords: Mapping[str, Any] = {}


@settings
class AutoClassifier(Blend, HypergraphClassifier, name="auto"):
    """Trains plain models, hypergraph networks and label spreading, and blends them.

    The weights come from held-out labels, so structure counts only as far as it helps, and
    `leaderboard_` shows how far that is. It takes the keywords of `Blend` and
    `HypergraphClassifier`. `embedding_` is that of the network with the most weight.

    Parameters
    ----------
    hidden : int or "auto"
        The networks' width: 64, or up to 256 where there are many classes.
    epochs : int
        The most epochs of any network.

    Examples
    --------
    >>> X = [[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]]
    >>> model = AutoClassifier().fit(X, ["low", None, None, None, None, "high"])
    >>> model.transduction_.tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """

    hidden: Any = setting("auto", whole(1) | AUTO)
    epochs: int = setting(200, whole(1))

    _always_builds: ClassVar[bool] = True

    def _fit(self, *arguments: Any) -> None:
        self._start_clock()
        super()._fit(*arguments)

    def _search_seconds(self, sources: list[str]) -> float:
        if self.time_limit:
            return self.time_limit / 3 / max(1, len(sources) + (self.joined and len(sources) > 1))
        if self.structure_views is not None or self.search == "exact":
            return math.inf
        cells = sum(self.views_.matrices[name].size for name in sources)
        return max(_SEARCH_SECONDS, _SECONDS_A_CELL * max(cells, 64 * len(self.nodes_)))

    def _report_gaps_in_structure(self) -> None:
        if self.structure_.built or self.structure_.given_groups:
            super()._report_gaps_in_structure()
        else:
            self.n_isolated_ = len(self.nodes_)

    def _plans(self, given: Supervision) -> dict[str, Plan]:
        """Return the members worth trying, with those first that a time limit should spare."""
        has_given, has_built = bool(self.structure_.given_groups), bool(self.structure_.built)
        has_features, small = bool(self.feature_views_), len(given.labels) <= _LARGE
        huge = len(given.labels) > _HUGE
        counts = not has_features or sp.issparse(self._features())
        both, linked = has_given and has_built, has_given or has_built
        few_labels = len(given.train) < len(given.labels) / 4
        # Many classes would not all get through a narrow layer under dropout.
        usual = min(max(64, 4 * len(self.classes_)), 256)
        width = {"hidden": usual if self.hidden == "auto" else self.hidden}
        schedule = width | {"patience": 25, "input_dropout": 0.5 * (counts and small)}
        if huge or len(self.classes_) > _MANY_CLASSES:
            schedule |= _BRISK
        noisy = width | {"patience": 50, "input_dropout": 0.8 * counts}
        main = "given" if has_given else "built"
        tabular = any(not (e.scaler and e.scaler.counts) for e in self.views_.encoders.values())
        roster = [
            (True, "logistic regression", Plan("logistic")),
            (linked, "label spreading", Plan("spreading", "all")),
            (has_given, "hgnn, given hyperedges, residual", Plan("hgnn", "given", 0.5, schedule)),
            (has_features and tabular, "random forest", Plan("forest")),
            (has_built, "hgnn, nearest neighbours", Plan("hgnn", "built", 0.5, schedule)),
            (has_features, "multi-layer perceptron", Plan("hgnn", "none", 1.0, schedule)),
            (has_given, "hgnn, given hyperedges", Plan("hgnn", "given", 0.0, schedule)),
            (both, "hgnn, all hyperedges", Plan("hgnn", "all", 0.3, schedule)),
            (both, "label spreading, given hyperedges", Plan("spreading", "given")),
            (linked and few_labels, "hgnn, self-trained", Plan("self-trained", main, 0.45, noisy)),
            (both and has_features, "dual-view", Plan("dual-view", "both", 0.5)),
        ]
        return self._affordable({name: plan for wanted, name, plan in roster if wanted}, given)

    def _affordable(self, plans: dict[str, Plan], given: Supervision) -> dict[str, Plan]:
        """Return the plans that suit the number of rows, and name the others."""
        n_rows, left_out = len(given.labels), set()
        if n_rows > _LARGE:
            left_out |= {name for name, plan in plans.items() if plan.kind in _COSTLY}
        if must_stay_on_disk(self._features()):
            left_out |= {name for name, plan in plans.items() if plan.kind == "forest"}
        if (n_classes := len(self.classes_)) > _MANY_CLASSES:
            # Over given hyperedges, spreading is often the best member.
            slow = ("forest", *_COSTLY) + (() if self.structure_.given_groups else ("spreading",))
            left_out |= {name for name, plan in plans.items() if plan.kind in slow}
        rivals = {
            n: plan for n, plan in plans.items() if plan.kind == "hgnn" and plan.part != "none"
        }
        if n_rows > _HUGE and len(rivals) > 1:
            left_out |= rivals.keys() - {self._most_promising(rivals, given)}
        if left_out:
            names = "; ".join(name for name in plans if name in left_out)
            size = f"{n_rows:,} rows" + f" and {n_classes:,} classes" * (n_classes > _MANY_CLASSES)
            notify(f"Left out the members that cost too much for {size}: {names}.")
        return {name: plan for name, plan in plans.items() if name not in left_out}

    def _most_promising(self, plans: dict[str, Plan], given: Supervision) -> str:
        """Return the plan over whose hyperedges a linear stand-in for the network does best."""
        x, labels = self._features(), given.labels[given.train]
        scores = torch.from_numpy(disk.product(x, logistic_regression(x, given.train, labels)[0]))
        rows = given.validation if len(given.validation) else given.train
        truth = given.labels[rows, None] == np.unique(labels)

        def brier(name: str) -> float:
            smoothing = self._parts.structure(plans[name].part, plans[name].residual).operator()
            smoothed = scale(smoothing(smoothing(scores.float())).double().numpy())
            coefficients, intercepts = logistic_regression(smoothed, given.train, labels)
            found = softmax(smoothed[rows] @ coefficients + intercepts, axis=1)
            return float(np.square(found - truth).sum())

        return min(plans, key=brier)

    def _learn(self, given: Supervision, refits: bool) -> None:
        self._parts = Parts(self.structure_)
        plans = self._plans(given)
        members = {name: self._member(plan) for name, plan in plans.items()}
        for member in members.values():
            member._check_memory(len(given.labels))

        def attempt(member: Any, trial: Trial) -> np.ndarray:
            if isinstance(member, NetworkClassifier):
                most = member.epochs if len(trial.given.validation) else _FIXED_EPOCHS
                member.epochs = min(self.epochs, most)
            member._choose(trial.given, final=True)
            return member.label_distributions_[trial.judged]

        self._compete(members, given, refits, attempt)
        ranked = sorted(
            self.standings_,
            key=lambda name: (
                isinstance(members[name], NetworkClassifier),
                self.standings_[name]["weight"],
                self.standings_[name].get("accuracy", 0),
            ),
        )
        self.embedder_ = ranked[-1]
        self._members = {name: members[name] for name in self._kept()}
        self.plans_ = {name: plans[name] for name in self._members}
        self.n_epochs_ = sum(members[name].n_epochs_ for name in self.standings_)
        for name, member in self._members.items():
            if refits and self._has_time_for(name):
                member._learn_from_all(given.without_validation())
        self._keep(
            self._together(
                {
                    name: Answers(m.label_distributions_, m.embedding_)
                    for name, m in self._members.items()
                }
            )
        )

    def _kept(self) -> list[str]:
        return [*self.weights_, self.embedder_]

    def _member(self, plan: Plan) -> Any:
        """Return a member that shares this model's encoded features and hyperedges."""
        member = _KINDS[plan.kind](device=self.device, **plan.keywords)
        member.__dict__.update({name: getattr(self, name) for name in _SHARED})
        if plan.part == "both":
            parts = {STRUCTURE: "given", ATTRIBUTES: "built"}
            views = {
                view: self._parts.structure(part, plan.residual) for view, part in parts.items()
            }
            member.structure_ = DualHypergraph(views, plan.residual)
        else:
            member.structure_ = self._parts.structure(self._read_by(plan), plan.residual)
        return member

    def _read_by(self, plan: Plan) -> str:
        # Without features, even a plain model reads the memberships.
        return "all" if plan.part == "none" and not self.feature_views_ else plan.part

    def _answer(self, matrices: Mapping[str, Matrix], arrival: Arrival) -> Answers:
        answers = {}
        for name, member in self._members.items():
            plan, member.device = self.plans_[name], self.device
            if plan.part == "both":
                part: Any = [self._parts.arrival(part, arrival) for part in ("given", "built")]
            else:
                part = self._parts.arrival(self._read_by(plan), arrival)
            answers[name] = member._answer(matrices, part)
        return self._together(answers)

    def _together(self, answers: Mapping[str, Answers]) -> Answers:
        probabilities = self._blend({name: found.probabilities for name, found in answers.items()})
        return Answers(probabilities, answers[self.embedder_].embedding)

    def _state(self) -> dict[str, Any]:
        members = {
            name: {key: value for key, value in member._state().items() if key not in _NOT_STORED}
            for name, member in self._members.items()
        }
        return super()._state() | {"members": members}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore({key: value for key, value in state.items() if key != "members"})
        self._parts = Parts(self.structure_)
        self.plans_ = {name: Plan(*plan) for name, plan in self.plans_.items()}
        self._members = {name: self._member(plan) for name, plan in self.plans_.items()}
        for name, member in self._members.items():
            shared = {"views_": state["views_"], "structure_": member.structure_.state()}
            member._restore(state["members"][name] | shared)
