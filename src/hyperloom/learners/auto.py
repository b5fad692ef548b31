"""The members of the default model for nodes, and which of them suit the data."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import scale

from hyperloom import disk
from hyperloom.errors import notify
from hyperloom.learners.blend import Blend
from hyperloom.learners.boosted import BoostedLearner
from hyperloom.learners.forest import Forest
from hyperloom.learners.interface import Fitted, Learner, Run
from hyperloom.learners.networks.dual_view import DUAL_VIEW
from hyperloom.learners.networks.learner import NetworkLearner
from hyperloom.learners.networks.self_training import SelfTraining
from hyperloom.learners.networks.smoothing import HGNN
from hyperloom.learners.race import Plan, is_race
from hyperloom.learners.row_models import Linear, RowLearner
from hyperloom.learners.spreading import SpreadingLearner
from hyperloom.memory import must_stay_on_disk
from hyperloom.settings.nodes import AutoSettings, DualViewSettings, HGNNSettings, SpreadingSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.dual import ATTRIBUTES, STRUCTURE, DualHypergraph
from hyperloom.structure.hypergraph import FittedHypergraph
from hyperloom.tasks import Classification, Regression, Split, Task

_LEARNERS: dict[str, Any] = {
    "linear": lambda: RowLearner(Linear),
    "forest": lambda: RowLearner(Forest),
    "boosted": BoostedLearner,
    "spreading": partial(SpreadingLearner, SpreadingSettings()),
    "hgnn": lambda **keywords: NetworkLearner(HGNN, HGNNSettings(**keywords)),
    "self-trained": lambda **keywords: SelfTraining(_LEARNERS["hgnn"](**keywords)),
    "dual-view": lambda **keywords: NetworkLearner(DUAL_VIEW, DualViewSettings(**keywords)),
}
_FEWEST_FOR_TREES, _MOST_FOR_FOREST = 40, 1_000
"""In training labels. The second is for each class; beyond it, boosted trees do all of its work."""
_FEWEST_FOR_GREED = 1_000
"""With fewer labels, large trees that weigh every column would learn noise."""
_HANDFUL = 30
"""Fewer labels cannot rank the members, so given hyperedges and several views are trusted."""
_FIXED_EPOCHS = 60
"""How long a network trains where no rows can say when to stop."""
_LARGE, _COSTLY = 30_000, ("self-trained", "dual-view")
"""Above this many rows, the members that cost most and add least stay out."""
_TREES = ("forest", "boosted")
_HUGE, _FAST_SCHEDULE = 100_000, {"lr": 0.04, "patience": 10}
"""Above this many, only the most promising HGNN is trained, and in fewer and longer steps."""
_MANY_CLASSES = 500
"""Above this many classes, networks take those steps too, and the slowest members stay out."""


def auto_blend(settings: AutoSettings) -> Blend:
    return Blend(partial(plans, settings), member)


def member(plan: Plan) -> Learner:
    return OnHyperedges(_LEARNERS[plan.kind](**plan.keywords), plan.reads)


def plans(
    settings: AutoSettings, context: NodeContext, split: Split, validated: bool
) -> dict[str, Plan]:
    """Return the members worth trying, with those first that a time limit should spare."""
    structure, n_rows = cast(FittedHypergraph, context.structure), context.n_rows
    given, built, features = structure.given_groups, structure.built, context.feature_views
    counts = not features or sp.issparse(context.features())
    tabular = any(not (e.scaler and e.scaler.counts) for e in context.views.encoders.values())
    classes = split.task.kind == Classification.kind
    few_labels = classes and len(split.train) < n_rows / 4

    hurried = n_rows > _HUGE or split.task.n_outputs > _MANY_CLASSES or is_race(split)
    epochs = settings.epochs if validated and not hurried else _FIXED_EPOCHS
    # Many outputs would not all get through a narrow layer under dropout.
    width = min(max(64, 4 * split.task.n_outputs), 256)
    shape = {
        "hidden": width if settings.hidden == "auto" else settings.hidden,
        "epochs": min(settings.epochs, epochs, HGNNSettings.epochs),
    }
    usual = shape | {"patience": 25, "input_dropout": 0.5 * (counts and n_rows <= _LARGE)}
    usual |= _FAST_SCHEDULE if hurried else {}
    noisy = shape | {"patience": 50, "input_dropout": 0.8 * counts, "residual": 0.45}
    dual = {"epochs": min(shape["epochs"], DualViewSettings.epochs), "residual": 0.5}

    def hgnn(reads: str, residual: float, *scouts: str) -> Plan:
        return Plan("hgnn", reads, usual | {"residual": residual}, scouts=scouts)

    def spreading(reads: str) -> Plan:
        # Among many labels, no row depends on the faint values that come from far away.
        return Plan("spreading", reads, {"tolerance": 1e-3} if is_race(split) else {})

    def trees(reads: str, **keywords: bool) -> Plan:
        return Plan("boosted", reads, keywords | {"rounds": settings.epochs * 3 // 2})

    boosts, numbers = len(split.train) >= _FEWEST_FOR_TREES, split.task.kind == Regression.kind
    bags = (classes or numbers) and len(split.train) < _MOST_FOR_FOREST * split.task.n_outputs
    has_values = bool(context.views.families()) and len(split.train) <= _LARGE
    similar = "hgnn, nearest neighbours" + " and shared values" * any(
        g.kind == "attributes" for g in built.values()
    )
    on_given = "hgnn, given hyperedges, residual"
    roster = [
        # Without features, a node's features are its memberships.
        (
            True,
            "ridge regression" if numbers else "logistic regression",
            Plan("linear", "none" if features else "all"),
        ),
        (given or built, "label spreading", spreading("all")),
        (boosts and features and tabular, "boosted trees", trees("none")),
        (boosts and given, "boosted trees, given hyperedges", trees("given")),
        (
            boosts and given and numbers,
            "boosted trees, spread residuals",
            trees("given", labels_as_inputs=False, spread_residuals=True),
        ),
        (
            boosts and features and has_values,
            "boosted trees, columns alone",
            trees("none", labels_as_inputs=False, greedy=len(split.train) >= _FEWEST_FOR_GREED),
        ),
        (given, on_given, hgnn("given", 0.5)),
        (bags and features and tabular, "random forest", Plan("forest")),
        (built, similar, hgnn("built", 0.5, "label spreading", "multi-layer perceptron")),
        (features, "multi-layer perceptron", hgnn("none", 1.0)),
        (given, "hgnn, given hyperedges", hgnn("given", 0.0, on_given)),
        (given and built, "hgnn, all hyperedges", hgnn("all", 0.3, similar)),
        (given and built, "label spreading, given hyperedges", spreading("given")),
        (
            (given or built) and few_labels,
            "hgnn, self-trained",
            Plan("self-trained", "given" if given else "built", noisy, scouts=(on_given, similar)),
        ),
        (
            classes and given and built and features,
            "dual-view",
            Plan("dual-view", "both", dual, scouts=(similar,)),
        ),
    ]
    chosen = _affordable({name: plan for wanted, name, plan in roster if wanted}, context, split)
    if len(split.train) + len(split.validation) < _HANDFUL and (given or len(features) > 1):
        return {name: plan._replace(prior=_prior(plan)) for name, plan in chosen.items()}
    return chosen


def _prior(plan: Plan) -> float:
    """Favour the members that gain most from unlabelled rows."""
    if plan.kind == "self-trained" or plan.reads == "given":
        return 3.0
    return 0.3 if plan.reads == "none" else 1.0


@dataclass(frozen=True)
class OnHyperedges:
    """A learner that `reads` a `FittedHypergraph.part`, or "both" the given and the built apart."""

    learner: Learner
    reads: str

    def fit(self, context: NodeContext, split: Split, run: Run) -> Fitted:
        return self.learner.fit(narrowed(context, self.reads), split, run)

    def refit(self, fitted: Fitted, context: NodeContext, split: Split, run: Run) -> Fitted:
        return self.learner.refit(fitted, narrowed(context, self.reads), split, run)

    def restore(self, state: dict[str, Any], context: NodeContext, task: Task) -> Fitted:
        return self.learner.restore(state, narrowed(context, self.reads), task)


def narrowed(context: NodeContext, reads: str) -> NodeContext:
    part = cast(FittedHypergraph, context.structure).part
    if reads == "both":
        return context.over(DualHypergraph({STRUCTURE: part("given"), ATTRIBUTES: part("built")}))
    # A copy, so that the operator which a member caches goes when the member does.
    return context.over(replace(part(reads)))


def _affordable(plans: dict[str, Plan], context: NodeContext, split: Split) -> dict[str, Plan]:
    """Return the plans that suit the number of rows, and name the others."""
    n_rows, left_out = context.n_rows, set()
    if n_rows > _LARGE:
        left_out |= {name for name, plan in plans.items() if plan.kind in _COSTLY}
    if must_stay_on_disk(context.features()):
        left_out |= {name for name, plan in plans.items() if plan.kind in _TREES}
    if many_classes := split.task.n_outputs > _MANY_CLASSES:
        # Over given hyperedges, spreading is often the best member.
        slow = (*_TREES, *_COSTLY) + (() if context.structure.given_groups else ("spreading",))
        left_out |= {name for name, plan in plans.items() if plan.kind in slow}
    rivals = {n: plan for n, plan in plans.items() if plan.kind == "hgnn" and plan.reads != "none"}
    if n_rows > _HUGE and len(rivals) > 1:
        best = _most_promising(rivals, context, split)
        left_out |= rivals.keys() - {best}
        plans = plans | {best: plans[best]._replace(scouts=())}
    if left_out:
        names = "; ".join(name for name in plans if name in left_out)
        size = f"{n_rows:,} rows" + f" and {split.task.n_outputs:,} classes" * many_classes
        notify(f"Left out the members that cost too much for {size}: {names}.")
    return {name: plan for name, plan in plans.items() if name not in left_out}


def _most_promising(plans: dict[str, Plan], context: NodeContext, split: Split) -> str:
    """Return the plan over whose hyperedges a linear stand-in for the network does best."""
    x, rows = context.features(), split.validation if len(split.validation) else split.train
    scores = torch.from_numpy(disk.product(x, Linear.fit(x, split).coefficients)).float()

    def squared_error(name: str) -> float:
        structure = narrowed(context, plans[name].reads).structure
        smoothing = structure.with_residual(plans[name].keywords["residual"]).operator
        smoothed = scale(smoothing(smoothing(scores)).double().numpy())
        prediction = Linear.fit(smoothed, split).predict(smoothed[rows], split.task)
        return float(np.square(prediction - split.task.as_matrix(split.targets[rows])).sum())

    return min(plans, key=squared_error)
