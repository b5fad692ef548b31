"""Several modalities of the same rows, each encoded on its own."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.arrays import Matrix, dense, from_tensor
from hyperloom.errors import InputError
from hyperloom.features.encoder import Encoder
from hyperloom.features.modalities import fit_encoders
from hyperloom.features.row import Row, is_row


class Family(NamedTuple):
    """The values of one column. Rows share a value where the same feature is positive in both."""

    view: str
    column: Hashable
    kind: str
    """``category`` or ``code``, of which a row has at most one value, or ``list``."""
    span: slice
    faint: bool
    """Whether its values look more like quantities than like codes."""
    """Its features in the view's matrix, which may be dense or sparse."""


@dataclass(frozen=True, eq=False)
class Views:
    """The fitted rows' views, by name. One with no usable column has an encoder but no matrix."""

    SINGLE: ClassVar[str] = "X"
    """The name of a matrix or table that came on its own."""

    encoders: dict[str, Encoder]
    matrices: dict[str, Matrix]
    weights: dict[str, float] = field(default_factory=dict)
    """How much each view counts where views are joined; 1 if it is not listed."""

    @classmethod
    def fit(
        cls,
        views: Mapping[str, Any],
        scale: bool | str,
        columns: Mapping[Hashable, str] | None = None,
        encoders: Mapping[Hashable, Any] | None = None,
    ) -> "Views":
        """Encode the user's views. The last two arguments are the keywords of `ViewSettings`."""
        fitted = fit_encoders(views, scale, columns or {}, encoders or {})
        return cls(
            {name: encoder for name, (encoder, _) in fitted.items()},
            {name: matrix for name, (_, matrix) in fitted.items() if matrix.shape[1]},
        )

    @property
    def n_rows(self) -> int:
        return next((int(matrix.shape[0]) for matrix in self.matrices.values()), 0)

    @property
    def width(self) -> int:
        return sum(matrix.shape[1] for matrix in self.matrices.values())

    @property
    def n_inputs(self) -> int:
        return sum(encoder.n_inputs for encoder in self.given.values())

    @cached_property
    def given(self) -> dict[str, Encoder]:
        """The encoders of the views that the user passed, without those of single columns."""
        return {name: encoder for name, encoder in self.encoders.items() if not encoder.source}

    @cached_property
    def needed(self) -> list[str]:
        """The views that new rows must bring."""
        return list(dict.fromkeys(map(self._source, self.matrices)))

    @property
    def column_names(self) -> np.ndarray:
        """Those of a table that came on its own. As in scikit-learn, they must all be text."""
        encoder = self.encoders.get(self.SINGLE)
        names = [column.name for column in (encoder and encoder.columns) or []]
        if not names or not all(isinstance(name, str) for name in names):
            raise AttributeError("X was no table with names for its columns.")
        return np.array(names, dtype=object)

    def families(self) -> list[Family]:
        """Return the columns whose values group the rows, fitted and new ones alike."""
        return [
            Family(
                view, column.name, column.kind, span, getattr(column.featurizer, "strength", 1) < 1
            )
            for view in self.matrices
            for column, span in self.encoders[view].indicator_spans()
        ]

    def select(self, names: str | Iterable[str] | None, keyword: str) -> list[str]:
        """Return the views that a keyword names, in a list or with commas; None is all of them."""
        if names is None:
            return list(self.matrices)
        names = [name.strip() for name in names.split(",")] if isinstance(names, str) else names
        chosen = list(dict.fromkeys(str(name) for name in names if name != ""))
        if unknown := [name for name in chosen if name not in self.matrices]:
            raise InputError(
                f"{keyword} names {unknown[0]!r}, but the views are {list(self.matrices)}."
            )
        return chosen

    def as_views(self, X: Any) -> Any:
        """Return X with a dict, a Series or a list of dicts as the views that they stand for.

        Of several views, one row may name each, or hold the cells of all the tables together.
        """
        if isinstance(X, list) and X and all(isinstance(row, Mapping) for row in X):
            return pd.DataFrame(X)
        tables = [name for name, encoder in self.given.items() if encoder.columns is not None]
        if isinstance(X, pd.Series) and tables:
            return pd.DataFrame([X.to_dict()], index=None if X.name is None else [X.name])
        if not (self.given and is_row(X)):
            return X
        views: dict[str, Any] = {}
        for name in self.given:
            if isinstance(own := X.get(name), Mapping):
                views[name] = Row(own)
            elif name in tables or (own is None and len(self.given) == 1):
                views[name] = Row(X)
            elif own is not None:
                views[name] = np.reshape(from_tensor(own), (1, -1))
        return views

    def encode(self, views: Mapping[str, Any]) -> dict[str, Matrix]:
        """Return the matrices of new rows."""
        if len(views) == len(self.given) == 1:
            views = dict(zip(self.given, views.values(), strict=True))
        if missing := [name for name in self.needed if name not in views]:
            raise InputError(
                f"The model was fitted with the views {self.needed}, but the new rows lack "
                f"{missing}. Give the same features as at fit."
            )
        return {name: self.encoders[name](views[self._source(name)]) for name in self.matrices}

    def join(self, names: list[str], matrices: Mapping[str, Matrix] | None = None) -> Matrix:
        """Put views side by side: those of the fitted rows, or else `matrices`.

        Each gets the row length that its weight gives it, so that a wide view drowns no narrow one.
        """
        parts = [(matrices or self.matrices)[name] for name in names]
        if len(parts) == 1:
            return parts[0]
        weights = np.array([self.weights.get(name, 1.0) for name in names])
        lengths = np.array([self.encoders[name].row_length for name in names])
        factors = weights / np.linalg.norm(weights) * lengths.mean() / lengths
        if matrices:
            return _side_by_side(parts, factors)
        # Every member, fold and pass of a fit asks for the same matrix.
        if (joined := self._last_joined.get(key := tuple(names))) is None:
            self._last_joined.clear()
            joined = self._last_joined[key] = _side_by_side(parts, factors)
        return joined

    def state(self) -> dict[str, Any]:
        encoders = {name: encoder.state() for name, encoder in self.encoders.items()}
        return {"encoders": encoders, "matrices": self.matrices, "weights": self.weights}

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> "Views":
        encoders = {name: Encoder.from_state(part) for name, part in state["encoders"].items()}
        return cls(encoders, state["matrices"], state["weights"])

    def _source(self, name: str) -> str:
        return self.encoders[name].source or name

    @cached_property
    def _last_joined(self) -> dict[tuple[str, ...], Matrix]:
        return {}


def _side_by_side(parts: list[Matrix], factors: np.ndarray) -> Matrix:
    sparse_width = sum(part.shape[1] for part in parts if sp.issparse(part))
    sparse = 2 * sparse_width > sum(part.shape[1] for part in parts)

    def join(parts: Iterable[Matrix]) -> Matrix:
        scaled = [part * np.float32(factor) for part, factor in zip(parts, factors, strict=True)]
        if sparse:
            return sp.hstack([sp.csr_array(part) for part in scaled], format="csr")
        return np.hstack([dense(part) for part in scaled])

    if sparse or not any(map(disk.on_disk, parts)):
        return join(parts)
    runs = disk.blocks(np.arange(parts[0].shape[0]), sum(part.shape[1] for part in parts))
    return disk.spilled(join(disk.take(part, rows) for part in parts) for rows in runs)
