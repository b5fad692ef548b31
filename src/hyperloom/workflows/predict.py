"""The work of ``hyperloom predict``."""

from pathlib import Path

import pandas as pd

from hyperloom.errors import InputError
from hyperloom.io.atomic import check_target, replacing
from hyperloom.io.results import check_ending, write_table
from hyperloom.workflows.inputs import open_table
from hyperloom.workflows.new_rows import answer, read_new_rows
from hyperloom.workflows.recommend import recommend_new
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
) -> pd.DataFrame:
    """Write the answers that the model in `run` gives for new rows, and return them."""
    check_target(out, force, [run, *sources.paths])
    check_ending(out)
    table = None
    if sources.table is not None:
        table, sources = open_table(sources, with_structure=not no_structure)

    # torch is imported only now, so that a fault in a file is reported at once.
    from hyperloom.estimators import load

    estimator = load(run, rows=False).set_params(device=device)
    if hasattr(estimator, "recommend"):
        answers = recommend_new(estimator, table, sources, no_structure, text, k)
    elif not hasattr(estimator, "predict_table"):
        raise InputError(
            f"The model in {run}, {estimator.model_name}, has no answers for new rows. "
            "Name a folder that fit, recommend or cluster wrote."
        )
    elif table is None and not estimator.model_.featureless:
        raise InputError("Name the TABLE of the new rows, as in predict DIR TABLE.")
    else:
        table = open_table(sources)[0] if table is None else table
        rows = read_new_rows(estimator.model_, table, sources, no_structure, text)
        answers = answer(estimator, rows)
    check_target(out, force)  # It may have appeared meanwhile.
    with replacing(out) as draft:
        write_table(answers, draft)
    return answers
