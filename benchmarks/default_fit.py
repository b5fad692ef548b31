"""Time the default fit beside CatBoost's: python benchmarks/default_fit.py [--rows N]

The tables are those of `boosted_trees.py` that have 5,000 to 50,000 rows, whole or cut to N rows.
A fifth of the labels is hidden. hyperloom's time is `seconds` in its metrics, from the read table
to the answers, and CatBoost's is that of its fit and its answers. Both are loaded and warm.
"""

import argparse
import time
import warnings
from itertools import islice

import numpy as np
import pandas as pd
from boosted_trees import as_targets, catboost, problems, score

import hyperloom as hl


def ours(task, x, known, hidden):
    result = hl.fit(x.assign(_label=known), "_label", task=task, id="", quiet=True)
    model = result.model
    found = model.transduction_ if task == "number" else model.label_distributions_
    return found[hidden], result.metrics["seconds"]


def theirs(task, x, known, hidden):
    start = time.perf_counter()
    return catboost(task, x, known, x[hidden]), time.perf_counter() - start


def compare(task, table, label):
    x, y = table.drop(columns=label), as_targets(task, table[label])
    hidden = np.arange(len(y)) >= 0.8 * len(y)
    known, results = y.mask(hidden), {"task": task, "rows": len(y)}
    for contender in (ours, theirs):
        found, results[f"{contender.__name__}, s"] = contender(task, x, known, hidden)
        results[contender.__name__] = score(task, y[hidden], found, known)
    return results


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int)
    parser.add_argument("--tables", type=int, default=30)
    parser.add_argument("--development", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    sized = (one for one in problems(options.development) if 5_000 <= len(one[2]) <= 50_000)
    tables = {
        name: (task, table[: options.rows], label)
        for name, task, table, label in islice(sized, options.tables)
    }
    compare(*next(iter(tables.values())))
    results = pd.DataFrame.from_dict({n: compare(*one) for n, one in tables.items()}, "index")
    results["times"] = results["theirs, s"] / results["ours, s"]
    results["lead"] = results["ours"] - results["theirs"]
    print(results.round(2).to_string())
    print(results[["ours, s", "theirs, s", "times", "lead"]].describe().round(2).to_string())
    print(f"4 times as fast on {(results['times'] >= 4).sum()} of {len(results)}")
