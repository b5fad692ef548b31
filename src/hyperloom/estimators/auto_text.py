"""The default model for texts: a blend of linear models and HyperGAT."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import softmax

from hyperloom.errors import counted, notify
from hyperloom.estimators.blending import FLOOR, Blend, Trial
from hyperloom.estimators.classifier import Answers
from hyperloom.estimators.settings import one_of, setting, settings
from hyperloom.estimators.text import TextClassifier
from hyperloom.estimators.text_members import Credit, HyperGATMember, LinearMember
from hyperloom.text.explanation import Explanation, Sentence, Word
from hyperloom.text.grams import Reading
from hyperloom.text.tokens import Tokens, sentences, tokenize
from hyperloom.text.vocabulary import STEMMERS
from hyperloom.training.full_batch import Supervision

_LINEAR = {
    "naive-bayes svm, words": ("terms", True),
    "svm, opening words stressed": ("openings", False),
    "naive-bayes svm, word pairs": ("pairs", True),
    "svm, runs of letters": ("letters", False),
}
"""Each linear member's kind of features and whether naive Bayes scales them, cheapest first."""
_HYPERGAT = "hypergat"
_PATH_STEPS = 256


@settings
class AutoTextClassifier(Blend, TextClassifier, name="auto-text"):
    """Trains linear models and HyperGAT on texts, and blends them.

    The weights come from held-out labels, and `leaderboard_` shows them beside each member's
    score. It takes the keywords of `Blend`. `embedding_` is HyperGAT's, or the first member's
    logits if the time limit left HyperGAT out.

    Parameters
    ----------
    stemmer : a Snowball language, such as "english" or "french", or None

    Examples
    --------
    >>> texts = ["The invoice is wrong.", "Refund my invoice!", "The app crashes.", "App froze."]
    >>> model = AutoTextClassifier().fit(texts, ["billing", "billing", "tech", "tech"])
    >>> why = model.explain("Where are the invoices?")
    >>> why.prediction, why.words[0].word
    ('billing', 'invoices')
    """

    stemmer: str | None = setting("english", one_of(*STEMMERS, None))

    def _fit(self, X: Any, y: Any, validation: Any) -> None:
        self._start_clock()
        super()._fit(X, y, validation)

    def _learn(self, tokens: Tokens, given: Supervision, refits: bool) -> None:
        reading = Reading(tokens, self.stemmer)
        members = {name: self._member(name) for name in [*_LINEAR, _HYPERGAT]}

        def attempt(member: Any, trial: Trial) -> np.ndarray:
            member.learn(reading, trial.given)
            if not len(trial.judged):
                return np.empty((0, len(self.classes_)))
            return member.answer(reading, trial.judged).probabilities

        self._compete(members, given, refits, attempt)
        self.embedder_ = _HYPERGAT if _HYPERGAT in self.standings_ else next(iter(members))
        self.n_epochs_ = getattr(members[_HYPERGAT], "n_epochs_", 0)
        self._members = {name: members[name] for name in [*self.weights_, self.embedder_]}
        for name, member in self._members.items():
            if refits and self._has_time_for(name):
                member._deadline = self._deadline
                member.learn(reading, given.without_validation(), refit=True)
        self.blank_ = _probabilities(self._ask(Reading(tokenize([""]), self.stemmer)))

    def _member(self, name: str) -> Any:
        if name in _LINEAR:
            return LinearMember(*_LINEAR[name], len(self.classes_), self.seed_)
        member = HyperGATMember(stemmer=self.stemmer, device=self.device)
        member.classes_, member.seed_ = self.classes_, self.seed_
        return member

    def _answer(self, tokens: Tokens) -> Answers:
        answers = self._ask(Reading(tokens, self.stemmer))
        probabilities = self._blend(_probabilities(answers))
        if blank := int((abs(probabilities - self._blend(self.blank_)).max(axis=1) < 1e-6).sum()):
            notify(f"{counted(blank, 'text')} without a known word got one default answer.")
        return Answers(probabilities, answers[self.embedder_].embedding)

    def _ask(self, reading: Reading) -> dict[str, Answers]:
        self._members[self.embedder_].device = self.device
        return {name: member.answer(reading) for name, member in self._members.items()}

    def _explain(self, tokens: Tokens) -> Explanation:
        reading = Reading(tokens, self.stemmer)
        found = _probabilities(self._ask(reading))
        (probabilities,) = self._blend(found)
        best = int(probabilities.argmax())
        credits = [
            self._members[name].credit(reading, slopes)
            for name, slopes in self._slopes(found, best).items()
        ]
        prediction = self.classes_.tolist()[best]
        return Explanation(prediction, float(probabilities[best]), *_evidence(reading, credits))

    def _slopes(self, found: Mapping[str, np.ndarray], best: int) -> dict[str, np.ndarray]:
        """Return how each member's logits move the blend's log-odds of class `best`.

        These are mean gradients on the straight way from an empty text's logits to this text's
        (Sundararajan et al., ICML 2017). At the end alone, a sure member would get no credit.
        """
        along = (np.arange(_PATH_STEPS)[:, None] + 0.5) / _PATH_STEPS
        path = {}
        for name in self.weights_:
            start, end = np.log(self.blank_[name]), np.log(found[name])
            path[name] = softmax(start + along * (end - start), axis=1)
        # The log-odds rise with this class's logit, and fall with its rivals', by their shares.
        contrast = -self._blend(path)
        contrast[:, best] = 0
        contrast /= -contrast.sum(axis=1, keepdims=True)
        contrast[:, best] = 1
        slopes = {}
        for name, p in path.items():
            pull = self.weights_[name] * contrast * p / (p + FLOOR)
            slopes[name] = (pull - p * pull.sum(axis=1, keepdims=True)).mean(axis=0)
        return slopes

    def _state(self) -> dict[str, Any]:
        members = {name: member._state() for name, member in self._members.items()}
        return super()._state() | {"members": members}

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore({key: value for key, value in state.items() if key != "members"})
        self._members = {name: self._member(name) for name in state["members"]}
        for name, member in self._members.items():
            member._restore(state["members"][name])


def _probabilities(answers: Mapping[str, Answers]) -> dict[str, np.ndarray]:
    return {name: found.probabilities for name, found in answers.items()}


def _evidence(reading: Reading, credits: list[Credit]) -> tuple[list[Any], list[Any], list[Any]]:
    """Add up the members' credits by term and by sentence, strongest first."""
    tokens, term_of = reading.tokens, reading.terms.features.indices
    by_word, by_sentence, topics = zip(*credits, strict=True)
    forms: dict[int, list[str]] = {}
    for word in np.argsort(-tokens.counts.sum(axis=0), kind="stable"):
        forms.setdefault(term_of[word], []).append(tokens.words[word])
    by_term = np.bincount(term_of, sum(by_word))
    words = [Word(some[0], float(by_term[t]), some) for t, some in forms.items() if by_term[t]]
    written = zip(sentences(tokens.texts[0]), np.sum(by_sentence, axis=0).tolist(), strict=True)
    passages = [Sentence(text, weight, i) for i, (text, weight) in enumerate(written) if weight]
    for items in (words, passages):
        items.sort(key=lambda item: -item.weight)
    return words, passages, [topic for some in topics for topic in some]
