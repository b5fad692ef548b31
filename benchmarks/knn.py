"""Time exact neighbour hyperedges (k = 10) beside faiss, scikit-learn and dhg.

    python benchmarks/knn.py [CASE ...] [--tools TOOL ...] [--runs N] [--limit SECONDS]

Each cell runs in a process of its own, after a warm-up that loads the library. It shows the best
time and the process's peak memory, and says so if sampled rows differ from a float64 brute force.
"""

import argparse
import multiprocessing
import resource
import time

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


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=list(CASES)[:4], help=", ".join(CASES))
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS))
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--limit", type=float, default=10, help="seconds for one run")
    options = parser.parse_args()
    print("| Case | Shape |", " | ".join(options.tools), "|")
    print("|---" * (len(options.tools) + 2) + "|")
    for case in options.cases:
        cells = [cell(case, tool, options.runs, options.limit) for tool in options.tools]
        shape = "{:,} x {:,}".format(*CASES[case][1:])
        print("|", " | ".join([case, shape, *cells]), "|", flush=True)


if __name__ == "__main__":
    main()
