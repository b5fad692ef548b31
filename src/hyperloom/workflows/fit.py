"""The work of ``hyperloom fit``, and `hyperloom.fit`, its front in Python."""

import time
import warnings
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hyperloom.arrays import entry_rows
from hyperloom.errors import InputError, Notice, notify
from hyperloom.io.files import remembering_pipes
from hyperloom.io.hypergraphs.structure import group_by
from hyperloom.io.tables import Table
from hyperloom.io.tables.labels import read_split
from hyperloom.io.tables.targets import TASK_NAMES, read_target
from hyperloom.io.tables.values import read_features
from hyperloom.report.judged import Judged
from hyperloom.report.listings import DOUBTED, ERRORS, TO_LABEL
from hyperloom.workflows.choices import choose, choose_model
from hyperloom.workflows.in_memory import take_sources
from hyperloom.workflows.inputs import Inputs, open_table, read_inputs, read_texts
from hyperloom.workflows.later_rows import LaterRows, fit_on_earlier_rows
from hyperloom.workflows.new_rows import answer, read_new_rows
from hyperloom.workflows.result import Result, led_by_ids, record_inputs, vector_table
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators.predictors import Predictor
    from hyperloom.learners.interface import Outputs
    from hyperloom.model import Model
    from hyperloom.report.presentations.interface import Sections


class FitOptions(NamedTuple):
    """The options of `fit` that neither name a source nor are keywords of the model."""

    label: str
    task: str | None = None
    metric: str | None = None
    unlabeled: str | None = None
    split: str | None = None
    split_by: str | None = None
    time: str | None = None
    text: str | None = None
    model: str = "auto"
    out: str | PathLike[str] | None = None
    force: bool = False
    resume: bool = False
    checkpoint_every: float = 10


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """What `fit` returns. In a notebook it shows the report.

    Attributes
    ----------
    predictions : DataFrame
        The columns of ``predictions.csv``. Ids and classes are text, as in a file.
    metrics : dict
        The content of ``metrics.json``.
    model : estimator
    """

    model: "Predictor"
    judged: Judged
    marks: np.ndarray
    """What ``--split`` says of each row."""
    later: LaterRows | None
    data_note: str = ""
    """What a reader of the page must know of the data, such as that it is generated."""

    command = "fit"
    table_files = ("predictions.csv", "predictions.parquet", "embeddings.parquet")
    list_files = (TO_LABEL, DOUBTED, ERRORS)

    @cached_property
    def predictions(self) -> pd.DataFrame:
        return self._answers()

    def predict(
        self, table: Any, no_structure: bool = False, separate: bool = False, **options: Any
    ) -> pd.DataFrame:
        """Answer for new rows, as ``hyperloom predict`` does.

        The inputs are as for `fit`, and one row may be a dict.
        """
        table = pd.DataFrame([table]) if isinstance(table, dict) else table
        if isinstance(table, pd.DataFrame) and self.fitted.source["id"] in table:
            options.setdefault("id", self.fitted.source["id"])
        sources = take_sources(table, options)
        if options:
            raise InputError(f"predict has no keyword {next(iter(options))!r}.")
        with remembering_pipes():
            opened = open_table(sources, with_structure=not no_structure)
            rows = read_new_rows(self.model.model_, *opened, no_structure, separate=separate)
            return answer(self.model, rows)

    def tables(self) -> list[pd.DataFrame]:
        answers, vectors = self._answers(), self._outputs.embedding
        return [answers, answers.assign(**self._held_out()), vector_table(self.inputs.ids, vectors)]

    def lists(self) -> dict[str, pd.DataFrame]:
        """Return the tables of rows to act on, by the name of their file.

        They are ``worst-errors.csv`` and, for classes, ``label-next.csv`` and
        ``doubted-labels.csv``. The most pressing row comes first.
        """
        return {name: found.table.copy() for name, found in self._sections.lists.items()}

    def page(self) -> str:
        from hyperloom.report.page import fit_page

        found = (self.fitted, self.metrics, self.judged, self._sections)
        return fit_page(self.inputs.name, self.reading, *found, self.data_note)

    @cached_property
    def _sections(self) -> "Sections":
        from hyperloom.report.presentations import presentation

        return presentation(self.fitted).sections(self.judged)

    def _answers(self) -> pd.DataFrame:
        return led_by_ids(self.inputs.ids, self.fitted.task.table(self._outputs.prediction))

    @property
    def _outputs(self) -> "Outputs":
        fitted = self.fitted.rows.outputs
        return fitted if self.later is None else self.later.in_table_order(fitted)

    def _held_out(self) -> dict[str, Any]:
        """Return each row's role, and the answer that it got without its own label, if any."""
        task, (targets, validation, *_) = self.fitted.task, self.fitted.labels
        place = np.arange(len(targets)) if self.later is None else self.later.order
        roles = np.where(self.marks == "test", "test", "unlabelled").astype(object)
        roles[place[np.flatnonzero(task.labelled(targets))]] = "train"
        roles[place[validation.rows]] = "val"
        rows, prediction = validation.rows, validation.prediction
        if self.metrics["test"]:
            rows = np.append(rows, self.judged.rows)
            prediction = np.vstack([prediction, self.judged.prediction])
        answers = task.table(prediction)["prediction"].set_axis(place[rows])
        return {"role": roles, "held_out": answers.reindex(range(len(roles))).array}

    def __repr__(self) -> str:
        from hyperloom.report.presentations import overview
        from hyperloom.report.scores import TITLES, score_text

        metric, parts = self.metrics["metric"], [overview(self.fitted)]
        for part in ("validation", "test"):
            if score := score_text(metric, (self.metrics[part] or {}).get(metric)):
                parts.append(f"{part} {TITLES[metric]} {score}")
        return f"FitResult({self.fitted.name}: {'; '.join(parts)})"


