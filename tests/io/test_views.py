import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from hyperloom.errors import InputError
from hyperloom.io.tables.views import read_view

IDS = pd.Index(["a", "b"])


def test_a_table_is_joined_by_id(saved):
    frame, repairs = read_view(saved("x,Key\n2,b\n3,c\n1,a\n"), IDS, "key")
    assert frame.to_dict() == {"x": {0: 1, 1: 2}}
    assert repairs == ["data.csv: left out 1 row with other ids."]


@pytest.mark.parametrize(
    ("data", "message"),
    [("id,x\na,1\n", "no row for 1 of 2 ids, such as 'b'"), ("x,y\n1,2\n3,4\n", "no column 'id'")],
)
def test_rows_are_never_matched_by_accident(saved, data, message):
    with pytest.raises(InputError, match=message):
        read_view(saved(data), IDS, "id")


def test_matrices_are_taken_in_row_order(tmp_path):
    np.save(tmp_path / "v.npy", [[1, 0], [2, 3]])
    sp.save_npz(tmp_path / "v.npz", sp.csc_array([[1, 0], [2, 3]]))
    assert read_view(tmp_path / "v.npy", IDS, None)[0].tolist() == [[1, 0], [2, 3]]
    assert read_view(tmp_path / "v.npz", IDS, None)[0].toarray().tolist() == [[1, 0], [2, 3]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.ones((3, 2)), "3 rows, but the table has 2"),
        (np.array([{}, {}]), "Pickled objects are never loaded"),
        (np.array([1, np.nan]), "NaN at row 1"),
    ],
)
def test_bad_matrices(tmp_path, values, message):
    np.save(tmp_path / "v.npy", values)
    with pytest.raises(InputError, match=message):
        read_view(tmp_path / "v.npy", IDS, None)


def test_a_dense_npz_is_refused_with_the_cure(tmp_path):
    np.savez(tmp_path / "v.npz", x=np.ones((2, 2)))
    with pytest.raises(InputError, match=r"scipy\.sparse\.save_npz"):
        read_view(tmp_path / "v.npz", IDS, None)


def test_a_view_reports_its_conventions_and_takes_them_back(saved):
    conventions = {}
    read_view(saved("id;x\na;0,5\nb;1\n"), IDS, None, conventions=conventions)
    assert conventions == {"separator": ";", "decimal": {"x": ","}, "day_first": {}}
    frame, _ = read_view(saved("id;x\na;1,234\n"), IDS[:1], None, conventions=conventions)
    assert frame["x"].tolist() == [1.234]
