"""Columns of texts or pictures, as a pretrained model sees them."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from hyperloom.arrays import Matrix, reciprocal
from hyperloom.errors import InputError
from hyperloom.features.conversions import as_text
from hyperloom.features.featurizers import Place


@dataclass(frozen=True, eq=False)
class PretrainedFeaturizer:
    """A cell's vector less the mean of all, at length 1. A gap sets the last feature alone."""

    kind: str
    encoder: str
    revision: str
    mean: np.ndarray

    place: ClassVar[Place] = "view"

    @classmethod
    def fit(cls, values: pd.Series, kind: str, encoder: Any) -> Self:
        _, vectors, model = _encode(values, kind, encoder, None)
        if model is None:
            raise InputError(f"Column {values.name!r} is blank, so there is nothing to encode.")
        return cls(kind, model.name, model.revision, vectors.mean(axis=0))

    @property
    def n_features(self) -> int:
        return len(self.mean) + 1

    def transform(self, values: pd.Series) -> Matrix:
        cells, vectors, _ = _encode(values, self.kind, self.encoder, self.revision)
        # At the mean, a gap would be the nearest neighbour of most rows.
        rows = np.zeros((len(vectors) + 1, self.n_features), np.float32)
        rows[-1, -1] = 1
        if len(vectors):
            rows[:-1, :-1] = _unit(vectors - self.mean)
        return rows[cells]

    def describe(self, feature: int, value: float | None) -> Any:
        """One coordinate means nothing, so an explanation names only the column."""
        return None

    def state(self) -> dict[str, Any]:
        return {"encoder": self.encoder, "revision": self.revision, "mean": self.mean}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(state["kind"], state["encoder"], state["revision"], state["mean"])


def _encode(
    values: pd.Series, kind: str, encoder: Any, revision: str | None
) -> tuple[np.ndarray, np.ndarray, Any]:
    """Return each cell's place among the distinct ones or -1, their vectors, and the model."""
    from hyperloom.pretrained.vectors import encode  # `inspect` reads kinds without torch.

    cells, items = as_text(values).str.strip().replace("", None).factorize()
    if not len(items):
        return cells, np.empty((0, 0)), None
    try:
        vectors, model = encode(kind, items.tolist(), encoder, revision)
    except InputError as error:
        raise InputError(f"Column {values.name!r}: {error}") from None
    return cells, _unit(vectors), model


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors * reciprocal(np.linalg.norm(vectors, axis=1, keepdims=True))
