"""``hyperloom explain``."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperloom.cli.options import row_of
from hyperloom.cli.terminal import say
from hyperloom.display import evidence_lines
from hyperloom.errors import InputError
from hyperloom.workflows.sources import Sources

if TYPE_CHECKING:
    from hyperloom.estimators.predictors import Predictor
    from hyperloom.workflows.new_rows import NewRows


def run_explain(
    run: Path,
    row_id: str | None,
    text: str | None,
    sources: Sources,
    no_structure: bool,
    device: str,
    as_json: bool,
) -> None:
    """Print the answer for a fitted row, a new row or a new text, and the evidence for it."""
    if (row_id is None) == (text is None):
        raise InputError('Give either the ID of a row, or a new text with --text "...".')
    is_new = bool(sources.table or sources.has_structure or sources.views)
    if is_new and text is not None:
        raise InputError("--text gives a whole new text, so it cannot go with files. Drop one.")
    if no_structure and not is_new:
        raise InputError("--no-structure is for a new row. Name its table with --table FILE.")

    from hyperloom.workflows.predict import load_with_table, read_request

    model, table, sources = load_with_table(run, sources, no_structure, device, rows=True)

    from hyperloom.cli.recommendations import explain_recommendations
    from hyperloom.estimators import Recommender
    from hyperloom.estimators.predictors import Predictor

    if not isinstance(model, Predictor | Recommender):
        raise InputError(
            f"The model in {run}, {model.model_name}, has no answers to explain. "
            "Name a folder that fit or recommend wrote."
        )
    if text is not None and not model.model_.reads_texts:
        raise InputError(f"The model {model.model_name} does not read texts. Give a row's ID.")
    new = None
    if is_new and row_id is not None:
        if table is None and isinstance(model, Predictor) and not model.model_.featureless:
            raise InputError("Name the table of the new row with --table FILE.")
        new = read_request(model, table, sources, no_structure).only(row_id)

    if isinstance(model, Recommender):
        if new is None:
            reasons = model.explain(model.nodes_[row_of(row_id, model.nodes_, run)])
        else:
            reasons = model.explain(X=new.X, hypergraph=new.hypergraph)
        explain_recommendations(reasons, str(row_id), as_json)
        return
    why = _explanation(model, run, row_id, text, new)
    if as_json:
        say(json.dumps({"id": row_id} | why.as_dict(), default=str))
        return
    for line in _lines(model, row_id or "The text", why):
        say(line)


def _explanation(
    model: Any, run: Path, row_id: str | None, text: str | None, new: "NewRows | None"
) -> Any:
    if text is not None:
        return model.explain(text)
    if model.model_.reads_texts:
        return model.explain(
            model.texts_[row_of(row_id, model.nodes_, run)] if new is None else new.X.iloc[0]
        )
    if new is None:
        return model.explain(model.nodes_[row_of(row_id, model.nodes_, run)])
    return model.explain(X=new.X, hypergraph=new.hypergraph, no_structure=new.no_structure)


def _lines(model: "Predictor", subject: str, why: Any) -> list[str]:
    from hyperloom.report.presentations import presentation

    view = presentation(model.model_)
    lines = [f"{subject}: {view.answer(why.prediction, why.confidence)}"]
    if model.model_.reads_texts:
        evidence = why.evidence()
        nothing = "It has no word that the model knows, so this is a default."
    else:
        evidence = why.evidence(view.label, view.tally)
        nothing = "None of its groups or features moved this answer."
        if why.label is not None:
            lines.append(f"The model was trained on this row's own label, {view.label(why.label)}.")
    lines.append(view.legend(why.prediction) if any(kind.items for kind in evidence) else nothing)
    return evidence_lines(lines, evidence)
