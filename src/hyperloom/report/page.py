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
from hyperloom.report.confusion import class_scores, commonest_mistakes, confusion
from hyperloom.report.curves import learning_curves
from hyperloom.report.doubts import doubted_labels
from hyperloom.report.highlights import highlighted_texts
from hyperloom.report.judged import Judged
from hyperloom.report.reading import Reading
from hyperloom.report.sizes import hyperedge_sizes
from hyperloom.report.suggestions import worth_labelling
from hyperloom.report.verdict import verdict

_LISTED = 20
_CLASSES_IN_MATRIX, _MISTAKES = 12, 5


def fit_page(
    name: str,
    reading: Reading,
    model: Model,
    metrics: dict[str, Any],
    judged: Judged,
) -> str:
    """Return the report of a classifier that has just been fitted on the table `name`."""
    doubts, wanted = doubted_labels(model), worth_labelling(model, judged.rows, _LISTED)
    texts = highlighted_texts(model) if model.reads_texts else []
    probabilities = model.rows.outputs.prediction[wanted]
    rivals = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    scored = len(judged.rows) > 0
    names = np.append(model.task.classes, judged.labels)
    names[judged.truth] = judged.labels
    found = judged.truth, judged.answers, names
    return _render(
        "classifier.html",
        model,
        pinned=[*wanted, *doubts.rows[:_LISTED], *(text.row for text in texts)],
        name=name,
        reading=reading,
        metrics=metrics,
        verdict=verdict(model, metrics),
        confusion=confusion(*found, _CLASSES_IN_MATRIX) if scored else None,
        mistakes=commonest_mistakes(*found, _MISTAKES),
        class_scores=class_scores(*found) if scored else [],
        wanted=list(zip(wanted, rivals, strict=True)),
        doubts=doubts,
        texts=texts,
    )


def embedder_page(name: str, reading: Reading, model: Model) -> str:
    """Return the report of an `Embedder`. See `fit_page`."""
    return _render("embedder.html", model, pinned=[], name=name, reading=reading)


def _render(template: str, model: Model, pinned: list[int], **sections: Any) -> str:
    if not model.reads_texts:
        isolated = np.flatnonzero(model.context.structure.isolated())[:_LISTED].tolist()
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
    environment.filters |= {"percent": _percent, "grouped": "{:,}".format}
    environment.filters |= {"json": as_json, "digest": _digest}
    assets = files(__package__) / "templates"
    return environment.get_template(template).render(
        sections,
        model=model,
        wording=wording,
        curves=learning_curves(model),
        atlas=atlas(model, pinned),
        places={row: place for place, row in enumerate(dict.fromkeys(pinned))},
        listed=_LISTED,
        version=__version__,
        style=(assets / "report.css").read_text("utf-8"),
        script=(assets / "map.js").read_text("utf-8"),
    )


def _percent(share: float, digits: int = 1) -> str:
    return f"{share:.{digits}%}"


def _digest(source: str) -> str:
    """Return the name by which the page's security policy allows this style or script alone."""
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
