import json
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from reference import communities
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import hyperloom as hl
from hyperloom.io.model_file import read_model, write_model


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
                path, lambda text: text.replace('"format": 1', '"format": 9')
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

    before = path.read_bytes()
    monkeypatch.setattr("hyperloom.io.model_file.save_file", fill_the_disk)
    with pytest.raises(hl.InputError, match="No space left"):
        hl.load(path).save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


def test_the_file_is_as_readable_as_any_other(path):
    (other := path.with_name("other")).touch()
    assert path.stat().st_mode == other.stat().st_mode
