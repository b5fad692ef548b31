from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import random_hypergraph
from sklearn.metrics import roc_auc_score

import hyperloom as hl
from hyperloom.experiments.hyperedges import split
from hyperloom.learners.ranking import examples, learner, scorer, statistics
from hyperloom.learners.ranking.evidence import Evidence
from hyperloom.negatives import rows_of
from hyperloom.report.candidates import rank_verdict

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

IDS = np.array([f"n{row}" for row in range(120)])
QUICK = {"n_examples": 300, "dim": 16, "epochs": 10}


def teams(count, seed, departments=8):
    rng = np.random.default_rng(seed)
    pools = [IDS[first::departments] for first in rng.integers(departments, size=count)]
    return [rng.choice(pool, rng.integers(2, 6), replace=False).tolist() for pool in pools]


def fit(edges, X=None, **keywords):
    hypergraph = hl.Hypergraph.from_edges(edges, nodes=IDS)
    return hl.HyperedgePredictor(**QUICK | keywords).fit(X, hypergraph=hypergraph)


def auc(model, real, false):
    return roc_auc_score([1] * len(real) + [0] * len(false), model.predict_proba(real + false))


@pytest.fixture(scope="module")
def model():
    return fit(teams(200, 0))


def test_new_teams_score_above_random_ones(model):
    assert auc(model, teams(100, 1), teams(100, 2, departments=1)) > 0.9
    assert model.test_scores_["auc"]["sized"] > 0.85


def test_features_tell_what_few_hyperedges_cannot():
    table = pd.DataFrame({"floor": [f"f{row % 8}" for row in range(120)]}, index=IDS)[::-1]
    real, false = teams(100, 1), teams(100, 2, departments=1)
    assert auc(fit(teams(30, 0), table), real, false) > auc(fit(teams(30, 0)), real, false) + 0.1


def test_further_groups_of_hyperedges_serve_as_features():
    floors = hl.Hypergraph.from_edges([IDS[first::8] for first in range(8)], nodes=IDS)
    known = hl.Hypergraph.from_edges(teams(30, 0), nodes=IDS)
    found = hl.HyperedgePredictor(**QUICK).fit(hypergraph=hl.build.join({"a": known, "b": floors}))
    assert auc(found, teams(100, 1), teams(100, 2, departments=1)) > 0.9


def test_a_very_large_group_is_evidence_but_no_example():
    assert fit([*teams(19, 0), IDS]).test_scores_ is None
    with pytest.raises(hl.InputError, match="0 distinct groups of 2 to 100 members"):
        fit([IDS[start:] for start in range(10)])


def test_a_score_depends_only_on_the_set(model, monkeypatch, tmp_path):
    candidates = [*teams(30, 3), IDS[:40].tolist()]
    scores = model.predict_proba(candidates)
    assert_array_equal(model.predict_proba([[*one[::-1], one[0]] for one in candidates]), scores)
    assert_allclose([model.predict_proba([one])[0] for one in candidates], scores, atol=1e-6)
    assert_array_equal(model.predict_proba(hl.Hypergraph.from_edges(candidates)), scores)
    model.save(tmp_path / "model")
    assert_array_equal(hl.load(tmp_path / "model", rows=False).predict_proba(candidates), scores)
    assert_array_equal(fit(teams(200, 0)[::-1] * 2).predict_proba(candidates) > 0.5, scores > 0.5)
    monkeypatch.setattr(statistics, "_BLOCK", 5000)
    assert_allclose(model.predict_proba(candidates), scores, atol=1e-6)


