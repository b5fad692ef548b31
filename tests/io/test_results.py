import csv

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
