"""Test accuracy of sampled batches beside the full batch: python benchmarks/sampling.py [DATA ...]

Both have HGNN's defaults. A data set without a fixed split gets a random 50/25/25 for each seed.
"""

import argparse
import warnings

import numpy as np

import hyperloom as hl


def accuracy(data, seed, batch_size):
    split = data.split or hl.datasets.random_split(data.labels, 0.5, 0.25, seed)
    y = data.labels.copy()
    y[np.setdiff1d(np.arange(len(y)), [*split.train, *split.validation])] = -1
    model = hl.HGNNClassifier(batch_size=batch_size, unlabeled=-1, random_state=seed)
    model.fit(data.features, y, data.hypergraph, split.validation)
    return 100 * (model.transduction_ == data.labels)[split.test].mean()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["pubmed", "walmart"])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Data | Full batch | Batches of 256 |")
    for name in options.names:
        data = hl.datasets.load(name)
        runs = [
            [accuracy(data, seed, size) for seed in range(options.runs)] for size in (None, 256)
        ]
        print(f"| {name} | {' | '.join(f'{np.mean(r):.1f} ± {np.std(r):.1f}' for r in runs)} |")
