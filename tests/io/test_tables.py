import datetime
import gzip
import subprocess
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter

from hyperloom.errors import InputError
from hyperloom.io import limits
from hyperloom.io.columns import read_features
from hyperloom.io.tables import read_table

CLEAN = "id,name,age\n007,Muñoz,31\nNA,Zoë,\n12345678901234567890,Al,45\n"
CELLS = {
    "id": ["007", "NA", "12345678901234567890"],
    "name": ["Muñoz", "Zoë", "Al"],
    "age": ["31", "", "45"],
}


def content(table):
    return {column: table.text(column).tolist() for column in table.columns}


@pytest.mark.parametrize(
    ("data", "repair"),
    [
        (CLEAN, None),
        (CLEAN.rstrip(), None),
        (CLEAN.replace(",", ";"), None),
        (CLEAN.replace(",", "\t"), None),
        (CLEAN.replace("\n", "\r\n"), None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace("\n", ",,\n"), None),
        (CLEAN.replace(",Al", ', "Al"'), None),
        (CLEAN.replace("ñ", "n\u0303"), None),
        (CLEAN.encode("utf-8-sig"), None),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.encode("cp1252"), "Windows-1252"),
        (CLEAN.replace(",", " , "), "trimmed"),
        ("Customers, 2024\n\n" + CLEAN, "skipped 1 row"),
        ("Customers,,\n,,\n" + CLEAN, "skipped 1 row"),
        ("sep=;\n" + CLEAN.replace(",", ";"), "skipped 1 row"),
        (CLEAN.replace("31\n", "31\n\n  \n") + ",,\n", "3 empty rows, the first at line 3"),
        (CLEAN + "Total,,76\n", "totals at line 5"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(table_of, data, repair):
    table = table_of(data)
    assert content(table) == CELLS
    assert [repair in sentence for sentence in table.repairs] == ([True] if repair else [])


def test_gbk_and_gzip(table_of):
    table = table_of(gzip.compress("id\t城市\n1\t北京\n2\t上海\n".encode("gbk")), "data.TSV.gz")
    assert content(table) == {"id": ["1", "2"], "城市": ["北京", "上海"]}


def test_a_named_encoding_is_obeyed(saved):
    path = saved("id,city\n1,Москва\n".encode("cp1251"))
    assert read_table(path, "cp1251").text("city")[0] == "Москва"
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        read_table(path, "utf-8")
    with pytest.raises(InputError, match="--encoding klingon"):
        read_table(path, "klingon")


def test_a_row_called_total_stays_unless_it_adds_up(table_of):
    assert len(table_of("id,sales\nShell,5\nBP,4\nTotal,3\n")) == 3


def test_an_unnamed_index_is_not_taken_for_a_title(table_of):
    assert content(table_of(",x\n0,a\n1,b\n")) == {"column1": ["0", "1"], "x": ["a", "b"]}


def test_places_count_titles_empty_lines_and_line_breaks_in_cells(table_of):
    table = table_of('Notes\n\nid,text\na,"one\ntwo"\n\nb,three\n')
    assert table.text("text").tolist() == ["one\ntwo", "three"]
    assert [table.place(0), table.place(1)] == ["data.csv, line 4", "data.csv, line 7"]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "id,x,y\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2 cells, but line 1 has 3"),
        ("a.csv", "id,x\n1,2\n3,4,5\n", "line 3 has 3 cells"),
        ("a.csv", "id,x\n1,2,3\n4,5,6\n", "line 2 has 3 cells"),
        ("a.csv", 'id,x\n1,"a\n2,b\n3,c\n', "line 2 opens a quote"),
        ("a.csv", "id,x,x\n1,2,3\n", "two columns called 'x'"),
        ("a.csv", "", "is empty"),
        ("a.csv", "\n,,\n", "is empty"),
        ("a.csv", "id,x\n", "no rows"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-9], "not a whole gzip"),
        ("a.jsonl", '{"id": 1}\n[2]\n', "line 2 is not a JSON object"),
        ("a.xlsx", CLEAN, "cannot be read as xlsx"),
        ("a.parquet", CLEAN, "cannot be read as Parquet"),
        ("a.xls", CLEAN, "Save it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_refused_with_its_cause(table_of, name, data, message):
    with pytest.raises(InputError, match=message):
        table_of(data, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\.csv does not exist"):
        read_table(tmp_path / "gone.csv")


def test_a_file_that_unpacks_beyond_the_limit_is_refused(table_of, monkeypatch):
    monkeypatch.setattr(limits, "unpacked_limit", lambda path: 20)
    with pytest.raises(InputError, match="unpacks to more than"):
        table_of(gzip.compress(CLEAN.encode()), "data.csv.gz")


def test_columns_are_found_in_any_case_and_near_names_are_offered(table_of):
    table = table_of("id,Home Town\n1,a\n")
    assert table.column(" home_town", "--label") == "Home Town"
    assert table.find("town") is None
    with pytest.raises(InputError, match=r"--label needs\. Did you mean 'Home Town'"):
        table.column("home twn", "--label")


def test_parquet_cells_read_as_they_would_be_typed(tmp_path):
    columns = {
        "float": [7.0, 12345678901.0, 0.5, float("nan")],
        "int": [2**63 - 1, None, 0, -1],
        "bool": [True, False, None, True],
        "decimal": [Decimal("7.00"), Decimal("0.25"), None, Decimal("10.00")],
        "time": [datetime.datetime(2024, 1, 31), datetime.datetime(2024, 1, 31, 9), None, None],
        "category": pa.array(["a", None, "b", "a"]).dictionary_encode(),
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "data.parquet")
    assert content(read_table(tmp_path / "data.parquet")) == {
        "float": ["7", "12345678901", "0.5", ""],
        "int": ["9223372036854775807", "", "0", "-1"],
        "bool": ["true", "false", "", "true"],
        "decimal": ["7", "0.25", "", "10"],
        "time": ["2024-01-31", "2024-01-31 09:00:00", "", ""],
        "category": ["a", "", "b", "a"],
    }


def test_json_lines_keep_long_ids_and_refuse_lists_only_when_used(table_of):
    lines = '{"id": 12345678901234567890, "x": 7.0, "tags": [1]}\n\n{"id": "007"}\n'
    table = table_of(lines, "data.jsonl")
    assert table.text("id").tolist() == ["12345678901234567890", "007"]
    assert table.text("x").tolist() == ["7", ""]
    assert table.place(1) == "data.jsonl, line 3"
    with pytest.raises(InputError, match="--ignore 'tags'"):
        read_features(table, ["tags"])


def test_xlsx_is_found_behind_a_cover_sheet_and_below_a_title(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "data.xlsx", {"default_date_format": "d/m/yy"}) as book:
        book.add_worksheet().write("A1", "Cover")
        sheet = book.add_worksheet("Data")
        sheet.write("B2", "Customers")
        sheet.write_row("B4", ["id", "x", "day"])
        sheet.write_row("B5", ["007", 7.0, datetime.date(2024, 2, 1)])
    table = read_table(tmp_path / "data.xlsx")
    assert content(table) == {"id": ["007"], "x": ["7"], "day": ["2024-02-01"]}
    assert table.place(0) == "data.xlsx, row 5"


def test_reading_needs_neither_torch_nor_scikit_learn():
    code = (
        "import sys; from hyperloom.io import matching, views; "
        "from hyperloom import interop; from hyperloom.cli import convert, inspect; "
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
