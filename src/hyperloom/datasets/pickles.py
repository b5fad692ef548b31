"""Read the pickles in which some public data sets were published, and nothing else."""

import collections
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.errors import InputError

# The old module paths are those in the files; NumPy hands out its helpers through `__reduce__`.
_ALLOWED = {
    ("numpy", "dtype"): np.dtype,
    ("numpy", "ndarray"): np.ndarray,
    ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
    ("numpy.core.multiarray", "scalar"): np.int64(0).__reduce__()[0],
    ("scipy.sparse.csr", "csr_matrix"): sp.csr_matrix,
    ("collections", "defaultdict"): collections.defaultdict,
    ("__builtin__", "list"): list,
    ("__builtin__", "set"): set,
}


class _DataUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is not plain data")
        return _ALLOWED[module, name]


def read_pickle(path: Path) -> Any:
    """Return the arrays and containers in `path`, refusing any other class or function."""
    with path.open("rb") as file:
        try:
            return _DataUnpickler(file, encoding="latin1").load()
        except pickle.UnpicklingError as error:
            raise InputError(f"{path} was refused: {error}.") from None
