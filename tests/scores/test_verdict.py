import numpy as np
import pandas as pd
import pytest

import hyperloom as hl
from hyperloom.report.verdict import verdict
from hyperloom.tasks import Classification, Regression, Split
from hyperloom.tasks.comparison import compare
from hyperloom.tasks.giveaways import giveaways


def all_held_out(kind, labels, **keeping):
    task, targets = kind.read(np.asarray(labels), None, "y")
    rows = np.arange(len(targets))
    return Split(task.for_training(targets), targets, rows[:0], rows, **keeping)


def duel(wins, losses, rows, **keeping):
    split = all_held_out(Classification, np.arange(rows) % 2, **keeping)
    first, second = (split.task.as_matrix(split.targets) for _ in range(2))
    second[:wins], first[rows - losses :] = 1 - second[:wins], 1 - first[rows - losses :]
    return compare(split, first, second)


def words(result):
    found = verdict(result.fitted, result.metrics)
    return " ".join([found.headline, *found.reasons])


@pytest.mark.parametrize(
    ("wins", "losses", "rows", "sign"),
    [(0, 0, 100, 0), (4, 0, 100, 0), (7, 0, 100, 1), (0, 7, 100, -1), (4, 0, 9, 0), (9, 0, 9, 1)],
)
def test_a_lead_counts_where_mcnemars_exact_test_would_count_it(wins, losses, rows, sign):
    found = duel(wins, losses, rows)
    assert found.gain == pytest.approx((wins - losses) / rows)
    assert (found.low > 0) - (found.high < 0) == sign


def test_wins_within_one_unit_are_one_win():
    assert duel(20, 0, 200).low > 0 > duel(20, 0, 200, units=np.arange(200) // 20).low
    assert duel(20, 0, 200, units=np.zeros(200, dtype=int)).low is None


@pytest.mark.parametrize(("rows", "runs"), [(200, 40), (40_000, 5)])
def test_the_interval_is_as_wide_as_the_gain_varies(rows, runs):
    rng, margins = np.random.default_rng(0), []
    for _ in range(runs):
        split = all_held_out(Regression, rng.normal(size=rows))
        ideal = split.task.as_matrix(split.targets)
        found = compare(split, *(ideal + rng.normal(size=ideal.shape) for _ in range(2)))
        margins.append(found.high - found.gain)
    # Each squared error has the variance 2.
    assert np.mean(margins) == pytest.approx(2 * np.sqrt(4 / rows), rel=0.2)


def test_only_columns_that_give_the_label_away_are_named():
    rng = np.random.default_rng(0)
    left = rng.random(600) < 0.15
    table = pd.DataFrame(
        {
            "refund": np.where(left, rng.uniform(1, 9, 600), 0),
            "closed": pd.Series(pd.date_range("2020", periods=600)).where(left),
            "reason": np.where(left, rng.choice([*"abc"], 600), rng.choice([*"defg"], 600)),
            "hint": left + rng.normal(size=600) / 3,
            "rarely_set": np.where(left | (rng.random(600) < 0.1), rng.random(600), 0),
            "name": [f"n{row}" for row in range(600)],
            "constant": 1,
        }
    )
    columns = [table[name] for name in table]
    assert giveaways(columns, all_held_out(Classification, left)) == ["refund", "closed", "reason"]
    assert giveaways(columns[3:], all_held_out(Regression, 3 * table["hint"])) == ["hint"]
    assert giveaways(columns, all_held_out(Classification, np.arange(600) == 599)) == []


def test_the_verdict_names_the_column_and_leads_with_the_score():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=120), "y": rng.choice(["stays", "left"], 120)})
    result = hl.fit(table.assign(closed=table["y"].str.len()), "y", model="hgnn")
    assert result.metrics["giveaways"] == ["closed"]
    assert words(result).startswith("The model is right on 100.0% of 24 held-out rows")
    for text in (words(result), result.page().replace("&#39;", "'")):
        assert "'closed' gives the label away" in text
        assert result.metrics["hold_out"] in text


@pytest.mark.parametrize(("scoring", "metric"), [(None, "auc"), ("accuracy", "accuracy")])
def test_a_lopsided_label_is_judged_by_auc_unless_a_metric_is_named(scoring, metric):
    x = np.random.default_rng(0).normal(size=300)
    table = pd.DataFrame({"x": x, "y": x + np.random.default_rng(1).normal(size=300) > 1.6})
    result = hl.fit(table, "y", model="spreading", metric=scoring)
    found = result.metrics
    assert found["metric"] == metric
    lead = found["validation"][metric] - found["baseline"][metric]
    assert found["gain"]["over_baseline"]["gain"] == pytest.approx(lead)


@pytest.mark.parametrize("task", ["class", "number", "tags"])
def test_groups_help_without_beating_a_baseline_that_has_them_too(task):
    rng = np.random.default_rng(0)
    club = rng.integers(12, size=240)
    label = {
        "class": club % 3,
        "number": club % 3 + rng.normal(size=240) / 2,
        "tags": np.array(["a|b", "b|c", "c"])[club % 3],
    }
    table = pd.DataFrame({"id": range(240), "x": rng.normal(size=240), "y": label[task]})
    pairs = pd.DataFrame({"id": range(240), "group": [f"c{one}" for one in club]})
    result = hl.fit(table, "y", task=task, members=pairs, epochs=20, quiet=True)
    assert "The groups and similar rows helped" in words(result)
    assert "beat the baseline" not in words(result)
    assert not {"hypergraph", "member", "members"} & set(words(result).split())

    exact = result.tables()[1]
    assert exact["held_out"].notna().equals(exact["role"] == "val")
    assert (exact["role"] == "val").sum() == result.metrics["validation"]["rows"]
