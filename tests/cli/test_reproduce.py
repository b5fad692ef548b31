import json

import numpy as np
import pytest
from reference import communities
from scipy.io import savemat
from scipy.stats import ttest_rel

from hyperloom import InputError, datasets
from hyperloom.experiments import EXPERIMENTS
from hyperloom.experiments.protocol import Experiment, Outcome


def test_without_a_name_it_lists_the_experiments(run):
    assert "hgnn-pubmed" in run("reproduce").stdout
    assert "Did you mean 'hgnn-cora'?" in run("reproduce hgnn-kora", 2).stderr


def test_cora(run, real_data):
    result = json.loads(run("reproduce hgnn-cora --runs 2 --json").stdout)
    assert list(result) == ["name", "runs", "mean", "std", "seconds", "published", "recipe"]
    assert (result["name"], result["runs"], result["published"]) == ("hgnn-cora", 2, 81.6)
    assert result["mean"] > 81
    assert result["recipe"] == "ours"


def test_the_output_says_which_recipe_ran_and_what_was_changed(run, real_data):
    done = run("reproduce hgnn-cora --recipe paper --runs 1 --json --set epochs=50")
    result = json.loads(done.stdout)
    assert "by the paper's recipe, but epochs=50" in done.stderr
    assert (result["recipe"], result["changes"]) == ("paper", ["epochs=50"])
    assert result["mean"] > 78


def test_only_experiments_from_the_papers_have_their_recipe(run):
    listed = json.loads(run("reproduce --recipe paper --json").stdout)
    assert {"hgnn-cora", "grid-modelnet40", "dhgnn-cora", "hypergat-mr"} < set(listed)
    refusal = run("reproduce dual-view-acm --recipe paper", 2).stderr
    assert "dual-view-acm has no recipe from a paper" in refusal
    assert ", ".join(listed) in refusal
    assert "Did you mean 'paper'?" in run("reproduce hgnn-cora --recipe papers", 2).stderr


SCORES = {"a": [0.5, 0.7, 0.9], "b": [0.51, 0.72, 0.93], "c": [0.2, 0.3, 0.1], "d": [0.1, 0.2, 0]}


def add_experiment(monkeypatch, **fields):
    def trial(name):
        return lambda seed, keywords: Outcome(SCORES[name][seed], 0)

    experiment = Experiment("Made up", lambda: {name: trial(name) for name in SCORES}, **fields)
    monkeypatch.setitem(EXPERIMENTS, "made-up", experiment)


def test_variants_are_compared_seed_by_seed(run, monkeypatch):
    add_experiment(monkeypatch, runs=3)
    done = run("reproduce made-up --variants --json")
    a, b, *others = json.loads(done.stdout)["variants"]
    expected = 100 * np.array(ttest_rel(SCORES["b"], SCORES["a"]).confidence_interval())
    assert "difference" not in a
    assert [row["against"] for row in (b, *others)] == ["a"] * 3
    assert (b["difference"], *b["interval"]) == pytest.approx((2, *expected))
    assert "b (+2.00; -0.48 to +4.48)" in done.stderr


def test_a_table_is_compared_within_its_blocks_and_one_run_has_no_interval(run, monkeypatch):
    add_experiment(monkeypatch, runs=1, is_table=True, block=2)
    rows = json.loads(run("reproduce made-up --json").stdout)["variants"]
    assert [row.get("against") for row in rows] == [None, "a", None, "c"]
    assert (rows[3]["difference"], rows[3]["interval"]) == (pytest.approx(-10), None)


def test_fusion_beats_each_view(run, real_data):
    result = json.loads(
        run("reproduce hgnn-msrc --runs 2 --variants --json --set epochs=50").stdout
    )
    means = {variant["name"]: variant["mean"] for variant in result["variants"]}
    assert means["all views"] > max(mean for name, mean in means.items() if name.endswith("alone"))


def write_feature_file(path, first_label):
    X, y, _ = communities(90)
    cells, indices = np.empty((2, 1), dtype=object), np.empty((1, 1), dtype=object)
    cells[0, 0], cells[1, 0] = X[:, :2], X[:, 2:]
    indices[0, 0] = (np.arange(90) < 70).astype(np.uint8)[:, None]
    savemat(path, {"X": cells, "Y": y[:, None] + first_label, "indices": indices})
    return X, y


@pytest.mark.parametrize("first_label", [0, 1])
def test_the_layout_of_the_papers_feature_files(tmp_path, first_label):
    X, y = write_feature_file(tmp_path / "features.mat", first_label)
    data = datasets.read_hgnn_features(tmp_path / "features.mat")
    assert data.features["gvcnn"] == pytest.approx(X[:, 2:], abs=1e-6)
    assert (data.labels.tolist(), data.split.test.tolist()) == (y.tolist(), list(range(70, 90)))


def test_another_matlab_file_is_refused(tmp_path):
    savemat(tmp_path / "other.mat", {"Z": 1})
    with pytest.raises(InputError, match="not a feature file"):
        datasets.read_hgnn_features(tmp_path / "other.mat")


@pytest.mark.parametrize("options", ["--set epochs=20", "--recipe paper --set epochs=80"])
def test_the_papers_grid_runs_on_a_users_file(run, tmp_path, monkeypatch, options):
    monkeypatch.setenv("HYPERLOOM_DATA", str(tmp_path))
    assert "NTU2012_mvcnn_gvcnn.mat does not exist" in run("reproduce grid-ntu2012", 2).stderr
    (tmp_path / "hgnn").mkdir()
    write_feature_file(tmp_path / "hgnn" / "NTU2012_mvcnn_gvcnn.mat", 1)
    result = json.loads(run(f"reproduce grid-ntu2012 --json {options}").stdout)
    assert (len(result["variants"]), result["published"]) == (14, 84.2)
    assert result["mean"] > 85