def test_no_held_out_hyperedge_reaches_the_structure_or_the_training(monkeypatch):
    shown, real_of, real_fit = [], examples.Examples.of, scorer.Scorer.fit

    def of(lists, evidence):
        structure = {tuple(edge) for edge in rows_of(evidence.incidence.T.tocsr())}
        shown.append(({tuple(nodes) for nodes in lists}, structure))
        return real_of(lists, evidence)

    monkeypatch.setattr(examples.Examples, "of", of)
    monkeypatch.setattr(scorer.Scorer, "fit", lambda *a: shown.append("fit") or real_fit(*a))
    edges = [one for one in teams(150, 0) if len(one) > 3]
    known = set(learner._known(fit(edges * 2).model_.context))
    *training, fitted, (test, structure) = shown
    assert fitted == "fit"
    assert all(not lists & structure for lists, structure in [*training, (test, structure)])
    held_out, validation = known - structure, training[1][0] & structure
    assert len(held_out) == round(0.1 * len(known)) and held_out <= test
    assert len(validation) == len(held_out)
    assert all(not (held_out | validation) & structure for _, structure in training)
    assert all(not held_out & lists for lists, _ in training)


def test_random_groups_are_not_called_predictable_even_if_they_repeat():
    scores = fit(teams(400, 0, departments=1) * 3).test_scores_
    assert scores["auc"]["sized"] < 0.65
    assert "not shown" in rank_verdict({"test": scores})[0]


def test_awkward_candidates_get_clear_answers(model):
    for candidates, message in [
        ([["n1", "n2"], []], "Candidate 1 is empty"),
        ({"crew": ["n1", "zoe"]}, "Candidate 'crew' holds 'zoe'"),
        (["n1", "n2"], "must be a list of node ids"),
    ]:
        with pytest.raises(hl.InputError, match=message):
            model.predict_proba(candidates)
    assert model.predict_proba([]).shape == (0,)
    with pytest.warns(hl.Notice, match="among the known groups"):
        assert model.predict_proba(teams(200, 0)[:1]).tolist() == [1]
    with pytest.warns(hl.Notice, match="of one member"):
        assert model.predict_proba([["n1"]]).tolist() == [0]


def test_too_little_to_learn_from():
    with pytest.raises(hl.InputError, match="no known groups"):
        hl.HyperedgePredictor().fit(np.eye(5))
    with pytest.raises(hl.InputError, match="3 distinct groups"):
        fit(teams(3, 0) * 5)
    few = fit([IDS[start : start + 3] for start in (0, 3, 6, 9)])
    assert few.test_scores_ is None
    assert 0 < few.predict_proba([["n0", "n119"]])[0] < 1


def test_the_statistics_agree_with_a_count_over_all_pairs():
    H = (random_hypergraph(14, 18, density=0.2).incidence().toarray() > 0).astype(np.float32)
    z = np.random.default_rng(0).normal(size=(14, 3))
    lists = [[0, 1], [2, 5, 9], [1, 3, 4, 8, 13]]
    found = statistics.describe(statistics.as_sets(lists, 14), Evidence(sp.csr_array(H), [z], z))
    shared, near = H @ H.T, (H @ H.T > 0).astype(int)
    for row, nodes in zip(found, lists, strict=True):
        pairs = tuple(np.array(list(combinations(nodes, 2))).T)
        means = [m[pairs].mean() for m in (near, shared, near @ near, z @ z.T)]
        assert_allclose(row[[statistics.SEEN_PAIRS, 1, 5, 8]], means, rtol=1e-5)
        inside = H[nodes].sum(axis=0)
        jaccard = inside / (len(nodes) + H.sum(axis=0) - inside)
        assert_allclose(
            row[[-10, -7, -4]], [len(nodes), jaccard.max(), (inside > 1).sum()], rtol=1e-6
        )


def test_the_protocols_structure_covers_every_node():
    members = hl.Hypergraph.from_edges(teams(200, 0)).transposed()
    parts = split(members, np.random.default_rng(0))
    assert [part.shape[0] for part in parts] == [120, 40, 40]
    assert parts[0].sum(axis=0).all()
    assert_array_equal(sum(part.sum(axis=0) for part in parts), members.sum(axis=0))
