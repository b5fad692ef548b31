"""Explanations of nodes: what they name, and that removing it moves the answer."""

import json
import runpy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import NotFittedError

import hyperloom as hl
from hyperloom import disk
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import NodeClassifier
from hyperloom.explanation.nodes import probe_of
from hyperloom.explanation.shapley import shapley_values
from hyperloom.structure import probe
from hyperloom.structure.surroundings import Variants

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

ROOT = Path(__file__).parents[2]
NAMES = [
    name
    for name, model in MODELS.items()
    if issubclass(model, NodeClassifier) and "hyperloom." in model.__module__
]
removal = runpy.run_path(ROOT / "benchmarks" / "explain.py")

# Columns 0 to 2 tell the class. Groups 0 to 23 draw on one class each, and the rest on all.
N, ALONE = 240, 239
RNG = np.random.default_rng(0)
Y = np.arange(N) % 3
X = RNG.standard_normal((N, 10)) + 2 * np.eye(3, 10)[Y]
H = np.zeros((N, 60))
for step in range(2):
    H[np.arange(N), Y + 3 * (4 * step + RNG.integers(4, size=N))] = 1
for step in range(3):
    H[np.arange(N), 24 + 12 * step + RNG.integers(12, size=N)] = 1
H[ALONE] = 0
KNOWN = np.where(np.arange(N) < N // 2, Y, np.nan)
ROWS = list(range(120, 126))


def make(name, **keywords):
    model = MODELS[name](**keywords)
    return model.set_params(epochs=30) if "epochs" in model.get_params() else model


@cache
def fitted(name, features=True):
    structure = hl.build.neighborhoods(H @ H.T >= 2) if name == "gcn" else hl.Hypergraph(H)
    return make(name).fit(X if features else None, KNOWN, structure)


def replayed(model, row, keep=True):
    found = probe_of(model.model_, row)
    widths = (found.features.nnz, len(found.around.edges))
    replay = model.model_.fitted.replay(found, torch.device("cpu"))
    return replay(Variants(*(np.full((1, width), keep) for width in widths)))[0]


def test_shapley_values_are_exact_for_pairs_and_add_up():
    rng = np.random.default_rng(1)
    pairs = np.triu(rng.normal(size=(9, 9)))

    def quadratic(masks):
        return ((masks @ pairs) * masks).sum(axis=1)

    exact = (pairs + pairs.T).sum(axis=1) / 2
    assert_allclose(shapley_values(quadratic, 9, np.array([7, 2]), 8, rng), exact[[7, 2]])
    found = shapley_values(lambda masks: np.tanh(quadratic(masks)), 9, np.arange(9), 100, rng)
    assert found.sum() == pytest.approx(np.tanh(pairs.sum()))


@pytest.mark.parametrize("name", NAMES)
def test_removing_what_is_named_costs_more_than_removing_at_random(name):
    model = fitted(name)
    assert_allclose(
        removal["rerun"](model.model_.fitted, model.model_.trained_on),
        model.label_distributions_,
        atol=1e-4,
    )
    rows = ROWS[:2] if name in ("auto", "module") else ROWS
    falls = removal["falls"](model, rows, np.random.default_rng(0))
    if name == "spreading":
        assert not len(falls.pop("features"))
    for kind, pairs in falls.items():
        named, random = pairs.mean(axis=0)
        assert named > max(random, 0), kind


@pytest.mark.parametrize(
    ("name", "features"),
    [(name, has) for name in NAMES for has in (True, False) if has or name != "dual-view"],
)
def test_the_replay_gives_about_the_stored_answer(name, features):
    model = fitted(name, features)
    assert_allclose(replayed(model, 125), model.label_distributions_[125], atol=0.12)
    if features:
        assert_allclose(replayed(model, ALONE), model.label_distributions_[ALONE], atol=0.12)
    else:
        unreached = model.explain(ALONE)
        assert unreached.confidence == pytest.approx(1 / 3)
        assert unreached.hyperedges == unreached.members == []
        why = model.explain(125)
        assert why.features == []
        assert (Y[why.hyperedges[0].id], why.members[0].label) == (Y[125], Y[125])
        assert model.explain(ALONE)[3:] == ([], [], [])


@pytest.mark.parametrize("name", ["auto", "hgnn"])
def test_the_planted_causes_lead_and_the_weights_add_up(name):
    model = fitted(name)
    for row in ROWS[:4]:
        why, answer = model.explain(row), model.transduction_[row]
        assert why.prediction == answer == why.members[0].label
        assert why.confidence == pytest.approx(model.label_distributions_[row].max())
        assert next(edge.id for edge in why.hyperedges if edge.group == "hyperedges") < 24
        both = [removal["log_odds"](replayed(model, row, keep), int(answer)) for keep in (1, 0)]
        total = sum(item.weight for item in why.hyperedges + why.features)
        assert total == pytest.approx(both[0] - both[1], abs=1e-3)
    sure = 120 + X[np.arange(120, N), Y[120:]].argmax()
    assert model.explain(sure).features[0].column == Y[sure]


def test_an_isolated_node_has_only_its_features():
    why = fitted("hgnn").explain(ALONE)
    assert (why.hyperedges, why.members, len(why.features)) == ([], [], 10)


@pytest.mark.parametrize("name", NAMES)
def test_a_released_file_is_explained_and_stays_as_it_was(name, tmp_path):
    model = hl.load(ROOT / "tests" / "fixtures" / f"{name}.v1.safetensors")
    model.save(tmp_path / "before")
    why = model.explain(3)
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    assert why == model.explain(3)
    assert json.loads(json.dumps(why.as_dict()))["prediction"] == model.transduction_[3]
    assert why.hyperedges
    assert why.members
    if not model.refitted_:
        assert not {member.id for member in why.members} & set(model.validation_rows_)


def test_labels_that_only_chose_are_not_shown():
    model = make("hgnn").fit(X, KNOWN, hl.Hypergraph(H), validation=np.arange(60))
    assert (model.explain(0).label, model.explain(61).label) == (None, 1)
    why = model.explain(125)
    assert min(member.id for member in why.members) >= 60
    for edge in why.hyperedges:
        assert sum(edge.labels.values()) == H[60:120, edge.id].sum()
        assert edge.size == H[:, edge.id].sum()
    refitted = fitted("hgnn")
    assert refitted.explain(refitted.validation_rows_[0]).label is not None


def test_everything_has_the_users_name():
    ids = [("row", row) for row in range(N)]
    table = pd.DataFrame(
        {
            "gone": None,
            "town": np.array(["Oslo", "Rome", "Lima"])[Y],
            "income": (50_000 + 9_000 * X[:, 0]).round(),
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(N) * 9, "D"),
            "debt": np.where(np.arange(N) == 125, 1e9, 0),
        },
        index=pd.Index(ids, tupleize_cols=False),
    )
    clubs = hl.build.join({"clubs": hl.Hypergraph(H, edges=[f"c{j}" for j in range(60)])})
    views = {"people": table, "scan": X[:, :3]}
    model = make("hgnn", residual=0.5).fit(views, KNOWN, clubs)
    why = model.explain(("row", 125))
    features = {feature.name for feature in why.features}
    assert features >= {
        "people: town = Lima",
        f"people: income = {table['income'].iloc[125]:.0f}",
        "people: since = 2023-01-30",
        "people: debt",
    }
    scan = {found.column: found.value for found in why.features if found.view == "scan"}
    assert_allclose([scan[column] for column in range(3)], X[125, :3], atol=1e-4)
    assert {edge.name for edge in why.hyperedges} >= {
        *(f"clubs: c{j}" for j in np.flatnonzero(H[125])),
        *(f"nearest neighbours of ('row', 125) in {view}" for view in (*views, "joined views")),
    }
    for member in why.members:
        shared = {f"clubs: c{j}" for j in np.flatnonzero(H[125] * H[member.id[1]])}
        assert member.label == Y[member.id[1]]
        assert {name for name in member.hyperedges if name.startswith("clubs")} == shared


