import json
import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from reference import communities
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import hyperloom as hl
from hyperloom.io.model_file import read_model, write_model
from hyperloom.learners import auto


@pytest.fixture
def path(tmp_path):
    X, y, _ = communities(30)
    hl.HGNNClassifier(epochs=2).fit(X, y).save(tmp_path / "model.safetensors")
    return tmp_path / "model.safetensors"


def change_header(path, change):
    with safe_open(path, "numpy") as file:
        header = json.dumps(json.loads(file.metadata()["hyperloom"]))
    save_file(
        {name: array.copy() for name, array in load_file(path).items()},
        path,
        {"hyperloom": change(header)},
    )


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[-10] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (flip_a_bit, "checksum"),
        (lambda path: change_header(path, lambda text: text.replace("0.01", "0.02")), "checksum"),
        (
            lambda path: change_header(
                path, lambda text: text.replace('"format": 2', '"format": 9')
            ),
            "version 9",
        ),
        (lambda path: path.write_bytes(path.read_bytes()[:-50]), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps([1])), "not a hyperloom model"),
        (lambda path: save_file({"weight": np.ones(1)}, path), "not a hyperloom model"),
    ],
)
def test_a_damaged_file_is_refused_by_name(path, damage, message):
    damage(path)
    with pytest.raises(hl.InputError, match=f"model.safetensors.*{message}"):
        hl.load(path)


def test_indices_are_checked_even_under_a_valid_checksum(tmp_path):
    write_model({"matrix": sp.csr_array(([1.0], [99], [0, 1]), shape=(1, 2))}, tmp_path / "file")
    with pytest.raises(hl.InputError, match="not a valid sparse matrix"):
        read_model(tmp_path / "file")


def test_ids_keep_their_types(tmp_path):
    ids = ["007", 7, 10**25, ("a", 1), "名"]
    write_model({"graph": hl.Hypergraph.from_edges({"e": ids})}, tmp_path / "file")
    assert read_model(tmp_path / "file")["graph"].members(0).tolist() == ids


def test_a_failed_save_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def fill_the_disk(tensors, target, metadata):
        target.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    monkeypatch.setattr("hyperloom.io.model_file.save_file", fill_the_disk)
    with pytest.raises(hl.InputError, match="No space left"):
        hl.load(path).save(path)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


def test_the_file_is_as_readable_as_any_other(path):
    (other := path.with_name("other")).touch()
    assert path.stat().st_mode == other.stat().st_mode


def test_the_first_file_alone_answers_new_rows_and_names_the_second(tmp_path):
    X, y, H = communities(60)
    ids = [f"person-{row}" for row in range(60)]
    model = hl.HGNNClassifier(epochs=3).fit(pd.DataFrame(X, ids), y, hl.Hypergraph(H, nodes=ids))
    model.save(path := tmp_path / "m.safetensors")
    assert hl.load(path).hypergraph_.nodes.tolist() == ids
    assert b"person" not in path.read_bytes()

    (tmp_path / "m.rows.safetensors").unlink()
    alone, request = hl.load(path), (X[:3], hl.Hypergraph(H[:3]))
    assert_array_equal(alone.predict_proba(*request), model.predict_proba(*request))
    for ask in (lambda: alone.explain(ids[0]), lambda: alone.embedding_, lambda: alone.nodes_):
        with pytest.raises(hl.InputError, match=r"m\.rows\.safetensors is missing"):
            ask()


def test_the_rows_of_another_model_are_not_used(path):
    X, y, _ = communities(30)
    hl.HGNNClassifier(epochs=3, hidden=5).fit(X, y).save(path.with_name("other"))
    path.with_name("other.rows.safetensors").replace(path.with_name("model.rows.safetensors"))
    with pytest.raises(hl.InputError, match="another model"):
        hl.load(path).explain(0)


def test_the_second_file_is_as_private_as_the_first(path):
    path.with_name("model.rows.safetensors").rename(kept := path.with_name("kept.rows.safetensors"))
    path.chmod(0o600)
    hl.load(shutil.copy(path, kept.with_name("kept"))).save(path)
    assert path.with_name("model.rows.safetensors").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("model", [hl.HyperGATClassifier(epochs=1), hl.AutoTextClassifier()])
def test_the_first_file_holds_no_text(model, tmp_path):
    texts = ["Please refund my invoice today.", "The app crashes every morning."] * 4
    model.fit(texts, [0, 1] * 4, validation=[]).save(tmp_path / "m")
    assert b"refund my invoice" not in (tmp_path / "m").read_bytes()
    assert hl.load(tmp_path / "m").texts_.tolist() == texts
    assert hl.load(tmp_path / "m", rows=False).explain(texts[1]).prediction == 1


@pytest.mark.filterwarnings("ignore::hyperloom.Notice")
def test_a_blend_of_plain_members_keeps_no_fitted_rows(tmp_path, monkeypatch):
    plans = auto.plans
    monkeypatch.setattr(
        auto, "plans", lambda *given: {n: p for n, p in plans(*given).items() if p.reads == "none"}
    )
    X, y, H = communities(333)
    model = hl.AutoClassifier(epochs=3).fit(X, y, hl.Hypergraph(H), np.arange(60))
    model.save(tmp_path / "m")
    assert not [t for t in load_file(tmp_path / "m").values() if {333, 334} & set(t.shape)]
    request = X[:5], hl.Hypergraph(H[:5])
    for loaded in (hl.load(tmp_path / "m"), hl.load(tmp_path / "m", rows=False)):
        assert_array_equal(loaded.predict_proba(*request), model.predict_proba(*request))
        assert_array_equal(loaded.transform(*request), model.transform(*request))
    assert hl.load(tmp_path / "m").explain(7) == model.explain(7)
