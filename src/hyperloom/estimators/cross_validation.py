"""Score a model on folds of the labelled rows, with the hypergraph cut to match."""

import warnings
from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from hyperloom.data import Data, align, ids_of, take_rows
from hyperloom.errors import InputError, Notice, counted
from hyperloom.estimators.labels import read_labels
from hyperloom.estimators.predictors import NodePredictor, Predictor
from hyperloom.hypergraph import Hypergraph
from hyperloom.tasks import Regression, Split, Tagging
from hyperloom.tasks.choose_split import read_units


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    hypergraph: Hypergraph | None = None,
    cv: Any = 5,
    groups: Any = None,
    transductive: bool = False,
    seed: int = 0,
) -> pd.DataFrame:
    """Return the scores of held-out rows: one row a fold, and the columns of ``metrics.json``.

    Each fold fits a copy of `model` without the held-out rows. They are then answered as new
    nodes, with the memberships that `hypergraph` gives them. Rows without a label are in every fit.

    Parameters
    ----------
    model : classifier or regressor of hyperloom, or a Pipeline that ends in one
    X, y, hypergraph : as for the model's `fit`
    cv : int, a splitter of scikit-learn, or pairs of row positions
        A number gives that many shuffled folds, each with its share of every class.
    groups : one value per row, or the name of a column of X, optional
        Rows with the same value are held out together, such as one patient's.
    transductive : bool
        Hide only the labels of the held-out rows, and keep the rows in the fit. This scores
        `transduction_`, where the default scores `predict`.
    seed : int
        Decides the folds, where `cv` is a number.

    Examples
    --------
    >>> from hyperloom import SpreadingClassifier
    >>> clubs = Hypergraph.from_edges([[0, 1, 2, 3], [4, 5, 6, 7]])
    >>> scores = cross_validate(SpreadingClassifier(), None, list("aaaabbbb"), clubs, cv=2)
    >>> scores["accuracy"].tolist()
    [1.0, 1.0]
    """
    last = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(last, Predictor):
        raise InputError(
            "cross_validate takes a classifier or regressor of hyperloom, or a Pipeline that ends "
            f"in one, not {type(last).__name__}. For others, use scikit-learn's cross_validate."
        )
    if not isinstance(last, NodePredictor):
        if hypergraph is not None or transductive:
            raise InputError("Each text stands alone, so texts take no hypergraph or transductive.")
        X = X if isinstance(X, pd.Series | pd.DataFrame) else pd.Series(X, dtype=object)
    data = align(X.to_frame() if isinstance(X, pd.Series) else X, y, hypergraph, more_nodes=True)
    task, targets, _ = read_labels(last, data)
    units = None if groups is None else read_units(groups, data)[1]
    labelled = Split(task, targets, np.flatnonzero(task.labelled(targets)), units=units)
    if not isinstance(X, pd.Series):
        X = data.views if data.named_views else next(iter(data.views.values()), None)
    scores = [
        _score_fold(clone(model), X, data, labelled, train, test, transductive)
        for train, test in _folds(cv, labelled, seed)
    ]
    return pd.DataFrame(scores, dtype=float).rename_axis("fold")


def _folds(cv: Any, labelled: Split, seed: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the labelled rows that train, and those that are held out."""
    task, targets, rows = labelled[:3]
    units = None if labelled.units is None else labelled.units[rows]
    if isinstance(cv, Integral):
        most = len(rows if units is None else np.unique(units))
        if not 2 <= int(cv) <= most:
            what = counted(most, "labelled row" if units is None else "group")
            raise InputError(f"cv={cv} must be 2 or more, and at most the {what}.")
        yield from ((f.train, f.validation) for f in labelled.folds(int(cv), len(rows), seed))
    elif isinstance(cv, str) or not (hasattr(cv, "split") or isinstance(cv, Iterable)):
        raise InputError(f"cv must be a number of folds, a splitter or pairs of rows, not {cv!r}.")
    elif hasattr(cv, "split"):
        y = targets[rows] if isinstance(task, Regression) else task.strata(targets[rows])
        yield from ((rows[train], rows[test]) for train, test in cv.split(rows[:, None], y, units))
    else:
        positions = np.arange(len(targets))
        for parts in cv:
            train, test = (np.intersect1d(positions[part], rows) for part in parts)
            if not len(test) or np.isin(test, train).any():
                raise InputError("Each fold of cv must hold out labelled rows that do not train.")
            yield train, test


def _score_fold(
    model: Any,
    X: Any,
    data: Data,
    labelled: Split,
    train: np.ndarray,
    test: np.ndarray,
    transductive: bool,
) -> dict[str, Any]:
    unlabelled = np.flatnonzero(~labelled.task.labelled(labelled.targets))
    rows = np.arange(data.n_rows) if transductive else np.union1d(train, unlabelled)
    y = data.y if hasattr(data.y, "shape") else _as_array(data.y, labelled)
    known = _without_ids(take_rows(y, rows))
    if transductive:
        known = _hidden(known, np.setdiff1d(labelled.train, train))
    fitted, new = take_rows(X, rows), take_rows(X, test)
    if isinstance(model, Pipeline):
        if len(model) > 1:
            # The earlier steps may read labels, so they learn from the training rows alone.
            steps, train = model[:-1], np.sort(train)
            learnt = steps.fit_transform(take_rows(X, train), _without_ids(take_rows(y, train)))
            fitted = learnt if len(rows) == len(train) else steps.transform(fitted)
            new = steps.transform(new)
        model = model[-1]
    structure, joins = {}, None
    if data.hypergraph is not None:
        # By position, since the steps of a Pipeline may drop the ids.
        whole = data.hypergraph.replace(nodes=None, order_inferred=False)
        structure["hypergraph"] = _on_rows_of(fitted, whole.take(rows, by_id=False))
        joins = _on_rows_of(new, whole.take(test, as_new=True, by_id=False))
    units = None if labelled.units is None else labelled.units[rows]
    model.fit(fitted, known, groups=units, **structure)
    if transductive:
        prediction = model.model_.rows.outputs.prediction[test]
    else:
        # Held-out rows are bound to bring some groups and categories of their own.
        with warnings.catch_warnings(action="ignore", category=Notice):
            prediction = model._outputs(new, joins).prediction
    task = model.model_.task
    return task.scores(
        task.encode(_without_ids(take_rows(y, test)), model.unlabeled, "y"), prediction
    )


def _on_rows_of(X: Any, hypergraph: Hypergraph) -> Hypergraph:
    """Return the hypergraph whose nodes are matched to the rows of X in their order."""
    ids = ids_of(X)
    return hypergraph.replace(nodes=None if ids is None or ids.has_duplicates else ids)


def _as_array(y: Any, labelled: Split) -> np.ndarray:
    """Return a plain list of labels as an array. Lists of tags stay lists."""
    if isinstance(task := labelled.task, Tagging) and not task.as_lists:
        return np.array(y, dtype=object)
    return np.fromiter(y, object, len(y))


def _without_ids(y: Any) -> Any:
    return y.to_numpy() if isinstance(y, pd.Series | pd.DataFrame) else y


def _hidden(y: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return the labels with a gap at `rows`."""
    y = y.astype(object)
    y[rows] = None
    return y
