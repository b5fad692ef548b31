"""Measure the report.

python benchmarks/report.py speed ROWS [MODEL | embed | texts]   its time beside the fit's
python benchmarks/report.py doubts                               planted wrong labels that it finds
python benchmarks/report.py next                                 its rows to label, and random ones
"""

import os
import re
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.workflows.embed import EmbedResult
from hyperloom.workflows.fit import FitResult


def write_customers(n_rows):
    """Write a table with a fifth of its labels, and four purchases a row."""
    rng = np.random.default_rng(0)
    y, buyers = rng.integers(5, size=n_rows), rng.integers(n_rows, size=4 * n_rows)
    table = pd.DataFrame(rng.normal(size=(n_rows, 12)) + 0.4 * np.eye(5, 12)[y]).add_prefix("x")
    table["id"] = [f"customer-{row}" for row in range(n_rows)]
    table["label"] = np.where(rng.random(n_rows) < 0.2, y.astype(str), "")
    table.to_parquet("table.parquet")
    kinds = np.where(rng.random(len(buyers)) < 0.6, y[buyers], rng.integers(5, size=len(buyers)))
    products = kinds + 5 * rng.integers(n_rows // 50, size=len(buyers))
    pd.DataFrame({"id": table["id"].array[buyers], "group": products}).to_parquet("bought.parquet")


def speed(n_rows, model="auto"):
    def timed(method):
        def run(result):
            start = time.perf_counter()
            made = method(result)
            seconds.append(time.perf_counter() - start)
            return made

        return run

    seconds = []
    FitResult.page, FitResult.lists = timed(FitResult.page), timed(FitResult.lists)
    EmbedResult.page = timed(EmbedResult.page)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        if model == "texts":
            texts, labels, *_ = hl.datasets.load_corpus("r8")
            pd.DataFrame({"text": texts, "label": labels})[: int(n_rows)].to_parquet(
                "table.parquet"
            )
            line = "fit table.parquet --label label --text text"
        else:
            write_customers(int(n_rows))
            start = (
                "embed --ignore label" if model == "embed" else f"fit --label label --model {model}"
            )
            line = f"{start} table.parquet --members bought.parquet"
        printed = CliRunner().invoke(app, f"{line} --out run", catch_exceptions=False).stdout
        size = Path("run/report.html").stat().st_size / 1e6
        os.chdir(Path(folder).parent)
    fitted = float(re.search(r"([\d.]+) s\)", printed)[1])
    print(f"{n_rows} rows, {model}: fit {fitted} s, report {sum(seconds):.2f} s, {size:.2f} MB")


def problems():
    """Yield a name, a model, its inputs, the true classes, and how many labels it is given."""
    X, y = load_digits(return_X_y=True)
    yield "digits, auto", hl.AutoClassifier(), {"X": X}, y, 200
    for name, model, n_labels in (
        ("citeseer", hl.AutoClassifier(), 1_000),
        ("cora", hl.HGNNClassifier(), 200),
        ("cora", hl.SpreadingClassifier(), 1_000),
        ("primary-school", hl.AutoClassifier(), 120),
        ("senate", hl.HGNNClassifier(), 200),
    ):
        data = hl.datasets.load(name)
        inputs = {"X": data.features, "hypergraph": data.hypergraph}
        yield f"{name}, {model.model_name}", model, inputs, data.labels, n_labels
    texts, labels, *_ = hl.datasets.load_corpus("r52")
    rows = np.random.default_rng(1).permutation(len(texts))[:1_200]
    y = np.unique(labels[rows], return_inverse=True)[1]
    yield "r52, hypergat", hl.HyperGATClassifier(), {"X": texts[rows]}, y, 1_000


def doubts():
    from hyperloom.report.doubts import doubted_labels

    for name, model, inputs, y, n_labels in problems():
        rng, n_classes = np.random.default_rng(1), y.max() + 1
        known = rng.permutation(np.flatnonzero(y >= 0))[:n_labels]
        wrong, labels = known[: n_labels // 10], np.full(len(y), -1)
        labels[known] = y[known]
        labels[wrong] = (y[wrong] + rng.integers(1, n_classes, len(wrong))) % n_classes
        model.set_params(unlabeled=-1).fit(y=labels, **inputs)
        planted = np.isin(doubted_labels(model.model_).rows, wrong)
        print(
            f"{name}: {n_labels} labels, {len(wrong)} wrong, "
            f"{(model.transduction_[wrong] == labels[wrong]).sum()} learnt by heart; "
            f"{len(planted)} doubted, {planted.sum()} rightly, {planted[:20].sum()} of the first 20"
        )


def next_rows():
    from hyperloom.report.suggestions import worth_labelling

    def run(inputs, y, seed, choose):
        rng = np.random.default_rng(seed)
        test, known, _ = np.split(rng.permutation(len(y)), [600, 660])
        for _ in range(4):
            labels = np.where(np.isin(np.arange(len(y)), known), y, -1)
            model = hl.HGNNClassifier(unlabeled=-1, random_state=seed).fit(y=labels, **inputs)
            others = np.setdiff1d(np.flatnonzero(labels < 0), test)
            more = (
                worth_labelling(model.model_, test, 20) if choose else rng.permutation(others)[:20]
            )
            known = np.append(known, more)
        return (model.transduction_[test] == y[test]).mean()

    X, digits = load_digits(return_X_y=True)
    cora = hl.datasets.load("cora")
    for name, inputs, y in (
        ("digits", {"X": X}, digits),
        ("cora", {"X": cora.features, "hypergraph": cora.hypergraph}, cora.labels),
    ):
        chosen, random = (
            np.mean([run(inputs, y, seed, c) for seed in range(5)]) for c in (True, False)
        )
        print(f"{name}: {chosen:.1%} with the report's rows, {random:.1%} with random ones")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    {"speed": speed, "doubts": doubts, "next": next_rows}[sys.argv[1]](*sys.argv[2:])
