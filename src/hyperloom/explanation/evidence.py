"""Why a node got its answer, in the user's own names."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from hyperloom.display import (
    Evidence,
    answer_lines,
    commonest,
    evidence_html,
    evidence_lines,
    shown,
)
from hyperloom.errors import counted
from hyperloom.text.explanation import as_dict


class Hyperedge(NamedTuple):
    """A hyperedge that the row is in: its `group`, and its `id` there or the row at its centre.

    That is None where the centre is a new row. `labels` counts the labels of its other members
    that the model was trained on.
    """

    name: str
    weight: float
    group: str
    id: Any
    size: int
    labels: dict[Any, int]


class Member(NamedTuple):
    """A row that the model was trained on, and the names of the `hyperedges` that it shares."""

    id: Any
    weight: float
    label: Any
    hyperedges: list[str]


class Feature(NamedTuple):
    """One of the row's own cells. `value` is None where scaling did not keep it."""

    name: str
    weight: float
    view: str
    column: Any
    value: Any


class NodeExplanation(NamedTuple):
    """An answer and its evidence, strongest first.

    A weight is a share of the log-odds of `prediction`; a negative one speaks against it. Members
    speak through hyperedges, so those two lists overlap. `label` is the row's own, if the model was
    trained on it.
    """

    prediction: Any
    confidence: float
    label: Any
    hyperedges: list[Hyperedge]
    members: list[Member]
    features: list[Feature]

    def as_dict(self) -> dict[str, Any]:
        """Return plain values, ready for JSON."""
        return as_dict(self)

    def evidence(
        self, label: Callable[[Any], str] = shown, tally: Callable[[Any], str] | None = None
    ) -> list[Evidence]:
        """Return the three lists as tables. The functions write a label and a tally of labels."""

        def make_up(edge: Hyperedge) -> str:
            labels = f"; {(tally or self._tally)(edge.labels)}" if edge.labels else ""
            return counted(edge.size, "row") + labels

        edges = [(edge.weight, edge.name, make_up(edge)) for edge in self.hyperedges]
        members = [
            (m.weight, str(m.id), label(m.label), _shared(m.hyperedges)) for m in self.members
        ]
        return [
            Evidence("Groups", ["name", "members"], edges),
            Evidence("Labelled rows in them", ["id", "label", "shared"], members),
            Evidence("Features", ["name"], [(one.weight, one.name) for one in self.features]),
        ]

    def _tally(self, labels: dict[Any, int]) -> str:
        if self.confidence is not None:
            return commonest(labels)
        ((mean, count),) = labels.items()
        return f"{count:,} labelled, with a mean of {mean:,.6g}"

    def __repr__(self) -> str:
        lines = answer_lines(self.prediction, self.confidence)
        return "\n".join(evidence_lines(lines, self.evidence()))

    def _repr_html_(self) -> str:
        return evidence_html(answer_lines(self.prediction, self.confidence), self.evidence())


def _shared(names: Sequence[str]) -> str:
    return f"in {names[0]}" + (f", and {len(names) - 1:,} more" if names[1:] else "")
