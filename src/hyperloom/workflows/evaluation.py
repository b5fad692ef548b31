"""The scores in ``metrics.json``, with the tests behind the verdict."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.learners.baseline import GUESS, node_baseline, text_baseline
from hyperloom.model import Model
from hyperloom.report.judged import Judged
from hyperloom.tasks import Split, Task
from hyperloom.tasks.comparison import compare
from hyperloom.tasks.giveaways import giveaways
from hyperloom.tasks.scores import LOWER_IS_BETTER
from hyperloom.workflows.later_rows import LaterRows

_LOPSIDED = 0.8


def evaluate(
    model: Model,
    labels: np.ndarray,
    test: np.ndarray,
    columns: Iterable[pd.Series] = (),
    later: LaterRows | None = None,
) -> tuple[dict[str, Any], Judged]:
    """Score the model, and compare it on the test rows or else on the validation rows.

    `labels` and `test` go by the table, whose rows are the fitted and the `later` ones. `columns`
    are the fitted rows' inputs, among which one may give the label away.
    """
    if later is not None:
        labels, test = labels[later.order], np.argsort(later.order)[test]
    task, validation = model.task, model.labels.validation
    known = model.trained_on._replace(
        task=_judging_task(model),
        train=np.flatnonzero(task.labelled(model.labels.targets)),
        units=validation.units,
        times=validation.times,
    )
    metrics: dict[str, Any] = {
        "task": task.kind,
        "metric": known.task.metric,
        "hold_out": validation.reason,
        "validation": None,
        "test": None,
        "baseline": None,
        "gain": {"over_baseline": None, "from_groups": None},
        "giveaways": giveaways(columns, known),
    }
    if later is not None:
        metrics["later_rows"] = len(later.rows)
    if model.validation_scores:
        metrics["validation"] = model.validation_scores | {"rows": len(validation.rows)}

    if len(test):
        answered = model.rows.outputs if later is None else later.after(model.rows.outputs)
        judged = Judged.of(task, test, labels, answered.prediction[test])
        judged = judged._replace(later_ids=() if later is None else later.ids)
        metrics["test"] = task.scores(judged.truth, judged.prediction) | {"rows": len(test)}
        split = _with_test_rows(known._replace(train=model.trained_on.train), judged, later)
        folds = [split]
    else:
        judged = Judged.of(task, validation.rows, labels, validation.prediction)
        if not len(judged.rows):
            return metrics, judged
        split = known._replace(validation=judged.rows)
        folds = [split._replace(train=model.trained_on.train)]
        if model.labels.refitted:
            folds = [known.before(rows) for rows in validation.folds]

    # The baseline learns from the same labels as the model that gave the score beside it.
    names, parts = zip(*(_baseline(model, fold, later) for fold in folds), strict=True)
    plain, is_guess = _or_guess(task.adjust(np.vstack(parts)), split)
    part = "test" if len(test) else "validation"
    name = GUESS[task.kind] if is_guess else names[0]
    metrics["baseline"] = task.scores(judged.truth, plain) | {"name": name, "on": part}
    if task.kind == "class":
        right, plain_right = judged.answers == judged.truth, task.decisions(plain) == judged.truth
        metrics["baseline"]["only_model_right"] = int((right & ~plain_right).sum())
        metrics["baseline"]["only_baseline_right"] = int((plain_right & ~right).sum())

    score = metrics[part][split.task.metric]
    score = score and (-score if split.task.metric in LOWER_IS_BETTER else score)
    gain = metrics["gain"]
    gain["over_baseline"] = compare(split, judged.prediction, plain, score)._asdict()
    if model.featureless:
        gain["from_groups"] = compare(split, judged.prediction, _guess(split), score)._asdict()
    elif validation.ablation is not None:
        rows, full, without = validation.ablation
        split = known._replace(validation=rows)
        without = _or_guess(task.adjust(without), split)[0]
        gain["from_groups"] = compare(split, task.adjust(full), without)._asdict()
    return metrics, judged


def _judging_task(model: Model) -> Task:
    """Where nearly all rows have one class, answering it every time would pass for accuracy."""
    task = model.task
    if task.kind == "class" and task.n_outputs == 2 and vars(model.settings)["scoring"] is None:
        targets = model.labels.targets
        if (
            task.as_matrix(targets[task.labelled(targets)]).mean(axis=0, dtype=float).max()
            > _LOPSIDED
        ):
            return replace(task, metric="auc")
    return task


def _with_test_rows(split: Split, test: Judged, later: LaterRows | None) -> Split:
    """Return the split that validates on the test rows, with their labels."""
    targets, units, times = split.targets.copy(), split.units, split.times
    if later is not None:
        targets = np.concatenate([targets, targets[:1].repeat(len(later.rows), axis=0)])
        units, times = later.units, later.times
    targets[test.rows] = test.truth
    return split._replace(targets=targets, validation=test.rows, units=units, times=times)


def _baseline(model: Model, split: Split, later: LaterRows | None) -> tuple[str, np.ndarray]:
    context, new = model.context, later if len(split.targets) > len(model.rows.ids) else None
    if model.reads_texts:
        return text_baseline(np.append(context.texts, new.X) if new else context.texts, split)
    views, given = context.views, context.structure.given_groups
    memberships = context.structure.hypergraph.incidence()[:, : given[-1].stop] if given else None
    if new:
        matrices = {n: _stacked(x, new.read.matrices[n]) for n, x in views.matrices.items()}
        views = replace(views, matrices=matrices)
        if given:
            memberships = _stacked(memberships, sp.hstack([*new.read.memberships.values()]))
    return node_baseline(views, split, memberships)


def _stacked(top: Any, bottom: Any) -> Any:
    return sp.vstack([top, bottom], format="csr") if sp.issparse(top) else np.vstack([top, bottom])


def _guess(split: Split) -> np.ndarray:
    # One answer for all folds: the most frequent class outside a fold tends to be rare inside it.
    return split.task.adjust(np.tile(split.mean(), (len(split.validation), 1)))


def _or_guess(prediction: np.ndarray, split: Split) -> tuple[np.ndarray, bool]:
    """Replace a rival that does worse than a guess, or a model that guesses would beat it."""
    truth, guess = split.targets[split.validation], _guess(split)
    worse = split.task.score(truth, prediction) < split.task.score(truth, guess)
    return guess if worse else prediction, worse
