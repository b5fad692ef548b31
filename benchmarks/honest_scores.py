"""Whether the score that `fit` reports holds on the rows to be answered.

python benchmarks/honest_scores.py [CASE ...]
    On generated tables that a random hold-out would flatter: the reported score, and the real one
    on the unlabelled rows, whose labels are known here. Means over ten seeds.
python benchmarks/honest_scores.py noise
    How often the verdict claims a gain where the labels are random.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import hyperloom as hl
from hyperloom.report.verdict import verdict

SEEDS, NOISE_SEEDS = 10, 20
LABELLED, UNLABELLED = 800, 400


class Case(NamedTuple):
    """A table with every label in ``y``, the rows whose labels are hidden, and `fit`'s options."""

    table: pd.DataFrame
    hidden: np.ndarray
    options: dict[str, Any]


def columns(values: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(values).add_prefix("x")


def labels(score: np.ndarray, task: str) -> np.ndarray:
    if task == "tags":
        return np.array(["a", "a|b", "b|c", "c"])[np.digitize(score, [-0.7, 0, 0.7])]
    return score if task == "number" else np.where(score > 0, "yes", "no")


def last_rows(n_rows: int) -> np.ndarray:
    return np.arange(n_rows) >= n_rows * LABELLED // (LABELLED + UNLABELLED)


def copies(rng: np.random.Generator, n_rows: int, text: bool = False) -> Case:
    """Random labels, and each row three times."""
    if text:
        words = rng.choice(["".join(w) for w in rng.choice([*"bdgkmaou"], (500, 6))], (n_rows, 12))
        table = pd.DataFrame({"text": [" ".join(row) for row in words]})
    else:
        table = columns(rng.normal(size=(n_rows, 8)))
    table["y"] = labels(rng.normal(size=n_rows), "class")
    table = table.iloc[np.arange(n_rows) // 3].reset_index(drop=True)
    return Case(table, last_rows(n_rows), {"text": "text"} if text else {})


def patients(
    rng: np.random.Generator,
    n_rows: int,
    given_as: str = "group_by",
    signal: float = 0.0,
    task: str = "class",
    known: bool = False,
) -> Case:
    """Five rows a patient, who has one label. The unlabelled rows are of others, unless `known`."""
    patient = np.arange(n_rows) // 5
    traits = rng.normal(size=(patient[-1] + 1, 5))[patient]
    table = columns(traits[:, :4] + rng.normal(size=(n_rows, 4)) / 3)
    table["y"] = labels(signal * traits[:, 0] + traits[:, 4], task)
    table["ward"] = rng.choice([*"ABCD"], n_rows)
    names, options = rng.permutation(n_rows)[patient], dict[str, Any](task=task)
    if given_as == "members":
        # Each visit links a row with the next, so only the chain of them holds a whole patient.
        rows = np.flatnonzero(np.arange(n_rows) % 5 < 4)
        pairs = {"id": np.append(rows, rows + 1), "group": [f"visit{row}" for row in rows] * 2}
        table["id"], options["members"] = range(n_rows), pd.DataFrame(pairs)
    else:
        table["patient"] = names if given_as == "code" else [f"p{name}" for name in names]
        options |= {"group_by": "patient"} if given_as == "group_by" else {}
    return Case(table, rng.random(n_rows) < 1 / 3 if known else last_rows(n_rows), options)


def drift(rng: np.random.Generator, n_rows: int, turn: float = 0.0, **options: Any) -> Case:
    """The unlabelled fifth comes last. The rule behind the label turns, or else comes in spells."""
    x, day = rng.normal(size=(n_rows, 4)), np.arange(n_rows)
    if turn:
        angle = np.radians(turn) * day / n_rows
        score = np.cos(angle) * x[:, 0] + np.sin(angle) * x[:, 1]
    else:
        score = rng.normal(size=n_rows)[day // 15] + x[:, 0] / 2
    table = columns(x).assign(
        date=pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"), y=labels(score, "class")
    )
    return Case(table, day >= 0.8 * n_rows, options)


def views(rng: np.random.Generator, n_rows: int) -> Case:
    """Sixty random labels, and forty views of noise, of which some fit them by chance."""
    n_rows //= 3
    table = pd.DataFrame({"y": labels(rng.normal(size=n_rows), "class")})
    noise = {f"view{number}": rng.normal(size=(n_rows, 3)) for number in range(40)}
    return Case(table, np.arange(n_rows) >= 60, {"views": noise})


def noise(
    rng: np.random.Generator, n_rows: int, shift: float = 0.0, task: str = "class", **options: Any
) -> Case:
    """Twenty columns, clubs and labels that have nothing to do with one another."""
    table = columns(rng.normal(size=(n_rows, 20))).assign(
        club=rng.integers(n_rows // 6, size=n_rows), y=labels(rng.normal(size=n_rows) - shift, task)
    )
    return Case(table, np.zeros(n_rows, bool), {"group_by": "club", "task": task} | options)


CASES: dict[str, Callable[..., Case]] = {
    "copies": copies,
    "copies-of-texts": partial(copies, text=True),
    "patients": patients,
    "patients-as-category": partial(patients, given_as="category"),
    "patients-as-code": partial(patients, given_as="code", signal=1.0),
    "patients-in-chains": partial(patients, given_as="members", signal=1.0),
    "patients-with-numbers": partial(patients, signal=1.0, task="number"),
    "patients-with-tags": partial(patients, signal=1.0, task="tags"),
    "known-patients": partial(patients, known=True),
    "spells": drift,
    "drift": partial(drift, turn=180),
    "drift-with-time": partial(drift, turn=180, time="date"),
    "fast-drift": partial(drift, turn=270),
    "views": views,
}
NOISE: dict[str, Callable[..., Case]] = {
    "two even classes": noise,
    "classes of 70% and 30%": partial(noise, shift=0.52),
    "classes of 90% and 10%": partial(noise, shift=1.28),
    "numbers": partial(noise, task="number"),
    "tags": partial(noise, task="tags"),
    "two even classes, --model hgnn": partial(noise, model="hgnn"),
}


def fit(case: Case, seed: int, **changes: Any) -> Any:
    table = case.table.assign(y=case.table["y"].mask(case.hidden))
    return hl.fit(table, "y", seed=seed, quiet=True, **case.options | changes)


def reported_and_real(case: Case, seed: int, **changes: Any) -> tuple[float, float]:
    result = fit(case, seed, **changes)
    task, truth = result.model.model_.task, case.table["y"][case.hidden]
    answers = result.predictions[case.hidden]
    if task.kind == "number":
        real = 1 - np.mean((answers["prediction"] - truth) ** 2) / np.var(truth)
    else:
        truth = truth.str.split("|") if task.kind == "tags" else truth
        real = task.score(task.encode(truth, None, "y"), answers.filter(like="p_").to_numpy())
    return result.metrics["validation"][task.metric], real


def at_random(case: Case, seed: int) -> float:
    """Return the score that a random fifth of the labelled rows would report."""
    marks = np.where(np.random.default_rng(seed).random(len(case.table)) < 0.2, "val", "train")
    case = case._replace(table=case.table.assign(part=marks))
    return reported_and_real(case, seed, split="part", time=None)[0]


def claims(case: Case, seed: int, **changes: Any) -> tuple[bool, bool]:
    """Return whether the verdict says that the baseline was beaten, and that the groups helped."""
    result = fit(case, seed, **changes)
    words = " ".join(verdict(result.fitted, result.metrics).reasons)
    return "beat the baseline" in words, " helped" in words


def print_scores(names: list[str]) -> None:
    print("| Case | Random hold-out | Reported | Real | Difference |\n|---|---|---|---|---|")
    for name in names:
        cases = [CASES[name](np.random.default_rng(s), LABELLED + UNLABELLED) for s in range(SEEDS)]
        reported, real = 100 * np.array([*map(reported_and_real, cases, range(SEEDS))]).T
        random = 100 * np.mean([*map(at_random, cases[:2], range(2))])
        gap, error = np.mean(reported - real), np.std(reported - real, ddof=1) / SEEDS**0.5
        means = f"{random:.0f} | {reported.mean():.1f} | {real.mean():.1f}"
        print(f"| `{name}` | {means} | {gap:+.1f} ± {error:.1f} |", flush=True)


def print_noise() -> None:
    print("| Random labels | Beat the baseline | The groups helped |\n|---|---|---|")
    for name, make in NOISE.items():
        runs = [claims(make(np.random.default_rng(s), 300), s) for s in range(NOISE_SEEDS)]
        print(f"| {name} | {' | '.join(map(str, np.sum(runs, axis=0)))} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] == ["noise"]:
        print_noise()
    else:
        print_scores(sys.argv[1:] or list(CASES))
