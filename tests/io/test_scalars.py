"""Ids and classes come back from a model file as they were."""

import datetime as dt
from decimal import Decimal
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from reference import communities

import hyperloom as hl
from hyperloom.io.model_file import read_model, write_model

DAYS = pd.date_range("2021-03-01", periods=30)


def reopened(value, path):
    write_model({"value": value}, path / "file")
    return read_model(path / "file")["value"]


def test_values_keep_their_types(tmp_path):
    values = [
        dt.date(987, 6, 5),
        dt.time(1, 2, 3, 4),
        dt.datetime(2021, 10, 31, 2, 30, tzinfo=ZoneInfo("Europe/Oslo"), fold=1),
        dt.datetime(2021, 1, 2),
        dt.timedelta(-1, 2, 3),
        pd.Timestamp("2021-01-02 03:04:05.123456789"),
        pd.Timestamp("2021-01-02", tz="Asia/Tokyo"),
        pd.Timedelta(5, "ns"),
        pd.Period("2021Q3"),
        pd.Period("2021", "Y"),
        pd.Interval(DAYS[0], DAYS[1], "left"),
        np.datetime64(1, "ns"),
        np.timedelta64(3, "D"),
        Decimal("1.10"),
        UUID(int=7),
        ("shop", dt.date(2021, 1, 2)),
    ]
    found = reopened(np.fromiter(values, object), tmp_path)
    assert list(map(repr, found)) == list(map(repr, values))


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "datetime64[D]", "timedelta64[s]"])
def test_arrays_keep_their_unit(dtype, tmp_path):
    found = reopened(times := np.array([-1, 5, "NaT"], dtype), tmp_path)
    np.testing.assert_array_equal(found, times, strict=True)


def test_any_other_type_becomes_text_with_a_notice(tmp_path):
    with pytest.warns(hl.Notice, match="Fraction as text"):
        assert reopened(np.array([Fraction(1, 2)]), tmp_path).tolist() == ["1/2"]


@pytest.mark.parametrize(
    "days", [DAYS, DAYS.tz_localize("Europe/Oslo"), pd.Index(DAYS.date), DAYS.to_period()]
)
def test_a_model_with_dates_as_ids_and_classes_answers_the_same(days, tmp_path):
    X, y, _ = communities(30)
    table, labels = pd.DataFrame(X, days), pd.Series(days[y], days)
    groups = hl.Hypergraph.from_edges({days[c]: list(days[y == c]) for c in range(3)})
    model = hl.HGNNClassifier(epochs=2).fit(table, labels, hypergraph=groups)
    model.save(tmp_path / "model")
    loaded = hl.load(tmp_path / "model")
    joins = hl.Hypergraph.from_edges({days[0]: list(days[:2])})
    assert list(loaded.nodes_) == list(model.nodes_)
    assert list(pd.Index(loaded.classes_)) == list(days[:3])
    np.testing.assert_array_equal(
        loaded.predict(table[:2], hypergraph=joins), model.predict(table[:2], hypergraph=joins)
    )
