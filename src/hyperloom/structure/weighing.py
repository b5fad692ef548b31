"""Judge sources of evidence on labels that they have not seen.

Weights learnt on the training loss go to whichever source overfits first. These probes are
cross-validated instead, and cost a few epochs.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand, as_streamed
from hyperloom.tasks import Split

_SPREADING_FOLDS, _SPREADING_STEPS = 10, 4
_PROBE_FOLDS, _PROBE_ROWS, _PROBE_RIDGE = 3, 300, 0.5
_MANY_LABELS = 1_000
"""With this many labels, a single fold is score enough."""
_RESIDUALS = (0.0, 0.3, 0.6, 0.9)


def skill(smoothing: Operator, split: Split, seed: int) -> float:
    """Return by how much labels spread over a structure beat chance. A seed fixes the folds."""
    rows, reached = spread_in_folds(smoothing, split, _MANY_LABELS, seed)
    return split.task.skill(reached, split.targets[rows], split.targets[split.labelled])


def spread_in_folds(
    smoothing: Operator, split: Split, enough: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return `enough` labelled rows, and the seeds that reach each from outside its own fold."""
    rows, reached = [], []
    for fold in split.folds(_SPREADING_FOLDS, enough, seed):
        signal, total = fold.seeds(), torch.zeros(())
        for _ in range(_SPREADING_STEPS):
            signal = smoothing(signal)
            total = total + signal[fold.validation]
        rows.append(fold.validation)
        reached.append(total.numpy())
    return np.concatenate(rows), np.vstack(reached)


def choose_residual(features: Matrix, smoothing: Operator, split: Split, seed: int) -> float:
    """Return the share of its own value that a node should keep at each smoothing.

    A ridge regression's scores are smoothed twice with each share. The smallest share wins unless
    another is clearly better, so the network stays the paper's wherever smoothing does no harm.
    """
    task, x, rng, credits = split.task, as_streamed(features), np.random.default_rng(seed), []
    for fold in split.folds(_PROBE_FOLDS, _MANY_LABELS, rng):
        rows, hidden = rng.permutation(fold.train)[:_PROBE_ROWS], fold.validation
        own = x @ _ridge(disk.take(features, rows), task.as_matrix(split.targets[rows]))
        once = smoothing(own)
        terms = torch.stack([scores[hidden] for scores in (own, once, smoothing(once))], dim=-1)
        mixed = [terms @ torch.tensor([r * r, 2 * r * (1 - r), (1 - r) ** 2]) for r in _RESIDUALS]
        credits.append([task.credit(scores.numpy(), split.targets[hidden]) for scores in mixed])
    credit = np.hstack(credits)
    behind = credit[credit.sum(axis=1).argmax()] - credit
    # A lead counts if it exceeds its standard error.
    close = behind.sum(axis=1) <= np.linalg.norm(behind, axis=1)
    return _RESIDUALS[int(close.argmax())]


def _ridge(sample: Matrix, ideal: np.ndarray) -> Tensor:
    """Return a ridge regression's weights, solved over the few rows rather than the columns."""
    targets = torch.from_numpy(ideal).double()
    # NumPy's threads would go on spinning beside torch's, so dense products stay in torch.
    x: Any = as_operand(sample, torch.float64)
    gram = (
        torch.from_numpy((sample @ sample.T).toarray()).double() if sp.issparse(sample) else x @ x.T
    )
    gram.diagonal().add_(_PROBE_RIDGE * float(gram.diagonal().mean()) + 1e-12)
    return (x.T @ torch.linalg.solve(gram, targets - targets.mean(dim=0))).float()
