"""Open the matrices that NumPy and SciPy save."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError
from hyperloom.io.files import ARCHIVE_ERRORS, check_archive, check_file
from hyperloom.io.limits import check_claim

MATRIX_ENDINGS = (".npy", ".npz")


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
        check_claim(path.name, values.shape[-1], "columns", values.nnz)
    return values if values.ndim == 2 else values.reshape((-1, 1))
