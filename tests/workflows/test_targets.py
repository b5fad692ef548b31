"""Which task a label column poses, and how it is read."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl
from hyperloom.io.files import InMemory
from hyperloom.io.tables import read_table
from hyperloom.io.tables.targets import read_target

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

HALVES = np.arange(30) + 0.5
AMOUNTS = [str(value) for value in HALVES]


def read(cells, task=None, unlabeled=None):
    return read_target(read_table(InMemory("t", pd.DataFrame({"y": cells}))), "y", task, unlabeled)


@pytest.mark.parametrize(
    ("cells", "task"),
    [
        (HALVES[:20], "class"),
        (HALVES[:21], "number"),
        (["1,5", "2,5", "3,5"], "class"),
        ([f"V{code}" for code in range(30)] + AMOUNTS, "class"),
        (["x", "y", "x;y"], "tags"),
        (["a|b", "b|c", ""], "tags"),
        (["R&D|Labs", "Sales", "Legal"], "class"),
        (["Portland, OR", "Austin, TX"], "class"),
        (["[0, 10]", "[10, 20]"], "class"),
        ([["a"], ["b"]], "tags"),
        (["['a', 'b']", "['b']", ""], "tags"),
    ],
)
def test_the_task_is_inferred(cells, task):
    assert read(cells)[0] == task


@pytest.mark.parametrize(
    "write",
    [
        lambda value: f"{value}".replace(".", ","),
        lambda value: f"${value:,.2f}",
        lambda value: f"{value} kg",
        lambda value: f"{value}m²",
        lambda value: f"{100 * value}%",
    ],
)
def test_numbers_are_read_as_the_file_writes_them(write):
    task, numbers = read([*map(write, HALVES), "", "NA", "tbd"], unlabeled="tbd")
    assert task == "number"
    assert_allclose(numbers, [*HALVES, np.nan, np.nan, np.nan])


def test_the_option_settles_it():
    assert read(range(30), "number")[1].tolist() == list(range(30))
    assert read(HALVES, "class")[1].tolist() == AMOUNTS
    assert read(["a, b", "b", None, "b,b,"], "tags")[1].tolist() == [["a", "b"], ["b"], None, ["b"]]
    assert read(["a, b|c", "c"], "tags")[1].tolist() == [["a, b", "c"], ["c"]]
    assert read(["x", "y", "x;y"], "class")[1].tolist() == ["x", "y", "x;y"]


@pytest.mark.parametrize(
    ("cells", "task", "words"),
    [
        (range(21), None, "21 different whole numbers.*--task number or --task class"),
        (["a, b", "b, c", "c"], None, "row 0.*'a, b'.*--task tags or --task class"),
        ([*AMOUNTS, "ask"], None, "row 30.*'ask', where a number belongs.*--unlabeled"),
        ([*HALVES, np.inf], None, "row 30.*infinite"),
        (["1 kg", "2 kg", "3 lb"], "number", "'3 lb', where a number belongs"),
        (["2", "2.0", ""], "number", "is 2 in every labelled row"),
        (["", "NA"], "number", "has no labels"),
        (["a|Drama", "drama|b", "a"], None, "'Drama' and 'drama'"),
        ([[], None], None, "has no tags"),
    ],
)
def test_what_is_unclear_or_wrong_is_named(cells, task, words):
    with pytest.raises(hl.InputError, match=words):
        read(cells, task)


def test_lone_tags_and_empty_lists_get_a_notice():
    with pytest.warns(hl.Notice, match="1 tag with a single example, such as 'b'"):
        read(["a|b", "a"])
    with pytest.warns(hl.Notice, match="1 empty list"):
        assert read([["a"], ["a"], [], None])[1].tolist() == [["a"], ["a"], [], None]
