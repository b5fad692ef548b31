"""Fill the templates."""

from typing import Any

from jinja2 import Template

from hyperloom.report.judged import Judged
from hyperloom.report.verdict import verdict


def classifier_page(
    name: str, reading: dict[str, Any], model: Any, metrics: dict[str, Any], judged: Judged
) -> str:
    """Return the report of a fitted classifier."""
    page = Template(
        "<!doctype html><h1>{{ v.headline }}</h1>{{ v.reasons|join(' ') }}", autoescape=True
    )
    return page.render(v=verdict(metrics, bool(getattr(model, "feature_views_", True))))
