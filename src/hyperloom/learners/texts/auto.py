"""The members of the default model for texts: linear models and HyperGAT."""

import re
from typing import Any

from hyperloom.learners.blend import Blend
from hyperloom.learners.interface import Learner
from hyperloom.learners.race import Plan
from hyperloom.learners.texts.hypergat import HyperGATLearner
from hyperloom.learners.texts.svm import SVMLearner
from hyperloom.settings.texts import AutoTextSettings, HyperGATSettings
from hyperloom.tasks import Classification, Split

PLANS = {
    "naive-bayes svm, words": Plan("svm", keywords={"grams": "terms", "bayes": True}),
    "svm, opening words stressed": Plan("svm", keywords={"grams": "openings", "bayes": False}),
    "naive-bayes svm, word pairs": Plan("svm", keywords={"grams": "pairs", "bayes": True}),
    "svm, runs of letters": Plan("svm", keywords={"grams": "letters", "bayes": False}),
    "hypergat": Plan("hypergat", "all"),
}
"""The cheapest come first."""
_FEW_TEXTS, _BRIEF_NETWORK = 1_000, {"hypergat": Plan("hypergat", "all", {"brief": True})}
"""With few labels the network trains on several folds, and the blend gains nothing from longer."""


def auto_text_blend(settings: AutoTextSettings) -> Blend:
    def member(plan: Plan) -> Learner:
        if plan.kind == "svm":
            return SVMLearner(**plan.keywords)
        return HyperGATLearner(
            HyperGATSettings(stemmer=settings.stemmer), lenient=True, **plan.keywords
        )

    def plans(context: Any, split: Split, validated: bool) -> dict[str, Plan]:
        chosen = PLANS | (_BRIEF_NETWORK if len(split.train) < _FEW_TEXTS else {})
        if split.task.kind == Classification.kind:
            return chosen
        return {re.sub(".*svm", "linear model", name): plan for name, plan in chosen.items()}

    return Blend(plans, member)
