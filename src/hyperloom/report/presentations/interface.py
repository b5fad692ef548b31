"""What the presentation of a task has."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from hyperloom.report.judged import Judged
from hyperloom.report.listings import Listing


class Coloring(NamedTuple):
    """What marks each fitted row on a map: positions in `names`, with -1 for none."""

    answers: np.ndarray
    labels: np.ndarray
    names: list[Any]
    meaning: str
    """It ends the sentence "Rows are marked by ..."."""
    ordered: bool = False
    """Whether the names rise, so that their colours should form a scale."""


class Cards(NamedTuple):
    """Columns with a value for each row. A number is a position in `names`, and -1 is none."""

    said: Sequence[int | str]
    """The answer."""
    given: Sequence[int | str] = ()
    """The label, which test rows have too."""
    held: Sequence[int | str] = ()
    """For the judged rows, the answer that was given without the label."""
    names: Sequence[Any] = ()
    sure: Sequence[int] = ()
    """The answer's probability, in thousandths."""
    title: str = "Answer"
    """What `said` is called."""


class Sections(NamedTuple):
    """A task's own part of the page: its `template`, what that shows, and its `lists`."""

    template: str
    content: dict[str, Any]
    lists: dict[str, Listing]
    """By the name of their file."""
    rows: Sequence[int] = ()
    """Other rows that it names."""


class Presentation(Protocol):
    """Shows the answers of one fitted model."""

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those that a table of scores shows."""

    @property
    def target(self) -> str:
        """What is predicted, such as ``'3 classes'``."""

    def cautions(self, judged: Judged) -> list[str]:
        """Say what the scores may hide, such as a class that is never predicted."""

    def coloring(self) -> Coloring: ...

    def cards(self, rows: np.ndarray, judged: Judged) -> Cards:
        """Return what the map says of each of these rows."""

    def sections(self, judged: Judged) -> Sections: ...

    def label(self, value: Any) -> str:
        """Write a label, or an answer."""

    def answer(self, value: Any, confidence: float | None) -> str:
        """Write the answer of an explanation."""

    def legend(self, value: Any) -> str:
        """Say what the weights in the explanation of that answer mean."""

    def tally(self, labels: Mapping[Any, int]) -> str:
        """Write what `Task.tally` gave."""
