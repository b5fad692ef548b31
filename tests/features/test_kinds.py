import pandas as pd

from hyperloom.arrays import dense
from hyperloom.features import Views


def test_a_family_says_which_rows_share_a_value():
    table = pd.DataFrame({"a": list("xxyxz"), "size": [1.5, 2, 3, 4, 9], "b": list("ppqqq")})
    views = Views.fit({"X": table}, scale=True)
    new = views.encode({"X": table[::-1]})["X"]

    assert [family[:3] for family in views.families()] == [("X", c, "category") for c in "ab"]
    for _, column, _, span in views.families():
        members, values = dense(views.matrices["X"][:, span]) > 0, table[column].to_numpy()
        assert (members @ members.T == (values[:, None] == values)).all()
        assert ((dense(new[:, span]) > 0) == members[::-1]).all()
