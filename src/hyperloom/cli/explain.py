"""``hyperloom explain``."""

import json
import math
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hyperloom.cli.options import row_of
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError, counted

if TYPE_CHECKING:
    from hyperloom.explanation.evidence import Hyperedge, NodeExplanation
    from hyperloom.report.presentations.interface import Presentation
    from hyperloom.text.explanation import Explanation


def run_explain(
    run: Path, row_id: str | None, text: str | None, device: str, as_json: bool
) -> None:
    """Print the answer for a fitted row or a new text, and the evidence for it."""
    if (row_id is None) == (text is None):
        raise InputError('Give either the ID of a fitted row, or a new text with --text "...".')

    from hyperloom.estimators import load
    from hyperloom.report.presentations import presentation

    model = load(run).set_params(device=device)
    if hasattr(model, "recommend") and text is None:
        from hyperloom.cli.recommendations import explain_recommendations

        explain_recommendations(model, model.nodes_[row_of(row_id, model.nodes_, run)], as_json)
        return
    if model.model_.task is None:
        raise InputError(
            f"The model in {run}, {model.model_name}, has no answers to explain. "
            "Name a folder that fit or recommend wrote."
        )
    if reads_texts := model.model_.reads_texts:
        subject = model.texts_[row_of(row_id, model.nodes_, run)] if text is None else text
    elif text is None:
        subject = model.nodes_[row_of(row_id, model.nodes_, run)]
    else:
        raise InputError(f"The model {model.model_name} does not read texts. Give a row's ID.")
    why = model.explain(subject)
    if as_json:
        say(json.dumps({"id": row_id} | why.as_dict(), default=str))
        return
    view = presentation(model.model_)
    say(f"{row_id or 'The text'}: {view.answer(why.prediction, why.confidence)}")
    (_say_of_text if reads_texts else _say_of_node)(why, view)


def _say_of_text(why: "Explanation", view: "Presentation") -> None:
    nothing = "It has no word that the model knows, so this is a default."
    say(view.legend(why.prediction) if why.words else nothing)
    _evidence("Words", [(word.weight, word.word) for word in why.words], 10)
    _evidence("Sentences", [(s.weight, _shortened(s.sentence)) for s in why.sentences], 3)
    _evidence(
        "Topics", [(t.weight, f"topic {t.topic}: {' '.join(t.found)}") for t in why.topics], 3
    )


def _say_of_node(why: "NodeExplanation", view: "Presentation") -> None:
    if why.label is not None:
        say(f"The model was trained on this row's own label, {view.label(why.label)}.")
    nothing = "None of its hyperedges or features moved this answer."
    say(view.legend(why.prediction) if why.hyperedges or why.features else nothing)
    members = [
        (m.weight, str(m.id), view.label(m.label), _shared(m.hyperedges)) for m in why.members
    ]
    for title, items in (
        ("Hyperedges", [(edge.weight, edge.name, _make_up(edge, view)) for edge in why.hyperedges]),
        ("Labelled members", members),
        ("Features", [(feature.weight, feature.name) for feature in why.features]),
    ):
        _evidence(title, items, 8)


def _make_up(edge: "Hyperedge", view: "Presentation") -> str:
    return counted(edge.size, "row") + (f"; {view.tally(edge.labels)}" if edge.labels else "")


def _shared(names: Sequence[str]) -> str:
    return f"in {names[0]}" + (f", and {len(names) - 1:,} more" if names[1:] else "")


def _evidence(title: str, items: Sequence[tuple[Any, ...]], most: int) -> None:
    """Print the `most` strongest items, for or against, in their given order."""
    if items:
        strongest = sorted(range(len(items)), key=lambda i: -abs(items[i][0]))[:most]
        # One of thousands has a tiny share, which should still show a digit. A price needs none.
        size = abs(items[strongest[0]][0]) or 1
        decimals = 0 if size >= 100 else max(2, 1 + math.ceil(-math.log10(size)))
        say()
        say(title)
        say_table([[f"{items[i][0]:+,.{decimals}f}", *items[i][1:]] for i in sorted(strongest)])


def _shortened(sentence: str) -> str:
    first, *others = textwrap.wrap(" ".join(sentence[:1000].split()), 86)
    return f"{first} ..." if others else first
