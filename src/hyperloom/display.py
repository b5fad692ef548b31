"""Users' text, made fit to show in a terminal, a page or a picture."""

import re
from typing import Any

LONGEST = 100
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def spelt_out(text: str) -> str:
    """Return `text` with an escape sequence in place of each control code."""
    return text if text.isprintable() else _CONTROL.sub(lambda code: ascii(code[0])[1:-1], text)


def shown(value: Any, longest: int = LONGEST) -> str:
    """Return `value` as text, without its middle if it is long, and with control codes spelt out.

    Long ids, such as addresses and paths, tend to differ at their ends.

    >>> shown("007"), shown("abcdefgh", 4)
    ('007', 'ab…gh')
    """
    text = str(value)
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[-(longest // 2) :]}"
    return spelt_out(text)


def opening(text: str) -> str:
    """Return the first words of a text, on one line."""
    start = " ".join(text[:LONGEST].split())
    return shown(start) + "…" * (len(text) > LONGEST)
