"""The commands' ``report.html``."""

from pathlib import Path
from typing import Any

from hyperloom.cli.inputs import Inputs
from hyperloom.report.judged import Judged

REPORT = "report.html"


def write_fit_report(
    path: Path, name: str, inputs: Inputs, model: Any, metrics: dict[str, Any], judged: Judged
) -> None:
    """Write the page of a classifier that was fitted on the table `name`."""
    from hyperloom.report.page import classifier_page

    path.write_text(classifier_page(name, {}, model, metrics, judged), "utf-8")
