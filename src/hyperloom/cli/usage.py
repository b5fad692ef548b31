"""Refuse a command line that cannot work, before pandas and torch are imported."""

import sys
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from hyperloom.cli.options import keywords, pairs
from hyperloom.errors import InputError
from hyperloom.io.files import check_file, split_spec
from hyperloom.settings import NODE_MODELS, SETTINGS, TEXT_MODELS
from hyperloom.settings.rules import check_settings
from hyperloom.workflows.choices import choose, choose_model

_MODEL_OF = {
    "fit": "auto",
    "embed": "embedder",
    "recommend": "recommender",
    "cluster": "clusterer",
    "rank": "hyperedge-predictor",
}
"""The commands that fit a model, with its name."""


def check_usage(command: str, given: Mapping[str, Any]) -> None:
    """Check the model, its keywords and the paths among a command's arguments, `given` by name."""
    changed = keywords(given.get("changes") or [])
    customised = changed or given.get("model", "auto") != "auto"
    # A program that has imported the estimators may have registered models of its own.
    if command in _MODEL_OF and customised and "hyperloom.estimators" not in sys.modules:
        _check_model(_MODEL_OF[command], given, changed)
    _check_paths(given)


def _check_model(name: str, given: Mapping[str, Any], changed: Mapping[str, Any]) -> None:
    if "model" in given:
        name = choose_model(given["model"], given["text"] is not None, NODE_MODELS, TEXT_MODELS)
    known = sorted(field.name for field in fields(SETTINGS[name]))
    for keyword in changed:
        if keyword not in known:
            choose(keyword, known, f"{name} keyword")
    check_settings(SETTINGS[name](**changed))


def _check_paths(given: Mapping[str, Any]) -> None:
    if (run := given.get("run")) and not Path(run).exists():
        raise InputError(f"{run} does not exist. Name a saved model, or a folder that fit wrote.")
    paths = [given.get("table"), given.get("source"), *(given.get("hypergraphs") or [])]
    paths += [
        str(split_spec(spec)[0]) for key in ("members", "edges") for spec in given.get(key) or []
    ]
    paths += pairs(given.get("views") or [], "--view", "NAME=FILE").values()
    # `inspect` also takes a folder of results.
    if (file := given.get("file")) and not Path(file).is_dir():
        paths.append(file)
    for path in filter(None, paths):
        check_file(Path(path))
