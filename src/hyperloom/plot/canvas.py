"""What all pictures share: axes, colours, and users' text that stays text."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from hyperloom.display import shown

INK, GREY = "#222222", "#b4b4b4"
_PAIRS = [colormaps["tab20"](i) for i in range(20) if i not in (14, 15)]
COLORS = [*_PAIRS[::2], colormaps["tab20b"](0), *_PAIRS[1::2]]
"""Tableau's colours, the strong ones first, without the greys that mean 'no class'."""
_LITERAL: Mapping[str, Any] = {"parse_math": False, "usetex": False}
_LONGEST = 40


def axes(ax: Axes | None) -> Axes:
    return ax if ax is not None else plt.subplots(figsize=(7.5, 5), layout="constrained")[1]


def printable(value: Any) -> str:
    """Return an id or a class on one short line, with control codes spelt out."""
    return shown(value, _LONGEST)


def write(ax: Axes, text: str, point: Any, drop: float = 0, **style: Any) -> None:
    """Write `text` on `point`, or else `drop` points below it, legibly over any lines."""
    place = {"ha": "center", "va": "top" if drop else "center", "color": INK, "zorder": 4}
    halo = [withStroke(linewidth=2.5, foreground="white")]
    style = {**place, **_LITERAL, "path_effects": halo, **style}
    ax.annotate(text, point, (0, -drop), textcoords="offset points", **style)


def title(ax: Axes, text: str) -> None:
    ax.set_title(text, fontsize="medium", **_LITERAL)


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a legend to the right of the picture."""
    if not entries:
        return
    handles, labels = zip(*entries, strict=True)
    place: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    # The labels go in afterwards, since matplotlib may drop those that start with an underscore.
    box = ax.legend(handles, [" "] * len(labels), frameon=False, fontsize="small", **place)
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **_LITERAL)
