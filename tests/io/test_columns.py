import json

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from numpy import nan
from numpy.testing import assert_allclose

from hyperloom.errors import InputError, Notice
from hyperloom.io.tables import read_table
from hyperloom.io.tables.values import read_features


@pytest.fixture
def column_of(table_of):
    def read(cells, kind=None, separator=";"):
        rows = [f'r{row}{separator}"{cell}"\n' for row, cell in enumerate(cells)]
        table = table_of(f"id{separator}x\n" + "".join(rows))
        return read_features(table, ["x"], kind and {"x": kind})["x"]

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-2.5", "+1e3", "", "0"], [1, -2.5, 1000, nan, 0]),
        (["1", "NA", "n/a", "#DIV/0!", "-"], [1, nan, nan, nan, nan]),
        (["1,5", "1.234", "1.234,5"], [1.5, 1234, 1234.5]),
        (["1.5", "1,234", "12,34,567"], [1.5, 1234, 1234567]),
        (["1\u00a0234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["$1,200.50", "-$3", "($4.00)", "5-", "−6", "７"], [1200.5, -3, -4, -5, -6, 7]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["$2.5M", "-", "$900K", "($1.2bn)", "$3 million"], [2.5e6, nan, 9e5, -1.2e9, 3e6]),
        (["1,5 k€", "2M €", "7 €"], [1500, 2e6, 7]),
        (["950", "1.2K", "3M", "1.1B"], [950, 1200, 3e6, 1.1e9]),
        (["25%", "2.5 %", "0"], [0.25, 0.025, 0]),
        (["TRUE", "false", "Yes", "", "NA"], [1, 0, 1, nan, nan]),
        (["", ""], [nan, nan]),
    ],
)
@pytest.mark.parametrize("kind", [None, "number"])
def test_numbers(column_of, cells, expected, kind):
    values = column_of(cells, kind)
    assert values.dtype == np.float64
    assert_allclose(values, expected)


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ("x;y\n1.234;0,5\n", 1234),
        ("x\ty\n1.234\t0,5\n", 1234),
        ("x;y\n1.234;0.5\n", 1.234),
        ("x,y\n1.234,5\n", 1.234),
    ],
)
def test_other_columns_and_the_separator_settle_the_decimal_mark(table_of, data, expected):
    assert read_features(table_of(data), ["x"])["x"].tolist() == [expected]


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024年2月1日"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/24", "2/1/24 12:00 AM"],
        ["31.01.2024", "1.2.2024 00:00"],
        ["31 Jan 2024", "February 1st, 2024"],
        ["31-Jan-24", "01-Feb-24"],
        ["2024-01-31T00:00:00Z", "2024-02-01T02:00:00+02:00"],
    ],
)
def test_dates(column_of, cells):
    expected = [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1), pd.NaT]
    assert column_of([*cells, "n/a"]).tolist() == expected


@pytest.mark.parametrize(
    "cells", [["01234", "98765"], ["NA", "EU"], ["3B", "4B"], ["5m", "7m"], ["1.2.10", "1.3.11"]]
)
def test_codes_and_words_are_text(column_of, cells):
    values = column_of([*cells, ""])
    assert values[:2].tolist() == cells
    assert values.isna().tolist() == [False, False, True]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "many"], "line 4: column 'x' holds 'many', where a number belongs"),
        (["1", "inf"], "line 3.*infinite"),
        (["1,5", "-Infinity"], "line 3.*infinite"),
        (["12", "1.234"], "line 3.*could be 1234 or 1.234"),
        (["1,234e3"], "line 2.*could be"),
        (["1,5", "2,5", "3.5"], "line 4.*one decimal mark"),
        (["$1", "€2"], "line 3.*one currency"),
        (["25%", "30"], "line 3.*percentage"),
        (["01/01/2024", "01/02/2024"], "line 3.*the day or the month"),
        (["31/01/2024", "01/31/2024"], "line 3.*month first, but line 2"),
        (["2024-01-31", "2024-13-01"], "line 3.*not in the calendar"),
        (["2024-01-31", "2024-02-01", "soon"], "line 4.*where a date belongs"),
    ],
)
def test_ambiguous_cells_are_refused(column_of, cells, message):
    with pytest.raises(InputError, match=message):
        column_of(cells)


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["1", "2", "3", "A5", "B7"], "mixes numbers"), (["Rome", "ROME"], "two categories")],
)
def test_doubtful_categories_get_a_notice(column_of, cells, message):
    with pytest.warns(Notice, match=message):
        assert column_of(cells).tolist() == cells


def test_one_row_is_read_as_the_fitted_kinds(table_of):
    table = table_of("extra,DAY,Zip,age,town\n1,,12345,NA,\n")
    kinds = {"age": "number", "zip": "category", "day": "date", "town": "category"}
    frame = read_features(table, list(kinds), kinds)
    assert frame.columns.tolist() == list(kinds)
    assert [dtype.kind for dtype in frame.dtypes] == ["f", "O", "M", "O"]
    assert frame["zip"][0] == "12345"
    assert frame.isna().iloc[0].tolist() == [True, False, True, True]
    with pytest.raises(InputError, match="no column 'income'"):
        read_features(table, ["income"], {"income": "number"})


