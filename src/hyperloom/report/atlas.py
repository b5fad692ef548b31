"""The data behind the map and its search."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from hyperloom.display import LONGEST, opening, shown
from hyperloom.model import Model
from hyperloom.projection import project
from hyperloom.report.judged import largest
from hyperloom.report.nearest import nearest_rows
from hyperloom.report.presentations.interface import Cards, Coloring
from hyperloom.similarity import Nearest

MOST_DRAWN, MOST_SEARCHED, MOST_BYTES = 4_000, 100_000, 3_500_000
_MOST_KEYS, _MOST_GROUPS = 30, 3
_GRID = 9_999


class MapOptions(NamedTuple):
    """What a page adds to the ids and positions of its rows."""

    coloring: Coloring | None = None
    cards: Callable[[np.ndarray], Cards] | None = None
    """Describes some rows."""
    listed: Sequence[int] = ()
    """Rows that search should cover before a random sample."""
    most_pairs: int = 40_000_000
    """How many pairs of rows are compared to name the most similar ones."""


def atlas(model: Model, pinned: Sequence[int], options: MapOptions) -> dict[str, Any]:
    """Return a random sample of the rows that starts with the `pinned` ones, column by column.

    Search covers all of `ids`. Only the first rows are drawn, and have `x`, `y`, `notes` and
    `keys`. Likewise, only the first have `nearest`.
    """
    n_rows = len(model.rows.ids)
    sample = np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_SEARCHED), replace=False)
    parts = (pinned, sample[:MOST_DRAWN], options.listed, sample)
    rows = pd.unique(np.concatenate([np.asarray(part, int) for part in parts]))[:MOST_SEARCHED]
    drawn, vectors, ids = rows[:MOST_DRAWN], model.rows.outputs.embedding, model.rows.ids
    x, y = np.round(_GRID * project(vectors[drawn])).astype(int).T.tolist()
    exact = [str(node) for node in ids[rows]]
    columns: dict[str, Any] = {"ids": list(map(shown, exact)), "x": x, "y": y}
    columns["altered"] = [at for at, node in enumerate(exact) if node != columns["ids"][at]]
    columns["notes"] = _notes(model, drawn)
    fixed = {"total": n_rows, "longest": LONGEST, "legend": []}
    if options.cards:
        cards = options.cards(rows)._asdict()
        fixed |= {"title": cards.pop("title"), "names": _short(cards.pop("names"))}
        columns |= cards
    if options.coloring:
        columns["keys"], legend = _legend(options.coloring, drawn)
        fixed |= legend

    nearest = nearest_rows(vectors, rows, options.most_pairs)
    while True:
        data = fixed | columns | _named(nearest, rows[: len(columns["ids"])], ids)
        if (size := len(as_json(data))) <= MOST_BYTES or len(columns["ids"]) <= 1:
            return data
        share = 0.95 * MOST_BYTES / size
        kept, nearest = int(share * len(columns["ids"])), nearest[: int(share * len(nearest))]
        columns = {name: column[:kept] for name, column in columns.items()}


def as_json(data: dict[str, Any]) -> Markup:
    """Return ASCII that cannot end the script element that holds it."""
    return htmlsafe_json_dumps(data, separators=(",", ":"))


def _short(names: Sequence[Any]) -> list[str]:
    """Thousands of classes get shorter names, so that these leave room for the rows."""
    longest = min(3 * LONGEST, max(2, MOST_BYTES // 30 // max(len(names), 1)))
    return [shown(name, longest) for name in names]


def _legend(coloring: Coloring, drawn: np.ndarray) -> tuple[list[int], dict[str, Any]]:
    """Return each drawn row's place in the legend, or -1 for the rare answers, and the legend."""
    answers = coloring.answers[drawn]
    codes = largest(np.bincount(answers), _MOST_KEYS)
    legend = {"legend": _short([coloring.names[code] for code in codes])}
    levels = (codes / max(len(coloring.names) - 1, 1)).tolist() if coloring.ordered else None
    keys = pd.Index(codes).get_indexer(answers).tolist()
    return keys, legend | {"meaning": coloring.meaning, "levels": levels}


def _named(nearest: list[Nearest], rows: np.ndarray, ids: np.ndarray) -> dict[str, Any]:
    """Refer to each similar row by its place among `rows`, or else by its id."""
    places = {row: place for place, row in enumerate(rows.tolist())}
    return {
        "nearest": [
            [places[row] if row in places else shown(ids[row]) for row in one.rows.tolist()]
            for one in nearest
        ],
        "cosines": [np.round(1000 * one.cosines).astype(int).tolist() for one in nearest],
    }


def _notes(model: Model, rows: np.ndarray) -> list[str]:
    """Say what each row is: the start of its text, or the first hyperedges that it was given."""
    if model.reads_texts:
        return [opening(text) for text in model.context.texts[rows]]
    named = [group for group in model.context.structure.given_groups if not group.graph]
    if not named:
        return []
    names, memberships = (
        model.context.structure.hypergraph.edges,
        model.context.structure.hypergraph.incidence()[rows],
    )
    is_named = np.zeros(len(names), dtype=bool)
    for group in named:
        is_named[group.span] = True
    notes = []
    for edges in np.split(memberships.indices, memberships.indptr[1:-1]):
        edges = edges[is_named[edges]]
        listed = ", ".join(shown(name, 30) for name in names[edges[:_MOST_GROUPS]])
        more = f" and {len(edges) - _MOST_GROUPS:,} more" * (len(edges) > _MOST_GROUPS)
        notes.append(listed and f"In {listed}{more}")
    return notes
