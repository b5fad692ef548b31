import json

import numpy as np
import pytest
from reference import communities
from scipy.io import savemat

from hyperloom import InputError, datasets


def test_without_a_name_it_lists_the_experiments(run):
    assert "hgnn-pubmed" in run("reproduce").stdout
    assert "Did you mean 'hgnn-cora'?" in run("reproduce hgnn-kora", 2).stderr


def test_cora(run, real_data):
    result = json.loads(run("reproduce hgnn-cora --runs 2 --json").stdout)
    assert list(result) == ["name", "runs", "mean", "std", "seconds", "published"]
    assert (result["name"], result["runs"], result["published"]) == ("hgnn-cora", 2, 81.6)
    assert result["mean"] > 81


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


def test_the_papers_grid_runs_on_a_users_file(run, tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERLOOM_DATA", str(tmp_path))
    assert "NTU2012_mvcnn_gvcnn.mat does not exist" in run("reproduce grid-ntu2012", 2).stderr
    (tmp_path / "hgnn").mkdir()
    write_feature_file(tmp_path / "hgnn" / "NTU2012_mvcnn_gvcnn.mat", 1)
    result = json.loads(run("reproduce grid-ntu2012 --json --set epochs=20").stdout)
    assert (len(result["variants"]), result["published"]) == (14, 84.2)
    assert result["mean"] > 85
