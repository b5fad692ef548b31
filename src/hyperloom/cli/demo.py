"""``hyperloom demo``: the main job on scikit-learn's bundled handwritten digits."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from hyperloom.cli.fit import RESULTS, Roles, run_fit
from hyperloom.cli.options import Files
from hyperloom.cli.predict import run_predict
from hyperloom.cli.report import REPORT
from hyperloom.cli.terminal import say
from hyperloom.io.result_folder import result_folder
from hyperloom.io.results import write_table

_TABLE, _NEW, _ANSWERS = "digits.csv", "new-digits.csv", "new-answers.csv"
_NEW_ROWS, _LABELLED, _TESTED = 200, 200, 1_000


def run_demo(out: Path, seed: int, device: str, quiet: bool, force: bool) -> None:
    digits = load_digits(as_frame=True).frame.astype(int).rename(columns={"target": "digit"})
    digits.insert(0, "id", [f"image-{row:04}" for row in digits.index])
    digits = digits.sample(frac=1, random_state=np.random.default_rng(0))
    new, table = digits[:_NEW_ROWS], digits[_NEW_ROWS:]
    counts = [_LABELLED, _TESTED, len(table) - _LABELLED - _TESTED]
    split = np.repeat(["train", "test", ""], counts)
    table = table.assign(digit=table["digit"].astype(str).where(split != "", ""), split=split)

    names = (*RESULTS, _TABLE, _NEW, _ANSWERS)
    with result_folder(out, "fit", names, force) as folder, folder.staged() as stage:
        write_table(table, stage / _TABLE)
        write_table(new.drop(columns="digit"), stage / _NEW)
        say(f"$ hyperloom fit {out / _TABLE} --label digit --split split --out {out}")
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        files = Files(stage / _TABLE, None, [], [], [], [], None)
        roles = Roles(label="digit", unlabeled=None, split="split", ignore=[])
        # A checkpoint would be named after the stage, where no later demo could find it.
        run_fit(files, roles, "auto", keywords, [], stage, force=False, every=math.inf)

        say(f"$ hyperloom predict {out} {out / _NEW} --out {out / _ANSWERS}")
        files = files._replace(table=stage / _NEW)
        rows = run_predict(stage, files, None, False, device, stage / _ANSWERS, False)
        right = pd.read_csv(stage / _ANSWERS)["prediction"].to_numpy() == new["digit"].to_numpy()
        say(f"Of {rows} that the model had never seen, {right.mean():.1%} are right.")
    say(f"The tables, the answers and the model are in {out}. Open {out / REPORT} to see them.")
