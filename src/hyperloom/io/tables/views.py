"""Read one more modality: a table that is joined by id, or a matrix in row order."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from hyperloom.arrays import Matrix, as_matrix
from hyperloom.disk import on_disk
from hyperloom.errors import InputError, counted
from hyperloom.io.files import ARCHIVE_ERRORS, InMemory, check_archive, check_file
from hyperloom.io.limits import check_declared_count
from hyperloom.io.tables.frames import with_ids
from hyperloom.io.tables.labels import read_ids
from hyperloom.io.tables.table import listed, read_table
from hyperloom.io.tables.values import read_features

MATRIX_ENDINGS = (".npy", ".npz")


def read_view(
    path: str | Path | InMemory,
    ids: pd.Index,
    id_column: str | None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    conventions: dict[str, Any] | None = None,
    named: Mapping[str, str] | None = None,
    n_optional: int = 0,
) -> tuple[pd.DataFrame | Matrix, list[str]]:
    """Return a view with one row for each of `ids`, and the repairs.

    `kinds` names the columns of a table that were used at fit. For it and for `conventions`, see
    `read_features`. `named` has the kinds that the user gave to columns, here or elsewhere. The
    view may lack the last `n_optional` ids.
    """
    if is_matrix(path):
        return _padded(_read_matrix(path, len(ids) - n_optional), n_optional), []
    key = None
    if isinstance(path, InMemory):
        own = next((name for name in (id_column, "id", "node") if name in path.value), None)
        frame, key = with_ids(path.value, own, numbered=id_column is None)
        path = InMemory(f"the view {path.name}", frame)
    table = read_table(path, encoding, header_rows=1)
    key = table.find(key or id_column or "id") or table.find("id") or table.find("node")
    if key is None:
        raise InputError(
            f"{table.name} has no column {id_column or 'id'!r} to join it by: it has "
            f"{listed(table.columns)}. Add the ids, or give the view as .npy in row order."
        )
    rows = read_ids(table, key)[1].get_indexer(ids)
    if (missing := np.flatnonzero(rows[: len(ids) - n_optional] < 0)).size:
        raise InputError(
            f"{table.name} has no row for {len(missing):,} of {counted(len(ids), 'id')}, such as "
            f"{ids[missing[0]]!r}. Add them, or check the spelling: '007' and '7' are different."
        )
    if extra := len(table) - int((rows >= 0).sum()):
        table.repairs.append(f"{table.name}: left out {counted(extra, 'row')} with other ids.")
    names = list(kinds or (column for column in table.columns if column != key))
    if not names:
        raise InputError(f"{table.name} holds nothing but ids. Add the view's columns.")
    features = read_features(table, names, kinds or table.spelt(named or {}), conventions)
    return features.reindex(rows).reset_index(drop=True), table.repairs


def is_matrix(view: str | Path | InMemory) -> bool:
    """Whether a view has no ids, and so stands in the table's order."""
    if isinstance(view, InMemory):
        return not isinstance(view.value, pd.DataFrame)
    return Path(view).suffix.lower() in MATRIX_ENDINGS


def _padded(matrix: Matrix, n_rows: int) -> Matrix:
    """Add rows that say nothing: zeros to a sparse matrix, and the mean to a dense one."""
    if not n_rows:
        return matrix
    if sp.issparse(matrix):
        return sp.vstack([matrix, sp.csr_array((n_rows, matrix.shape[1]))], format="csr")
    return np.vstack([matrix, np.tile(matrix.mean(axis=0), (n_rows, 1))])


def _read_matrix(view: str | Path | InMemory, n_rows: int) -> Matrix:
    path = view if isinstance(view, InMemory) else Path(view)
    values = open_matrix(path) if isinstance(path, Path) else as_matrix(path.value, path.name)
    if values.shape[0] != n_rows:
        raise InputError(
            f"{path.name} has {counted(values.shape[0], 'row')}, but the table has {n_rows:,}. "
            "A matrix needs one row for each row of the table, in the same order."
        )
    stays = sp.issparse(values) or on_disk(values)
    return as_matrix(values if stays else np.array(values), path.name)


def open_matrix(path: Path) -> Any:
    """Return a read-only map of a ``.npy`` file, or the sparse matrix in a ``.npz`` file.

    A vector becomes one column. The values may be of any real type, and need not be finite.
    """
    check_file(path)
    try:
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                check_archive(path, archive)
            values = sp.load_npz(path)
        else:
            # A map allocates nothing for a header that claims more than the file holds.
            values = np.lib.format.open_memmap(path, mode="r")
        # SciPy trusts the indices in a file when it converts between formats.
        if hasattr(values, "check_format"):
            values.check_format(full_check=True)
        if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
            raise ValueError(f"it holds {values.dtype.name} in the shape {values.shape}")
    except InputError:
        raise
    except (OSError, ValueError, KeyError, MemoryError, *ARCHIVE_ERRORS) as error:
        raise InputError(
            f"{path.name} cannot be read as a matrix of numbers ({error}). Write .npy with "
            "numpy.save and .npz with scipy.sparse.save_npz. Pickled objects are never loaded."
        ) from None
    if sp.issparse(values):
        check_declared_count(path.name, values.shape[-1], "columns", values.nnz)
    return values if values.ndim == 2 else values.reshape((-1, 1))
