"""The data behind the map and its search."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from hyperloom.display import LONGEST, opening, shown
from hyperloom.model import Model
from hyperloom.projection import project
from hyperloom.report.judged import largest
from hyperloom.report.presentations import presentation
from hyperloom.report.presentations.interface import Coloring

MOST_DRAWN, MOST_SEARCHED, MOST_BYTES = 4_000, 100_000, 3_500_000
_MOST_KEYS, _MOST_GROUPS = 20, 3
_GRID = 2_000


def atlas(model: Model, pinned: Sequence[int], coloring: Coloring | None = None) -> dict[str, Any]:
    """Return a random sample of the rows that starts with the `pinned` ones, column by column.

    Search covers all of `ids`. Only the first rows are drawn, and have `x`, `y` and `notes`.
    """
    n_rows, first = len(model.rows.ids), np.array(list(dict.fromkeys(pinned)), dtype=int)
    rows = np.random.default_rng(0).choice(n_rows, min(n_rows, MOST_SEARCHED), replace=False)
    rows = np.append(first, rows[~np.isin(rows, first)])[:MOST_SEARCHED]
    drawn = rows[:MOST_DRAWN]
    x, y = np.round(_GRID * project(model.rows.outputs.embedding[drawn])).astype(int).T.tolist()
    ids = [shown(node) for node in model.rows.ids[rows]]
    columns = {"ids": ids, "x": x, "y": y, "notes": _notes(model, drawn)}
    fixed = {"total": n_rows, "longest": LONGEST, "classes": [], "keys": []}
    if model.task:
        view = presentation(model)
        coloring, columns = view.coloring(), columns | view.cards(rows)
    if coloring:
        answers = coloring.answers[rows]
        columns["answers"] = answers.tolist()
        # Thousands of classes get shorter names, so that these leave room for the rows.
        longest = min(LONGEST, max(2, MOST_BYTES // 30 // len(coloring.names)))
        fixed["classes"] = [shown(name, longest) for name in coloring.names]
        fixed["keys"] = largest(np.bincount(answers[:MOST_DRAWN]), _MOST_KEYS).tolist()
        fixed |= {"meaning": coloring.meaning, "ordered": coloring.ordered}
    while (size := len(as_json(fixed | columns))) > MOST_BYTES and len(columns["ids"]) > 1:
        kept = int(0.9 * len(columns["ids"]) * MOST_BYTES / size)
        columns = {name: column[:kept] for name, column in columns.items()}
    return fixed | columns


def as_json(data: dict[str, Any]) -> Markup:
    """Return ASCII that cannot end the script element that holds it."""
    return htmlsafe_json_dumps(data, separators=(",", ":"))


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
