import hashlib
import json
import os
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from hyperloom import InputError, datasets
from hyperloom.datasets import download, tags
from hyperloom.datasets.pickles import read_pickle

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Serve the one file of a registry from loopback, and return its path on the server."""
    original = tmp_path / "served" / "file.txt"
    original.parent.mkdir()
    original.write_bytes(b"content")
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=original.parent)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    source = (
        f"http://127.0.0.1:{server.server_port}/file.txt",
        hashlib.sha256(b"content").hexdigest(),
    )
    monkeypatch.setattr(download, "sources", lambda: {"set/file.txt": source})
    monkeypatch.setenv("HYPERLOOM_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield original
    server.shutdown()
    server.server_close()


def test_a_file_is_downloaded_once(served):
    assert download.fetch("set/file.txt").read_bytes() == b"content"
    served.unlink()
    assert download.fetch("set/file.txt").read_bytes() == b"content"


@pytest.mark.parametrize(
    "fault", [lambda path: path.write_bytes(b"altered"), lambda path: path.unlink()]
)
def test_a_bad_download_is_refused_and_not_kept(served, tmp_path, fault):
    fault(served)
    with pytest.raises(InputError, match="Could not download"):
        download.fetch("set/file.txt")
    assert [path for path in (tmp_path / "cache").rglob("*") if path.is_file()] == []


def test_a_damaged_file_in_the_cache_is_named(served):
    download.fetch("set/file.txt").write_bytes(b"damaged")
    with pytest.raises(InputError, match="expected checksum"):
        download.fetch("set/file.txt")


def test_a_pickle_that_names_a_function_is_refused(tmp_path):
    (tmp_path / "data").write_bytes(pickle.dumps(os.getcwd))
    with pytest.raises(InputError, match="getcwd"):
        read_pickle(tmp_path / "data")


@pytest.mark.parametrize(
    ("name", "shape", "memberships", "split"),
    [
        ("cora", (2708, 1433), 2708 + 2 * 5278, [140, 500, 1000]),
        ("citeseer", (3327, 3703), 3327 + 2 * 4552, [120, 500, 1000]),
        ("pubmed", (19717, 500), 19717 + 2 * 44324, [60, 500, 1000]),
        ("coauthorship-cora", (2708, 1433), 4585, None),
        ("ntu2012", (2012, 100), 10060, None),
        ("house", None, 11843, None),
    ],
)
def test_the_published_counts(real_data, name, shape, memberships, split):
    data = datasets.load(name)
    assert (getattr(data.features, "shape", None), data.hypergraph.n_memberships) == (
        shape,
        memberships,
    )
    assert (data.split and [int((data.labels[rows] >= 0).sum()) for rows in data.split]) == split


@pytest.mark.parametrize(
    ("name", "width", "labels", "memberships", "splits"),
    [
        ("county-election", 6, (3234,), 3234 + 2 * 9483, []),
        ("twitch", 1449, (1912,), 1912 + 2 * 31299, []),
        ("anaheim", 4, (914,), 2 * 914, []),
        ("humloc", 32, (3106, 14), 3106 + 2 * 15978, [[1675, 187, 1244]]),
        ("blogcatalog-tags", None, (10312, 39), 10312 + 2 * 333983, [[6187, 2062, 2063]] * 3),
    ],
)
def test_the_counts_of_numbers_and_tags(real_data, name, width, labels, memberships, splits):
    data = datasets.load(name)
    assert (None if data.features is None else data.features.shape[1]) == width
    assert (data.labels.shape, data.hypergraph.n_memberships) == (labels, memberships)
    found = [split for split in (data.split, *data.other_splits) if split]
    assert [[len(rows) for rows in split] for split in found] == splits


def test_numbers_belong_to_their_rows(real_data):
    # Autauga County has the lowest code, and the streamer numbered 1706 comes first in the file.
    assert datasets.load("county-election").labels[0] == pytest.approx(0.4643, abs=1e-3)
    assert datasets.load("twitch").labels[1706] == pytest.approx(np.log1p(929459))
    roads = datasets.load("anaheim")
    assert (roads.labels[-1], roads.features[-1].tolist()) == (
        pytest.approx(1522.5),
        [5400, 5280, 2, 2640],
    )


@pytest.mark.parametrize(
    ("labels", "rows"),
    [([0, -1, 1, 1], [0, 2, 3]), ([0.5, -1.0, 2.0], [0, 1, 2]), ([[0, 1], [0, 0]], [0, 1])],
)
def test_only_a_negative_class_is_left_out_of_a_split(labels, rows):
    assert sorted(np.concatenate(datasets.random_split(np.array(labels), 0.5, 0.25, 0))) == rows


def test_a_converted_split_is_used_if_it_is_there_and_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERLOOM_DATA", str(tmp_path))
    drawn = datasets.random_split(np.zeros(4), 0.5, 0.25, seed=0)
    with pytest.warns(UserWarning, match="is drawn"):
        assert tags._published("split", drawn) is drawn

    path = tmp_path / "multilabel" / "split.converted.json"
    path.parent.mkdir()
    path.write_text(json.dumps({"train_mask": [3, 1], "val_mask": [0], "test_mask": [2]}))
    assert [rows.tolist() for rows in tags._published("split", drawn)] == [[1, 3], [0], [2]]
    path.write_text(json.dumps({"train_mask": [3, 1], "val_mask": [0], "test_mask": [1]}))
    with pytest.raises(InputError, match="every row once"):
        tags._published("split", drawn)
