"""Time a whole HGNN fit beside PyG, dhg and tuned torch: python benchmarks/hgnn.py [WORKLOAD ...]

Each fit runs in a process of its own. The clock starts once the libraries are imported and the
arrays are in memory, and covers building the structure, all epochs and the final predictions.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from importlib import import_module

IMPORTS = {
    "hyperloom": ["hyperloom.estimators"],
    # torch's optimiser imports its compiler on first use, which is no part of a fit.
    "tuned-torch": ["torch._dynamo"],
    "pyg": ["torch._dynamo", "torch_geometric.nn"],
    "dhg": ["torch._dynamo", "dhg"],
}
REPEAT_FOR_SECONDS = 3


def measure(workload, contender, device, warm_up):
    """Print the best time of one or more fits, the process's peak memory and the test accuracy."""
    import torch
    from contenders import CONTENDERS
    from workloads import WORKLOADS

    warnings.simplefilter("ignore")
    for module in IMPORTS[contender]:
        import_module(module)
    work, times = WORKLOADS[workload](), []
    if warm_up:
        CONTENDERS[contender](replace(work, epochs=2), device)
    print("ready", flush=True)
    while sum(times) < REPEAT_FOR_SECONDS and len(times) < 5:
        torch.manual_seed(0)
        start = time.perf_counter()
        # The answers come back as a NumPy array, so a device has finished when the clock stops.
        answers = CONTENDERS[contender](work, device)
        times.append(time.perf_counter() - start)
        if len(times) == 1:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    test = work.split.test
    result = {
        "seconds": min(times),
        "first": times[0],
        "megabytes": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "accuracy": 100 * float((answers[test] == work.labels[test]).mean()),
    }
    print(json.dumps(result))


def run(workload, contender, device, limit, warm_up):
    command = [sys.executable, __file__, workload, "--measure", contender, "--device", device]
    command += ["--warm-up"] if warm_up else []
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        child.stdout.readline()
        try:
            child.wait(limit)
        except subprocess.TimeoutExpired:
            child.kill()
            return None
        if child.returncode:
            sys.exit(f"{contender} failed on {workload}.")
        return json.loads(child.stdout.read())


def compare(workloads, contenders, device, warm_up):
    print("| Workload | Library | Seconds | First fit | Times ours | Peak MB | Accuracy |")
    print("|---" * 7 + "|")
    for workload in workloads:
        results = {}
        for contender in contenders:
            # Only the faster peer counts, so dhg is stopped once it is clearly behind PyG.
            limit = 10 + results["pyg"]["seconds"] if "pyg" in results else None
            results[contender] = found = run(workload, contender, device, limit, warm_up)
            if found is None:
                print(f"| {workload} | {contender} | over {limit:.0f} | | | | |", flush=True)
                continue
            ratio = found["seconds"] / next(iter(results.values()))["seconds"]
            print(
                f"| {workload} | {contender} | {found['seconds']:.3f} | {found['first']:.3f} | "
                f"{ratio:.1f} | {found['megabytes']:.0f} | {found['accuracy']:.1f} |",
                flush=True,
            )


def main():
    from workloads import WORKLOADS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--contenders", nargs="+", default=list(IMPORTS))
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--warm-up", action="store_true", help="start with an untimed short fit")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        return measure(options.workloads[0], options.measure, options.device, options.warm_up)
    compare(options.workloads, options.contenders, options.device, options.warm_up)


if __name__ == "__main__":
    main()
