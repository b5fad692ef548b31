"""Give each column of texts or pictures a view of its own, beside the rest of its table."""

import difflib
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from hyperloom.arrays import Matrix
from hyperloom.errors import InputError
from hyperloom.features.columns import FEATURIZERS, Column, describe_columns
from hyperloom.features.encoder import Encoder
from hyperloom.features.pretrained import PretrainedFeaturizer

IMAGE_ENCODER = "facebook/dinov2-small"
_PICTURE_PATH = r"(?i).*\.(jpe?g|png|webp|gif|bmp|tiff?)"


def fit_encoders(
    views: Mapping[str, Any],
    scale: bool | str,
    kinds: Mapping[Hashable, str],
    models: Mapping[Hashable, Any],
) -> dict[str, tuple[Encoder, Matrix]]:
    """Return each view's encoder and matrix. The user gave some columns `kinds` and `models`."""
    frames = {name: view for name, view in views.items() if isinstance(view, pd.DataFrame)}
    _check(kinds, models, [column for frame in frames.values() for column in frame.columns])
    fitted = {}
    for name, view in views.items():
        if name not in frames:
            fitted[name] = Encoder.fit(view, name, scale)
            continue
        implied = {c: _encoded_kind(v) for c, v in view.items() if c in models and c not in kinds}
        columns = describe_columns(view, implied | dict(kinds))
        apart = [part for c in columns for part in _modalities(c, view, models.get(c.name))]
        if len(apart) == 1 == sum(column.used for column in columns):
            # The table holds nothing else, so it is that view, under the user's name for it.
            ((_, only),) = apart
            columns = [only if column.used else column for column in columns]
            fitted[name] = Encoder.fit(view, name, False, columns)
            continue
        moved = {column.name for _, column in apart}
        rest = [c._replace(featurizer=None) if c.name in moved else c for c in columns]
        fitted[name] = Encoder.fit(view, name, scale, rest)
        for title, column in apart:
            while title in views or title in fitted:
                title = f"{name} {title}"
            encoder, matrix = Encoder.fit(view, title, False, [column])
            fitted[title] = replace(encoder, source=name), matrix
    return fitted


def _modalities(column: Column, frame: pd.DataFrame, model: Any) -> Iterator[tuple[str, Column]]:
    """Yield the name of each view that a column makes, and how that view reads it."""
    title = str(column.name)
    if column.featurizer and column.featurizer.place == "view":
        yield title, column
        title += " vectors"
    if column.used and (model or column.kind == "image"):
        pretrained = PretrainedFeaturizer.fit(
            frame[column.name], column.kind, model or IMAGE_ENCODER
        )
        yield title, column._replace(featurizer=pretrained)


def _encoded_kind(values: pd.Series) -> str:
    """Return the kind of a column that was given an encoder, but no kind."""
    if values.dropna()[:100].astype(str).str.fullmatch(_PICTURE_PATH).mean() > 0.5:
        raise InputError(
            f"Column {values.name!r} seems to name pictures. Say so with --column "
            f"'{values.name}=image' (in Python, columns=), or name the kind text."
        )
    return "text"


def _check(kinds: Mapping[Hashable, str], models: Mapping[Hashable, Any], names: list[Any]) -> None:
    for keyword, named in (("columns", kinds), ("encoders", models)):
        for name in (name for name in named if name not in names):
            near = difflib.get_close_matches(str(name), map(str, names), n=1)
            hint = f"Did you mean {near[0]!r}?" if near else "Name a column of a DataFrame."
            raise InputError(f"{keyword} names {name!r}, which is no column of X. {hint}")
    for name, kind in kinds.items():
        if kind not in (known := [*FEATURIZERS, "image"]):
            raise InputError(
                f"Column {name!r} cannot be of the kind {kind!r}. The kinds are {', '.join(known)}."
            )
        if name in models and kind not in ("text", "image"):
            raise InputError(
                f"Column {name!r} is of the kind {kind}, but only text and image take an encoder."
            )
