"""Boosted trees inside `auto`: new rows, files and explanations."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hyperloom as hl
from hyperloom.explanation.nodes import probe_of
from hyperloom.learners import auto
from hyperloom.structure.surroundings import Variants

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

N, RNG = 900, np.random.default_rng(0)
SHOP, CLUB = RNG.integers(40, size=(2, N))
TABLE = pd.DataFrame({"noise": RNG.normal(size=N), "shop": [f"s{shop}" for shop in SHOP]})
CLUBS = np.eye(40)[CLUB]
OLD, NEW = slice(800), slice(800, None)


@pytest.fixture(autouse=True)
def only_boosted_trees(monkeypatch):
    plans = auto.plans
    monkeypatch.setattr(
        auto, "plans", lambda *given: {n: p for n, p in plans(*given).items() if "boosted" in n}
    )


@pytest.mark.parametrize("shell", [hl.AutoClassifier, hl.AutoRegressor])
def test_the_labels_of_values_and_groups_reach_new_rows_without_the_fitted_ones(shell, tmp_path):
    y = SHOP % 2 + 2 * (CLUB % 2)
    model = shell(epochs=40).fit(TABLE[OLD], y[OLD], hl.Hypergraph(CLUBS[OLD]))
    request = {"X": TABLE[NEW], "hypergraph": hl.Hypergraph(CLUBS[NEW])}
    assert model.score(y=y[NEW], **request) > 0.95
    assert not model.model_.fitted.summary.reads_fitted_rows
    model.save(tmp_path / "model")
    loaded = hl.load(tmp_path / "model", rows=False)
    assert_allclose(loaded.transform(**request), model.transform(**request))
    alone = loaded.transform(TABLE[-1:], hl.Hypergraph(CLUBS[-1:]))
    assert_allclose(alone, model.transform(**request)[-1:], atol=1e-6)


def test_a_members_weight_follows_its_label():
    y = np.where(RNG.random(N) < 0.25, 1 - CLUB % 2, CLUB % 2)
    model = hl.AutoClassifier(epochs=40).fit(None, [*y[OLD], *[None] * 100], hl.Hypergraph(CLUBS))
    why = model.explain(850)
    assert (why.prediction, why.hyperedges[0].id) == (CLUB[850] % 2, CLUB[850])
    agreeing = [member.weight for member in why.members if member.label == why.prediction]
    others = [member.weight for member in why.members if member.label != why.prediction]
    assert np.mean(agreeing) > 0 > np.mean(others)


def test_a_rows_own_label_is_no_evidence():
    clubs = np.column_stack([CLUBS, np.isin(np.arange(N), [0, 850])])
    clubs[0, :40] = 0
    y = [0, *CLUB[1:800] % 2, *[None] * 100]
    model = hl.AutoClassifier(epochs=40).fit(None, y, hl.Hypergraph(clubs)).model_
    everything, found = Variants(np.ones((1, 0), bool), np.ones((1, 1), bool)), []
    for row in (0, 850):
        for own in (0, 1):
            model.labels.targets[0] = own
            found.append(model.fitted.replay(probe_of(model, row), None)(everything)[0, 0])
    # Row 850 shares the hyperedge, and still reads the label that the model was fitted with.
    assert found[0] == found[1]
    assert found[2] == found[3] > 0.9


def test_a_column_of_many_values_gives_hyperedges():
    model = hl.HGNNClassifier(epochs=30).fit(TABLE[OLD], SHOP[OLD] % 3)
    assert model.hypergraph_.group("same shop").n_edges == 40
    assert model.score(TABLE[NEW], SHOP[NEW] % 3) > 0.95
    assert f"rows that share shop = s{SHOP[5]}" in [e.name for e in model.explain(5).hyperedges]
