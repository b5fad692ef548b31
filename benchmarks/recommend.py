"""The recommender beside `implicit`'s ALS, and how its time grows. Times are CPU seconds.

python benchmarks/recommend.py peers [DATA ...]
    Each contender's settings are chosen on a tenth of the training memberships. It is then timed
    from all training memberships to everyone's top 20, and scored on the test memberships.
python benchmarks/recommend.py growth
    A default fit and the top 20 of 1,000 nodes, on 100,000 and on a million generated memberships.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import scipy.sparse as sp
from generated import zipf

import hyperloom as hl
from hyperloom.learners.recommending.ranking import DEPTH, list_scores
from hyperloom.learners.recommending.validation import hold_out

ALS_GRID = {
    "factors": (64, 32, 128),
    "alpha": (2, 1, 5, 15, 40),
    "regularization": (30, 3, 10, 100),
}
"""Searched one keyword at a time, from the first values, until nothing changes."""
QUICK = {"eigenvectors": 256, "sharpness": 0}


def ours(train, **keywords):
    found = hl.Recommender(**keywords).fit(hypergraph=hl.Hypergraph(train)).recommend(k=DEPTH)
    groups = np.full((train.shape[0], DEPTH), -1)
    groups[found["id"], found["rank"] - 1] = found["group"]
    return groups


def als(train, **keywords):
    from implicit.cpu.als import AlternatingLeastSquares

    matrix = sp.csr_matrix(train, dtype=np.float32)
    model = AlternatingLeastSquares(num_threads=1, random_state=0, **keywords)
    model.fit(matrix, show_progress=False)
    return model.recommend(np.arange(train.shape[0]), matrix, N=DEPTH)[0]


def tuned_als(train):
    held, tried = hold_out(train, np.ones(train.shape[1], bool), None, train.shape[0], 0), {}

    def quality(keywords):
        if (key := tuple(keywords.values())) not in tried:
            tried[key] = list_scores(als(held.kept, **keywords)[held.nodes], held.wanted)["ndcg"]
        return tried[key]

    best, before = {name: values[0] for name, values in ALS_GRID.items()}, None
    while best != before:
        before = best
        for name, values in ALS_GRID.items():
            best = max((best | {name: value} for value in values), key=quality)
    return best


def tuned_quick(train):
    chosen = hl.Recommender(**QUICK).fit(hypergraph=hl.Hypergraph(train)).fitted_.response
    return QUICK | chosen._asdict() | {"validation_nodes": 0}


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def peers(*names):
    for name in names or ("lastfm", "ml-1m", "gowalla"):
        train, test = (part.incidence() for part in hl.datasets.load_interactions(name))
        users = np.flatnonzero(np.diff(test.indptr))
        for title, contender, keywords in (
            ("ALS", als, tuned_als(train)),
            ("ours, quick", ours, tuned_quick(train)),
        ):
            runs = [timed(partial(contender, train, **keywords)) for _ in range(3)]
            scores, seconds = list_scores(runs[0][0][users], test[users]), min(s for _, s in runs)
            print(
                f"{name}, {title}: recall {scores['recall']:.4f}, NDCG {scores['ndcg']:.4f}, "
                f"{seconds:.2f} s with {keywords}",
                flush=True,
            )


def tastes(n_memberships):
    """Return nodes of 20 memberships, half of them within one of 50 tastes, in skewed groups."""
    rng, rows = np.random.default_rng(0), np.arange(n_memberships) // 20
    kinds = np.where(rng.random(len(rows)) < 0.5, rows % 50, rng.integers(50, size=len(rows)))
    groups = kinds + 50 * zipf(rng, n_memberships // 2_000, len(rows), 0.8)
    return hl.Hypergraph(sp.csr_array((np.ones(len(rows), bool), (rows, groups))))


def growth():
    def job(hypergraph):
        return hl.Recommender().fit(hypergraph=hypergraph).recommend(k=DEPTH, nodes=range(1000))

    for hypergraph in map(tastes, (100_000, 1_000_000)):
        print(f"{hypergraph}: {timed(partial(job, hypergraph))[1]:.1f} s", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", hl.Notice)
    {"peers": peers, "growth": growth}[sys.argv[1]](*sys.argv[2:])
