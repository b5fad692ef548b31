"""Embeddings as a map."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.base import BaseEstimator

from hyperloom.arrays import as_matrix, dense, from_tensor
from hyperloom.errors import InputError
from hyperloom.plot.canvas import axes, printable, title, write
from hyperloom.plot.nodes import Nodes, draw_dots, draw_ring, fitted_model
from hyperloom.projection import project

_FEW = 40


def embeddings(
    source: Any,
    classes: Any = None,
    *,
    highlight: Iterable[Hashable] = (),
    rows: int = 10_000,
    seed: int = 0,
    ax: Axes | None = None,
) -> Axes:
    """Draw vectors in two dimensions, in which neighbours stay together, and return the axes.

    Parameters
    ----------
    source : fitted model, matrix, or DataFrame with ids as its index or its column ``id``
        Vectors of two dimensions are drawn as they are.
    classes : dict or Series by id, or one value for each row, optional
        By default, a model's labels and answers: classes, ranges of numbers, or the likeliest tags.
    highlight : list of ids
        These rows are always drawn, ringed and named. With up to 40 rows, all are named.
    rows : int
        Beyond this many, a random sample is drawn, and the title says so.
    seed : int
    ax : Axes, optional
        By default, those of a new figure.
    """
    if rows < 1:
        raise InputError(f"rows must be 1 or more; got {rows!r}.")
    vectors, nodes = _read(source, classes)
    named = [highlight] if pd.api.types.is_scalar(highlight) else highlight
    marked, count = np.array([nodes.row_of(node) for node in named], int), len(nodes.ids)
    sample = np.random.default_rng(seed).choice(count, min(count, rows), replace=False)
    drawn = np.union1d(sample, marked)
    points, nodes = dense(as_matrix(vectors[drawn], "The embedding")), nodes.take(drawn)
    points = points if points.shape[1] == 2 else project(points, seed=seed)

    ax = axes(ax)
    size = float(np.clip(190 / np.sqrt(len(drawn)), 2, 7))
    draw_dots(ax, nodes, points, size, dense=len(drawn) > _FEW)
    for node, point, ringed in zip(nodes.ids, points, np.isin(drawn, marked), strict=True):
        if ringed:
            draw_ring(ax, point, size + 6)
            write(ax, printable(node), point, size / 2 + 5, size=9, weight="bold")
        elif len(drawn) <= _FEW:
            write(ax, printable(node), point, size / 2 + 2, size=8)
    if len(drawn) < count:
        title(ax, f"{len(drawn):,} of {count:,} rows")
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.08)
    ax.set_axis_off()
    return ax


def _read(source: Any, classes: Any) -> tuple[Any, Nodes]:
    if isinstance(source, BaseEstimator):
        if not (model := fitted_model(source)):
            raise InputError(f"This {type(source).__name__} has no embedding yet. Fit it first.")
        return model.rows.outputs.embedding, Nodes.of_model(model, classes)
    ids = None
    if isinstance(source, pd.DataFrame):
        source = source.set_index("id") if "id" in source else source
        ids, source = source.index, source.to_numpy()
    # An array may be mapped from a file, of which only the sample should be read.
    vectors = from_tensor(source)
    if not isinstance(vectors, np.ndarray) or vectors.ndim != 2 or not vectors.size:
        vectors = as_matrix(vectors, "The embedding")
    return vectors, Nodes.of(range(vectors.shape[0]) if ids is None else ids, classes)
