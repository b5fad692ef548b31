"""Turn whatever holds a matrix of numbers into NumPy or SciPy, and check it at the door."""

from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from hyperloom import disk
from hyperloom.errors import InputError

Matrix: TypeAlias = Any
"""A two-dimensional `numpy.ndarray` or a `scipy.sparse.csr_array`."""


def from_tensor(values: Any) -> Any:
    """Return a torch tensor's values as NumPy or SciPy, and anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    if values.is_floating_point() and values.element_size() < 4:
        values = values.float()
    if str(values.layout) == "torch.strided":
        return values.numpy()
    entries = values.to_sparse_coo().coalesce()
    return sp.coo_array((entries.values().numpy(), entries.indices().numpy()), shape=values.shape)


def as_matrix(values: Any, name: str, dtype: Any = None) -> Matrix:
    """Return `values` as a dense or CSR matrix of finite floats, which may share its memory.

    Without `dtype`, float32 stays as it is, a narrower type on disk becomes float32, and
    everything else float64.
    """
    values = from_tensor(values)
    try:
        matrix = sp.csr_array(values) if sp.issparse(values) else np.asarray(values)
        if matrix.dtype.kind == "c":
            raise TypeError("complex numbers have no order")
        with np.errstate(over="ignore"):
            narrow = matrix.dtype == np.float32 or (disk.on_disk(matrix) and matrix.itemsize < 4)
            wanted = dtype or (np.float32 if narrow else np.float64)
            if matrix.dtype != wanted:
                matrix = disk.transformed(matrix, lambda rows: rows.astype(wanted))
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers: {error}.") from None
    if matrix.ndim != 2:
        raise InputError(
            f"{name} has shape {matrix.shape}, but it needs two dimensions, with one row per node."
        )
    if sp.issparse(matrix):
        matrix = _canonical(matrix, name)
    _check_finite(matrix, name)
    return matrix


def dense(matrix: Matrix) -> np.ndarray:
    """Return `matrix` as a NumPy array."""
    return matrix.toarray() if sp.issparse(matrix) else matrix


def entry_rows(matrix: sp.csr_array) -> np.ndarray:
    """Return the row of each stored entry."""
    rows = np.arange(matrix.shape[0], dtype=matrix.indices.dtype)
    return np.repeat(rows, np.diff(matrix.indptr))


def rescaled(matrix: sp.csr_array, rows: Any = None, columns: Any = None) -> sp.csr_array:
    """Return ``diag(rows) @ matrix @ diag(columns)``, sharing the index of `matrix`."""
    data = matrix.data
    if rows is not None:
        data = data * np.repeat(rows, np.diff(matrix.indptr))
    if columns is not None:
        data = data * columns[matrix.indices]
    return sp.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def unit_rows(matrix: sp.csr_array) -> sp.csr_array:
    """Return `matrix` in float32, with each row that is not zero scaled to length 1."""
    squares = np.bincount(entry_rows(matrix), matrix.data**2, matrix.shape[0])
    return rescaled(matrix, rows=reciprocal(np.sqrt(squares, dtype=float))).astype(np.float32)


def reciprocal(values: np.ndarray) -> np.ndarray:
    """Return ``1 / values``, with 0 where a value is 0."""
    return np.divide(1, values, out=np.zeros_like(values), where=values != 0)


def ranks_within(codes: np.ndarray) -> np.ndarray:
    """Return, for each entry, how many earlier entries have its code."""
    order = np.argsort(codes, kind="stable")
    ranks = np.empty(len(codes), dtype=np.int64)
    ranks[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return ranks


def _canonical(matrix: sp.csr_array, name: str) -> sp.csr_array:
    try:
        # SciPy trusts hand-made indices, and so do the kernels.
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise InputError(f"{name} is not a valid sparse matrix: {error}.") from None
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _check_finite(matrix: Matrix, name: str) -> None:
    values = matrix.data if sp.issparse(matrix) else matrix
    # The extremes carry any NaN or infinity, and need no mask as large as the matrix.
    first = 0
    for block in disk.blocks(values):
        if block.size and not np.isfinite([block.min(), block.max()]).all():
            break
        first += block.size
    else:
        return
    first += int(np.flatnonzero(~np.isfinite(block))[0])
    if sp.issparse(matrix):
        row, column = entry_rows(matrix)[first], matrix.indices[first]
    else:
        row, column = divmod(first, matrix.shape[1])
    fault = "NaN" if np.isnan(values.flat[first]) else "an infinite value"
    raise InputError(
        f"{name} has {fault} at row {row}, column {column}. Replace it with a finite number."
    )
