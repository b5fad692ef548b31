"""The members of the default model for texts: linear models and HyperGAT."""

from hyperloom.learners.blend import Blend, Plan
from hyperloom.learners.interface import Learner
from hyperloom.learners.texts.hypergat import HyperGATLearner
from hyperloom.learners.texts.svm import SVMLearner
from hyperloom.settings.texts import AutoTextSettings, HyperGATSettings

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

    return Blend(lambda *_: PLANS, member)
