"""The three sparse kernels, on plain tensors, with one code path for CPU and CUDA.

They trust their callers: an index is checked where it enters the library. `hyperloom.ops` makes
them differentiable.
"""

import os
import warnings
from functools import cached_property

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

_SUM = 0  # torch's code for a bag that adds up its rows
HUGE = 1 << 25
"""From this many bytes, the C library takes each allocation fresh from the system."""
_BLOCK = 1 << 21
_MANY_ENTRIES = 2_000

# A forked process inherits OpenMP's record of its threads but not the threads, and would wait for
# them forever. With one thread it asks for none.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: torch.set_num_threads(1))


class CSRIndex:
    """A sparse matrix's pattern: row ``i`` has ``columns[offsets[i]:offsets[i+1]]``.

    With `device`, both go there. The originals stay, so that an index which the host made is
    transposed without being fetched back.
    """

    def __init__(
        self,
        offsets: Tensor,
        columns: Tensor,
        n_columns: int,
        device: torch.device | str | None = None,
    ) -> None:
        self._originals = offsets, columns
        self.offsets = offsets.to(device)
        self.columns = columns.to(device)
        self.shape = (len(offsets) - 1, n_columns)

    @classmethod
    def from_scipy(cls, matrix: sp.csr_array, device: torch.device | str = "cpu") -> "CSRIndex":
        offsets, columns = (
            as_tensor(part, torch.int32, "cpu") for part in (matrix.indptr, matrix.indices)
        )
        return cls(offsets, columns, matrix.shape[1], device)

    def reading(self, positions: Tensor, n_columns: int) -> "CSRIndex":
        """Return the same entries in `n_columns` columns, with column j at ``positions[j]``."""
        offsets, columns = self._originals
        moved = positions.to(columns).index_select(0, columns)
        return CSRIndex(offsets, moved, n_columns, self.columns.device)

    @cached_property
    def rows(self) -> Tensor:
        """The row of each entry."""
        return torch.repeat_interleave(self.offsets.diff(), output_size=len(self.columns))

    @cached_property
    def transposed(self) -> tuple["CSRIndex", Tensor]:
        """The index of the transpose, and the position here of each of its entries."""
        # SciPy's counting sort takes a fraction of the time of `torch.argsort`.
        positions = np.arange(len(self.columns), dtype=np.int32)
        offsets, columns = (part.cpu().numpy() for part in self._originals)
        flipped = sp.csr_array((positions, columns, offsets), shape=self.shape).T.tocsr()
        device = self.columns.device
        return CSRIndex.from_scipy(flipped, device), as_tensor(flipped.data, torch.int32, device)


def as_tensor(array: np.ndarray, dtype: torch.dtype, device: torch.device | str) -> Tensor:
    """Return `array` as a tensor, sharing its memory unless it is read-only."""
    return torch.from_numpy(np.require(array, requirements=["C", "W"])).to(device, dtype)


def empty_rows(n_rows: int, width: int, like: Tensor) -> Tensor:
    """Return ``like.new_empty(n_rows, width)``, on huge pages if it is large."""
    size = n_rows * width * like.element_size()
    if size < HUGE or like.device.type != "cpu":
        return like.new_empty(n_rows, width)
    # NumPy asks Linux for them and torch does not. They take a fifth of the time to touch first.
    return torch.from_numpy(np.empty(size, np.uint8)).view(like.dtype).view(n_rows, width)


def gather_sum(index: CSRIndex, weights: Tensor, x: Tensor) -> Tensor:
    """Return, for each row of `index`, the weighted sum of the rows of `x` that it lists."""
    if x.numel() == 0 or weights.numel() == 0:
        return x.new_zeros(index.shape[0], x.shape[1])
    # Detached inputs spare torch the bookkeeping for a backward pass that is never run.
    x = (x.detach() if x.requires_grad else x).contiguous()
    weights = (weights.detach() if weights.requires_grad else weights).contiguous()
    if x.dtype == torch.float64 and x.device.type == "cpu" and len(weights) > _MANY_ENTRIES:
        # The bags are vectorised only for narrower types, and here take three times as long.
        with warnings.catch_warnings(action="ignore"):
            parts = (index.offsets, index.columns, weights, index.shape)
            return torch.sparse_csr_tensor(*parts, check_invariants=False) @ x
    n_rows, row_bytes = index.shape[0], x.shape[1] * x.element_size()
    if n_rows * row_bytes < HUGE or x.device.type != "cpu":
        return _bags(x, index.columns, index.offsets, weights)
    out, step = empty_rows(n_rows, x.shape[1], x), max(1, _BLOCK // row_bytes)
    for start in range(0, n_rows, step):
        offsets = index.offsets[start : start + step + 1]
        entries = slice(int(offsets[0]), int(offsets[-1]))
        block = _bags(x, index.columns[entries], offsets - entries.start, weights[entries])
        out[start : start + step] = block
    return out


def _bags(x: Tensor, columns: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    # A bag lookup is a CSR product, and torch vectorises it better than `sparse @ dense`.
    return torch.embedding_bag(x, columns, offsets, False, _SUM, False, weights, True)[0]


def pair_dot(index: CSRIndex, left: Tensor, right: Tensor) -> Tensor:
    """Return ``left[i] @ right[j]`` for each entry ``(i, j)`` of `index`."""
    if left.numel() == 0 or len(index.columns) == 0:
        return left.new_zeros(len(index.columns))
    # This is the bag's gradient for its weights, which never forms one feature row per entry.
    return torch.ops.aten._embedding_bag_per_sample_weights_backward(
        left.contiguous(), right.contiguous(), index.columns, index.offsets, index.rows, _SUM
    )


def segment_softmax(index: CSRIndex, scores: Tensor) -> Tensor:
    """Return the softmax of `scores`, one per entry, within each row of `index`."""
    weights = (scores - segment_total(index, scores, "max")).exp_()
    return weights.div_(segment_total(index, weights))


def segment_total(index: CSRIndex, values: Tensor, reduction: str = "sum") -> Tensor:
    """Return, for each entry, the sum or the maximum of `values` over that entry's row."""
    if len(values) == 0:
        return values
    totals = torch.segment_reduce(values, reduction, offsets=index.offsets, unsafe=True)
    return totals.index_select(0, index.rows)
