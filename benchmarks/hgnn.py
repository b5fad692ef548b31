"""Time a whole HGNN fit beside its peers: python benchmarks/hgnn.py [WORKLOAD ...]

Each library runs in a process of its own. It first fits two epochs, which loads whatever it loads
on first use, and then the same number of whole fits as the others, of which the fastest counts. The
clock covers building the structure, all epochs and the final predictions. PyG gets sparse features
both dense and as CSR, and the faster of the two is the peer to compare with.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

IMPORTS = {
    "hyperloom": ["hyperloom.estimators"],
    # torch's optimiser imports its compiler on first use, which is no part of a fit.
    "tuned-torch": ["torch._dynamo"],
    "pyg": ["torch._dynamo", "torch_geometric.nn"],
    "pyg-csr": ["torch._dynamo", "torch_geometric.nn"],
    "dhg": ["torch._dynamo", "dhg"],
}
VARIANTS = [("classes", 2), ("numbers", 2), ("tags", 2), *(("classes", n) for n in (1, 3, 4))]


def timed(fit):
    """Return the seconds on the clock and on the processor, and what `fit` returned."""
    start = time.perf_counter(), time.process_time()
    # The answers come back as a NumPy array, so a device has finished when the clock stops.
    answers = fit()
    return time.perf_counter() - start[0], time.process_time() - start[1], answers


def measure(workload, contender, device, repeats):
    """Print the best time, the process's peak memory and the test accuracy."""
    import torch
    from contenders import CONTENDERS
    from workloads import WORKLOADS

    for module in IMPORTS[contender]:
        import_module(module)
    work, fit, runs = WORKLOADS[workload](), partial(CONTENDERS[contender], device=device), []
    if not work.is_sparse and contender == "pyg-csr":
        return print("null")
    warm_up = timed(partial(fit, replace(work, epochs=2)))[0]
    for _ in range(repeats):
        torch.manual_seed(0)
        runs.append(timed(partial(fit, work)))
    seconds, cpu, answers = zip(*runs, strict=True)
    peak, test = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, work.split.test
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    accuracy = 100 * float((answers[0][test] == work.labels[test]).mean())
    print(json.dumps([min(seconds), min(cpu), warm_up, megabytes, accuracy]))


def run(workload, contender, device, repeats):
    """Return what `measure` printed. A contender that is a path is another checkout's hyperloom."""
    variables = {}
    if isinstance(contender, Path):
        contender, variables = "hyperloom", {"PYTHONPATH": str(contender / "src")}
    command = [sys.executable, __file__, workload, "--measure", contender]
    command += ["--device", device, "--repeats", str(repeats)]
    done = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | variables, check=False)
    if done.returncode:
        sys.exit(f"{contender} failed on {workload}.")
    return json.loads(done.stdout)


def compare(workloads, contenders, device, repeats):
    print("| Workload | Library | Seconds | Times ours | CPU s | Warm-up, s | Peak MB | Accuracy |")
    print("|---" * 8 + "|")
    for workload in workloads:
        ours = None
        for contender in contenders:
            if found := run(workload, contender, device, repeats):
                seconds, cpu, warm_up, megabytes, accuracy = found
                ours = ours or seconds
                print(
                    f"| {workload} | {contender} | {seconds:.3f} | {seconds / ours:.1f} | "
                    f"{cpu:.3f} | {warm_up:.2f} | {megabytes:.0f} | {accuracy:.1f} |",
                    flush=True,
                )


def variants(workloads, device, repeats):
    """Time hyperloom alone on other tasks and depths. The classes serve as numbers and as tags."""
    from contenders import hyperloom
    from workloads import WORKLOADS

    print("| Workload | Task | Layers | Seconds | CPU s |\n" + "|---" * 5 + "|")
    for workload in workloads:
        work = WORKLOADS[workload]()
        hyperloom(replace(work, epochs=2), device)
        for task, layers in VARIANTS:
            runs = [timed(partial(hyperloom, work, device, task, layers)) for _ in range(repeats)]
            seconds, cpu = (min(one[field] for one in runs) for field in range(2))
            print(f"| {workload} | {task} | {layers} | {seconds:.3f} | {cpu:.3f} |", flush=True)


def checkout(text):
    """Return the folder of another checkout. Without a package there, ours would be timed twice."""
    if not Path(text, "src", "hyperloom").is_dir():
        raise argparse.ArgumentTypeError(f"{text} has no src/hyperloom")
    return Path(text)


def main():
    from workloads import WORKLOADS

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--contenders", nargs="+", default=list(IMPORTS), choices=IMPORTS)
    parser.add_argument("--against", type=checkout, help="another checkout to time as well")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--variants", action="store_true", help="time other tasks and depths")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    how = options.device, options.repeats
    if options.measure:
        measure(options.workloads[0], options.measure, *how)
    elif options.variants:
        variants(options.workloads, *how)
    else:
        compare(options.workloads, [*options.contenders, *filter(None, [options.against])], *how)


if __name__ == "__main__":
    main()
