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


def auto_text_blend(settings: AutoTextSettings) -> Blend:
    def member(plan: Plan) -> Learner:
        if plan.kind == "svm":
            return SVMLearner(**plan.keywords)
        return HyperGATLearner(HyperGATSettings(stemmer=settings.stemmer), lenient=True)

    def plans(context: Any, split: Split, validated: bool) -> dict[str, Plan]:
        if split.task.kind == Classification.kind:
            return PLANS
        return {re.sub(".*svm", "linear model", name): plan for name, plan in PLANS.items()}

    return Blend(plans, member)
