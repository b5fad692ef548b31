import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from hyperloom.cli import launch, process
from hyperloom.cli.app import app
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import NodeClassifier, TextClassifier
from hyperloom.settings import NODE_MODELS, SETTINGS, TEXT_MODELS

FIT = "fit a.csv --label y --out run"
MODEL = Path(__file__).parents[1] / "fixtures" / "auto.v1.safetensors"
OWN = {name: model for name, model in MODELS.items() if model.__module__.startswith("hyperloom.")}


@pytest.fixture
def start(tmp_path):
    """Run a command in a new process. Return its status, output and imported packages."""
    (tmp_path / "a.csv").write_text("node,group\na,x\nb,x\n")
    np.save(tmp_path / "a.npy", np.eye(2))

    def run(line, *more):
        command = [sys.executable, "-X", "importtime", "-m", "hyperloom", *line.split(), *more]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        lines = [one for one in done.stderr.splitlines() if one.startswith("import time:")]
        packages = {one.split("|")[-1].strip().partition(".")[0] for one in lines}
        assert "typer" in packages
        return done.returncode, done.stdout + done.stderr.split(lines[-1])[-1], packages

    return run


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        ("--help", 0, "Commands:"),
        ("--version", 0, "hyperloom 0."),
        *((f"{one.callback.__name__} --help", 0, "Usage:") for one in app.registered_commands),
        ("fit a.csv --out run", 2, "Missing option '--label'"),
        (f"{FIT} --model hgn", 2, "Did you mean 'hgnn'?"),
        (f"{FIT} --model hypergat", 2, "--text COL"),
        (f"{FIT} --set hidden", 2, "must have the form KEY=VALUE"),
        (f"{FIT} --set hiden=3 --model HGNN", 2, "no hgnn keyword 'hiden'. Did you mean 'hidden'?"),
        (f"{FIT} --set hidden=0", 2, "hidden must be a whole number of 1 or more"),
        (f"{FIT} --text node --set hidden=3", 2, "no auto-text keyword 'hidden'"),
        ("embed a.csv --out run --set dims=3", 2, "Did you mean 'dim'?"),
        (f"{FIT} --members b.csv:who,what", 2, "b.csv does not exist"),
        (f"{FIT} --view photo=b.npy", 2, "b.npy does not exist"),
        ("embed b.csv --out run", 2, "b.csv does not exist"),
        ("predict run a.csv --out b.csv", 2, "run does not exist"),
        ("inspect b.csv", 2, "b.csv does not exist"),
        ("convert b.csv b.json", 2, "b.csv does not exist"),
    ],
)
def test_help_and_usage_errors_import_nothing_heavy(start, line, status, words):
    found, output, packages = start(line)
    assert found == status
    assert words in output
    assert not packages & {"numpy", "pandas", "pyarrow", "rich", "sklearn", "torch"}


@pytest.mark.parametrize(
    "words", [("convert a.csv a.json",), ("inspect a.csv",), ("inspect a.npy",), ("inspect", MODEL)]
)
def test_inspect_and_convert_need_no_torch(start, words):
    status, _, packages = start(*words)
    assert status == 0
    assert not packages & {"numba", "sklearn", "torch"}


@pytest.mark.parametrize(
    ("line", "status"),
    [("reproduce", 0), ("reproduce hgnn-kora", 2), ("reproduce auto-cora --recipe paper", 2)],
)
def test_experiments_are_listed_and_refused_without_torch(start, line, status):
    found, output, packages = start(line)
    assert (found, "hgnn-cora" in output) == (status, True)
    assert not packages & {"numba", "torch"}


def as_process(rank, line, monkeypatch):
    monkeypatch.setattr(launch, "rank", lambda: rank)
    for command in app.registered_commands:
        monkeypatch.setattr(command, "cls", process._CheckedCommand)
    return CliRunner().invoke(app, line.split())


def test_a_follower_says_that_it_does_nothing(monkeypatch):
    result = as_process(1, "predict run a.csv --out b.csv", monkeypatch)
    assert (result.exit_code, result.stderr) == (
        0,
        "Note: RANK is 1, and only rank 0 runs predict.\n",
    )


def test_the_settings_agree_with_the_estimators():
    for base, names in ((NodeClassifier, {*NODE_MODELS, "module"}), (TextClassifier, TEXT_MODELS)):
        assert set(names) == {name for name, model in OWN.items() if issubclass(model, base)}
    for name, settings in SETTINGS.items():
        assert vars(settings()) == MODELS[name]().get_params()
