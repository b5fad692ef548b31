"""How good the model is and what helped, in words that the terminal and the page share."""

from typing import TYPE_CHECKING, Any, NamedTuple

from hyperloom.errors import counted
from hyperloom.io.tables import listed
from hyperloom.report.scores import TITLES, score_text
from hyperloom.report.wording import source_names

if TYPE_CHECKING:
    from hyperloom.model import Model

_HEADLINES = {
    "accuracy": "The model is right on {score} of {rows}",
    "mae": "The model is off by {score} on average, on {rows}",
}
_MEANINGS = {
    "r2": "R² is 1 for exact answers, and 0 for answering the average every time.",
    "rmse": "RMSE is a typical size of the error, in which large errors count more.",
    "macro_ap": "Macro AP is 100% if, for every tag, the rows that have it are ranked first.",
    "macro_f1": "Macro F1 counts misses and false alarms, and gives a rare label an equal say.",
    "micro_f1": "Micro F1 counts the misses and false alarms of all tags together.",
    "balanced_accuracy": "Balanced accuracy is the accuracy within each class, averaged.",
    "log_loss": "Log loss is 0 for sure and right answers, and grows with sure and wrong ones.",
    "auc": "The AUC is the chance that the model tells a row of a class from a row of another: "
    "0.5 is guessing.",
}
_BEAT = {
    1: "The model beat the baseline",
    0: "No clear gain over the baseline",
    -1: "The baseline did better than the model",
}
_HELPED = {1: "{Them} helped", 0: "No clear gain from {them}", -1: "{Them} did harm"}


class Verdict(NamedTuple):
    """A `headline` and its `reasons`. The `sign` is 1 for good news, -1 for bad and 0 for none."""

    sign: int
    headline: str
    reasons: list[str]


def verdict(model: "Model", metrics: dict[str, Any]) -> Verdict:
    """Put ``metrics.json`` into words. A difference that chance explains counts as none."""
    warnings = _giveaways(metrics["giveaways"])
    if (baseline := metrics["baseline"]) is None:
        cure = "It takes more labelled rows, such as three in a class, or a --split."
        return Verdict(0, "There is no held-out score", [cure, *warnings])
    metric, scores, on_test = metrics["metric"], metrics[baseline["on"]], baseline["on"] == "test"
    rows = counted(scores["rows"], "test row" if on_test else "held-out row")
    how = [metrics["hold_out"]] if metrics["validation"] else []
    if on_test:
        how = [f"To choose its settings, {line[0].lower()}{line[1:]}" for line in how]
    elif "members" not in metrics and "as new rows" not in how[0]:
        how[0] += " They also chose the model's settings, which flatters it a little."
    if count := metrics.get("later_rows"):
        how.append(f"After the fit, it answered {counted(count, 'later row')} as new.")
    if scores[metric] is None:
        cause = f"Their labels are too few or too alike to work out the {TITLES[metric]}."
        return Verdict(0, f"There is no score for {rows}", [cause, *warnings, *how])

    reasons = [*warnings]
    if metric == "auc" and model.task.metric != "auc":
        reasons.append("One class has over 80% of the labels, so accuracy says little.")
    if metric in _MEANINGS:
        reasons.append(_MEANINGS[metric])
    lead = metrics["gain"]["over_baseline"]
    reasons.append(
        f"{_BEAT[_sign(lead)]}. That is {_baseline(model, baseline['name'])}, and scores "
        f"{score_text(metric, baseline[metric])} on the same rows. {_difference(lead, metric)}"
    )
    reasons += _groups(model, metrics)
    headline = _HEADLINES.get(metric, "The model's {title} is {score} on {rows}").format(
        title=TITLES[metric], score=score_text(metric, scores[metric]), rows=rows
    )
    return Verdict(0 if warnings else _sign(lead), headline, [*reasons, *how])


def _number(value: float, metric: str) -> str:
    """Write a difference of scores, in points where those are percentages."""
    return score_text(metric, value).removesuffix("%")


def _sign(found: dict[str, Any]) -> int:
    return 0 if found["low"] is None else (found["low"] > 0) - (found["high"] < 0)


def _difference(found: dict[str, Any], metric: str, subject: str = "The model is") -> str:
    if found["gain"] is None:
        return "The rows are too few or too alike to compare."
    unit = " points" * score_text(metric, 0).endswith("%")
    side = "behind" if found["gain"] < 0 else "ahead"
    size = f"{_number(abs(found['gain']), metric)}{unit} {side}" if found["gain"] else "level"
    if found["low"] is None:
        return f"{subject} {size}, on too few rows or groups to rule out chance."
    ends = sorted(end if side == "ahead" else -end for end in (found["low"], found["high"]))
    return f"{subject} {size} (95% interval {' to '.join(_number(end, metric) for end in ends)})."


def _baseline(model: "Model", name: str) -> str:
    if "regression" not in name and "TF-IDF" not in name:
        return f"{name} for every row, since no linear model did better"
    if model.reads_texts:
        return name
    inputs = ["columns"] * bool(model.context.views.matrices)
    inputs += ["groups"] * bool(model.context.structure.given_groups)
    return f"{name} on the same {' and '.join(inputs)}"


def _groups(model: "Model", metrics: dict[str, Any]) -> list[str]:
    names = source_names(model)
    them = " and ".join(names[one] for one in ("given", "built") if one in names) or "similar rows"
    them = them.replace("groups", "the groups")
    if (found := metrics["gain"]["from_groups"]) is None:
        advice = f"Fit with --model auto to test whether {them} help."
        return [] if "members" in metrics else [advice]
    elsewhere = metrics["test"] and not model.featureless
    where = f" on {counted(found['rows'], 'held-out row')}" if elsewhere else ""
    subject = f"Compared with itself without them{where}, the model is"
    if model.featureless:
        subject = "They are all that the model reads. Compared with a guess, it is"
    answer = _HELPED[_sign(found)].format(them=them, Them=them.capitalize())
    return [f"{answer}. {_difference(found, metrics['metric'], subject)}{_still_read(model)}"]


def _still_read(model: "Model") -> str:
    """Say what of other rows the side without groups reads, since that narrows the gap."""
    summary = model.fitted.summary
    read = {source for name in summary.plain_members for source in summary.member_sources[name]}
    if "values" in read & source_names(model).keys():
        return " Either way, it learns from rows that share a value in a column."
    return ""


def _giveaways(names: list[str]) -> list[str]:
    if not names:
        return []
    columns = f"The column {listed(names)}" if len(names) == 1 else f"Each of {listed(names)}"
    return [
        f"{columns} gives the label away: it alone predicts nearly every row. If it is not known "
        "before the label is, this score will not hold, so leave it out with --ignore."
    ]
