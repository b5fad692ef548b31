"""Small files that stand for too much, and damaged ones."""

import contextlib
import gzip
import os
import random
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import scipy.sparse as sp
import xlsxwriter

import hyperloom as hl
from hyperloom.cli.inspect import describe
from hyperloom.io import limits
from hyperloom.io.cells import arrow_buffer
from hyperloom.io.tables import read_table
from hyperloom.io.tables.views import read_view

TRILLION = 10**12
MTX = "%%MatrixMarket matrix "


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.hgr", f"1 {TRILLION}\n1 2\n"),
        ("a.hgr", f"{TRILLION} 2\n1 2\n"),
        ("a.mtx", f"{MTX}coordinate real general\n{TRILLION} 1 1\n1 1 1\n"),
        ("a.mtx", f"{MTX}coordinate real general\n1 {TRILLION} 1\n1 1 1\n"),
        ("a.mtx", f"{MTX}coordinate real general\n1 1 {TRILLION}\n1 1 1\n"),
        ("a.mtx", f"{MTX}array real general\n1000000 1000000\n1\n"),
    ],
)
def test_a_header_that_claims_a_trillion(saved, name, text):
    with pytest.raises(hl.InputError, match="claims 1,000,000,000,000"):
        hl.io.read(saved(text, name))


def test_a_sparse_view_that_claims_a_trillion(tmp_path):
    sp.save_npz(tmp_path / "v.npz", sp.csr_array((1, TRILLION)))
    with pytest.raises(hl.InputError, match="claims 1,000,000,000,000 columns"):
        read_view(tmp_path / "v.npz", ["a"], None)


@pytest.mark.parametrize("filled", [True, False])
def test_a_far_off_cell_is_refused_unless_it_has_only_a_style(tmp_path, filled):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column("A1", ["id", "a"])
        sheet.write("XFD1048576", "x" if filled else None, book.add_format({"bold": True}))
    if filled:
        with pytest.raises(hl.InputError, match="column XFD and row 1048576"):
            read_table(tmp_path / "a.xlsx")
    else:
        assert len(read_table(tmp_path / "a.xlsx")) == 1


def test_tables_that_are_nearly_all_empty(table_of):
    names = [f"c{number}" for number in range(4000)]
    with pytest.raises(hl.InputError, match="nearly all empty"):
        table_of("".join(f'{{"{name}": 1}}\n' for name in names), "a.jsonl")
    with pytest.raises(hl.InputError, match="nearly all empty"):
        table_of(",".join(names[:200]) + "\n" * 100_000)


def test_parquet_that_repeats_a_long_text(tmp_path):
    column = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["x" * 100_000])
    pyarrow.parquet.write_table(pa.table({"x": column}), tmp_path / "a.pq", store_schema=False)
    with pytest.raises(hl.InputError, match="unpacks to more than"):
        read_table(tmp_path / "a.pq")


def test_one_long_text_among_many_short_ones_is_read(tmp_path):
    texts = ["x" * 100_000, *["y"] * 20_000]
    pyarrow.parquet.write_table(pa.table({"x": texts}), tmp_path / "a.pq")
    assert read_table(tmp_path / "a.pq").text("x").tolist() == texts


def test_parquet_of_too_many_rows_and_gzip_of_too_many_bytes(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED", 1000)
    pyarrow.parquet.write_table(pa.table({"x": np.zeros(200_000)}), tmp_path / "a.parquet")
    for path in (tmp_path / "a.parquet", saved(gzip.compress(b" " * 200_000), "a.hgr.gz")):
        with pytest.raises(hl.InputError, match="unpacks to more than"):
            hl.io.read(path)


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_feather_that_unpacks_to_too_much(tmp_path, monkeypatch, codec):
    monkeypatch.setattr(limits, "MAX_UNPACKED", 1000)
    pyarrow.feather.write_feather(pa.table({"x": ["x" * 2**22]}), tmp_path / "a.feather", codec)
    with pytest.raises(hl.InputError, match="unpacks to more than"):
        read_table(tmp_path / "a.feather")


def test_parquet_with_a_footer_on_which_arrow_can_abort():
    with pytest.raises(hl.InputError, match="cannot be read as Parquet"):
        read_table(Path(__file__).with_name("damaged-footer.parquet"))


def test_lists_in_parquet_are_refused_as_plain_values(tmp_path):
    pyarrow.parquet.write_table(pa.table({"tags": [["a"]], "x.y": ["b"]}), tmp_path / "a.pq")
    table = read_table(tmp_path / "a.pq")
    assert table.text("x.y").tolist() == ["b"]
    with pytest.raises(hl.InputError, match="holds lists"):
        table.text("tags")


PIECES = [b"", b"0", b"-", b"9" * 30, b"1e999", b".", b'"', b"\n", b"\r", b"\t", b",", b" ", b"%"]
PIECES += [b"\0", b"\xff", b"\xc2\xa0", b"\x0b", b"null", b"[]", b"{}", b"\\ud800", b"# ", b";"]


@pytest.mark.filterwarnings("ignore::hyperloom.errors.Notice")
@pytest.mark.parametrize(
    "ending", [".json", ".hgr", ".mtx", ".txt", ".csv", ".jsonl", ".parquet", ".xlsx"]
)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, ending):
    path, rng = tmp_path / f"a{ending}", random.Random(0)
    hl.io.write(hl.Hypergraph([[1, 0], [0.5, 1], [0, 1]], weights=[2, 1], nodes="abc"), path)
    sound, refused = path.read_bytes(), 0
    for _ in range(int(os.environ.get("HYPERLOOM_FUZZ_RUNS", 40))):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            at, piece = rng.randrange(len(data) + 1), rng.choice(PIECES)
            data[at : at + rng.choice([0, 1, len(piece), len(piece)])] = piece
        path.write_bytes(data)
        try:
            assert np.isfinite(hl.io.read(path).incidence().data).all()
        except hl.InputError as error:
            assert path.name in str(error)
            refused += 1
        with contextlib.suppress(hl.InputError):
            describe(path)
    assert refused


def test_arrows_readers_hold_nothing_that_python_owns():
    data = "id\né\n".encode() * 2
    references = sys.getrefcount(data)
    buffer = arrow_buffer(data)
    assert sys.getrefcount(data) == references
    assert buffer.to_pybytes() == arrow_buffer(data.decode()).to_pybytes() == data


@pytest.mark.parametrize(("item", "count"), [("x" * 10_000, 500), ("x", 500_000)], ids="ab")
def test_a_list_in_parquet_that_would_fill_the_memory_stays_unread(
    tmp_path, monkeypatch, item, count
):
    monkeypatch.setattr("hyperloom.io.limits.MAX_UNPACKED", 2**20)
    items = pa.DictionaryArray.from_arrays(np.zeros(count, np.int8), [item])
    tags = pa.ListArray.from_arrays([0, count], items)
    pyarrow.parquet.write_table(pa.table({"tags": tags, "x": [1]}), tmp_path / "a.pq")
    assert read_table(tmp_path / "a.pq").lists("tags") is None
