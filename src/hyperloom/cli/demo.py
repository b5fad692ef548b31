"""``hyperloom demo``: the main job, on a generated shop whose purchases say more than its table."""

import textwrap
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hyperloom.cli.summary import print_fit
from hyperloom.cli.terminal import say
from hyperloom.io.result_folder import result_folder
from hyperloom.io.results import write_table
from hyperloom.workflows.fit import FitOptions, FitResult, fit_sources
from hyperloom.workflows.predict import predict_to_file
from hyperloom.workflows.result import REPORT
from hyperloom.workflows.sources import Sources

_NOTE = (
    "This data is generated to show a case where groups help: a customer's columns say little "
    "about their hobby, and the products that they buy say much. A few labels are wrong on "
    "purpose. The scores say nothing about real data."
)
_TABLE, _PURCHASES = "customers.csv", "purchases.csv"
_NEW, _NEW_PURCHASES, _ANSWERS = "new-customers.csv", "new-purchases.csv", "new-answers.csv"
_HOBBIES = np.array(["baking", "camping", "cycling", "gardening", "painting"])
_CUSTOMERS, _NEW_ROWS, _LABELLED, _TESTED = 2_200, 200, 300, 700
_PRODUCTS_OF_HOBBY, _MEAN_PURCHASES, _FOR_HOBBY, _WRONG_LABELS = 120, 6, 0.8, 0.02


def run_demo(out: Path, seed: int, device: str, quiet: bool, force: bool) -> None:
    customers, purchases = generate_shop(np.random.default_rng(0))
    table, new = customers[:-_NEW_ROWS], customers[-_NEW_ROWS:]
    counts = [_LABELLED, _TESTED, len(table) - _LABELLED - _TESTED]
    split = np.repeat(["train", "test", ""], counts)
    is_new = purchases["id"].isin(new["id"])
    tables = {
        _TABLE: table.assign(hobby=table["hobby"].where(split != "", ""), split=split),
        _PURCHASES: purchases[~is_new],
        _NEW: new.drop(columns="hobby"),
        _NEW_PURCHASES: purchases[is_new],
    }

    names = (*FitResult.files(), *tables, _ANSWERS)
    with result_folder(out, "fit", names, force) as folder, folder.staged() as stage:
        for name, content in tables.items():
            write_table(content, stage / name)
        for line in [*textwrap.wrap(_NOTE, 88), ""]:
            say(line)
        options = f"--label hobby --split split --members {out / _PURCHASES}"
        say(f"$ hyperloom fit {out / _TABLE} {options} --out {out}")
        sources = Sources(stage / _TABLE, members=[str(stage / _PURCHASES)])
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        result = fit_sources(sources, FitOptions("hobby", split="split"), keywords)
        result = replace(result, data_note=_NOTE)
        result.write_files(stage)
        print_fit(result)

        options = f"--members {out / _NEW_PURCHASES} --out {out / _ANSWERS}"
        say(f"$ hyperloom predict {out} {out / _NEW} {options}")
        sources = Sources(stage / _NEW, members=[str(stage / _NEW_PURCHASES)])
        answers = predict_to_file(stage, sources, stage / _ANSWERS, device=device)
        right = (answers["prediction"].to_numpy() == new["hobby"].to_numpy()).mean()
        say(f"Of {len(new)} customers that the model had never seen, {right:.1%} are right.")
    say(f"The generated tables, the answers and the model are in {out}. Open {out / REPORT}.")


def generate_shop(rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return customers with their hobbies, and the products that each one bought."""

    def any_hobby(count: int) -> np.ndarray:
        return rng.integers(len(_HOBBIES), size=count)

    hobby = any_hobby(_CUSTOMERS)
    ids = np.array([f"customer-{number:04}" for number in range(_CUSTOMERS)])
    label = np.where(rng.random(_CUSTOMERS) < _WRONG_LABELS, any_hobby(_CUSTOMERS), hobby)
    customers = {
        "id": ids,
        "age": rng.normal(np.array([44, 36, 33, 55, 46])[hobby], 12).clip(18, 90).astype(int),
        "visits": rng.poisson(np.array([9, 5, 7, 8, 6])[hobby]),
        "spend": rng.lognormal(np.array([4.6, 5.2, 5.4, 4.9, 4.7])[hobby], 0.6).round(2),
        "hobby": _HOBBIES[label],
    }
    buyers = np.repeat(np.arange(_CUSTOMERS), 1 + rng.poisson(_MEAN_PURCHASES - 1, _CUSTOMERS))
    shelf = np.where(rng.random(len(buyers)) < _FOR_HOBBY, hobby[buyers], any_hobby(len(buyers)))
    products = shelf + len(_HOBBIES) * rng.integers(_PRODUCTS_OF_HOBBY, size=len(buyers))
    purchases = {"id": ids[buyers], "group": [f"product-{number:03}" for number in products]}
    return pd.DataFrame(customers), pd.DataFrame(purchases).drop_duplicates()