def test_no_features_still_have_rows(table_of):
    assert read_features(table_of("id\na\nb\n"), []).shape == (2, 0)


@pytest.mark.parametrize(
    ("data", "expected"), [("x\ty\n1.234\t5\n", 1.234), ('x,y\n"1,234",5\n', 1234)]
)
def test_a_guess_from_the_separator_is_announced(table_of, data, expected):
    with pytest.warns(Notice, match=f"line 2.*column 'x'.*read as {expected}"):
        assert read_features(table_of(data), ["x"])["x"].tolist() == [expected]


@pytest.fixture
def read_after(table_of):
    """Read the column x of a request in the light of the file at fit."""

    def read(fitted, request):
        table, conventions = table_of(fitted), {}
        frame = read_features(table, table.columns, conventions=conventions)
        kinds = {"x": "date" if frame["x"].dtype.kind == "M" else "number"}
        stored = json.loads(json.dumps(conventions))
        value = read_features(table_of(request), ["x"], kinds, stored)["x"][0]
        assert stored == conventions
        return value

    return read


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("fitted", "request_", "expected"),
    [
        ("x;y\n0,5;1\n", "X;y\n1,234;1\n", 1.234),
        ("x;y\n0,5;1\n", "x;y\n1.234;1\n", 1234),
        ("x;y\n0,5;1\n", 'x,y\n"1,234",1\n', 1.234),
        ("x;y\n0,5;1\n", "x,y\n1.234,1\n", 1.234),
        ("x;y\n0,5;1\n", "x;y\n1,234;0.5\n", 1234),
        ("x;y\n5;0,5\n", "x;y\n1,234;1\n", 1.234),
        ("x;y\n0,5;0.5\n", "x;y\n1,234;0.5\n", 1.234),
        ("x;y\n0.5;1\n", "x;y\n1,234;1\n", 1234),
        ('x,y\n"0,5",1\n', "x,y\n1.234,1\n", 1234),
        ("x,y\n0.5,1\n", 'x,y\n"1,234",1\n', 1234),
        ("x,y\n31/01/2024,1\n", "x,y\n01/02/2024,1\n", pd.Timestamp(2024, 2, 1)),
        ("x,y\n01/31/2024,1\n", "x,y\n01/02/2024,1\n", pd.Timestamp(2024, 1, 2)),
        ("x,y\n01/31/2024,1\n", "x,y\n13/02/2024,1\n", pd.Timestamp(2024, 2, 13)),
    ],
)
def test_the_file_at_fit_breaks_ties(read_after, fitted, request_, expected):
    assert read_after(fitted, request_) == expected


@pytest.mark.parametrize(
    ("fitted", "request_"),
    [
        ("x,y\n0.5,1\n", "x;y\n1,234;1\n"),
        ("x;y\n5;1\n", "x;y\n1,234;1\n"),
        ("x,y\n2024-01-31,1\n", "x,y\n01/02/2024,1\n"),
        ("x,y\n01/01/2024,1\n", "x,y\n01/02/2024,1\n"),
    ],
)
def test_a_tie_that_the_fit_cannot_break_is_refused(read_after, fitted, request_):
    with pytest.raises(InputError, match="which could"):
        read_after(fitted, request_)


@pytest.mark.parametrize(("from_1904", "serial"), [(False, 45322), (True, 43860)])
def test_a_serial_number_is_a_date_where_its_cell_says_so(tmp_path, from_1904, serial):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"date_1904": from_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["usual", "custom", "plain"])
        for column, style in enumerate([14, "dd.mm.yyyy hh:mm", "0"]):
            sheet.write(1, column, serial, book.add_format({"num_format": style}))
    row = read_features(read_table(tmp_path / "a.xlsx"), ["usual", "custom", "plain"]).iloc[0]
    assert row.tolist() == [np.datetime64("2024-01-31")] * 2 + [serial]


def test_one_notice_covers_all_columns_with_unclear_commas(table_of):
    with pytest.warns(Notice) as notices:
        frame = read_features(table_of('x,y\n"50,502","51,371"\n'), ["x", "y"])
    assert (frame.iloc[0].tolist(), len(notices)) == ([50502, 51371], 1)


@pytest.mark.parametrize(
    ("name", "shape", "column", "kind"),
    [
        ("tables/netflix/netflix_titles.csv", (8807, 12), "date_added", "M"),
        ("tables/imdb-5000/movie_metadata.csv", (5043, 28), "gross", "f"),
        ("regress/us-county/unemployment.csv", (3274, 56), "Employed_2007", "f"),
    ],
)
def test_real_tables_as_downloaded(shared, name, shape, column, kind):
    if not (shared / name).exists():
        pytest.skip(f"{name} is not at hand")
    table = read_table(shared / name)
    frame = read_features(table, table.columns)
    assert (frame.shape, frame[column].dtype.kind) == (shape, kind)
