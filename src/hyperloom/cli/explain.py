"""``hyperloom explain``."""

import json
import textwrap
from collections.abc import Sequence
from pathlib import Path

from hyperloom.cli.options import row_of
from hyperloom.cli.terminal import say, say_table
from hyperloom.errors import InputError


def run_explain(
    run: Path, row_id: str | None, text: str | None, device: str, as_json: bool
) -> None:
    """Print the answer for a fitted row or a new text, and the evidence for it."""
    if (row_id is None) == (text is None):
        raise InputError('Give either the ID of a fitted row, or a new text with --text "...".')

    from hyperloom.estimators import load
    from hyperloom.estimators.text import TextClassifier

    model = load(run).set_params(device=device)
    if not isinstance(model, TextClassifier):
        raise InputError(
            f"{run} holds the model {model.model_name}, but explain works only for models of "
            "texts. Fit one with --text COL."
        )
    why = model.explain(model.texts_[row_of(row_id, model.nodes_, run)] if text is None else text)
    if as_json:
        say(json.dumps({"id": row_id} | why.as_dict()))
        return
    say(f"{row_id or 'The text'}: {why.prediction}, with confidence {why.confidence:.1%}")
    if why.words:
        say("Weights add to the log-odds of this answer. Negative ones speak against it.")
    _evidence("Words", [(word.weight, word.word) for word in why.words], 10)
    _evidence("Sentences", [(s.weight, _shortened(s.sentence)) for s in why.sentences], 3)
    _evidence(
        "Topics", [(t.weight, f"topic {t.topic}: {' '.join(t.found)}") for t in why.topics], 3
    )


def _evidence(title: str, items: Sequence[tuple[float, str]], most: int) -> None:
    """Print the `most` strongest items, for or against, in their given order."""
    if items:
        strongest = sorted(range(len(items)), key=lambda i: -abs(items[i][0]))[:most]
        say()
        say(title)
        say_table([[f"{items[i][0]:+.2f}", items[i][1]] for i in sorted(strongest)])


def _shortened(sentence: str) -> str:
    first, *others = textwrap.wrap(" ".join(sentence[:1000].split()), 86)
    return f"{first} ..." if others else first
