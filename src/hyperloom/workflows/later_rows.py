"""With ``--time``, the test rows and those after the last label stay out of the fit."""

import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from hyperloom.errors import InputError, Notice, counted, notify
from hyperloom.hypergraph import Hypergraph
from hyperloom.workflows.inputs import Inputs

if TYPE_CHECKING:
    from hyperloom.estimators.predictors import Predictor
    from hyperloom.learners.interface import Outputs


class LaterRows(NamedTuple):
    """The rows that were answered as new ones. They count as following the fitted rows."""

    fitted: np.ndarray
    rows: np.ndarray
    """These two are positions in the table."""
    ids: list[Any]
    X: Any
    read: Any
    """What the model's context made of them."""
    outputs: "Outputs"
    units: np.ndarray | None
    times: np.ndarray
    """These two have the fitted rows too."""

    @property
    def order(self) -> np.ndarray:
        return np.concatenate([self.fitted, self.rows])

    def after(self, fitted: "Outputs") -> "Outputs":
        """Return the fitted rows' predictions and embeddings, followed by these."""
        return type(fitted)(
            np.vstack([fitted.prediction, self.outputs.prediction]),
            np.vstack([fitted.embedding, self.outputs.embedding]),
        )

    def in_table_order(self, fitted: "Outputs") -> "Outputs":
        order, both = np.argsort(self.order), self.after(fitted)
        return type(both)(both.prediction[order], both.embedding[order])


def fit_on_earlier_rows(
    model: "Predictor", inputs: Inputs, y: pd.Series, is_test: np.ndarray, keywords: dict[str, Any]
) -> LaterRows | None:
    """Fit with `keywords`, which have a value for each row, and answer the rows left out."""
    from hyperloom.data import Data
    from hyperloom.devices import resolve_device
    from hyperloom.tasks.choose_split import read_times, read_units

    data, labelled = Data({}, None, None, y.index, len(y)), y.notna().to_numpy()
    if not labelled.any():
        raise InputError(f"Column {y.name!r} has no labels to learn from. Label a few rows.")
    times = read_times(keywords["time"], data, labelled)[1]
    last = times[labelled].max()
    if early := int((is_test & (times < last)).sum()):
        notify(
            f"{counted(early, 'test row')} came before the last training label, so the test score "
            "has the benefit of hindsight. Mark the latest rows as test."
        )
    later = is_test | (times > last)
    fitted, rows = np.flatnonzero(~later), np.flatnonzero(later)
    X, hypergraph = _take(inputs, fitted)
    own = {name: None if one is None else one.iloc[fitted] for name, one in keywords.items()}
    model.fit(X, y.iloc[fitted], **own, **({"hypergraph": hypergraph} if hypergraph else {}))
    if not len(rows):
        return None

    X, hypergraph = _take(inputs, rows, as_new=True)
    # New groups and categories are to be expected of later rows.
    with warnings.catch_warnings(action="ignore", category=Notice):
        outputs = model.model_.predict(
            X, hypergraph, False, resolve_device(model.device), embed=True
        )
        read = model.model_.context.read(X, hypergraph, False) if is_test.any() else None
    order = np.concatenate([fitted, rows])
    units = None if keywords["groups"] is None else read_units(keywords["groups"], data)[1][order]
    return LaterRows(fitted, rows, inputs.ids[rows].tolist(), X, read, outputs, units, times[order])


def _take(inputs: Inputs, rows: np.ndarray, as_new: bool = False) -> tuple[Any, Hypergraph | None]:
    from hyperloom.data import take_rows

    hypergraph = inputs.hypergraph and inputs.hypergraph.take(rows, as_new)
    return take_rows(inputs.X, rows), hypergraph and hypergraph.replace(nodes=inputs.ids[rows])
