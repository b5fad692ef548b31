"""Time the readers against pandas: python benchmarks/reading.py [table] [members] [formats]

pandas reads the same file with its defaults, ids as text, and factorises the ids. Each time is
the best of three, on generated files.
"""

import sys
import tempfile
import timeit
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

import hyperloom as hl
from hyperloom.io.hypergraphs.structure import read_members
from hyperloom.io.results import write_table
from hyperloom.io.tables import read_table
from hyperloom.io.tables.labels import read_ids, read_labels
from hyperloom.io.tables.values import read_features

ROWS, MEMBERSHIPS = 1_000_000, 10_000_000
rng = np.random.default_rng(0)


def seconds(work):
    return min(timeit.repeat(work, number=1, repeat=3))


def names(prefix, count):
    return prefix + pd.RangeIndex(count).astype(str)


def compare(title, ours, path, id_columns):
    def with_pandas():
        text = dict.fromkeys(id_columns, str)
        frame = pd.read_csv(path, dtype=text) if path.suffix == ".csv" else pd.read_parquet(path)
        return [pd.factorize(frame[column]) for column in id_columns]

    mine, theirs = seconds(ours), seconds(with_pandas)
    print(f"{title}: {mine:.2f} s, pandas {theirs:.2f} s, ratio {mine / theirs:.2f}")


def table(folder):
    features = {f"x{i}": rng.normal(size=ROWS).round(4) for i in range(8)}
    features["town"] = names("town", 50)[rng.integers(50, size=ROWS)]
    frame = pd.DataFrame(
        {"id": names("n", ROWS), "label": rng.choice(list("abc"), ROWS)} | features
    )

    def ours():
        read = read_table(path)
        return read_ids(read, None), read_labels(read, "label"), read_features(read, list(features))

    for path in (folder / "table.csv", folder / "table.parquet"):
        write_table(frame, path)
        compare(f"{ROWS:,} rows of 11 columns in {path.suffix}", ours, path, ["id"])


def members(folder):
    ids = names("n", ROWS)
    nodes, groups = rng.integers(ROWS, size=(2, MEMBERSHIPS))
    frame = pd.DataFrame({"node": ids[nodes], "group": names("g", ROWS)[np.sort(groups)]})
    write_table(frame, path := folder / "members.csv")
    title = f"{MEMBERSHIPS:,} memberships"
    compare(title, lambda: read_members(path, ids, None), path, ["node", "group"])


def formats(folder):
    incidence = sp.random_array((100_000, 100_000), density=1e-4, rng=rng)
    hypergraph = hl.Hypergraph(incidence > 0)
    for ending in (".json", ".hgr", ".mtx", ".txt", ".csv", ".parquet"):
        path = folder / f"hypergraph{ending}"
        write = seconds(lambda path=path: hl.io.write(hypergraph, path))
        read = seconds(lambda path=path: hl.io.read(path))
        print(f"{hypergraph.n_memberships:,} in {ending}: read {read:.2f} s, write {write:.2f} s")


if __name__ == "__main__":
    warnings.simplefilter("ignore", hl.Notice)
    parts = {part.__name__: part for part in (table, members, formats)}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
