"""``hyperloom reproduce``."""

import json

from hyperloom.cli import options
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import counted
from hyperloom.experiments import EXPERIMENTS
from hyperloom.experiments.protocol import run
from hyperloom.workflows.choices import choose


def list_experiments(as_json: bool) -> None:
    if as_json:
        say(json.dumps(list(EXPERIMENTS)))
    else:
        say_table([[name, experiment.about] for name, experiment in EXPERIMENTS.items()], "")


def run_experiment(
    name: str, runs: int | None, variants: bool, changes: list[str], device: str, as_json: bool
) -> None:
    name = choose(name, EXPERIMENTS, "experiment")
    experiment, results = EXPERIMENTS[name], []
    runs, keywords = runs or experiment.runs, {"device": device} | options.keywords(changes)
    # With --json the lines are progress, and go to standard error.
    published = "" if experiment.published is None else f"; published {experiment.published}"
    say(
        f"{experiment.about}. Test {experiment.score} in {counted(runs, 'run')}{published}",
        error=as_json,
    )
    for result in run(experiment, runs, variants, keywords):
        results.append(result._asdict())
        say(
            f"  {result.mean:5.2f} +- {result.std:4.2f}  {result.seconds:6.2f} s a fit  "
            f"{result.name}",
            error=as_json,
        )
    if as_json:
        headline = results[0] | {"name": name, "published": experiment.published}
        say(json.dumps(headline | ({"variants": results} if results[1:] else {})))
