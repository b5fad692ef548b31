import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from recommender.shoppers import BOUGHT, IDS, NAMES, PAIRS, TABLE, H, N, aisles
from sklearn.metrics import ndcg_score

import hyperloom as hl
from hyperloom.learners.recommending import fitted, ranking, validation
from hyperloom.learners.recommending.ranking import list_scores

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")


@pytest.fixture(scope="module")
def model():
    return hl.Recommender().fit(TABLE, hypergraph=BOUGHT)


def dense_filter(weights, cutoff, sharpness, boost, popularity):
    """Return the rows' signals, and the matrix that turns a signal into scores."""
    R = (weights / weights.mean(axis=1, where=weights > 0, keepdims=True)) ** 0.25
    degrees, sizes = R.sum(axis=1), R.sum(axis=0)
    A = R / np.sqrt(degrees + degrees.mean())[:, None] / np.sqrt(sizes)
    P, D, ranks = A.T @ A, sizes / sizes.mean(), np.arange(len(sizes))
    values, V = (part[..., ::-1] for part in np.linalg.eigh(P))
    near = P @ np.linalg.matrix_power(np.eye(len(P)) - P / values[0], sharpness)
    broad = D[:, None] ** -0.3 * V * values[0] / (1 + (ranks / cutoff) ** 2) @ V.T
    return R / degrees[:, None], (near + boost * broad) * D**popularity


def test_scores_and_reasons_follow_the_formula():
    rng = np.random.default_rng(1)
    weights, edge_weights = H[:, :30] * rng.integers(1, 9, (N, 30)), rng.uniform(0.5, 2, 30)
    weights = weights[weights.any(axis=1)]
    model = hl.Recommender(cutoff=5, sharpness=2, boost=0.6, popularity=0.3)
    found = model.fit(hypergraph=hl.Hypergraph(weights, weights=edge_weights)).recommend(k=4)

    signals, matrix = dense_filter(weights * edge_weights, 5, 2, 0.6, 0.3)
    expected = np.where(weights > 0, -np.inf, signals @ matrix)
    assert_allclose(found["score"], expected[found["id"], found["group"]], atol=1e-5)
    assert_allclose(found["score"], -np.sort(-expected)[:, :4].ravel(), atol=1e-5)
    assert found["rank"].tolist() == [1, 2, 3, 4] * len(weights)

    why = model.explain(7, k=4)
    shares = signals[7, why["because"]] * matrix[why["because"], why["group"]]
    assert_allclose(why["weight"], shares, atol=1e-5)
    assert_allclose(
        why.groupby("rank")["weight"].sum(), found["score"][found["id"] == 7], atol=1e-5
    )
    assert why["weight"][why["rank"] == 1].is_monotonic_decreasing


def test_recall_and_ndcg_agree_with_scikit_learn():
    scores, wanted = np.random.default_rng(0).random(H.shape), sp.csr_array(H)
    best = np.argsort(-scores)[:, :20]
    recall = (np.take_along_axis(H, best, 1).sum(axis=1) / H.sum(axis=1)).mean()
    assert list_scores(best, wanted) == pytest.approx(
        {"recall": recall, "ndcg": ndcg_score(H, scores, k=20)}
    )


def test_it_finds_each_taste_and_beats_popularity(model):
    found, scores = model.recommend(k=5), model.validation_scores_
    assert list(found) == ["id", "rank", "group", "score"]
    assert (aisles(found) == found["id"].astype(int) % 4).mean() > 0.95
    assert found.merge(PAIRS, left_on=["id", "group"], right_on=list(PAIRS)).empty
    assert scores["recall"] > 0.7 > 0.3 > scores["popularity_recall"]
    assert_frame_equal(model.recommend(k=5, nodes=["002"]), found[10:15].reset_index(drop=True))


