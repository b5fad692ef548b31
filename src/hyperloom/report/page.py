"""Gather each section's figures, and fill the templates."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from hyperloom import __version__
from hyperloom.display import opening, shown
from hyperloom.errors import counted
from hyperloom.model import Model
from hyperloom.report import wording
from hyperloom.report.atlas import as_json, atlas
from hyperloom.report.curves import learning_curves
from hyperloom.report.highlights import highlighted_texts
from hyperloom.report.judged import Judged
from hyperloom.report.presentations import overview, presentation, shown_metrics
from hyperloom.report.presentations.interface import LISTED
from hyperloom.report.reading import Reading
from hyperloom.report.scores import TITLES, brief, score_text
from hyperloom.report.sizes import hyperedge_sizes
from hyperloom.report.verdict import verdict
from hyperloom.tasks.scores import LOWER_IS_BETTER


def fit_page(
    name: str,
    reading: Reading,
    model: Model,
    metrics: dict[str, Any],
    judged: Judged,
) -> str:
    """Return the report of a model that has just been fitted on the table `name`."""
    view, n_fitted = presentation(model), len(model.rows.ids)
    own, texts = view.sections(judged), highlighted_texts(model) if model.reads_texts else []
    return render(
        "fit.html",
        model,
        pinned=[row for row in own.rows if row < n_fitted] + [text.row for text in texts],
        later_ids=judged.later_ids,
        name=name,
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
        own_template=own.template,
        **own.content,
    )


def embedder_page(name: str, reading: Reading, model: Model) -> str:
    """Return the report of an `Embedder`. See `fit_page`."""
    return render("embedder.html", model, pinned=[], name=name, reading=reading)


def render(template: str, model: Model, pinned: list[int], **sections: Any) -> str:
    """Fill a template. The map has the `pinned` rows, so that `sections` can link to them."""
    if not model.reads_texts:
        isolated = np.flatnonzero(model.context.structure.isolated())[:LISTED].tolist()
        pinned = [*pinned, *isolated]
        groups = wording.weighted_groups(model)
        sections |= {"groups": groups, "sizes": hyperedge_sizes(model), "isolated": isolated}
        sections["left_out"] = wording.left_out_of_given(model)
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"shown": shown, "opening": opening, "counted": counted}
    environment.filters |= {"percent": _percent, "grouped": "{:,}".format, "brief": brief}
    environment.filters |= {"json": as_json, "digest": _digest}
    assets = files(__package__) / "templates"
    return environment.get_template(template).render(
        sections,
        model=model,
        wording=wording,
        titles=TITLES,
        score_text=score_text,
        curves=learning_curves(model),
        atlas=atlas(model, pinned, sections.get("coloring")),
        places={row: place for place, row in enumerate(dict.fromkeys(pinned))},
        listed=LISTED,
        version=__version__,
        style=(assets / "report.css").read_text("utf-8"),
        script=(assets / "map.js").read_text("utf-8"),
    )


def _bar_shares(metric: str, scores: list[float]) -> list[float]:
    """Return the lengths of some scores' bars. Errors have no bound, so the worst fills one."""
    full = max(scores) or 1 if metric in LOWER_IS_BETTER else 1
    return [max(score / full, 0) for score in scores]


def _percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"


def _digest(source: str) -> str:
    """Return the name by which the page's security policy allows this style or script alone."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
