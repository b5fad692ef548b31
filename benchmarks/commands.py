"""Time every command and every estimator method, on generated inputs.

python benchmarks/commands.py commands ROWS FOLDER [PART | JOB ...] [against=CHECKOUT]
    Whole processes. The inputs and results stay in FOLDER, so that a later run can time a job
    that needs an earlier one's result. The parts are the keys of `PARTS`. With `against`, another
    checkout runs each job too.

python benchmarks/commands.py methods ROWS [MODEL ...] [KEY=VALUE ...]
    Python calls with the libraries already loaded. All but `fit` and `save` go through a loaded
    model, and "many" is a tenth of ROWS. A keyword goes to the models that have it.
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from generated import accounts, messages

import hyperloom as hl
from hyperloom.cli.options import keywords
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import TextClassifier

TABLE = "table.csv --members members.csv"
ROW, TEXT = "account1-0000007", "message1-0000007"


def answering(run):
    return {
        f"{run}-predict-{size}": f"predict {run} {size}-table.csv --members {size}-members.csv "
        "--out answers.csv --force"
        for size in ("one", "all")
    } | {f"{run}-explain": f"explain {run} {ROW}"}


PARTS = {
    "start": {"help": "--help", "list": "reproduce", "demo": "demo --out demo --force"},
    "files": {
        "inspect-table": "inspect table.csv",
        "convert": "convert members.csv members.hif --force",
        "inspect-hif": "inspect members.hif",
    },
    "auto": {
        "auto-fit": f"fit {TABLE} --label plan --out auto --force",
        **answering("auto"),
        "inspect-model": "inspect auto/model.safetensors",
    },
    "hgnn": {
        "hgnn-fit": f"fit {TABLE} --label plan --model hgnn --out hgnn --force",
        **answering("hgnn"),
    },
    "tasks": {
        "number-fit": f"fit {TABLE} --label use_9 --task number --out number --force",
        "tags-fit": f"fit {TABLE} --label plan --task tags --out tags --force",
    },
    "recommend": {
        "recommend-fit": "recommend --members members.csv --out next --force",
        "recommend-explain": f"explain next {ROW}",
    },
    "cluster": {"cluster-fit": f"cluster {TABLE} --ignore plan --out clusters --force"},
    "embed": {
        "embed-fit": f"embed {TABLE} --ignore plan --out vectors --force",
        "similar": f"similar vectors {ROW}",
    },
    "texts": {
        "texts-fit": "fit texts.csv --text body --label plan --out texts --force",
        "texts-predict-one": "predict texts one-texts.csv --out answers.csv --force",
        "texts-predict-all": "predict texts all-texts.csv --out answers.csv --force",
        "texts-explain": f"explain texts {TEXT}",
    },
}


def write_inputs(n_rows, folder, texts):
    """Write the rows to fit, as many new ones, and one new one."""
    if (folder / ("one-texts.csv" if texts else "one-members.csv")).exists():
        return
    for prefix, seed, count in (("", 1, n_rows), ("all-", 2, n_rows), ("one-", 2, 1)):
        if texts:
            messages(n_rows, seed)[:count].to_csv(folder / f"{prefix}texts.csv", index=False)
            continue
        table, members = accounts(n_rows, seed)
        table[:count].to_csv(folder / f"{prefix}table.csv", index=False)
        members = members[members["id"].isin(table["id"][:count])]
        members.to_csv(folder / f"{prefix}members.csv", index=False)


def run(arguments, folder, checkout=None):
    """Return the seconds of a Python process, and of the fit that it reports, or its error."""
    variables = os.environ | ({"PYTHONPATH": str(checkout / "src")} if checkout else {})
    start, command = time.perf_counter(), [sys.executable, *arguments]
    done = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, text=True, check=False
    )
    took, fit = time.perf_counter() - start, re.search(r"([\d.]+) s\)", done.stdout)
    return done.stderr if done.returncode else (took, fit[1] if fit else "")


def time_commands(n_rows, folder, *arguments):
    names = [argument for argument in arguments if "=" not in argument]
    against = keywords([argument for argument in arguments if "=" in argument]).get("against")
    own, other = Path(folder, str(n_rows)), Path(folder, f"{n_rows}-against")
    print("| Job | Process, s | Of which the fit, s | The other's, s | Its fit, s | Ratio |")
    print("|---" * 6 + f"|\n| import torch | {run(['-c', 'import torch'], None)[0]:.2f} | | | | |")
    for part, jobs in PARTS.items():
        for job, line in jobs.items():
            if names and part not in names and job not in names:
                continue
            for place in (own, other) if against else (own,):
                place.mkdir(parents=True, exist_ok=True)
                write_inputs(n_rows, place, texts=part == "texts")
            command = ["-m", "hyperloom", *line.split()]
            if isinstance(ours := run(command, own), str):
                sys.exit(ours)
            # An older checkout may lack the command.
            theirs = run(command, other, Path(against).resolve()) if against else ""
            cells = [f"{ours[0]:.2f}", ours[1], "", "", ""]
            if not isinstance(theirs, str):
                cells[2:] = f"{theirs[0]:.2f}", theirs[1], f"{ours[0] / theirs[0]:.2f}"
            print(f"| {job} | {' | '.join(cells)} |", flush=True)


def node_inputs(n_rows, as_graph):
    """Return the arguments of `fit`, and those of `predict` for one new row and for many."""
    (table, members), (new, joined) = accounts(n_rows, 1), accounts(n_rows, 2)
    table, new = table.set_index("id"), new.set_index("id").drop(columns="plan")
    services = pd.Index(members["service"].unique())

    def incidence(rows, pairs):
        places = rows.index.get_indexer(pairs["id"]), services.get_indexer(pairs["service"])
        known = places[1] >= 0
        entries = np.ones(known.sum()), (places[0][known], places[1][known])
        return sp.csr_array(entries, (len(rows), len(services)))

    fitted, request = incidence(table, members), incidence(new, joined)
    if as_graph:
        # Each membership becomes a link to one member of the group.
        hubs = sp.eye_array(n_rows, format="csr")[fitted.argmax(axis=0)]
        whole, request, edges = hl.build.neighborhoods(fitted @ hubs), request @ hubs, None
    else:
        whole, edges = hl.Hypergraph(fitted, nodes=table.index, edges=services), services

    def arriving(count):
        used = np.unique(request[:count].indices)
        ids = used if edges is None else edges[used]
        return new[:count], hl.Hypergraph(request[:count][:, used], edges=ids)

    return (table.drop(columns="plan"), table["plan"], whole), arriving(1), arriving(n_rows // 10)


def text_inputs(n_rows):
    table, new = messages(n_rows, 1), messages(n_rows // 10, 2)["body"]
    return (table["body"], table["plan"]), (new[:1],), (new,)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def method_times(name, n_rows, changes):
    """Return the seconds of each method that the model has."""
    model = MODELS[name]()
    model.set_params(**{key: changes[key] for key in changes.keys() & model.get_params().keys()})
    reads_texts = isinstance(model, TextClassifier)
    inputs, one, many = text_inputs(n_rows) if reads_texts else node_inputs(n_rows, name == "gcn")
    times = {"fit": seconds(model.fit, *inputs)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model"
        times["save"], times["load"] = seconds(model.save, path), seconds(hl.load, path)
        model = hl.load(path)
        answer = getattr(model, "predict", model.transform)
        times["first"], *later = (seconds(answer, *one) for _ in range(8))
        times["warm"] = statistics.median(later)
        for method in ("predict", "predict_proba", "transform"):
            if hasattr(model, method):
                times[method] = seconds(getattr(model, method), *many)
        if hasattr(model, "explain"):
            times["explain"] = seconds(model.explain, one[0][0] if reads_texts else ROW)
    return times


def time_methods(n_rows, *arguments):
    changes = keywords([argument for argument in arguments if "=" in argument])
    columns = ["save", "load", "first", "warm", "predict", "predict_proba", "transform", "explain"]
    print(f"| Model | fit, s | {', ms | '.join(columns)}, ms |\n{'|---' * (len(columns) + 2)}|")
    # The first calls of a process also load libraries and kernels.
    method_times("auto", 200, {"epochs": 2})
    for name in [argument for argument in arguments if "=" not in argument] or MODELS:
        times = method_times(name, n_rows, changes)
        cells = [_milliseconds(times[column]) if column in times else "" for column in columns]
        print(f"| `{name}` | {times['fit']:.2f} | {' | '.join(cells)} |", flush=True)


def _milliseconds(seconds):
    return f"{1e3 * seconds:,.{int(seconds < 0.01)}f}"


if __name__ == "__main__":
    warnings.simplefilter("ignore", hl.Notice)
    mode = {"commands": time_commands, "methods": time_methods}[sys.argv[1]]
    mode(int(sys.argv[2]), *sys.argv[3:])
