"""What a model of texts learns from, labels aside."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from hyperloom.errors import InputError
from hyperloom.text.grams import Reading
from hyperloom.text.tokens import tokenize
from hyperloom.text.vectors import read_vectors


@dataclass(frozen=True, eq=False)
class TextContext:
    """The fitted texts. They are tokenised once, however many models read them."""

    texts: np.ndarray
    stemmer: str | None

    kind: ClassVar[str] = "texts"
    reads_fitted_rows: ClassVar[bool] = False
    has_links: ClassVar[bool] = False

    @cached_property
    def reading(self) -> Reading:
        return self.read(self.texts)

    @cached_property
    def blank(self) -> Reading:
        """One empty text."""
        return self.read([""])

    def read(self, X: Any, hypergraph: Any = None, no_structure: bool = False) -> Reading:
        """Check and tokenise new texts."""
        if hypergraph is not None:
            raise InputError("Each text is a hypergraph of its own, so texts take no hypergraph.")
        return Reading(tokenize(as_texts(X)), self.stemmer)

    def word_vectors(self, source: Any, words: Iterable[str]) -> np.ndarray:
        """Return the pretrained vectors of some of the texts' words. A source is read once."""
        if source not in self._vectors:
            known = self.reading.tokens.words
            self._vectors[source] = dict(zip(known, read_vectors(source, known), strict=True))
        return np.array([self._vectors[source][word] for word in words])

    def without_rows(self) -> Self:
        return type(self)(self.texts[:0], self.stemmer)

    def state(self) -> dict[str, Any]:
        return {"texts": self.texts, "stemmer": self.stemmer}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)

    @cached_property
    def _vectors(self) -> dict[Any, dict[str, np.ndarray]]:
        return {}


def as_texts(X: Any) -> np.ndarray:
    """Return `X` as a new array of strings, with an empty one for each gap."""
    if isinstance(X, str | bytes | Mapping | set) or not isinstance(X, Iterable):
        raise InputError(
            f"X must be a list of texts, not a value of type {type(X).__name__}. "
            "For one text, pass [text]."
        )
    texts = np.array(X, dtype=object) if hasattr(X, "shape") else np.fromiter(X, dtype=object)
    if texts.shape[1:] == (1,):
        texts = texts[:, 0]
    if texts.ndim != 1 or not len(texts):
        raise InputError(f"X has shape {np.shape(texts)}, but it must be one column of texts.")
    texts = np.where(pd.isna(texts), "", texts)
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"Row {row} of X holds a value of type {type(text).__name__}, not a text. "
                "Pass each text whole, as one str."
            )
    return texts
