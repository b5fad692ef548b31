import bz2
import csv
import datetime
import gzip
import io
import lzma
import subprocess
import sys
import zipfile
from decimal import Decimal

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from hyperloom.errors import InputError
from hyperloom.io import limits
from hyperloom.io.tables import read_table
from hyperloom.io.tables.delimited import checked_quotes, split_rows
from hyperloom.io.tables.values import read_features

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
        (CLEAN.replace("31\n", "31,,\n"), None),
        (CLEAN.replace("31\n", "31\nid,name,age\n"), "1 copy of the header"),
        ("% Made by hand\n" + CLEAN, "skipped 1 row"),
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


def zipped(data, *names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ["folder/", "folder/data.csv", "__MACOSX/folder/._data.csv"]:
            archive.writestr(name, data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "compress"), [("a.csv.bz2", bz2.compress), ("a.XZ", lzma.compress), ("a.zip", zipped)]
)
def test_compressed_files_are_read_within_the_limit(table_of, monkeypatch, name, compress):
    assert content(table_of(compress(CLEAN.encode()), name)) == CELLS
    monkeypatch.setattr(limits, "unpacked_limit", lambda path: 20)
    with pytest.raises(InputError, match="unpacks to more than"):
        table_of(compress(CLEAN.encode()), name)


def test_the_one_file_in_a_zip_names_the_format(table_of):
    assert content(table_of(zipped('[{"a": 1},\n{"a": 2}]', "a.json"), "b.zip")) == {
        "a": ["1", "2"]
    }
    with pytest.raises(InputError, match="holds 2 files"):
        table_of(zipped(CLEAN, "a.csv", "b.csv"), "b.zip")


def test_feather_and_a_partitioned_folder_of_parquet(tmp_path):
    pyarrow.feather.write_feather(pa.table(CELLS), tmp_path / "a.feather")
    assert content(read_table(tmp_path / "a.feather")) == CELLS
    pyarrow.parquet.write_to_dataset(pa.table(CELLS), tmp_path / "parts", partition_cols=["id"])
    (tmp_path / "parts" / "_SUCCESS").touch()
    found = content(read_table(tmp_path / "parts"))
    assert set(zip(*map(found.get, CELLS), strict=True)) == set(zip(*CELLS.values(), strict=True))


@pytest.mark.parametrize(
    "texts",
    [['"refund me', "locked", 'the monitor 27"'], ['"win now', "b"], ['"Hi" she said', '"b"']],
)
@pytest.mark.parametrize("separator", "\t|")
def test_quotes_between_tabs_are_text_where_each_line_is_a_row(table_of, texts, separator):
    lines = "".join(f"a{separator}{text}\n" for text in texts)
    table = table_of(f"label{separator}text\n{lines}", "a.tsv")
    assert table.text("text").tolist() == texts


@pytest.mark.parametrize("texts", [["one\ntwo", "a\tb"], ['5" disk', "b"]])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_properly_quoted_tsv(table_of, texts, quoting):
    rows = [["label", "text"], *(["a", text] for text in texts)]
    csv.writer(file := io.StringIO(), delimiter="\t", quoting=quoting).writerows(rows)
    assert table_of(file.getvalue(), "a.tsv").text("text").tolist() == texts


@given(st.lists(st.lists(st.text('ab ,"\n'), min_size=3, max_size=3), min_size=1, max_size=5))
@settings(derandomize=True, deadline=None)
def test_what_the_csv_module_writes_is_cut_into_the_same_cells(rows):
    csv.writer(file := io.StringIO()).writerows(rows)
    found = split_rows(checked_quotes(file.getvalue(), ",", "a.csv"), ",")
    assert found.cells.to_pylist() == [cell for row in rows for cell in row]
    assert found.lengths.tolist() == [3] * len(rows)
    assert found.lines[-1] == sum(1 + "".join(row).count("\n") for row in rows[:-1])


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.tsv", "age\ty\nr1\t20\ta\nr2\t51\tb\n"),
        ("a.txt", '"age" "y"\n"r1" 20 "a"\n"r2" 51 "b"\n'),
        ("a.csv", '"age","y"\n"r1",20,"a"\n"r2",51,"b"\n'),
    ],
)
def test_the_row_names_of_r_are_the_ids(table_of, name, data):
    assert content(table_of(data, name)) == {
        "id": ["r1", "r2"],
        "age": ["20", "51"],
        "y": ["a", "b"],
    }


