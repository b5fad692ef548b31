"""Example texts, with the words that drove their answers."""

import re
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch

from hyperloom.explanation.texts import explain_text
from hyperloom.model import Model
from hyperloom.report.judged import largest
from hyperloom.report.presentations import presentation
from hyperloom.text.explanation import Word
from hyperloom.text.tokens import words

_MOST_CLASSES, _UNSURE = 4, 2
_CHARACTERS_READ, _CHARACTERS_SHOWN = 5_000, 480
_LEVELS = 3


class Highlighted(NamedTuple):
    """A passage in `runs` of (characters, level). A level below 0 speaks against the answer."""

    row: int
    answer: str
    confidence: float | None
    runs: list[tuple[str, int]]
    read_whole: bool


def highlighted_texts(model: Model) -> list[Highlighted]:
    """Explain a typical text of each of the largest classes, and the least sure ones."""
    found = []
    for row in _examples(model):
        text = model.context.texts[row][:_CHARACTERS_READ]
        why = explain_text(model, text, torch.device("cpu"))
        whole = len(text) == len(model.context.texts[row])
        answer = presentation(model).label(why.prediction)
        found.append(Highlighted(row, answer, why.confidence, runs(text, why.words), whole))
    return found


def runs(text: str, evidence: list[Word]) -> list[tuple[str, int]]:
    """Cut the passage around the strongest word into runs of one level each."""
    text = " ".join(text.split())
    strongest = max((abs(word.weight) for word in evidence), default=0) or 1
    shares = {form: word.weight / strongest for word in evidence for form in word.forms}
    weights = np.zeros(len(text) + 1)
    for piece in re.finditer(r"\S+", text):
        # Where words overlap, as pairs of Chinese characters do, the stronger is painted last.
        for form in sorted(shares.keys() & words(piece[0]), key=lambda w: (abs(shares[w]), w)):
            written = [m.span() for m in re.finditer(re.escape(form), piece[0], re.IGNORECASE)]
            for start, stop in written or [(0, len(piece[0]))]:
                weights[piece.start() + start : piece.start() + stop] = shares[form]
    levels = np.round(_LEVELS * weights).astype(int).tolist()

    start = int(np.abs(weights).argmax()) - _CHARACTERS_SHOWN // 2
    start = _word_end(text, min(start, len(text) - _CHARACTERS_SHOWN))
    stop = _word_end(text, start + _CHARACTERS_SHOWN)
    passage = [
        ("".join(text[i] for i in run), level)
        for level, run in groupby(range(start, stop), levels.__getitem__)
    ]
    return [("…", 0)] * (start > 0) + passage + [("…", 0)] * (stop < len(text))


def _word_end(text: str, position: int) -> int:
    """Return where to cut near `position`: at a space, if the script has them."""
    if not 0 < position < len(text):
        return 0 if position <= 0 else len(text)
    return max(position, text.find(" ", position, position + 20))


def _examples(model: Model) -> list[int]:
    """Prefer texts without a label, whose words the model cannot have learnt by heart."""
    written = model.context.texts != ""
    rows = np.flatnonzero(written & ~model.task.labelled(model.labels.targets))
    rows = rows if len(rows) >= _MOST_CLASSES + _UNSURE else np.flatnonzero(written)
    rows = rows[np.argsort(model.rows.outputs.prediction.max(axis=1)[rows], kind="stable")]
    answers = presentation(model).coloring().answers[rows]
    classes = (rows[answers == code] for code in largest(np.bincount(answers), _MOST_CLASSES))
    return list(dict.fromkeys([*(some[len(some) // 2] for some in classes), *rows[:_UNSURE]]))
