"""k-means on tensors."""

import torch
from torch import Tensor

from hyperloom.parallel import spans


@torch.no_grad()
def lloyd(x: Tensor, centres: Tensor, n_iter: int, centred: bool = False) -> Tensor:
    """Return `centres` after at most `n_iter` steps of Lloyd's algorithm.

    Parameters
    ----------
    x : Tensor of shape (n_rows, n_features)
        Dense, or sparse COO and coalesced.
    centres : Tensor of shape (n_clusters, n_features)
        Where to start, such as an earlier result. It is not changed. A centre that attracts no
        row stays where it is.
    n_iter : int
    centred : bool
        Whether most rows lie around zero. The centres' mean, which an outlier can pull far from
        them, is then not taken as the origin.
    """
    previous = None
    for _ in range(n_iter):
        clusters = closest_centres(x, centres, centred=centred)[:, 0]
        if previous is not None and torch.equal(clusters, previous):
            break
        sums = torch.zeros_like(centres)
        if x.is_sparse:
            rows, columns = x.indices()
            sums.index_put_((clusters[rows], columns), x.values(), accumulate=True)
        else:
            sums.index_add_(0, clusters, x)
        # `bincount` would wait for a device to report the largest value.
        sizes = clusters.new_zeros(len(centres)).index_add_(0, clusters, torch.ones_like(clusters))
        centres = torch.where(sizes[:, None] > 0, sums / sizes[:, None], centres)
        previous = clusters
    return centres


@torch.no_grad()
def closest_centres(x: Tensor, centres: Tensor, count: int = 1, centred: bool = False) -> Tensor:
    """Return each row's `count` closest centres, closest first, as ``(n_rows, count)``."""
    # Measuring the centres from their mean keeps the digits of data far from the origin.
    origin = 0 if centred else centres.mean(dim=0)
    shifted = centres - origin
    offsets = (shifted * (centres + origin)).sum(dim=1)
    # Written in place: small results kept between the large blocks would fragment the heap.
    closest = torch.empty(len(x), count, dtype=torch.int64, device=centres.device)
    for span in spans(len(x), 2**22 // len(centres)):
        block = x.narrow_copy(0, span.start, span.stop - span.start) if x.is_sparse else x[span]
        scores = torch.addmm(offsets, block, shifted.T, alpha=-2)
        best = scores.min(1, keepdim=True) if count == 1 else scores.topk(count, largest=False)
        closest[span] = best.indices
    return closest