def test_held_out_memberships_reach_no_score():
    noise = np.random.default_rng(0).random((400, 200)) < 0.05
    scores = hl.Recommender().fit(hypergraph=hl.Hypergraph(noise)).validation_scores_
    assert scores["recall"] == pytest.approx(20 / 190, abs=0.035)


def test_the_choice_is_as_good_as_trying_every_setting_in_full(monkeypatch):
    grid = {"cutoff": (2, 64), "sharpness": (0, 3), "boost": (0, 1), "popularity": (0, 1)}
    monkeypatch.setattr(validation, "_GRID", grid)
    model = hl.Recommender().fit(hypergraph=BOUGHT)
    seed = model._start()[1].seed
    held = validation.hold_out(BOUGHT.incidence(), np.ones(120, bool), None, N, seed)
    kept = held.kept.toarray()

    def quality(response):
        signals, matrix = dense_filter(kept, *response)
        scores = np.where(kept > 0, -9, signals @ matrix)[held.nodes]
        return ndcg_score(held.wanted.toarray(), scores, k=40)

    best = max(map(quality, product(*grid.values())))
    assert quality(model.fitted_.response) == pytest.approx(best)


def test_the_latest_memberships_are_held_out():
    # Everyone's last purchase lies outside their taste, and nothing earlier foretells it.
    foreign = (PAIRS["customer"].astype(int) - PAIRS["product"].str[1:].astype(int)) % 4 != 0
    times = PAIRS.assign(when=pd.Timestamp("2024-01-01") + pd.to_timedelta(1 * foreign, "D"))
    fits = [hl.Recommender().fit(hypergraph=BOUGHT, member_times=t) for t in (None, times[::-1])]
    assert fits[1].validation_scores_["recall"] < fits[0].validation_scores_["recall"] - 0.2

    incidence = BOUGHT.incidence()
    held = validation.hold_out(incidence, np.ones(120, bool), incidence.indices, 50, 0)
    assert_array_equal((held.kept + 0).toarray()[held.nodes] + held.wanted, H[held.nodes])
    for node, wanted in zip(held.nodes, held.wanted.toarray(), strict=True):
        bought = np.flatnonzero(H[node])
        assert_array_equal(np.flatnonzero(wanted), bought[-int(np.ceil(len(bought) / 10)) :])


def test_a_new_node_gets_what_a_fitted_one_with_its_memberships_gets(model):
    again = hl.Hypergraph(H[:3, ::-1], nodes=IDS[:3], edges=NAMES[::-1])
    expected = model.recommend(nodes=IDS[:3])
    assert_frame_equal(model.recommend(hypergraph=again), expected)
    assert_frame_equal(model.recommend(TABLE[:3], again), expected)
    assert_allclose(model.transform(TABLE[:3], again), model.embedding_[:3], atol=1e-6)


def test_features_serve_where_memberships_cannot_and_popularity_last(model):
    with pytest.warns(hl.Notice, match="8 nodes had no membership.*similar rows"):
        found = model.recommend(TABLE[:8], k=3)
    assert (aisles(found) == found["id"].astype(int) % 4).all()

    unknown = hl.Hypergraph.from_edges({"nothing": ["basket"]})
    with pytest.warns(hl.Notice, match="1 unknown group, such as 'nothing'"):
        found = model.recommend(hypergraph=unknown, k=3)
    assert_allclose(found["score"], -np.sort(-H.mean(axis=0))[:3], atol=1e-5)


def test_features_that_say_nothing_do_not_displace_popularity():
    rng = np.random.default_rng(0)
    skewed = hl.Hypergraph(rng.random((200, 60)) < 0.6 / np.arange(1, 61) ** 0.7)
    chosen = hl.Recommender().fit(rng.normal(size=(200, 4)), hypergraph=skewed).chosen_
    assert chosen["lookalikes"] == 0


