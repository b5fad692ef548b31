"""Time neighbour hyperedges (k = 10) beside faiss, scikit-learn and dhg.

    python benchmarks/knn.py [CASE ...] [--tools TOOL ...] [--runs N] [--limit SECONDS]
    python benchmarks/knn.py [KIND ...] --approximate ROWS

Each cell runs in a process of its own, after a warm-up that loads the library. It shows the best
time and the process's peak memory, and says so if sampled rows differ from a float64 brute force.

`--approximate` times one search of ROWS x 64. Exact search's time is projected from a sample of
queries, and recall is checked on other rows than those that the search itself measured.
"""

import argparse
import multiprocessing
import resource
import time
import warnings

import numpy as np
import scipy.sparse as sp

K = 10


def gaussian(rng, n_rows, n_features):
    return rng.standard_normal((n_rows, n_features), dtype=np.float32)


def clustered(rng, n_rows, n_features):
    centres = 5 * gaussian(rng, 40, n_features)
    return gaussian(rng, n_rows, n_features) + centres[rng.integers(40, size=n_rows)]


def binary(rng, n_rows, n_features):
    return (rng.random((n_rows, n_features)) < 0.2).astype(np.float32)


def sparse(rng, n_rows, n_features):
    shape = (n_rows, n_features)
    return sp.random_array(shape, density=50 / n_features, format="csr", dtype=np.float32, rng=rng)


def surface(rng, n_rows, n_features):
    """A curved surface of 16 dimensions, with a little noise."""
    flat = gaussian(rng, n_rows, 16) @ gaussian(rng, 16, n_features)
    return np.tanh(flat / 4, out=flat) + 0.05 * gaussian(rng, n_rows, n_features)


def table(rng, n_rows, n_features):
    """Seven skewed categories and some rare counts, so that many rows repeat or tie."""
    levels = np.minimum(rng.geometric(0.55, (n_rows, 7)) - 1, 7)
    counts = rng.poisson(0.15, (n_rows, n_features - 56)).astype(np.float32)
    return np.hstack([np.eye(8, dtype=np.float32)[levels].reshape(n_rows, 56), 0.7 * counts])


KINDS = {make.__name__: make for make in (clustered, surface, table, gaussian)}
CASES = {
    "wide": (gaussian, 12_000, 2_048),
    "wide-clustered": (clustered, 12_000, 2_048),
    "narrow": (gaussian, 50_000, 64),
    "narrow-clustered": (clustered, 50_000, 64),
    "middle": (gaussian, 25_000, 300),
    "binary": (binary, 30_000, 100),
    "sparse": (sparse, 20_000, 10_000),
    "low": (gaussian, 200_000, 8),
    "lowest": (gaussian, 200_000, 3),
    "large": (gaussian, 500_000, 64),
}


# A tool imports its library, and returns a search and a way to read row j's neighbours from it.
def hyperloom():
    from hyperloom import build

    return lambda X: build.knn(X, K), lambda hypergraph, row: hypergraph.members(row)


def faiss():
    import faiss

    def search(X):
        index = faiss.IndexFlatL2(X.shape[1])
        index.add(X)
        return index.search(X, K)[1]

    return search, np.ndarray.__getitem__


def sklearn():
    from sklearn.neighbors import NearestNeighbors

    def search(X):
        return NearestNeighbors(n_neighbors=K, n_jobs=-1).fit(X).kneighbors(X)[1]

    return search, np.ndarray.__getitem__


def dhg():
    import dhg
    import torch

    # It merges equal hyperedges, so they cannot be read by row.
    return lambda X: dhg.Hypergraph.from_feature_kNN(torch.from_numpy(X), K), None


TOOLS = {tool.__name__: tool for tool in (hyperloom, faiss, sklearn, dhg)}


def is_exact(X, row, found):
    from sklearn.metrics.pairwise import euclidean_distances

    distances = euclidean_distances(X[[row]], X)[0]
    return np.allclose(np.sort(distances[found]), np.sort(distances)[:K], rtol=1e-12, atol=0)


