"""The nodes of a picture: their ids and classes, and the dots that show them."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from hyperloom.errors import InputError, counted
from hyperloom.plot.canvas import COLORS, GREY, INK, legend, printable

_SHAPES = "osD^vP"

if TYPE_CHECKING:
    from hyperloom.model import Model


def fitted_model(source: Any) -> "Model | None":
    """Return what `source` holds if it is one of our estimators, and is fitted."""
    from hyperloom.estimators.base import Estimator

    if isinstance(source, Estimator):
        with suppress(NotFittedError):
            check_is_fitted(source)
            return source.model_
    return None


class Nodes(NamedTuple):
    """Ids, and for each the position of its class among `classes`, or -1."""

    ids: pd.Index
    codes: np.ndarray
    classes: list[Any]
    predicted: np.ndarray
    """Whether a node's class is a model's answer rather than a given label."""
    ordered: bool = False
    """Whether the classes are rising ranges of a number."""

    @classmethod
    def of(cls, ids: Any, classes: Any, ordered: bool = True) -> "Nodes":
        """Match `classes` to `ids`: by id, or else by position if the ids are `ordered`."""
        ids = pd.Index(ids, tupleize_cols=False)
        values = np.full(len(ids), None) if classes is None else _matched(classes, ids, ordered)
        codes, distinct = pd.factorize(values, sort=True)
        return cls(ids, codes, list(distinct), np.zeros(len(ids), bool))

    @classmethod
    def of_model(cls, model: "Model", classes: Any) -> "Nodes":
        """Return a model's rows, by default with their labels and else its answers."""
        if classes is not None or model.task is None:
            return cls.of(model.rows.ids, classes)
        from hyperloom.report.presentations import presentation

        coloring = presentation(model).coloring()
        predicted = coloring.labels < 0
        codes = np.where(predicted, coloring.answers, coloring.labels)
        ids = pd.Index(model.rows.ids, tupleize_cols=False)
        return cls(ids, codes, coloring.names, predicted, coloring.ordered)

    def take(self, rows: np.ndarray) -> "Nodes":
        return self._replace(
            ids=self.ids[rows], codes=self.codes[rows], predicted=self.predicted[rows]
        )

    def row_of(self, node: Any) -> int:
        rows = np.flatnonzero(pd.api.types.is_hashable(node) and self.ids.isin([node]))
        if len(rows) != 1:
            raise InputError(
                f"{counted(len(rows), 'node has', 'nodes have')} the id {node!r}. Name one node; "
                f"the ids begin with {self.ids[:3].tolist()}, and '7' is not 7."
            )
        return int(rows[0])


def draw_dots(ax: Axes, nodes: Nodes, points: np.ndarray, size: float, dense: bool = False) -> None:
    """Draw a dot of `size` points for each node, and the legend. Predicted classes are hollow.

    In a `dense` picture, where shapes cannot be told apart, colour alone shows the class.
    """
    counts = np.bincount(nodes.codes[nodes.codes >= 0], minlength=len(nodes.classes))
    common = np.sort(np.argsort(-counts, kind="stable")[: len(COLORS)])
    # While there are colours for all, a class keeps its own from picture to picture.
    colors: Any = COLORS
    if nodes.ordered:
        colors = [*map(tuple, colormaps["viridis"](np.linspace(0, 0.95, len(common))))]
    kinds = [
        (nodes.codes == code, printable(nodes.classes[code]), colors[place], place % len(_SHAPES))
        for place, code in enumerate(common)
    ]
    plain: Any = GREY if nodes.classes else COLORS[0] if dense else INK
    rest = ~np.isin(nodes.codes, common)
    kinds.append((rest, "other" if (nodes.codes[rest] >= 0).any() else "no class", plain, 0))
    entries, hollow = [], nodes.predicted & (not dense)
    for rows, name, color, shape in (kind for kind in kinds if kind[0].any()):
        marker = "o" if dense or nodes.ordered else _SHAPES[shape]
        ax.scatter(
            points[rows, 0],
            points[rows, 1],
            s=size**2,
            marker=marker,
            facecolors=["white" if one else color for one in hollow[rows]],
            edgecolors=[color],
            linewidths=0 if dense else size / 6,
            alpha=0.8 if dense else 1,
            zorder=2.5 if rows is rest else 3,
        )
        entries.append((Line2D([], [], color=color, marker=marker, linestyle=""), name))
    if hollow.any():
        ring = Line2D([], [], color=INK, marker="o", markerfacecolor="white", linestyle="")
        entries.append((ring, "hollow: predicted"))
    legend(ax, entries if nodes.classes else [])


def draw_ring(ax: Axes, point: np.ndarray, size: float) -> None:
    """Single out the dot at `point`."""
    ax.scatter(point[0], point[1], size**2, facecolors="none", edgecolors=INK, lw=1.3, zorder=3.5)


def _matched(classes: Any, ids: pd.Index, ordered: bool) -> np.ndarray:
    if isinstance(classes, Mapping):
        keys = pd.Index(list(classes), tupleize_cols=False)
        classes = pd.Series(list(classes.values()), keys, object)
    if isinstance(classes, pd.Series):
        if not classes.index.is_unique or not classes.index.isin(ids).any():
            raise InputError(
                f"classes is matched by id, so its keys must be distinct ids like "
                f"{ids[:3].tolist()}. They begin with {classes.index[:3].tolist()}."
            )
        return classes.astype(object).reindex(ids).to_numpy()
    if not ordered:
        raise InputError(
            "The nodes stand in the order in which they happened to appear, so a list of classes "
            "could be matched to the wrong ones. Give a dict or a Series by id."
        )
    if (values := np.asarray(classes, dtype=object)).shape != (len(ids),):
        raise InputError(
            f"classes has the shape {values.shape}. Give one for each of "
            f"{counted(len(ids), 'node')}, or a dict by id."
        )
    return values
