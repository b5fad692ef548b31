"""Time HGNN on a GPU: python benchmarks/gpu.py [WORKLOAD ...]

The operator is set beside two `torch.sparse_csr` products, which on CUDA are cuSPARSE's. A whole
fit is set beside PyG, as in hgnn.py.
"""

import argparse
import warnings

import torch
from contenders import csr_factors
from hgnn import compare
from torch.utils.benchmark import Timer
from workloads import WORKLOADS

import hyperloom as hl
from hyperloom.ops import smooth


def milliseconds(call):
    """Return the median time. `Timer` waits for the device around each block."""
    timer = Timer("call()", globals={"call": call}, num_threads=torch.get_num_threads())
    timer.blocked_autorange(min_run_time=1)  # To fill caches and raise the clock rate.
    return 1000 * timer.blocked_autorange(min_run_time=1).median


def time_operator(work, device):
    """Return our time and that of the two products, once they have given the same result."""
    hypergraph = hl.Hypergraph.from_incidence(work.incidence)
    half, half_t = csr_factors(hypergraph.incidence(), device)
    generator = torch.Generator().manual_seed(0)
    x = torch.randn(len(work.labels), work.hidden, generator=generator).to(device)
    calls = (lambda: smooth(x, hypergraph), lambda: half @ (half_t @ x))
    torch.testing.assert_close(*(call() for call in calls), rtol=1e-3, atol=1e-4)
    return map(milliseconds, calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    # `Timer` waits for the current GPU alone. CUDA_VISIBLE_DEVICES chooses among several.
    parser.add_argument("--device", default="cuda", choices=["cuda", "cpu"])
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(WORKLOADS):
        parser.error(f"There is no workload {min(unknown)}. Choose from {', '.join(WORKLOADS)}.")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA GPU. --device cpu runs the same steps without one.")
    warnings.filterwarnings("ignore", "Sparse")

    name = torch.cuda.get_device_name() if options.device == "cuda" else "CPU"
    print(f"{name}, torch {torch.__version__}\n")
    print("| Workload | Operator, ms | Two CSR products, ms | Times ours |")
    print("|---" * 4 + "|")
    for workload in options.workloads:
        ours, theirs = time_operator(WORKLOADS[workload](), options.device)
        print(f"| {workload} | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f} |", flush=True)
    print()
    compare(options.workloads, ["hyperloom", "pyg", "pyg-csr"], options.device, repeats=3)


if __name__ == "__main__":
    main()
