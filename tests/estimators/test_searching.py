import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from reference import communities, hide

import hyperloom as hl
from hyperloom.learners import auto
from hyperloom.neighbors import approximate
from hyperloom.structure import fusion

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
X, Y, H = communities(450)
VALIDATION = np.arange(0, 450, 4)
RNG = np.random.default_rng(0)
SURFACE = np.tanh(RNG.normal(size=(3_000, 3)) @ RNG.normal(size=(3, 8)) / 2)
SIDES = (SURFACE[:, 0] > 0).astype(int)
PAIRS = hl.Hypergraph.from_incidence(sp.csr_array(np.eye(2)[SIDES]))


@pytest.mark.parametrize(
    ("kind", "hypergraph"),
    [
        (hl.HGNNClassifier, None),
        (hl.AutoClassifier, None),
        (hl.GCNClassifier, None),
        (hl.DualViewClassifier, PAIRS),
        (hl.Embedder, None),
    ],
)
def test_estimators_approximate_large_searches_and_say_so(kind, hypergraph, monkeypatch):
    monkeypatch.setattr(approximate, "HUGE_SEARCH", 10**9)
    with pytest.warns(hl.Notice, match=r"3,000 rows approximately: the recall is (0\.9[5-9]|1)"):
        kind(epochs=2).fit(SURFACE, hide(SIDES, 2), hypergraph)


def test_the_keyword_keeps_a_search_exact(monkeypatch):
    monkeypatch.setattr(approximate, "HUGE_SEARCH", 0)
    with warnings.catch_warnings(action="error"):
        model = hl.HGNNClassifier(search="exact", scale=False, epochs=1).fit(SURFACE, SIDES)
    exact = hl.build.knn(SURFACE.astype(np.float32))
    assert (model.hypergraph_.incidence() != exact.incidence()).nnz == 0


def test_an_approximate_model_answers_each_new_row_alike_after_saving(tmp_path):
    model = hl.HGNNClassifier(search="approximate", memberships="gaussian", epochs=5)
    together = model.fit(SURFACE, SIDES).predict_proba(SURFACE[:80] + 0.01)
    model.save(tmp_path / "model")
    alone = hl.load(tmp_path / "model").predict_proba(SURFACE[3:4] + 0.01)
    assert_allclose(alone, together[3:4], atol=1e-6)


def test_groups_and_views_are_weighed_although_the_search_is_skipped(monkeypatch):
    monkeypatch.setattr(approximate, "_RATE", 1)
    shuffled = RNG.permutation(450)
    parts = {"true": H, "shuffled": H[shuffled]}
    groups = hl.build.join({name: hl.Hypergraph.from_incidence(h) for name, h in parts.items()})
    with pytest.warns(hl.Notice, match="Built no hyperedges from 'signal'"):
        model = hl.AutoClassifier(epochs=2).fit(
            {"signal": X, "noise": X[shuffled]}, Y, groups, VALIDATION
        )
    assert list(model.group_weights_) == ["true", "shuffled"]
    assert model.group_weights_["true"] > 0.9 < model.view_weights_["signal"]


def test_auto_with_no_hyperedges_at_all_answers_new_rows(monkeypatch, tmp_path):
    monkeypatch.setattr(approximate, "_RATE", 1)
    with pytest.warns(hl.Notice, match="Built no hyperedges from the features") as notices:
        model = hl.AutoClassifier(epochs=20).fit(X[:400], Y[:400], validation=VALIDATION[:100])
    model.save(tmp_path / "model")

    assert len(notices) == 1
    assert not any("hgnn" in name for name in model.leaderboard_.index)
    assert (hl.load(tmp_path / "model").predict(X[400:]) == Y[400:]).mean() > 0.85


def test_a_view_that_only_gives_features_is_judged_on_a_sample(monkeypatch):
    monkeypatch.setattr(fusion, "_JUDGED_ROWS", 150)
    searched, fit = [], fusion.NeighborGroup.fit
    monkeypatch.setattr(
        fusion.NeighborGroup, "fit", lambda x, *rest: searched.append(len(x)) or fit(x, *rest)
    )
    views = {"signal": X, "noise": X[RNG.permutation(450)]}
    model = hl.HGNNClassifier(structure_views=(), epochs=1)
    model.fit(views, hide(Y, 2), hl.Hypergraph.from_incidence(H))
    assert searched == [150] * 4  # Two views, for the hold-out and for the refit.
    assert model.view_weights_["signal"] > 0.9


@pytest.mark.parametrize(
    ("x", "incidence", "kept"),
    [(X, H[RNG.permutation(450)], "hgnn, nearest"), (X[RNG.permutation(450)], H, "hgnn, given")],
)
def test_on_many_rows_auto_trains_the_one_promising_hgnn(x, incidence, kept, monkeypatch):
    monkeypatch.setattr(auto, "_LARGE", 100)
    monkeypatch.setattr(auto, "_HUGE", 100)
    with pytest.warns(hl.Notice, match="cost too much for 450 rows: hgnn.*dual-view"):
        model = hl.AutoClassifier().fit(x, Y, hl.Hypergraph.from_incidence(incidence), VALIDATION)
    (network,) = model.leaderboard_.filter(like="hgnn", axis=0).index
    assert network.startswith(kept)
    assert (model.transduction_ == Y)[VALIDATION].mean() > 0.9