def measure(case, tool, runs, pipe):
    make, n_rows, n_features = CASES[case]
    rng = np.random.default_rng(0)
    X = make(rng, n_rows, n_features)
    search, neighbours = TOOLS[tool]()
    # Large enough for hyperloom to load its kernels; a peer has nothing to load.
    search(gaussian(rng, 11_000 if tool == "hyperloom" else 200, 16))
    pipe.send("ready")
    for _ in range(runs):
        start = time.perf_counter()
        result = search(X)
        pipe.send(time.perf_counter() - start)
    note = f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB"
    if neighbours:
        X = X.astype(np.float64)
        wrong = sum(not is_exact(X, row, neighbours(result, row)) for row in range(10))
        note += f", {wrong} of 10 rows inexact" if wrong else ""
    pipe.send(note)


def cell(case, tool, runs, limit):
    if case == "sparse" and tool in ("faiss", "dhg"):
        return "dense only"
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.Process(target=measure, args=(case, tool, runs, theirs))
    process.start()
    theirs.close()
    ours.recv()
    seconds = []
    while len(seconds) < runs and ours.poll(limit):
        seconds.append(ours.recv())
    note = f" ({ours.recv()})" if len(seconds) == runs else ""
    process.kill()
    process.join()
    return f"{min(seconds):.2f} s{note}" if seconds else f"over {limit:g} s"


def timed(function, *arguments, **keywords):
    """Return the result and its CPU seconds."""
    start = time.process_time()
    return function(*arguments, **keywords), time.process_time() - start


def approximate(kind, n_rows):
    from hyperloom import build
    from hyperloom.neighbors.search import NeighborIndex

    rng = np.random.default_rng(1)
    X = KINDS[kind](rng, n_rows, 64)
    with warnings.catch_warnings(record=True, action="always") as notices:
        build.knn(surface(rng, 12_000, 16), K, search="approximate")
        hypergraph, seconds = timed(build.knn, X, K, search="approximate")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    rows, index = rng.choice(n_rows, 2_048, replace=False), NeighborIndex(X)
    radii = index.search(K, X[rows]).distances[:, -1:]
    members = hypergraph.transposed()[rows].indices.reshape(-1, K)
    distances = np.linalg.norm(X[members] - X[rows, None].astype(float), axis=2)
    recall = ((distances <= radii * (1 + 1e-12)).sum(axis=1).mean() - 1) / (K - 1)

    # Our exact search meets each pair of distinct rows once. Fresh noise breaks the queries' ties,
    # which would cost it more.
    queries = X[rows] + 0.01 * gaussian(rng, len(rows), 64)
    ours = timed(index.search, K, queries)[1] * index._points.count / len(rows) / 2
    from faiss import knn

    flat = timed(knn, queries, X, K)[1] * n_rows / len(rows)
    cells = [f"{seconds:.1f} s ({peak:,.0f} MB)", f"{recall:.3f}"]
    cells += [f"{exact:,.0f} s ({exact / seconds:.1f}x)" for exact in (ours, flat)]
    print("|", " | ".join([kind, f"{n_rows:,}", *cells, str(notices[-1].message)]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", help=", ".join([*CASES, *KINDS]))
    parser.add_argument("--approximate", type=int, metavar="ROWS")
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--limit", type=float, default=10, help="seconds for one run")
    options = parser.parse_args()
    if options.approximate:
        print("| Kind | Rows | Approximate | Recall | Exact | faiss flat | Notice |")
        print("|---" * 7 + "|", flush=True)
        for kind in options.cases or KINDS:
            process = multiprocessing.Process(target=approximate, args=(kind, options.approximate))
            process.start()
            process.join()
        return
    print("| Case | Shape |", " | ".join(options.tools), "|")
    print("|---" * (len(options.tools) + 2) + "|")
    for case in options.cases or list(CASES)[:4]:
        cells = [cell(case, tool, options.runs, options.limit) for tool in options.tools]
        shape = "{:,} x {:,}".format(*CASES[case][1:])
        print("|", " | ".join([case, shape, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
