"""Gather each section's figures, and fill the templates."""

import base64
import hashlib
import re
from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom import __version__
from hyperloom.display import opening, percent, probability, shown
from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report import listings, wording
from hyperloom.report.atlas import MapOptions, as_json, atlas
from hyperloom.report.curves import learning_curves
from hyperloom.report.highlights import highlighted_texts
from hyperloom.report.judged import Judged
from hyperloom.report.presentations import overview, presentation, shown_metrics
from hyperloom.report.presentations.interface import Sections
from hyperloom.report.reading import NO_IDS, Reading
from hyperloom.report.scores import TITLES, brief, score_text
from hyperloom.report.sizes import hyperedge_sizes
from hyperloom.report.verdict import verdict
from hyperloom.tasks.scores import LOWER_IS_BETTER

# Each is joined in this order, so a later one may use or override an earlier one.
_STYLES = ("page", "verdict", "tables", "matrix", "charts", "map", "words", "print")
_SCRIPTS = ("elements", "lists", "marks", "map", "zoom", "card", "search", "navigation")


def fit_page(
    name: str,
    reading: Reading,
    model: Model,
    metrics: dict[str, Any],
    judged: Judged,
    own: Sections,
    data_note: str = "",
) -> str:
    """Return the report of a model that has just been fitted on the table `name`.

    `own` is what its presentation made of the `judged` rows.
    """
    view, texts = presentation(model), highlighted_texts(model) if model.reads_texts else []
    lists, n_fitted = [one.rows.tolist() for one in own.lists.values()], len(model.rows.ids)
    named = [row for rows in lists for row in rows[: listings.LISTED]]
    named += [*own.rows, *(text.row for text in texts)]
    listed = [row for rows in lists for row in rows if row < n_fitted]
    return render(
        "fit.html",
        model,
        pinned=[row for row in named if row < n_fitted],
        options=MapOptions(view.coloring(), partial(view.cards, judged=judged), listed),
        ids=judged.all_ids(model.rows.ids),
        name=name,
        data_note=data_note,
        reading=reading,
        metrics=metrics,
        overview=overview(model),
        verdict=verdict(model, metrics),
        cautions=view.cautions(judged),
        scores=shown_metrics(model, metrics["metric"]),
        bar_shares=_bar_shares,
        lower_is_better=LOWER_IS_BETTER,
        n_judged=len(judged.rows),
        texts=texts,
        lists=own.lists,
        own_template=own.template,
        **own.content,
    )


def embedder_page(name: str, reading: Reading, model: Model) -> str:
    """Return the report of an `Embedder`. See `fit_page`."""
    # The most similar rows are all that this page has to judge the vectors by.
    options = MapOptions(most_pairs=800_000_000)
    return render("embedder.html", model, [], options, name=name, reading=reading)


def render(
    template: str, model: Model, pinned: list[int], options: MapOptions, **sections: Any
) -> str:
    """Fill a template. The map has the `pinned` rows, so that `sections` can link to them."""
    if not model.reads_texts:
        isolated = np.flatnonzero(model.context.structure.isolated())
        pinned = [*pinned, *isolated[: listings.NAMED]]
        groups = wording.weighted_groups(model)
        sections |= {"groups": groups, "sizes": hyperedge_sizes(model), "isolated": isolated}
        sections["ungrouped"] = wording.rows_in_no_given_group(model)
    data = atlas(model, pinned, options)
    page = _environment().get_template(template)
    return page.render(
        {"ids": model.rows.ids} | sections,
        model=model,
        numbered=NO_IDS in sections["reading"]["Columns"],
        curves=learning_curves(model),
        atlas=data,
        places=dict(zip(dict.fromkeys(pinned), range(len(data["ids"])), strict=False)),
        style=_joined("styles/{}.css", _STYLES),
        script=_joined("scripts/{}.js", _SCRIPTS),
    )


def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "opening": opening, "counted": counted}
    environment.filters |= {"percent": percent, "probability": probability, "brief": brief}
    environment.filters |= {"extent": "{:.1%}".format, "grouped": "{:,}".format}
    environment.filters |= {"json": as_json, "digest": _digest, "headings": _headings}
    environment.globals |= {"wording": wording, "listings": listings, "titles": TITLES}
    environment.globals |= {"score_text": score_text, "version": __version__}
    return environment


def _joined(pattern: str, names: Sequence[str]) -> str:
    return "\n".join((files(__package__) / pattern.format(n)).read_text("utf-8") for n in names)


def _headings(html: str) -> list[tuple[str, str]]:
    """Return the id and the title of each section. Users' text is escaped, so it cannot match."""
    return re.findall(r'<section id="(\w+)">\s*<h2>([^<]+)</h2>', html)


def _bar_shares(metric: str, scores: list[float]) -> list[float]:
    """Return the lengths of some scores' bars. Errors have no bound, so the worst fills one."""
    full = max(scores) or 1 if metric in LOWER_IS_BETTER else 1
    return [max(score / full, 0) for score in scores]


def _digest(source: str) -> str:
    """Return the name by which the page's security policy allows this style or script alone."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
