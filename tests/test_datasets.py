import hashlib
import os
import pickle
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from hyperloom import InputError, datasets
from hyperloom.datasets import download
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
