"""A table with several rows for each value of its column ``id``."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(autouse=True)
def visits(tmp_path):
    rows = np.arange(60)
    table = pd.DataFrame({"id": rows // 3, "dose": rows % 2, "well": rows % 2})
    table.to_csv(tmp_path / "visits.csv", index=False)
    table.drop_duplicates("id")[["id", "dose"]].to_csv(tmp_path / "other.csv", index=False)


def test_the_error_names_the_option_and_predict_remembers_it(run):
    fit = "fit visits.csv --label well --model hgnn --out run"
    assert '--id ""' in run(fit, status=2).output
    run(f"{fit} --id=")
    run("predict run visits.csv --out answers.csv")
    answers = pd.read_csv("answers.csv")
    assert answers["id"].tolist() == list(range(60))
    assert answers["prediction"].tolist() == [0, 1] * 30


@pytest.mark.parametrize("option", ["--members other.csv", "--view other=other.csv"])
def test_other_files_are_not_matched_to_the_row_numbers(run, option):
    found = run(f"fit visits.csv --label well --id= {option} --out run", status=2)
    assert "row numbers" in found.output
