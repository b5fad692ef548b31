"""What a command made, and the folder that holds it."""

import json
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from html import escape
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from hyperloom.io.model_file import MODEL_FILE
from hyperloom.io.result_folder import ResultFolder, result_folder
from hyperloom.io.results import write_table
from hyperloom.persist.files import ROWS_FILE
from hyperloom.report.reading import Reading, how_read
from hyperloom.workflows.inputs import Inputs
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators.base import Estimator
    from hyperloom.model import Model

REPORT, METRICS = "report.html", "metrics.json"


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A fitted estimator with its scores. Each command derives one with its tables and its page."""

    model: "Estimator"
    fitted: "Model"
    """What `model` held when the command ended. Fitting that again changes no result."""
    inputs: Inputs
    metrics: dict[str, Any]

    command: ClassVar[str]
    table_files: ClassVar[tuple[str, ...]]
    list_files: ClassVar[tuple[str, ...]] = ()
    """The files of rows to act on. A result has those that suit its task."""
    has_metrics: ClassVar[bool] = True

    def tables(self) -> list[pd.DataFrame]:
        """Return what each of `table_files` holds."""
        raise NotImplementedError

    def lists(self) -> dict[str, pd.DataFrame]:
        """Return the rows to act on, by the name of their file."""
        return {}

    def page(self) -> str:
        """Return the text of ``report.html``."""
        raise NotImplementedError

    @cached_property
    def reading(self) -> Reading:
        return how_read(self.fitted, self.inputs.roles, self.inputs.repairs)

    @classmethod
    def files(cls) -> list[str]:
        """Return every file that such a result can have."""
        tables = (*cls.table_files, *cls.list_files)
        return [*tables, MODEL_FILE, ROWS_FILE, *[METRICS] * cls.has_metrics, REPORT]

    def written_files(self) -> list[str]:
        """Return the files that this result has."""
        absent = set(self.list_files) - self.lists().keys()
        return [name for name in self.files() if name not in absent]

    @classmethod
    def folder(
        cls, path: str | PathLike[str], force: bool, sources: Sources
    ) -> AbstractContextManager[ResultFolder]:
        """Check before the work that `path` can take such a result, and keep it for `write`."""
        return result_folder(Path(path), cls.command, cls.files(), force, sources.paths)

    def save(self, path: str | PathLike[str], force: bool = False) -> None:
        """Write the command's folder, all or nothing. Only `force` replaces an earlier result."""
        with self.folder(path, force, self.inputs.sources) as folder:
            self.write(folder)

    def write(self, folder: ResultFolder) -> None:
        with folder.staged() as stage:
            self.write_files(stage)

    def write_files(self, stage: Path) -> None:
        exact = self.table_files[0].replace(".csv", ".parquet")
        tables = dict(zip(self.table_files, self.tables(), strict=True)) | self.lists()
        for name, table in tables.items():
            write_table(table, stage / name, exact if exact in self.table_files else None)
        saved = type(self.model)(**self.model.get_params())
        saved.model_ = self.fitted
        saved.save(stage / MODEL_FILE)
        if self.has_metrics:
            (stage / METRICS).write_text(json.dumps(self.metrics, indent=2) + "\n", "utf-8")
        (stage / REPORT).write_text(self.page(), "utf-8")

    def _repr_html_(self) -> str:
        # The frame keeps the page's style and script apart from the notebook's.
        return (
            '<iframe sandbox="allow-scripts allow-downloads" allow="clipboard-write *" '
            'title="hyperloom report" width="100%" height="800" '
            f'style="border: 0" srcdoc="{escape(self.page())}"></iframe>'
        )


def record_inputs(estimator: "Estimator", inputs: Inputs) -> "Model":
    """Give a fitted estimator the table's ids, and a record of how its files were read."""
    estimator.model_ = estimator.model_.read_from(inputs.source, inputs.ids.to_numpy(object))
    return estimator.model_


def led_by_ids(ids: pd.Index, table: pd.DataFrame) -> pd.DataFrame:
    table.insert(0, "id", ids)
    return table


def vector_table(ids: pd.Index, vectors: np.ndarray) -> pd.DataFrame:
    """Return the ids, and one column per dimension."""
    return led_by_ids(ids, pd.DataFrame(vectors).add_prefix("dim_"))