def fit(table: Any, label: str, *, seed: int = 0, quiet: bool = False, **options: Any) -> FitResult:
    """Learn from a table's labelled rows and answer for all, as ``hyperloom fit`` does.

    Parameters
    ----------
    table : path or DataFrame
        Without an id column, an index that does not just count the rows gives the ids.
    label : str
        The column to predict.
    members, edges, hypergraph : optional
        Each is a path, a DataFrame or array of pairs, a sparse matrix in the table's order, or a
        `Hypergraph`. Give several as a list, or as a dict by name.
    views : dict, optional
        By name: a path, a DataFrame that is joined by id, or a matrix in the table's order.
    quiet : bool
        Give no notices. ``verbose=True`` shows the progress.
    **options
        Any other option of the command, such as ``task``, ``split``, ``model`` or ``out``, and
        any keyword of the model. Those whose names an option has go into the dict ``set``.

    Examples
    --------
    >>> kinds = ["low", None, None, None, None, "high"]
    >>> result = fit(pd.DataFrame({"x": [0, 0.1, 0.2, 5, 5.1, 5.2], "kind": kinds}), label="kind")
    >>> result.predictions["prediction"].tolist()
    ['low', 'low', 'low', 'high', 'high', 'high']
    """
    if table is None:
        raise InputError("fit needs a table with the labels: a path or a DataFrame.")
    sources = take_sources(table, options)
    own = {name: options.pop(name) for name in FitOptions._fields if name in options}
    changes = options.pop("set", {})
    silence = warnings.catch_warnings(action="ignore", category=Notice)
    with remembering_pipes(), silence if quiet else nullcontext():
        keywords = {"random_state": seed} | options | changes
        result = fit_sources(sources, FitOptions(str(label), **own), keywords)
        for repair in result.inputs.repairs:
            notify(repair)
    return result


def fit_sources(sources: Sources, options: FitOptions, keywords: dict[str, Any]) -> FitResult:
    """Read, fit and score. With `options.out`, also write the results there, all or nothing."""
    out = options.out
    with FitResult.folder(out, options.force, sources) if out else nullcontext() as folder:
        table, sources = open_table(sources, with_structure=options.text is None)
        roles = _column_roles(table, options)
        unlabeled = None if options.unlabeled is None else str(options.unlabeled)
        task = options.task and choose(options.task, TASK_NAMES, "task")
        task, labels = read_target(table, options.label, task, unlabeled)
        split = read_split(table, options.split) if options.split else np.full(len(table), "")
        # Texts that are linked, or stand beside other sources, are nodes.
        beside = sources.has_structure or sources.views or sources.encoders or sources.columns
        of_texts = options.text is not None and (not beside or options.model == "hypergat")
        inputs = (read_texts if of_texts else read_inputs)(table, sources, roles)
        test, validation = _marked_rows(table.name, split, pd.notna(labels))
        hold_out = _hold_out(table, options, inputs.ids, validation)
        y = pd.Series(labels, inputs.ids, labels.dtype, table.find(options.label), copy=True)
        y[split == "test"] = None

        # torch is imported only now, so that a fault in a file is reported at once.
        from hyperloom.training.checkpoints import checkpoints
        from hyperloom.workflows.evaluation import evaluate

        model = _estimator(options, task, of_texts, {**inputs.keywords, **keywords})
        # Beside the folder, which gets its results all at once or not at all.
        path = f"{Path(out or '').resolve()}.checkpoint"
        saving = checkpoints(path, options.checkpoint_every, options.resume, options.force)
        with saving if out else nullcontext():
            start = time.perf_counter()
            later = None
            if options.time is None:
                structure = {} if inputs.hypergraph is None else {"hypergraph": inputs.hypergraph}
                model.fit(inputs.X, y, **hold_out, **structure)
            else:
                later = fit_on_earlier_rows(model, inputs, y, split == "test", hold_out)
            metrics = {"model": model.model_name, "seconds": time.perf_counter() - start}
            rows = slice(None) if later is None else later.fitted
            fitted = record_inputs(model, inputs._replace(ids=inputs.ids[rows]))
            columns = (values.iloc[rows] for values in _input_columns(table, inputs, fitted))
            scores, judged = evaluate(fitted, labels, test, columns, later)
            if members := fitted.fitted.summary.members:
                scores["members"] = members
            result = FitResult(model, fitted, inputs, metrics | scores, judged, split, later)
            if folder:
                result.write(folder)
    return result


