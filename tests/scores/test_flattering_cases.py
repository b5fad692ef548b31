import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hyperloom as hl
from hyperloom.report.verdict import verdict

scores = runpy.run_path(Path(__file__).parents[2] / "benchmarks" / "honest_scores.py")


def words(result):
    return " ".join(verdict(result.fitted, result.metrics).reasons)


@pytest.mark.parametrize("name", ["copies", "patients", "drift"])
def test_the_reported_score_is_near_the_real_one_where_a_random_split_flatters(name):
    cases = [scores["CASES"][name](np.random.default_rng(seed), 600) for seed in range(6)]
    cases = [
        case._replace(options=case.options | {"model": "spreading", "structure_views": "X"})
        for case in cases
    ]
    reported, real = np.mean([scores["reported_and_real"](case, 0) for case in cases], axis=0)
    assert abs(reported - real) < 0.1
    assert scores["at_random"](cases[0], 0) > real + 0.15


def test_views_of_noise_are_not_weighed_on_the_rows_that_score_them():
    cases = [scores["views"](np.random.default_rng(seed), 240) for seed in range(6)]
    found = [scores["reported_and_real"](case, 0, model="spreading")[0] for case in cases]
    assert np.mean(found) < 0.6


def test_nothing_is_claimed_on_noise_with_uneven_classes():
    cases = [scores["noise"](np.random.default_rng(seed), 150, 0.52) for seed in range(20)]
    claims = [scores["claims"](case, 0, model="spreading")[0] for case in cases]
    assert sum(claims) <= 1


def test_always_answering_the_common_class_beats_nothing():
    case = scores["noise"](np.random.default_rng(0), 400, shift=1.5, model="hgnn")
    result = scores["fit"](case, 0)
    assert result.metrics["validation"]["accuracy"] > 0.9
    assert result.metrics["metric"] == "auc"
    assert "beat the baseline" not in words(result)


def test_nine_rows_get_one_answer():
    x = np.arange(30) % 2 + np.random.default_rng(0).normal(size=30) / 20
    table = pd.DataFrame({"x": np.where(np.arange(30) % 4 == 2, x + 2, x), "y": np.arange(30) % 2})
    table["part"] = np.where(np.arange(30) < 9, "val", "train")
    result = hl.fit(table, "y", split="part", model="spreading", k=3)
    assert result.metrics["validation"]["accuracy"] == 1
    assert result.metrics["baseline"]["accuracy"] == pytest.approx(5 / 9)
    assert "No clear gain over the baseline" in words(result)
    assert "beat" not in words(result)
