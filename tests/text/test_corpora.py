import gzip
import hashlib

import pytest

from hyperloom import InputError, Notice
from hyperloom.datasets import download
from hyperloom.datasets.corpora import load_corpus

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
LABELS, TEXTS = b"0\ttrain\tup\n1\ttest\tdown", b"Caf\xe9\x85 one\rtwo\r\nthree\n"
# What `git hash-object` prints for TEXTS.
BLOB = "92eec61ca881ab3686f8c9221d9b84143be17f7c"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Stand in for the servers, and return what they serve."""
    content = {"labels": LABELS, "texts": TEXTS}
    labels, texts = ((url, hashlib.sha256(data).hexdigest()) for url, data in content.items())
    sources = {
        "hypergat/R8_labels.txt": labels,
        "hypergat/R8_corpus.txt": ("texts", f"git-blob:{BLOB}"),
        "textgcn/20ng.txt": labels,
        "textgcn/corpus/20ng.txt.gz": texts,
    }
    monkeypatch.setenv("HYPERLOOM_DATA", str(tmp_path))
    monkeypatch.setattr(download, "sources", lambda: sources)
    monkeypatch.setattr(
        download.pooch, "HTTPDownloader", lambda: lambda url, file, _: file.write(content[url])
    )
    return content


@pytest.mark.parametrize("name", ["r8", "20ng"])
def test_a_corpus_is_downloaded_once(served, name):
    load_corpus(name)
    served.clear()
    corpus = load_corpus(name)
    assert corpus.texts.tolist() == ["Café\x85 one\rtwo", "three"]
    assert corpus.labels[corpus.test].tolist() == ["down"]


@pytest.mark.parametrize("name", ["r8", "20ng"])
def test_a_wrong_download_is_not_kept(served, tmp_path, name):
    served["texts"] += b"!"
    with pytest.raises(InputError, match="expected checksum"):
        load_corpus(name)
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1


def test_a_damaged_archive_is_refused(served, tmp_path):
    load_corpus("20ng")
    (tmp_path / "textgcn/corpus/20ng.txt.gz").write_bytes(gzip.compress(TEXTS)[:-5])
    with pytest.raises(InputError, match="Delete it"):
        load_corpus("20ng")


def test_a_rebuilt_copy_stands_in(served, tmp_path):
    (tmp_path / "hypergat").mkdir()
    (tmp_path / "hypergat/R8_corpus.rebuilt.txt").write_text("a\nb")
    with pytest.warns(Notice, match="in place of the authors' file"):
        assert load_corpus("r8").texts.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("r8", (5501, 2190, 8)),
        ("r52", (6560, 2570, 52)),
        ("ohsumed", (3357, 4043, 23)),
        ("mr", (7108, 3554, 2)),
        ("20ng", (11314, 7532, 20)),
    ],
)
def test_the_published_splits(real_data, name, sizes):
    corpus = load_corpus(name)
    assert (len(corpus.train), len(corpus.test), len(set(corpus.labels))) == sizes
