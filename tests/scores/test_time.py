import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import hyperloom as hl
from hyperloom.errors import InputError, Notice

N = 200
LABELS = {
    "class": lambda x: np.where(x > 0, "up", "down"),
    "number": lambda x: np.exp(2 * x),
    "tags": lambda x: np.where(x > 0.5, "a|b", np.where(x > -0.5, "b|c", "c")),
}


def events(task="class", change_from=N):
    """Return a shuffled table with its memberships and links, all different from some day on."""
    parts = []
    for seed in (0, 1):
        rng, day = np.random.default_rng(seed), np.arange(N)
        x = rng.normal(size=N) * (1 + 9 * seed)
        columns = {
            "id": [f"r{row}" for row in day],
            "day": (pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D")).strftime("%Y-%m-%d"),
            "x": x,
            "shop": rng.choice([*"pqrs"][: 3 + seed], N),
            "text": np.where(x > 0, "prices rose again", "sales fell once more"),
            "y": LABELS[task]((x + rng.normal(size=N) / 2) / (1 + 9 * seed)),
            "part": np.where(day < 160, "train", np.where(day < 185, "test", "")),
            "club": [f"c{club}" for club in rng.integers(10 + 5 * seed, size=N)],
            "friend": [f"r{row}" for row in rng.integers(np.maximum(day, 1))],
            "weight": rng.uniform(1, 2 + 9 * seed, N),
        }
        parts.append(pd.DataFrame(columns))
    table = pd.concat([parts[0][:change_from], parts[1][change_from:]])
    table["y"] = table["y"].where(table["part"] != "")
    table = table.sample(frac=1, random_state=0).reset_index(drop=True)
    links = table[["id", "friend", "weight"]][1:].set_axis(["source", "target", "weight"], axis=1)
    return table.drop(columns=["friend", "weight"]), links


def answers(folder, table, links, **options):
    options |= {} if "text" in options else {"group_by": "club", "edges": links, "ignore": "text"}
    result = hl.fit(
        table, "y", time="day", split="part", epochs=5, quiet=True, out=folder, **options
    )
    found = pd.read_parquet(folder / "predictions.parquet")
    assert (
        found["id"].tolist()
        == table["id"].tolist()
        == pd.read_csv(folder / "predictions.csv")["id"].tolist()
    )
    return result, found.set_index(found["id"].str[1:].astype(int)).sort_index()


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("class", {}),
        ("number", {"model": "hgnn"}),
        ("tags", {"model": "hgnn"}),
        ("class", {"text": "text", "model": "hypergat"}),
    ],
)
def test_nothing_later_reaches_an_earlier_row(tmp_path, task, options):
    result, found = answers(tmp_path / "a", *events(task), task=task, **options)
    assert (
        found["role"].tolist()
        == np.repeat(["train", "val", "test", "unlabelled"], [128, 32, 25, 15]).tolist()
    )
    assert found["held_out"].notna().tolist() == found["role"].isin(["val", "test"]).tolist()
    assert result.metrics["test"]["rows"] == 25

    other = answers(tmp_path / "b", *events(task, 170), task=task, **options)[1]
    assert_frame_equal(other[:170], found[:170], rtol=1e-5)
    assert not other[170:].equals(found[170:])
    other = answers(tmp_path / "c", *events(task, 140), task=task, **options)[1]
    assert_frame_equal(other[["held_out"]][:140], found[["held_out"]][:140], rtol=1e-5)


def test_the_saved_model_answers_later_rows_as_the_fit_did(tmp_path):
    table, links = events()
    result, found = answers(tmp_path / "a", table, links, model="hgnn")
    new = table[table["part"] != "train"]
    joins = links[links["source"].isin(new["id"]) & ~links["target"].isin(new["id"])]
    again = result.predict(new, edges=joins).set_index("id")["p_up"]
    assert np.allclose(again, found.set_index("id")["p_up"][again.index], atol=1e-5)


def test_test_rows_that_are_not_the_latest_are_pointed_out():
    table = events()[0].assign(part=np.where(np.arange(N) % 5, "train", "test"))
    with pytest.warns(Notice, match="before the last training label"):
        hl.fit(table, "y", time="day", split="part", model="spreading")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"time": "y"}, "names the label"),
        ({"time": "shop"}, "must be numbers, dates"),
        ({"split_by": "nowhere"}, "--split-by"),
    ],
)
def test_a_column_that_cannot_serve_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        hl.fit(events()[0], "y", quiet=True, **options)


def test_split_by_keeps_a_column_that_is_no_feature_on_one_side():
    table = events()[0]
    result = hl.fit(table, "y", split_by="club", ignore="club", model="spreading", quiet=True)
    roles = result.tables()[1]["role"]
    assert not {*table["club"][roles == "val"]} & {*table["club"][roles == "train"]}
    assert "'club'" in result.metrics["hold_out"]


@pytest.mark.parametrize("inputs", ["groups alone", "matrix", "marked"])
def test_time_goes_with_other_inputs(inputs):
    table = events()[0].drop(columns="text")
    options = {
        "groups alone": {"ignore": ["x", "shop", "day"], "group_by": "club"},
        "matrix": {"views": {"more": np.random.default_rng(0).normal(size=(N, 3))}},
        "marked": {"split_by": "club"},
    }[inputs]
    if inputs == "marked":
        table["part"] = table["part"].mask(table["day"].between("2020-05", "2020-06"), "val")
    result = hl.fit(table, "y", time="day", split="part", model="hgnn", epochs=3, **options)
    assert (len(result.predictions), result.metrics["later_rows"]) == (N, 40)
    assert result.metrics["hold_out"].endswith("answered as new rows.")
