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
    from hyperloom.text.explanation import Explanation

_LEGEND = "Weights add to the log-odds of this answer. Negative ones speak against it."


def run_explain(
    run: Path, row_id: str | None, text: str | None, device: str, as_json: bool
) -> None:
    """Print the answer for a fitted row or a new text, and the evidence for it."""
    if (row_id is None) == (text is None):
        raise InputError('Give either the ID of a fitted row, or a new text with --text "...".')

    from hyperloom.estimators import load

    model = load(run).set_params(device=device)
    if model.model_.task is None:
        raise InputError(f"{run} holds vectors, but no answers. Name a folder that fit wrote.")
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
    say(f"{row_id or 'The text'}: {why.prediction}, with confidence {why.confidence:.1%}")
    (_say_of_text if reads_texts else _say_of_node)(why)


def _say_of_text(why: "Explanation") -> None:
    say(_LEGEND if why.words else "It has no word that the model knows, so this is a default.")
    _evidence("Words", [(word.weight, word.word) for word in why.words], 10)
    _evidence("Sentences", [(s.weight, _shortened(s.sentence)) for s in why.sentences], 3)
    _evidence(
        "Topics", [(t.weight, f"topic {t.topic}: {' '.join(t.found)}") for t in why.topics], 3
    )


def _say_of_node(why: "NodeExplanation") -> None:
    if why.label is not None:
        say(f"The model was trained on this row's own label, {why.label}.")
    nothing = "None of its hyperedges or features moved this answer."
    say(_LEGEND if why.hyperedges or why.features else nothing)
    members = [(m.weight, str(m.id), str(m.label), _shared(m.hyperedges)) for m in why.members]
    for title, items in (
        ("Hyperedges", [(edge.weight, edge.name, _make_up(edge)) for edge in why.hyperedges]),
        ("Labelled members", members),
        ("Features", [(feature.weight, feature.name) for feature in why.features]),
    ):
        # One of thousands has a tiny share, which should still show a digit.
        strongest = max((abs(item[0]) for item in items), default=1)
        _evidence(title, items, 8, decimals=max(2, math.ceil(-math.log10(strongest))))


def _make_up(edge: "Hyperedge") -> str:
    labels = [f"{label} ({count:,})" for label, count in edge.labels.items()]
    shown = ", ".join(labels[:3]) + (", ..." if labels[3:] else "")
    return counted(edge.size, "row") + (f"; labelled: {shown}" if labels else "")


def _shared(names: Sequence[str]) -> str:
    return f"in {names[0]}" + (f", and {len(names) - 1:,} more" if names[1:] else "")


def _evidence(title: str, items: Sequence[tuple[Any, ...]], most: int, decimals: int = 2) -> None:
    """Print the `most` strongest items, for or against, in their given order."""
    if items:
        strongest = sorted(range(len(items)), key=lambda i: -abs(items[i][0]))[:most]
        say()
        say(title)
        say_table([[f"{items[i][0]:+.{decimals}f}", *items[i][1:]] for i in sorted(strongest)])


def _shortened(sentence: str) -> str:
    first, *others = textwrap.wrap(" ".join(sentence[:1000].split()), 86)
    return f"{first} ..." if others else first
