"""Why a node got its answer, in the user's own names."""

from typing import Any, NamedTuple

from hyperloom.text.explanation import as_dict


class Hyperedge(NamedTuple):
    """A hyperedge that the row is in: its `group`, and its `id` there or the row at its centre.

    `labels` counts the labels of its other members that the model was trained on.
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
