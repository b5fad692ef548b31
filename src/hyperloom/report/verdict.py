"""Whether the hypergraph helped, in words that the terminal and the page share."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from scipy.special import bdtr, ndtr

from hyperloom.errors import counted

if TYPE_CHECKING:
    from hyperloom.model import Model

_CHANCE = 0.05
_HELPED = {
    1: "The hypergraph helped",
    0: "No clear gain from the hypergraph",
    -1: "The hypergraph did not help",
}
_BEAT = {
    1: "The hypergraph model beat the baseline",
    0: "No clear gain over the baseline",
    -1: "The baseline beat the hypergraph model",
}
_BEAT_OTHERWISE = {
    0: "The model beat the baseline; the hypergraph's part is unclear",
    -1: "The model beat the baseline, but not thanks to the hypergraph",
}


class Verdict(NamedTuple):
    """A `headline` and its `reasons`. The `sign` is 1 for good news, -1 for bad and 0 for none."""

    sign: int
    headline: str
    reasons: list[str]


def verdict(model: "Model", metrics: dict[str, Any]) -> Verdict:
    """Judge the scores of ``metrics.json``. A difference that chance explains counts as none."""
    if (baseline := metrics["baseline"]) is None:
        cure = "It takes three labelled rows in a class, or a --split."
        return Verdict(0, "There is no held-out score", [cure])
    lead, reasons = _against_baseline(metrics[baseline["on"]], baseline)
    if baseline["on"] == "validation" and "members" not in metrics:
        reasons.append("The model was also tuned on these rows, which flatters it a little.")
    if model.featureless:
        reasons.append("The model read no features, so all it knows comes from the hypergraph.")
        return Verdict(lead, _HELPED[lead], reasons)
    if "members" not in metrics:
        reasons.append("--model auto would weigh models with and without the hypergraph.")
        return Verdict(lead, _BEAT[lead], reasons)

    gain, reason = _among_members(metrics, model.fitted.summary.plain_members)
    # A blend can beat the baseline with a forest alone, and a member's gain can fail the test rows.
    if lead > 0 and gain <= 0:
        return Verdict(0, _BEAT_OTHERWISE[gain], [*reasons, reason])
    sign = gain if gain <= 0 or lead > 0 else 0
    return Verdict(sign, _HELPED[sign], [*reasons, reason])


def _against_baseline(score: dict[str, Any], baseline: dict[str, Any]) -> tuple[int, list[str]]:
    """Apply McNemar's exact test: only the rows that just one of the two gets right can tell."""
    wins, losses = baseline["only_model_right"], baseline["only_baseline_right"]
    sign = _sign(wins - losses, 2 * bdtr(min(wins, losses), wins + losses, 0.5))
    rows = counted(score["rows"], "test row" if baseline["on"] == "test" else "held-out row")
    return sign, [
        f"The model is right on {score['accuracy']:.1%} of {rows}, and the baseline "
        f"({baseline['name']}) on {baseline['accuracy']:.1%} of the same rows. "
        + _gap(score["accuracy"] - baseline["accuracy"], sign)
    ]


def _among_members(metrics: dict[str, Any], plain: Sequence[str]) -> tuple[int, str]:
    """Compare the best members as if on separate rows, which errs towards finding no gain."""
    members, validation = metrics["members"], metrics["validation"]
    if validation is None:
        return 0, "No rows were held out to compare its members with and without hyperedges."
    best = {
        name not in plain: found["accuracy"]
        for name, found in sorted(members.items(), key=lambda item: item[1]["accuracy"])
    }
    if True not in best:
        return 0, "No member that reads hyperedges was tried."
    gap, mean = best[True] - best[False], (best[True] + best[False]) / 2
    error = math.sqrt(2 * mean * (1 - mean) / validation["rows"])
    sign = _sign(gap, 2 * ndtr(-abs(gap) / (error or 1)))
    return sign, (
        f"On {counted(validation['rows'], 'held-out row')}, its best member with hyperedges scores "
        f"{best[True]:.1%}, and its best without {best[False]:.1%}. {_gap(gap, sign)}"
    )


def _sign(difference: float, p_value: float) -> int:
    return int(math.copysign(1, difference)) if p_value < _CHANCE else 0


def _gap(gap: float, sign: int) -> str:
    if not gap:
        return "That is a tie."
    size = "more than chance would explain" if sign else "small enough to be chance"
    return f"That {'lead' if gap > 0 else 'shortfall'} is {size}."
