"""Users' text, made fit to show in a terminal, a page or a picture."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, NamedTuple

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


def percent(share: float, digits: int = 1) -> str:
    """Return a share that reads as 100% only if it is.

    >>> percent(0.9984), percent(0.9984, 0), percent(1, 0)
    ('99.8%', '>99%', '100%')
    """
    most = 1 - 10 ** -(digits + 2)
    text = f"{share:.{digits}%}"
    return f">{most:.{digits}%}" if share < 1 and text.startswith("100") else text


def probability(value: float) -> str:
    """Return a model's probability, which is never a certainty.

    >>> probability(0.5), probability(1.0)
    ('50.0%', '>99.9%')
    """
    return percent(min(value, 0.9999))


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


class Evidence(NamedTuple):
    """One kind of evidence for an answer. Each item is a weight, and then cells of text."""

    title: str
    header: Sequence[str]
    items: Sequence[tuple[Any, ...]]
    most: int = 8

    def rows(self) -> list[list[str]]:
        """Return the `most` strongest items, for or against, in their given order."""
        items = self.items
        strongest = sorted(range(len(items)), key=lambda i: -abs(items[i][0]))[: self.most]
        # One of thousands has a tiny share, which should still show a digit. A price needs none.
        size = abs(items[strongest[0]][0]) or 1
        decimals = 0 if size >= 100 else max(2, 1 + math.ceil(-math.log10(size)))
        return [[f"{items[i][0]:+,.{decimals}f}", *items[i][1:]] for i in sorted(strongest)]


def evidence_lines(lines: Sequence[str], evidence: Iterable[Evidence]) -> list[str]:
    """Return the `lines` of an answer, and a table for each kind of evidence that has any."""
    tables = (["", kind.title, *aligned(kind.rows())] for kind in evidence if kind.items)
    return [spelt_out(line) for part in (lines, *tables) for line in part]


def evidence_html(lines: Sequence[str], evidence: Iterable[Evidence]) -> str:
    """Return what `evidence_lines` does, for a notebook."""
    kinds = [kind for kind in evidence if kind.items]
    return html_section(
        lines, (html_table(k.title, ["weight", *k.header], k.rows()) for k in kinds)
    )


def answer_lines(prediction: Any, confidence: float | None) -> list[str]:
    """Return an answer in words, and what the weights of its evidence mean."""
    if confidence is None:
        return [
            f"Answer: {prediction:,.6g}",
            "Positive weights raise it, and negative ones lower it.",
        ]
    if not isinstance(prediction, list):
        first = f"Answer: {shown(prediction)}, with confidence {probability(confidence)}"
        return [first, "Positive weights speak for it, and negative ones against it."]
    tag = shown(prediction[0]) if prediction else "the likeliest tag"
    tags = " | ".join(map(shown, prediction)) or "no tag"
    first = f"Answer: {tags}, with confidence {probability(confidence)} in {tag}"
    return [first, f"Positive weights speak for {tag}, and negative ones against it."]


def commonest(labels: Mapping[Any, int]) -> str:
    """Write the first classes or tags of a tally, with their counts."""
    found = [f"{label} ({count:,})" for label, count in labels.items()]
    return "labelled: " + ", ".join(found[:3]) + ", ..." * (len(found) > 3)
