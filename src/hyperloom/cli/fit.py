"""``hyperloom fit``."""

import json
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hyperloom.cli import launch, options, outputs
from hyperloom.cli.inputs import open_table, read_inputs, read_texts
from hyperloom.cli.report import REPORT, write_fit_report
from hyperloom.cli.summary import print_summary
from hyperloom.errors import InputError, notify
from hyperloom.io.model_file import MODEL_FILE
from hyperloom.io.result_folder import ResultFolder, result_folder
from hyperloom.io.results import write_table
from hyperloom.io.tables import Table
from hyperloom.io.tables.labels import read_labels, read_split
from hyperloom.persist.files import ROWS_FILE

RESULTS = (
    "predictions.csv",
    "predictions.parquet",
    "embeddings.parquet",
    MODEL_FILE,
    ROWS_FILE,
    "metrics.json",
    REPORT,
)


class Roles(NamedTuple):
    """The options that take columns out of the features."""

    label: str
    unlabeled: str | None
    split: str | None
    ignore: list[str]
    text: str | None = None


def run_fit(
    files: options.Files,
    roles: Roles,
    model_name: str,
    keywords: dict[str, Any],
    changes: list[str],
    out: Path,
    force: bool,
    every: float = 10,
    resume: bool = False,
) -> tuple[str, ...]:
    """Fit, write the results all or nothing, print the summary, and return the files' names."""
    with result_folder(out, "fit", RESULTS, force, outputs.input_paths(files)) as folder:
        keywords = keywords | options.keywords(changes)
        _fit(files, roles, model_name, keywords, folder, force, every, resume)
    return RESULTS


def _fit(
    files: options.Files,
    roles: Roles,
    model_name: str,
    keywords: dict[str, Any],
    folder: ResultFolder,
    force: bool,
    every: float,
    resume: bool,
) -> None:
    table, files = open_table(files, with_structure=roles.text is None)
    used_as = _column_roles(table, roles)
    labels = read_labels(table, roles.label, roles.unlabeled)
    split = read_split(table, roles.split) if roles.split else np.full(len(table), "")
    inputs = (read_inputs if roles.text is None else read_texts)(table, files, used_as)

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.training.checkpoints import checkpoints
    from hyperloom.workflows.evaluation import evaluate

    model = _model_type(model_name, roles.text is not None)(unlabeled=None)
    model.set_params(**keywords)
    if launch.rank() is not None and not model.recipe.distributed:
        notify(f"The model {model.model_name} trains in the first process alone. The others wait.")
    labelled = pd.notna(labels)
    test, validation = (np.flatnonzero(labelled & (split == part)) for part in ("test", "val"))
    y = pd.Series(labels, inputs.ids, object, table.find(roles.label), copy=True)
    y[split == "test"] = None
    if (split == "test").any() and not len(test):
        notify(f"The test rows of {table.name} have no labels, so there is no test score.")

    if (split == "val").any() and not len(validation):
        raise InputError(
            f"The val rows of {table.name} have no labels. Label them, or unmark them."
        )

    # Beside the folder, which gets its results all at once or not at all.
    with checkpoints(f"{folder.path.resolve()}.checkpoint", every, resume, force):
        start = time.perf_counter()
        structure = {} if inputs.hypergraph is None else {"hypergraph": inputs.hypergraph}
        model.fit(inputs.X, y, validation=validation if len(validation) else None, **structure)
        seconds = time.perf_counter() - start
        fitted = model.model_ = model.model_.read_from(inputs.source, inputs.ids.to_numpy(object))
        scores, judged = evaluate(fitted, labels, test)
        metrics = {"model": model.model_name, "seconds": seconds} | scores
        if members := fitted.fitted.summary.members:
            metrics["members"] = members
        with folder.staged() as stage:
            _write_results(stage, inputs.ids, model, metrics)
            write_fit_report(stage / REPORT, table.name, inputs, fitted, metrics, judged)
    print_summary(table.name, inputs, fitted, metrics)


def _write_results(folder: Path, ids: pd.Index, model: Any, metrics: dict[str, Any]) -> None:
    answers = outputs.predictions(
        ids, model.model_.task.table(model.model_.rows.outputs.prediction)
    )
    write_table(answers, folder / "predictions.csv", exact_copy="predictions.parquet")
    write_table(answers, folder / "predictions.parquet")
    write_table(outputs.embeddings(ids, model.embedding_), folder / "embeddings.parquet")
    model.save(folder / MODEL_FILE)
    (folder / "metrics.json").write_text(json.dumps(metrics, indent=2) + "\n", "utf-8")


def _model_type(name: str, for_texts: bool) -> Any:
    from hyperloom.estimators import MODELS
    from hyperloom.estimators.predictors import NodeClassifier, TextClassifier

    node_models, text_models = (
        [known for known, model in MODELS.items() if issubclass(model, base)]
        for base in (NodeClassifier, TextClassifier)
    )
    return MODELS[options.choose_model(name, for_texts, node_models, text_models)]


def _column_roles(table: Table, roles: Roles) -> dict[str, str]:
    used_as = {table.column(name, "--ignore"): "ignored" for name in roles.ignore}
    for role, name in (("label", roles.label), ("split", roles.split), ("text", roles.text)):
        if name is None:
            continue
        column = table.column(name, f"--{role}")
        if (other := used_as.get(column, "ignored")) != "ignored":
            raise InputError(
                f"--{other} and --{role} both name {column!r}. They need a column each."
            )
        used_as[column] = role
    return used_as
