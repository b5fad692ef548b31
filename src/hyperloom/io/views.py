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
from hyperloom.io.columns import read_features
from hyperloom.io.files import ARCHIVE_ERRORS, check_archive
from hyperloom.io.limits import check_claim
from hyperloom.io.nodes import read_ids
from hyperloom.io.tables import listed, read_table


def read_view(
    path: str | Path,
    ids: pd.Index,
    id_column: str | None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    conventions: dict[str, Any] | None = None,
) -> tuple[pd.DataFrame | Matrix, list[str]]:
    """Return a view with one row for each of `ids`, and the repairs.

    `kinds` names the columns of a table that were used at fit. For it and for `conventions`, see
    `read_features`.
    """
    path = Path(path)
    if path.suffix.lower() in (".npy", ".npz"):
        return _read_matrix(path, len(ids)), []
    table = read_table(path, encoding)
    key = table.find(id_column or "id") or table.find("id") or table.find("node")
    if key is None:
        raise InputError(
            f"{table.name} has no column {id_column or 'id'!r} to join it by: it has "
            f"{listed(table.columns)}. Add the ids, or give the view as .npy in row order."
        )
    rows = read_ids(table, key)[1].get_indexer(ids)
    if (missing := np.flatnonzero(rows < 0)).size:
        raise InputError(
            f"{table.name} has no row for {len(missing):,} of {counted(len(ids), 'id')}, such as "
            f"{ids[missing[0]]!r}. Add them, or check the spelling: '007' and '7' are different."
        )
    if extra := len(table) - len(ids):
        table.repairs.append(f"{table.name}: left out {counted(extra, 'row')} with other ids.")
    names = list(kinds or (column for column in table.columns if column != key))
    if not names:
        raise InputError(f"{table.name} holds nothing but ids. Add the view's columns.")
    features = read_features(table, names, kinds, conventions)
    return features.take(rows).reset_index(drop=True), table.repairs


def _read_matrix(path: Path, n_rows: int) -> Matrix:
    if not path.is_file():
        raise InputError(f"{path} does not exist. Check the path given to --view.")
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
    except InputError:
        raise
    except (OSError, ValueError, KeyError, MemoryError, *ARCHIVE_ERRORS) as error:
        raise InputError(
            f"{path.name} cannot be read as a matrix of numbers ({error}). Write .npy with "
            "numpy.save and .npz with scipy.sparse.save_npz. Pickled objects are never loaded."
        ) from None
    if (found := values.shape[0] if values.ndim else 0) != n_rows:
        raise InputError(
            f"{path.name} has {counted(found, 'row')}, but the table has {n_rows:,}. "
            "A matrix needs one row for each row of the table, in the same order."
        )
    if sp.issparse(values):
        check_claim(path.name, values.shape[-1], "columns", values.nnz)
    else:
        values = values[:, None] if values.ndim == 1 else values
        values = values if on_disk(values) else np.array(values)
    return as_matrix(values, path.name)
