"""The commands' ``report.html``. Its libraries are imported only once there is a fitted model."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperloom.cli.inputs import Inputs
from hyperloom.cli.summary import reading
from hyperloom.report.judged import Judged

if TYPE_CHECKING:
    from hyperloom.model import Model

REPORT = "report.html"


def write_fit_report(
    path: Path, name: str, inputs: Inputs, model: "Model", metrics: dict[str, Any], judged: Judged
) -> None:
    """Write the page of a classifier that was fitted on the table `name`."""
    from hyperloom.report.page import classifier_page

    path.write_text(classifier_page(name, reading(inputs, model), model, metrics, judged), "utf-8")


def write_embed_report(path: Path, name: str, inputs: Inputs, model: "Model") -> None:
    """Write the page of an embedder that was fitted on the table `name`."""
    from hyperloom.report.page import embedder_page

    path.write_text(embedder_page(name, reading(inputs, model), model), "utf-8")