def _estimator(
    options: FitOptions, task: str, for_texts: bool, keywords: dict[str, Any]
) -> "Predictor":
    from hyperloom.distributed.group import current_group
    from hyperloom.estimators import MODELS, REGRESSORS
    from hyperloom.estimators.predictors import NodePredictor, Predictor, TextPredictor

    of_nodes = {name: one for name, one in MODELS.items() if issubclass(one, NodePredictor)}
    of_texts = {name: one for name, one in MODELS.items() if issubclass(one, TextPredictor)}
    name = choose_model(options.model, for_texts, of_nodes, of_texts)
    shell = (REGRESSORS if task == "number" else MODELS).get(name)
    if shell is None or not issubclass(shell, Predictor):
        raise InputError(f"The model {name} predicts no numbers. Choose another, such as auto.")
    model = shell().set_params(**{"unlabeled": None, "scoring": options.metric} | keywords)
    if current_group() and not model.recipe.distributed:
        notify(f"The model {name} trains in the first process alone. The others wait.")
    return model


def _hold_out(
    table: Table, options: FitOptions, ids: pd.Index, validation: np.ndarray
) -> dict[str, pd.Series | None]:
    """Return the keywords of the estimator's `fit` that say which rows to hold out."""
    found: dict[str, Any] = dict.fromkeys(("validation", "groups", "time"))
    if len(validation):
        found["validation"] = pd.Series(np.isin(np.arange(len(ids)), validation), ids)
    for keyword, flag, name in (
        ("groups", "--split-by", options.split_by),
        ("time", "--time", options.time),
    ):
        if name is None:
            continue
        if (column := table.column(str(name), flag)) == table.find(options.label):
            raise InputError(f"{flag} names the label, {column!r}. Name another column.")
        values = (
            _groups_of(table, column)
            if keyword == "groups"
            else read_features(table, [column])[column]
        )
        found[keyword] = values.set_axis(ids)
    return found


def _groups_of(table: Table, column: str) -> pd.Series:
    """Return a code for each row, as ``--group-by`` reads the column, or NaN for a gap."""
    incidence = group_by(table, column).incidence()
    return pd.Series(incidence.indices, entry_rows(incidence), name=column).reindex(
        range(len(table))
    )


def _input_columns(table: Table, inputs: Inputs, model: "Model") -> Iterator[pd.Series]:
    """Yield the columns with one plain value a row that the model reads."""
    frames = inputs.X.values() if isinstance(inputs.X, dict) else [inputs.X]
    encoders = [] if model.reads_texts else model.context.views.given.values()
    for frame, encoder in zip(frames, encoders, strict=False):
        plain = ("number", "code", "date", "category")
        yield from (frame[column.name] for column in encoder.columns or [] if column.kind in plain)
    for column in inputs.source.get("group_by", {}).values():
        yield table.text(column).rename(column)


def _column_roles(table: Table, options: FitOptions) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in ("label", "split", "text"):
        if (name := getattr(options, role)) is None:
            continue
        if other := roles.get(column := table.column(name, f"--{role}")):
            raise InputError(
                f"--{other} and --{role} both name {column!r}. They need a column each."
            )
        roles[column] = role
    return roles


def _marked_rows(name: str, split: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the labelled rows that --split marks as test, and as val."""
    test, validation = (np.flatnonzero(labelled & (split == part)) for part in ("test", "val"))
    if (split == "test").any() and not len(test):
        notify(f"The test rows of {name} have no labels, so there is no test score.")
    if (split == "val").any() and not len(validation):
        raise InputError(f"The val rows of {name} have no labels. Label them, or unmark them.")
    return test, validation