def test_a_table_without_a_header(saved):
    path = saved("ham\tsee you\nspam\twin\n", "a.tsv")
    assert read_table(path, header_rows=0).text("column1").tolist() == ["ham", "spam"]
    with pytest.raises(InputError, match="--no-header"):
        read_table(path).column("label", "--label")


@pytest.mark.parametrize("data", ["5.1,3.5,cat\n4.9,3,cat\n", "0.5,-1\n2,3\n", "a,a\nb,c\n"])
def test_a_first_row_of_values_is_asked_about(table_of, data):
    with pytest.raises(InputError, match="--no-header"):
        table_of(data)


@pytest.mark.parametrize("header", ["0,1", "999,1000", "town,2020"])
def test_numbers_may_name_columns(table_of, header):
    assert len(table_of(f"{header}\n0,1\n1,1\n")) == 2


def test_a_second_header_row_is_asked_about(saved):
    rows = "".join(f"{900 + n},{'Yes' if n % 2 else 'No'},{'FM'[n // 3]}\n" for n in range(6))
    path = saved(f"who,Do you cycle?,Gender\n,Response,Response\n{rows}")
    with pytest.raises(InputError, match=r"line 2 looks like a second header.*--header-rows 2"):
        read_table(path)
    assert [len(read_table(path, header_rows=count)) for count in (1, 2)] == [7, 6]
    assert len(read_table(saved(f"who,Do you cycle?,Gender\n,Yes,F\n{rows}"))) == 7


def test_the_second_header_row_names_what_the_first_leaves_empty(saved):
    rows = "".join(f"{900 + n},A,B,C,D,E,{'FM'[n // 3]}\n" for n in range(6))
    path = saved(f"who,Which?,,,,,Gender\n,Response,B,C,D,E,Response\n{rows}")
    with pytest.raises(InputError, match="line 2 looks like a second header"):
        read_table(path)
    assert read_table(path, header_rows=2).columns == ["who", "Which?", *"BCDE", "Gender"]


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
        ("a.csv", 'id,x\r\n1,b\r\n2,"a" b\r\n', "line 3 opens a quote"),
        ("a.tsv", '"id"\t"x"\n"1"\t"5\\" disk"\n', "line 2 opens a quote"),
        ("a.tsv", "id\tx\na\t1\t9\nb\t2\t8\n", "line 2 has 3 cells"),
        ("a.json", '[{"id": 1}, 2]', "not a JSON array of objects"),
        ("a.feather", CLEAN, "cannot be read as Feather"),
        ("a.csv.bz2", CLEAN, "not a whole bzip2"),
        ("a.csv.xz", CLEAN, "not a whole xz"),
        ("a.zip", CLEAN, "not a whole zip"),
        ("a.csv", gzip.compress(b"a"), "compressed with gzip"),
        ("a.arff", "@relation t\n@data\n1,a\n", "ARFF"),
        ("a.db", b"SQLite format 3\0\xff", "SQLite"),
        ("a.txt", "__label__ham see you\n__label__spam win\n", "fastText"),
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


def test_json_lines_keep_long_ids_and_refuse_objects_only_when_used(table_of):
    lines = '{"id": 12345678901234567890, "x": 7.0, "tags": [{}]}\n\n{"id": "007"}\n'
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
        "import sys; import hyperloom.io.hypergraphs.matching, hyperloom.io.tables.views; "
        ""
        "from hyperloom import interop; from hyperloom.cli import convert, inspect; "
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
