"""``hyperloom demo``: the main job on scikit-learn's bundled handwritten digits."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from hyperloom.cli.summary import print_fit
from hyperloom.cli.terminal import say
from hyperloom.io.result_folder import result_folder
from hyperloom.io.results import write_table
from hyperloom.workflows.fit import FitOptions, FitResult, fit_sources
from hyperloom.workflows.predict import predict_to_file
from hyperloom.workflows.result import REPORT
from hyperloom.workflows.sources import Sources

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

    names = (*FitResult.files(), _TABLE, _NEW, _ANSWERS)
    with result_folder(out, "fit", names, force) as folder, folder.staged() as stage:
        write_table(table, stage / _TABLE)
        write_table(new.drop(columns="digit"), stage / _NEW)
        say(f"$ hyperloom fit {out / _TABLE} --label digit --split split --out {out}")
        keywords = {"random_state": seed, "device": device, "verbose": not quiet}
        result = fit_sources(Sources(stage / _TABLE), FitOptions("digit", split="split"), keywords)
        result.write_files(stage)
        print_fit(result)

        say(f"$ hyperloom predict {out} {out / _NEW} --out {out / _ANSWERS}")
        answers = predict_to_file(stage, Sources(stage / _NEW), stage / _ANSWERS, device=device)
        right = (answers["prediction"].to_numpy(int) == new["digit"].to_numpy()).mean()
        say(f"Of {len(new)} rows that the model had never seen, {right:.1%} are right.")
    say(f"The tables, the answers and the model are in {out}. Open {out / REPORT} to see them.")