def test_nodes_in_every_group_in_none_or_on_their_own():
    groups = {"tea": ["all", "b", "c"], "jam": ["all", "b"], "empty": []}
    model = hl.Recommender().fit(hypergraph=hl.Hypergraph.from_edges(groups, nodes=[*"bcd", "all"]))
    with pytest.warns(hl.Notice, match="2 nodes already in every group, such as 'b'"):
        found = model.recommend(k=50)
    assert found[["id", "group"]].to_numpy().tolist() == [["c", "jam"], ["d", "tea"], ["d", "jam"]]
    assert model.explain("all").empty
    assert set(model.explain("d")["basis"]) == {"popularity"}

    apart = hl.Hypergraph.from_edges({"x": ["a"], "y": ["b", "c"], "z": ["d"]})
    model = hl.Recommender().fit(hypergraph=apart)
    assert model.validation_scores_ is None
    assert model.recommend(nodes=["a"])["group"].tolist() == ["y", "z"]


def test_only_the_named_hyperedges_are_recommended():
    towns = hl.Hypergraph(np.eye(4)[np.arange(N) % 4], nodes=IDS, edges=list("NESW"))
    both = hl.build.join({"bought": BOUGHT, "town": towns})
    found = hl.Recommender(among="bought").fit(hypergraph=both).recommend(k=200)
    assert set(found["group"]) == set(NAMES)
    found = hl.Recommender(validation_nodes=0).fit(hypergraph=both).recommend(k=200)
    assert set(found["group"][found["source"] == "town"]) == set("NESW")


def test_a_saved_model_recommends_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    for copy in (hl.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        assert_frame_equal(copy.recommend(), model.recommend())
    shared = hl.load(tmp_path / "model", rows=False)
    assert_frame_equal(shared.recommend(TABLE[:3]), model.recommend(TABLE[:3]))
    with pytest.raises(hl.InputError, match="was not read"):
        shared.recommend()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: m.fit(TABLE), "needs memberships"),
        (lambda m: m.fit(hypergraph=hl.Hypergraph(0 * H)), "nothing to recommend"),
        (lambda m: m.fit(hypergraph=BOUGHT, member_times=PAIRS), "three columns"),
        (lambda m: m.fit(hypergraph=BOUGHT, member_times=PAIRS.assign(t="May")), "or dates"),
        (
            lambda m: m.fit(hypergraph=hl.Hypergraph(H), member_times=PAIRS.assign(t=1)),
            "has a time",
        ),
        (lambda m: hl.Recommender(among="x").fit(hypergraph=BOUGHT), "among names 'x'"),
        (lambda m: m.recommend(k=0), "k must be a whole number"),
        (lambda m: m.recommend(nodes=["001", 7]), "no row with the id 7"),
        (lambda m: m.recommend(nodes="001"), "list of ids"),
        (lambda m: m.recommend(TABLE, nodes=["001"]), "cannot go with"),
        (lambda m: m.explain("nobody"), "no row with the id 'nobody'"),
    ],
)
def test_bad_input_is_named(model, call, words):
    with pytest.raises(hl.InputError, match=words):
        call(model)


@pytest.mark.parametrize("k", [3, 10_000])
def test_many_rows_get_the_same_lists_a_run_of_groups_at_a_time(k, monkeypatch):
    memberships = H[:, :30].copy()
    memberships[:2], memberships[1, :-1] = 0, 1
    model = hl.Recommender(sharpness=3).fit(hypergraph=hl.Hypergraph(memberships))
    by_row = model.recommend(k=k)
    monkeypatch.setattr(fitted, "_MANY_ROWS", 0)
    monkeypatch.setattr(ranking, "_ROWS_AT_ONCE", 7)
    assert model.fitted_.lowpass.surely_reach(sp.csr_array(memberships)).mean() > 0.3
    by_group = model.recommend(k=k)
    assert_frame_equal(by_group.drop(columns="group"), by_row.drop(columns="group"), atol=1e-6)
    assert (by_group["group"] == by_row["group"]).mean() > 0.99
