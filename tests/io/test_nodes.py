import pytest

from hyperloom.errors import InputError, Notice
from hyperloom.io.tables.labels import read_ids, read_labels, read_split


def test_ids_come_from_the_option_the_id_column_or_row_numbers(table_of):
    table = table_of("ID,key\n007,a\n7,b\n")
    found = [read_ids(table, None), read_ids(table, "Key"), read_ids(table_of("x\n5\n6\n"), None)]
    assert [(column, ids.tolist()) for column, ids in found] == [
        ("ID", ["007", "7"]),
        ("key", ["a", "b"]),
        (None, ["0", "1"]),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,1\nb,2\nb,3\n", "line 4.*'b'.*duplicate.*line 3"), ("a,1\n,2\n", "line 3.*is empty")],
)
def test_bad_ids_name_their_lines(table_of, rows, message):
    with pytest.raises(InputError, match=message):
        read_ids(table_of("id,x\n" + rows), None)


def test_only_an_empty_cell_or_the_named_marker_is_unlabelled(table_of):
    table = table_of("id,y\n1,a\n2,\n3,-1\n")
    with pytest.warns(Notice, match="--unlabeled='-1'"):
        assert read_labels(table, "y").tolist() == ["a", None, "-1"]
    assert read_labels(table, "y", "-1").tolist() == ["a", None, None]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("marker", ["NA", "?", "-1", "unknown"])
def test_a_marker_is_asked_about_where_no_label_is_empty(table_of, marker):
    table = table_of(f"id,y\n1,a\n2,b\n3,{marker}\n")
    with pytest.raises(InputError, match=r'line 4.*--unlabeled=.*--unlabeled ""'):
        read_labels(table, "y")
    assert read_labels(table, "y", marker).tolist() == ["a", "b", None]
    assert read_labels(table, "y", "").tolist() == ["a", "b", marker]


def test_minus_one_beside_one_other_class_is_a_class(table_of):
    with pytest.warns(Notice, match="read as a class"):
        assert read_labels(table_of("id,y\n1,1\n2,-1\n"), "y").tolist() == ["1", "-1"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("1,Yes\n2,No\n3,yes\n", "line 4.*'yes'.*line 2.*'Yes'"), ("1,\n2,\n", "no labels")],
)
def test_unusable_labels(table_of, rows, message):
    with pytest.raises(InputError, match=message):
        read_labels(table_of("id,y\n" + rows), "y")


def test_split(table_of):
    table = table_of("id,s\n1,Train\n2,validation\n3,\n4,TEST\n")
    assert read_split(table, "s").tolist() == ["train", "val", "", "test"]
    with pytest.raises(InputError, match=r"line 3.*'tset'"):
        read_split(table_of("id,s\n1,train\n2,tset\n"), "s")
