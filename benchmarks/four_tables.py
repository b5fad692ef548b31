"""The default model on four public sets: python benchmarks/four_tables.py FOLDER [CASE ...]

FOLDER has amazon/table.csv, adult/table.csv and netflix/table.csv, each with a column `split`.
Where only 5% of the training labels are kept, the score is a mean over three draws.
"""

import argparse
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import hyperloom as hl
from hyperloom.experiments.protocol import transductive

MINI_LM = {"description": "sentence-transformers/all-MiniLM-L6-v2"}


def table(name, label, metric, folder, share, seed, **options):
    rows = pd.read_csv(folder / name / "table.csv")
    draws = np.random.default_rng(100 + seed).random(len(rows))
    kept = (rows["split"] == "test") | (draws < share)
    rows[label] = rows[label].astype(str).where(kept)
    rows["split"] = rows["split"].where(kept)
    return 100 * hl.fit(rows, label, split="split", seed=seed, **options).metrics["test"][metric]


def walmart(folder, share, seed):
    data = hl.datasets.load("walmart")
    split = partial(hl.datasets.stratified_split, data.labels, share)
    return 100 * transductive(hl.AutoClassifier, data, split)(seed, {}).accuracy


CASES = {
    "amazon": (partial(table, "amazon", "ACTION", "auc"), (1, 0.05)),
    "adult": (partial(table, "adult", "income", "auc"), (1, 0.05)),
    "netflix": (partial(table, "netflix", "audience", "accuracy"), (1,)),
    "netflix-minilm": (
        partial(table, "netflix", "audience", "accuracy", encoders=MINI_LM),
        (1, 0.05),
    ),
    "walmart": (walmart, (0.1, 0.5)),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    options = parser.parse_args()
    warnings.simplefilter("ignore", hl.Notice)
    for case in options.cases:
        score, shares = CASES[case]
        for share in shares:
            start, seeds = time.process_time(), range(3 if share < 0.1 else 1)
            scores = [score(options.folder, share, seed) for seed in seeds]
            seconds = (time.process_time() - start) / len(seeds)
            each = ", ".join(f"{one:.2f}" for one in scores)
            line = f"{case}, {share:.0%}: {np.mean(scores):.2f} ({each}), {seconds:.0f} CPU s"
            print(line, flush=True)
