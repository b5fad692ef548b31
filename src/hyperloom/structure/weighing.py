"""Judge sources of evidence on labels that they have not seen.

Weights learnt on the training loss go to whichever source overfits first. These probes are
cross-validated instead, and cost a few epochs.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from hyperloom import disk
from hyperloom.arrays import Matrix
from hyperloom.ops.operator import Operator
from hyperloom.ops.primitives import as_operand, as_streamed

_SPREADING_FOLDS, _SPREADING_STEPS = 10, 4
_PROBE_FOLDS, _PROBE_ROWS, _PROBE_RIDGE = 3, 300, 0.5
_MANY_LABELS = 1_000
"""With this many labels, a single fold is score enough."""
_RESIDUALS = (0.0, 0.3, 0.6, 0.9)


def skill(smoothing: Operator, labels: np.ndarray, rng: np.random.Generator) -> float:
    """Return by how much labels spread over a structure beat chance, in balanced accuracy.

    Rows that no label reaches do not count against it. The result is never below half its own
    standard error, so that sources about which little is known come out alike.
    """
    n_classes = labels.max() + 1
    sizes = np.bincount(labels[labels >= 0], minlength=n_classes)
    hits, reached = np.zeros(n_classes), np.zeros(n_classes)
    for known, hidden in _folds(labels, _SPREADING_FOLDS, rng):
        signal = class_seeds(labels, known, n_classes)
        evidence = torch.zeros(len(hidden), n_classes)
        for _ in range(_SPREADING_STEPS):
            signal = smoothing(signal)
            evidence += signal[hidden]
        # A class with a single label cannot be right once that label is hidden.
        counts = (evidence.sum(dim=1) > 0).numpy() & (sizes[labels[hidden]] > 1)
        right = evidence.argmax(dim=1).numpy() == labels[hidden]
        hits += np.bincount(labels[hidden], right & counts, n_classes)
        reached += np.bincount(labels[hidden], counts, n_classes)
    chance = 1 / n_classes
    # Half a row at chance in each class keeps a few lucky hits from making a source look perfect.
    recall = (hits + chance / 2) / (reached + 1 / 2)
    error = (chance * (1 - chance) / min(sizes.sum(), _MANY_LABELS)) ** 0.5
    return float(max(recall.mean() - chance, error / 2))


def choose_residual(
    features: Matrix, smoothing: Operator, labels: np.ndarray, rng: np.random.Generator
) -> float:
    """Return the share of its own value that a node should keep at each smoothing.

    A ridge classifier's scores are smoothed twice with each share. The smallest share wins unless
    another is clearly better, so the network stays the paper's wherever smoothing does no harm.
    """
    x, outcomes = as_streamed(features), []
    for known, hidden in _folds(labels, _PROBE_FOLDS, rng):
        rows = rng.permutation(known)[:_PROBE_ROWS]
        own = x @ _ridge(disk.take(features, rows), labels[rows], labels.max() + 1)
        once = smoothing(own)
        terms = torch.stack([scores[hidden] for scores in (own, once, smoothing(once))], dim=-1)
        shares = torch.tensor([[r * r, 2 * r * (1 - r), (1 - r) ** 2] for r in _RESIDUALS])
        outcomes.append((terms @ shares.T).argmax(dim=1).numpy() == labels[hidden, None])
    right = np.concatenate(outcomes).astype(int)
    behind = right[:, [right.sum(axis=0).argmax()]] - right
    # The sign test: a lead counts if it exceeds the root of the rows on which two shares differ.
    close = behind.sum(axis=0) <= np.sqrt(np.abs(behind).sum(axis=0))
    return _RESIDUALS[int(close.argmax())]


def class_seeds(labels: np.ndarray, rows: np.ndarray, n_classes: int) -> Tensor:
    """Return one-hot labels for `rows` and zeros elsewhere, each column summing to 1."""
    seeds = np.zeros((len(labels), n_classes), dtype=np.float32)
    seeds[rows, labels[rows]] = 1 / np.bincount(labels[rows])[labels[rows]]
    return torch.from_numpy(seeds)


def _folds(
    labels: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the labelled rows to use and those to hide, with every class spread over the folds."""
    rows = rng.permutation(np.flatnonzero(labels >= 0))
    rows = rows[np.argsort(labels[rows], kind="stable")]
    count = min(count, len(rows))
    fold = np.arange(len(rows)) % count
    for chosen in range(min(count, -(-count * _MANY_LABELS // len(rows)))):
        yield rows[fold != chosen], rows[fold == chosen]


def _ridge(sample: Matrix, labels: np.ndarray, n_classes: int) -> Tensor:
    """Return a ridge classifier's weights, solved over the few rows rather than the columns."""
    targets = torch.nn.functional.one_hot(torch.from_numpy(labels), n_classes).double()
    # NumPy's threads would go on spinning beside torch's, so dense products stay in torch.
    x: Any = as_operand(sample, torch.float64)
    gram = (
        torch.from_numpy((sample @ sample.T).toarray()).double() if sp.issparse(sample) else x @ x.T
    )
    gram.diagonal().add_(_PROBE_RIDGE * float(gram.diagonal().mean()) + 1e-12)
    return (x.T @ torch.linalg.solve(gram, targets - targets.mean(dim=0))).float()
