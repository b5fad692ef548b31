"""``hyperloom reproduce``."""

import json

from hyperloom.cli import options
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError, counted
from hyperloom.experiments import EXPERIMENTS
from hyperloom.experiments.protocol import Experiment, Result, run
from hyperloom.workflows.choices import choose

_RECIPES = {"ours": "hyperloom's recipe", "paper": "the paper's recipe"}


def list_experiments(recipe: str, as_json: bool) -> None:
    listed = _having(choose(recipe, _RECIPES, "recipe"))
    if as_json:
        say(json.dumps(list(listed)))
        return
    rows = [
        [name, one.about + (" (has --recipe paper)" if one.paper else "")]
        for name, one in listed.items()
    ]
    say_table(rows, "")


def run_experiment(
    name: str,
    recipe: str,
    runs: int | None,
    variants: bool,
    changes: list[str],
    device: str,
    as_json: bool,
) -> None:
    name, recipe = choose(name, EXPERIMENTS, "experiment"), choose(recipe, _RECIPES, "recipe")
    if name not in (known := _having(recipe)):
        raise InputError(
            f"The experiment {name} has no recipe from a paper. Leave out --recipe, or choose "
            f"from {', '.join(known)}."
        )
    experiment, changed, results = known[name], options.keywords(changes), []
    runs = runs or experiment.runs
    but = f", but {', '.join(changes)}" if changes else ""
    published = "" if experiment.published is None else f"; published {experiment.published}"
    # With --json the lines are progress, and go to standard error.
    say(
        f"{experiment.about}, by {_RECIPES[recipe]}{but}. "
        f"Test {experiment.score} in {counted(runs, 'run')}{published}",
        error=as_json,
    )
    for result in run(experiment, runs, variants, {"device": device} | changed):
        results.append(result)
        say(_line(result), error=as_json)
    if any(result.comparison for result in results):
        say(
            "In brackets is the difference from the last row above that has none, on the same "
            "seeds and splits" + (", with its 95% interval." if runs > 1 else "."),
            error=as_json,
        )
    if as_json:
        rows = [result.as_dict() for result in results]
        headline = rows[0] | {"name": name, "published": experiment.published, "recipe": recipe}
        headline |= {"changes": changes} if changes else {}
        say(json.dumps(headline | ({"variants": rows} if rows[1:] else {})))


def _having(recipe: str) -> dict[str, Experiment]:
    """Return the experiments that have this recipe, each set to run it."""
    if recipe == "ours":
        return EXPERIMENTS
    return {name: one._replace(trials=one.paper) for name, one in EXPERIMENTS.items() if one.paper}


def _line(result: Result) -> str:
    line = (
        f"  {result.mean:5.2f} +- {result.std:4.2f}  {result.seconds:6.2f} s a fit  {result.name}"
    )
    if result.comparison is None:
        return line
    _, difference, interval = result.comparison
    ends = f"; {interval[0]:+.2f} to {interval[1]:+.2f}" if interval else ""
    return f"{line} ({difference:+.2f}{ends})"
