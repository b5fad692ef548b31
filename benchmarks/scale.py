"""HGNN's time and memory at scale: python benchmarks/scale.py growth|disk|processes

The hypergraphs are generated, with as many hyperedges as nodes and ten members in each. Half of the
rows are labelled. Each fit runs in processes of its own, and memory is the peak resident size.
"""

import argparse
import json
import os
import resource
import socket
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

EPOCHS = 10


def generate(folder, n_nodes, width, local):
    """With `local`, 98% of memberships lie within communities of 1,000, whose rows are shuffled."""
    import numpy as np
    import scipy.sparse as sp
    from workloads import planted

    rng = np.random.default_rng(0)
    features, incidence, labels = planted(n_nodes, width, 10, np.full(n_nodes, 10), rng)
    if local:
        edges = np.repeat(np.arange(n_nodes), 10)
        members = edges // 1_000 * 1_000 + rng.integers(1_000, size=len(edges))
        strays = rng.random(len(edges)) < 0.02
        members[strays] = rng.integers(n_nodes, size=strays.sum())
        by_class = np.lexsort([rng.random(n_nodes), labels])
        pairs = (by_class[members % n_nodes], edges)
        incidence = sp.csr_array((np.ones(len(edges), bool), pairs), (n_nodes, n_nodes))
    np.save(Path(folder, "features.npy"), features)
    np.save(Path(folder, "labels.npy"), np.where(rng.random(n_nodes) < 0.5, labels, -1))
    sp.save_npz(Path(folder, "incidence.npz"), incidence, compressed=False)


def fit(folder, mapped=False, refit=False, **keywords):
    import numpy as np
    import scipy.sparse as sp

    import hyperloom as hl

    model = hl.HGNNClassifier(hidden=64, epochs=EPOCHS, unlabeled=-1, device="cpu", **keywords)
    features = np.load(Path(folder, "features.npy"), mmap_mode="r" if mapped else None)
    incidence = sp.load_npz(Path(folder, "incidence.npz"))
    labels = np.load(Path(folder, "labels.npy"))
    known = np.flatnonzero(labels >= 0)
    validation = None if refit else known[: len(known) // 5]
    start = time.perf_counter()
    model.fit(features, labels, hl.Hypergraph.from_incidence(incidence), validation)
    return {"seconds": time.perf_counter() - start, **model.validation_scores_}


def fit_in_group(folder):
    from hyperloom.distributed.group import joined
    from hyperloom.learners.processes import follow, release
    from hyperloom.learners.recipes import DISTRIBUTED
    from hyperloom.training.loop import _Run

    with joined() as group:
        epoch, sent = _Run.epoch, []
        _Run.epoch = lambda run: (sent.append(group.bytes_sent), epoch(run))[1]
        if group.rank:
            follow(group, DISTRIBUTED)
        else:
            fit(folder, mapped=True)
            release(group)
    return {"before": sent[0] / 1e6, "epoch": (sent[2] - sent[1]) / 1e6}


def start(function, *arguments, variables=None, **keywords):
    call = json.dumps([function.__name__, arguments, keywords])
    command = [sys.executable, __file__, "call", "--call", call]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | (variables or {}))


def result(process):
    output, _ = process.communicate()
    if process.returncode:
        sys.exit("A fit failed.")
    return json.loads(output)


def call(description):
    warnings.simplefilter("ignore")
    name, arguments, keywords = json.loads(description)
    found = globals()[name](*arguments, **keywords) or {}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(json.dumps(found | {"GB": peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)}))


def growth(folder, sizes):
    print("| Nodes | Validation rows given | Held out, then learnt too |")
    for n_nodes in sizes or [10_000, 100_000, 1_000_000]:
        result(start(generate, folder, n_nodes, 64, False))
        found = [result(start(fit, folder, refit=refit)) for refit in (False, True)]
        cells = " | ".join(f"{one['seconds']:.2f} s, {one['GB']:.2f} GB" for one in found)
        print(f"| {n_nodes:,} | {cells} |", flush=True)


def disk(folder, sizes):
    print("| Nodes | Features | Batches | Seconds | GB | Validation accuracy |")
    for n_nodes in sizes or [500_000]:
        result(start(generate, folder, n_nodes, 1_024, False))
        for mapped, size in ((False, None), (True, 256)):
            found = result(start(fit, folder, mapped, batch_size=size))
            print(
                f"| {n_nodes:,} | {'mapped' if mapped else 'in memory'} | {size or 'full'} | "
                f"{found['seconds']:.1f} | {found['GB']:.2f} | {found['accuracy']:.1%} |",
                flush=True,
            )


def processes(folder, sizes):
    print("| Hyperedges | Processes | First, GB | Others, GB | MB sent: set-up | an epoch |")
    for n_nodes in sizes or [1_000_000]:
        for local in (False, True):
            result(start(generate, folder, n_nodes, 64, local))
            row = f"| {'local' if local else 'scattered'}"
            alone = result(start(fit, folder, mapped=True))
            print(f"{row} | 1 | {alone['GB']:.2f} | | 0 | 0 |", flush=True)
            for size in (2, 4):
                first, *others = found = run_group(folder, size)
                print(
                    f"{row} | {size} | {first['GB']:.2f} | {max(o['GB'] for o in others):.2f} | "
                    f"{max(o['before'] for o in found):.0f} | "
                    f"{max(o['epoch'] for o in found):.1f} |",
                    flush=True,
                )


def run_group(folder, size):
    with socket.create_server(("127.0.0.1", 0)) as server:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(server.getsockname()[1])}
    shared |= {"WORLD_SIZE": str(size), "OMP_NUM_THREADS": "1"}
    group = [start(fit_in_group, folder, variables=shared | {"RANK": str(r)}) for r in range(size)]
    return [*map(result, group)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["growth", "disk", "processes", "call"])
    parser.add_argument("--nodes", type=int, nargs="+")
    parser.add_argument("--call", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        call(options.call)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            globals()[options.what](scratch, options.nodes)
