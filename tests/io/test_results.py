import csv
import subprocess
import sys

import pandas as pd
import pytest

from hyperloom.errors import InputError, Notice
from hyperloom.io.results import write_table
from hyperloom.io.tables import read_table

IDS = ["007", "=1+1", "-1", "@x", "-2+3", 'ñ,"b"\nc']
FRAME = pd.DataFrame({"id": IDS, "=p": [0.5, -0.25, 1, 0, 0.125, None]})


def test_csv_guards_formulas_but_not_numbers(tmp_path):
    with pytest.warns(Notice, match="4 cells"):
        write_table(FRAME, tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        ids, values = zip(*csv.reader(file), strict=True)
    assert ids == ("id", "007", "'=1+1", "-1", "'@x", "'-2+3", IDS[-1])
    assert values == ("'=p", "0.5", "-0.25", "1", "0", "0.125", "")


def test_plain_csv_has_no_quotes(tmp_path):
    write_table(pd.DataFrame({"id": ["a"], "y": pd.Categorical(["b"])}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == b"id,y\na,b\n"


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
def test_other_formats_keep_every_value(tmp_path, name):
    write_table(FRAME, tmp_path / name)
    table = read_table(tmp_path / name)
    assert table.text("id").tolist() == IDS
    assert table.text("=p").tolist() == ["0.5", "-0.25", "1", "0", "0.125", ""]


@pytest.mark.parametrize(
    ("name", "message"), [("out.txt", "End its name"), ("out.xlsx", "a sheet")]
)
def test_what_cannot_be_written_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_table(pd.DataFrame({"id": ["x" * 40_000]}), tmp_path / name)
    assert not (tmp_path / name).exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_full_disk_gives_a_message_in_every_format(tmp_path):
    program = """
import resource, numpy as np, pandas as pd
from pathlib import Path
from hyperloom import InputError
from hyperloom.io.atomic import replacing
from hyperloom.io.results import write_table

resource.setrlimit(resource.RLIMIT_FSIZE, (1_000, 1_000))
# A small sheet fails as it is closed, and a large one while its rows are written.
for rows, ending in [(2, "xlsx"), *((999, e) for e in ("xlsx", "csv", "parquet", "jsonl"))]:
    try:
        with replacing(Path(f"out.{ending}")) as draft:
            write_table(pd.DataFrame({"x": np.arange(rows) / 7}), draft)
    except InputError as error:
        print(error)
"""
    command = [sys.executable, "-B", "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stderr, done.stdout.count("Cannot write out.")) == ("", 5)
    assert not list(tmp_path.iterdir())
