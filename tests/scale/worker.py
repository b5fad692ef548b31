"""One process of a group. The leader saves how each case came out with the group and without."""

import sys
import warnings
from contextlib import suppress
from contextvars import Context
from functools import partial

import numpy as np
import scipy.sparse as sp
from reference import communities, hide

import hyperloom as hl
from hyperloom import disk
from hyperloom.distributed import partition
from hyperloom.distributed.group import joined
from hyperloom.estimators import MODELS
from hyperloom.learners.networks import large
from hyperloom.learners.processes import follow, release
from hyperloom.learners.recipes import DISTRIBUTED
from hyperloom.training.adam import Adam
from hyperloom.training.checkpoints import Checkpointer

X, Y, H = communities(150)
COUNTS = sp.csr_array(np.hstack([X > 1.5, H[:, :40] > 0]).astype(float))
WORDS = np.array([f"word{chr(97 + i)}" for i in range(X.shape[1])])
TEXTS = [" ".join(WORDS[np.argsort(row)[:4]]) for row in X]


def nodes(name="hgnn", x=X, y=None, validation=None, **keywords):
    hypergraph = hl.build.neighborhoods(H @ H.T >= 2) if name == "gcn" else hl.Hypergraph(H)
    model = MODELS[name](epochs=4, **keywords)
    return model.fit(x, hide(Y) if y is None else y, hypergraph, validation)


def texts(**keywords):
    return hl.HyperGATClassifier(epochs=1, **keywords).fit(TEXTS, hide(Y))


def with_shards(sizes, **keywords):
    """The first shard is a single node, or empty."""
    large.partition = lambda _, count: np.split(np.arange(150), sizes[: count - 1])
    try:
        return nodes(**keywords)
    finally:
        large.partition = partition.partition


def reordered():
    partition._SMALL, partition._WORTHWHILE = 0, np.inf
    try:
        return nodes(dropout=0.0)
    finally:
        partition._SMALL = 10_000


def resumed(**keywords):
    """One process has finished the first training, and stopped in the second."""
    path = f"{sys.argv[1]}.checkpoint"

    def stopped():
        with suppress(KeyboardInterrupt), hl.checkpoints(path, every=0):
            nodes(**keywords)
            raise KeyboardInterrupt

    # Without the group, and with six of the eight epochs on record.
    offer = Checkpointer.save_if_due
    offers = iter(range(6))
    Checkpointer.save_if_due = lambda book, record: (
        next(offers, None) is None or offer(book, record)
    )
    Context().run(stopped)
    Checkpointer.save_if_due = offer
    with hl.checkpoints(path, resume=True):
        return nodes(**keywords)


def from_disk():
    disk.LARGE = 100
    return nodes(x=disk.spilled([X]), batch_size=16, dropout=0.0)


CASES = {
    "hgnn": nodes,
    "three layers": partial(nodes, layers=3, input_dropout=0.2),
    "sparse": partial(nodes, x=COUNTS, input_dropout=0.3, residual=0.3),
    "no features": partial(nodes, x=None),
    "chebyshev": partial(nodes, "chebyshev"),
    "gcn": partial(nodes, "gcn"),
    "hgnn+": partial(nodes, "hgnn+"),
    "auto": partial(nodes, "auto", validation=np.flatnonzero(np.not_equal(hide(Y), None))[:9]),
    "uneven": partial(with_shards, [1, 20]),
    "empty shard": partial(with_shards, [0, 149], layers=3),
    "labels in one shard": partial(nodes, y=np.where(np.arange(150) < 30, Y, None)),
    "reordered": reordered,
    "sampled": partial(nodes, batch_size=7, dropout=0.0),
    "sampled singly": partial(nodes, batch_size=1, dropout=0.0),
    "tags": partial(nodes, y=[[code, 9][: 1 + code % 2] for code in Y.tolist()]),
    "weighted numbers": lambda: hl.HGNNRegressor(epochs=4).fit(
        X, X[:, 0], hl.Hypergraph(H), sample_weight=1 + Y
    ),
    "hypergat": texts,
    "hypergat singly": partial(texts, batch_size=1),
    "hypergat as published": partial(
        texts, embedding_lr=None, weighted_mean=True, lr_milestones=[1]
    ),
    "bias first": partial(nodes, init="paper", bias_first=True, lr_milestones=[2]),
    "resumed": resumed,
    "resumed in batches": partial(resumed, batch_size=7, dropout=0.0),
    "from disk": from_disk,
}


def outcome(case):
    """Return the losses, the first step's gradients and the answers."""
    steps, step = [], Adam.step

    def noting(optimizer, pace):
        steps.append([p.grad.to_dense().flatten().tolist() for p, *_ in optimizer._states])
        Adam.step = step
        step(optimizer, pace)

    Adam.step = noting
    model = case()
    losses = model.history_.loss + model.history_.validation_loss if case != CASES["auto"] else []
    return {
        "losses": losses,
        "gradients": np.hstack(steps[0]),
        "answers": model.model_.rows.outputs.prediction,
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = {}
    with joined() as group:
        if group.rank:
            follow(group, DISTRIBUTED)
        else:
            for name, case in CASES.items():
                before = group.bytes_sent
                results |= {f"group {name} {key}": value for key, value in outcome(case).items()}
                results[f"bytes {name}"] = group.bytes_sent - before
            release(group)
    if results:
        for name, case in CASES.items():
            results |= {f"alone {name} {key}": value for key, value in outcome(case).items()}
        np.savez(sys.argv[1], **results)
