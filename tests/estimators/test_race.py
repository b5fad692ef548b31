"""With thousands of labels, the default model drops members early and may skip its search."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import communities

import hyperloom as hl
from hyperloom.structure.built import NeighborGroup

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
N_ROWS, N_LABELS = 3_500, 3_000
KNOWN = np.arange(N_ROWS) < N_LABELS


def threshold_among_noise():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(N_ROWS, 12))
    return x, ((abs(x[:, 0]) > 0.7) ^ (rng.random(N_ROWS) < 0.1)).astype(int)


def many_small_clusters():
    rng = np.random.default_rng(0)
    cluster = rng.integers(300, size=N_ROWS)
    x = rng.normal(size=(300, 12))[cluster] + 0.35 * rng.normal(size=(N_ROWS, 12))
    return x, cluster % 2


def test_a_search_that_a_sample_shows_to_be_useless_is_skipped_and_named(monkeypatch):
    monkeypatch.setattr(NeighborGroup, "fit", None)
    x, y = threshold_among_noise()
    table = pd.DataFrame(x).add_prefix("x").assign(y=np.where(KNOWN, y, np.nan))
    result = hl.fit(table, "y", task="class")
    assert result.metrics["validation"]["accuracy"] > 0.87
    assert not result.model.leaderboard_.index.str.contains("hgnn|spreading").any()
    assert "did not improve the answers on a sample" in result.page()


def test_the_keyword_search_insists_on_it():
    x, y = threshold_among_noise()
    model = hl.AutoClassifier(search="exact").fit(x, np.where(KNOWN, y, np.nan))
    assert model.hypergraph_.n_edges == N_ROWS
    assert "label spreading" in model.leaderboard_.index


def test_similar_rows_are_searched_for_where_they_help():
    x, y = many_small_clusters()
    model = hl.AutoClassifier().fit(x, np.where(KNOWN, y, np.nan))
    assert model.leaderboard_.filter(regex="hgnn|spreading", axis=0)["weight"].sum() > 0.5
    assert (model.transduction_ == y)[~KNOWN].mean() > 0.95


def test_a_costly_member_is_tried_only_if_its_scout_helps():
    x, y = threshold_among_noise()
    unrelated = hl.Hypergraph.from_incidence(communities(N_ROWS)[2])
    model = hl.AutoClassifier(search="exact").fit(x, np.where(KNOWN, y, np.nan), unrelated)
    tried = model.leaderboard_.index
    assert "hgnn, given hyperedges, residual" in tried
    assert not tried.isin(["hgnn, given hyperedges", "hgnn, all hyperedges", "dual-view"]).any()


@pytest.mark.parametrize("data", [threshold_among_noise, many_small_clusters])
@pytest.mark.parametrize("validation", [None, np.arange(0, N_LABELS, 5)])
def test_members_from_before_the_search_answer_alike_after_saving(data, validation, tmp_path):
    (x, y), incidence = data(), communities(N_ROWS)[2]
    fitted, new = (hl.Hypergraph.from_incidence(part) for part in (incidence, incidence[:20]))
    model = hl.AutoClassifier().fit(x, np.where(KNOWN, y, np.nan), fitted, validation)
    model.save(tmp_path / "model")
    loaded = hl.load(tmp_path / "model")
    for method in ("predict_proba", "transform"):
        found, expected = (getattr(one, method)(x[:20] + 0.1, new) for one in (loaded, model))
        assert_allclose(found, expected, atol=1e-6)
    assert loaded.model_.fitted.summary.notes == model.model_.fitted.summary.notes
    assert loaded.explain(N_ROWS - 1).prediction == model.explain(N_ROWS - 1).prediction