def test_shared_attributes_and_built_links_have_names():
    table = pd.DataFrame({"town": np.array(["Oslo", "Rome", "Lima"])[Y]})
    model = make("dual-view", builder="shared").fit(table, KNOWN, hl.Hypergraph(H))
    assert "rows that share town = Lima" in [edge.name for edge in model.explain(125).hyperedges]
    for top_k in (5, None):
        link = make("gcn", top_k=top_k).fit(X, KNOWN).explain(125).hyperedges[0]
        assert (link.name, Y[link.id]) == (f"near row {link.id}", Y[125])


@pytest.mark.parametrize("name", ["hgnn", "dhgnn"])
def test_the_strongest_is_found_among_more_than_can_be_weighed(name, monkeypatch):
    monkeypatch.setattr(probe, "_NODES_A_HOP", 400)
    rng = np.random.default_rng(0)
    words = np.zeros((N, 1_000))
    words[np.arange(N), 997 + Y] = words[125, :997:3] = 1
    crowd = np.hstack([rng.random((N, 300)) < 0.01, H, np.ones((N, 1))])
    crowd[125, :300] = 0.1
    model = MODELS[name](residual=0.5, epochs=60).fit(
        sp.csr_array(words), KNOWN, hl.Hypergraph(crowd)
    )
    why = model.explain(125)
    assert why.features[0].name == "column 999"
    assert 300 <= why.hyperedges[0].id < 324
    assert max(len(why.features), len(why.hyperedges)) <= 128


def test_mistakes_get_a_message():
    with pytest.raises(NotFittedError):
        make("hgnn").explain(0)
    for wrong, message in [("7", "no row with the id '7'"), ([1, 2], "one id"), (-1, "no row")]:
        with pytest.raises(hl.InputError, match=message):
            fitted("hgnn").explain(wrong)
    twins = make("spreading").fit(pd.DataFrame(X, index=Y), KNOWN)
    with pytest.raises(hl.InputError, match="80 rows have the id 1"):
        twins.explain(1)


def test_features_on_disk_give_the_same_explanation(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "LARGE", 0)
    np.save(tmp_path / "x.npy", X)
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    found = make("hgnn").fit(mapped, KNOWN, hl.Hypergraph(H)).explain(125).features
    expected = fitted("hgnn").explain(125).features
    assert found[0].name == expected[0].name
    assert_allclose([f.weight for f in found], [f.weight for f in expected], atol=0.02)
