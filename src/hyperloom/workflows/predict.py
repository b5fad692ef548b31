"""The work of ``hyperloom predict``."""

from pathlib import Path
from typing import Any

import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.atomic import check_target, replacing
from hyperloom.io.results import check_ending, write_table
from hyperloom.io.tables import Table
from hyperloom.workflows.inputs import open_table
from hyperloom.workflows.new_rows import NewRows, answer, read_new_rows
from hyperloom.workflows.recommend import read_new_nodes
from hyperloom.workflows.sources import Sources


def predict_to_file(
    run: Path,
    sources: Sources,
    out: Path,
    force: bool = False,
    device: str = "auto",
    no_structure: bool = False,
    text: str | None = None,
    k: int = 10,
    separate: bool = False,
) -> pd.DataFrame:
    """Write the answers that the model in `run` gives for new rows, and return them."""
    check_target(out, force, [run, *sources.paths])
    check_ending(out)
    estimator, table, sources = load_with_table(run, sources, no_structure, device, rows=separate)

    from hyperloom.estimators import Clusterer, Recommender
    from hyperloom.estimators.predictors import Predictor
    from hyperloom.estimators.separate import check_separable

    if not isinstance(estimator, Predictor | Clusterer | Recommender):
        raise InputError(
            f"The model in {run}, {estimator.model_name}, has no answers for new rows. "
            "Name a folder that fit, recommend or cluster wrote."
        )
    if separate:
        check_separable(estimator.model_, no_structure)
    rows = read_request(estimator, table, sources, no_structure, text, separate)
    if isinstance(estimator, Recommender):
        answers = estimator.recommend(rows.X, rows.hypergraph, k)
        answers["id"] = rows.ids[answers["id"]]  # Readers know rows by their positions.
    else:
        answers = answer(estimator, rows)
    check_target(out, force)  # It may have appeared meanwhile.
    with replacing(out) as draft:
        write_table(answers, draft)
    return answers


def load_with_table(
    run: Path, sources: Sources, no_structure: bool, device: str, rows: bool
) -> tuple[Any, Table | None, Sources]:
    """Return the estimator in `run`, and what `open_table` gives if `sources` name a table."""
    table = None
    if sources.table is not None:
        table, sources = open_table(sources, with_structure=not no_structure)

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import load

    return load(run, rows).set_params(device=device), table, sources


def read_request(
    estimator: Any,
    table: Table | None,
    sources: Sources,
    no_structure: bool,
    text: str | None = None,
    separate: bool = False,
) -> NewRows:
    """Read new rows as this kind of estimator takes them. Some need no table."""
    from hyperloom.estimators import Recommender

    if isinstance(estimator, Recommender):
        return read_new_nodes(estimator, table, sources, no_structure, text)
    if table is None and not estimator.model_.featureless:
        raise InputError("Name the TABLE of the new rows, as in predict DIR TABLE.")
    table = open_table(sources)[0] if table is None else table
    return read_new_rows(estimator.model_, table, sources, no_structure, text, separate)
