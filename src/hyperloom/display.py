"""Users' text, made fit to show in a terminal, a page or a picture."""

import re
from collections.abc import Iterable, Sequence
from html import escape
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


def aligned(rows: Sequence[Sequence[str]], indent: str = "  ") -> list[str]:
    """Return a line for each row, with the columns aligned."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def html_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table for a notebook. Its cells stay text."""

    def line(tag: str, cells: Sequence[str]) -> str:
        parts = (f'<{tag} style="text-align: left">{_as_html(cell)}</{tag}>' for cell in cells)
        return f"<tr>{''.join(parts)}</tr>"

    caption = f'<caption style="caption-side: top; text-align: left">{_as_html(title)}</caption>'
    body = "".join(line("td", row) for row in rows)
    return f"<table>{caption}<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def html_section(lines: Sequence[str], tables: Iterable[str]) -> str:
    """Return a headline, any further `lines`, and what `html_table` gave."""
    headline, *others = map(_as_html, lines)
    text = "".join(f"<p>{line}</p>" for line in (f"<strong>{headline}</strong>", *others))
    # Without these classes, Jupyter would set the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{text}{"".join(tables)}</div>'


def _as_html(text: str) -> str:
    return escape(spelt_out(text))
