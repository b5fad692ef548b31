"""What `Embedder` promises."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, dense_smoothing, hypergraphs
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

import hyperloom as hl
from hyperloom.estimators.embedder import Embedder
from hyperloom.experiments.embeddings import EXPERIMENTS
from hyperloom.structure.hypergraph import typical_degree

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")
methods = pytest.mark.parametrize("method", ["spectral", "contrastive"])

X, Y, H = communities(180)
OLD, NEW = slice(150), slice(150, None)
COUNTS = np.random.default_rng(0).poisson(0.05 + 0.4 * (np.arange(60) % 3 == Y[:, None]))
INPUTS = {
    "features": lambda rows: (X[rows], None),
    "hyperedges": lambda rows: (None, hl.Hypergraph.from_incidence(H[rows])),
    "both": lambda rows: (X[rows], hl.Hypergraph.from_incidence(H[rows])),
    "counts": lambda rows: (sp.csr_array(COUNTS[rows]), hl.Hypergraph.from_incidence(H[rows])),
    "views": lambda rows: ({"a": pd.DataFrame(X[rows]), "b": COUNTS[rows]}, None),
}


def embed(x, hypergraph=None, **keywords):
    return Embedder(**{"dim": 16, "epochs": 10} | keywords).fit(x, hypergraph=hypergraph)


def nearest(vectors):
    return (vectors @ vectors.T - 3 * np.eye(len(vectors))).argmax(axis=1)


@methods
@pytest.mark.parametrize("kind", INPUTS)
def test_fitted_and_new_rows_share_a_space_that_a_file_keeps(kind, method, tmp_path):
    model = embed(*INPUTS[kind](OLD), method=method)
    model.save(tmp_path / "before")
    together = model.transform(*INPUTS[kind](NEW))
    assert model.embedding_.shape == (150, 16)
    assert_allclose(np.linalg.norm(np.vstack([model.embedding_, together]), axis=1), 1, atol=1e-5)
    probe = LogisticRegression().fit(model.embedding_[::4], Y[OLD][::4])
    assert min(probe.score(model.embedding_, Y[OLD]), probe.score(together, Y[NEW])) > 0.9

    loaded = hl.load(tmp_path / "before")
    singly = [loaded.transform(*INPUTS[kind]([row])) for row in range(150, 160)]
    assert_allclose(np.vstack(singly), together[:10], atol=1e-5)
    assert_array_equal(loaded.edge_embedding_, model.edge_embedding_)
    model.save(tmp_path / "after")
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()


@pytest.mark.parametrize("kind", INPUTS)
def test_a_copy_of_a_fitted_row_lands_beside_it(kind):
    model = embed(*INPUTS[kind](OLD))
    cosines = (model.transform(*INPUTS[kind](OLD)) * model.embedding_).sum(axis=1)
    assert cosines.mean() > 0.97


def test_the_spectral_method_is_its_formula():
    model = embed(*INPUTS["both"](OLD), method="spectral", dim=6, scale=False, alpha=0.6)
    P = dense_smoothing(model.hypergraph_).numpy()
    directions = normalize(np.linalg.solve(np.eye(150) - 0.6 * P, X[OLD]))
    expected = normalize(directions - directions.mean(axis=0))
    assert_allclose(model.embedding_ @ model.embedding_.T, expected @ expected.T, atol=5e-3)


def test_the_columns_vary_alike_so_that_standardising_them_does_no_harm():
    spreads = embed(*INPUTS["hyperedges"](OLD), method="spectral", dim=64).embedding_.std(axis=0)
    assert spreads.max() < 10 * spreads.min()


def test_counts_are_weighed_as_in_tf_idf():
    flags = COUNTS > 0
    expected = TfidfTransformer().fit_transform(flags).toarray()
    assert_allclose(embed(flags).model_.context.views.matrices["X"].toarray(), expected, atol=1e-6)


def test_built_hyperedges_get_their_weight_and_given_ones_keep_theirs():
    given = hl.Hypergraph.from_incidence(H, weights=np.arange(1, 31))
    fitted = embed(X, given, neighbor_weight=0.5).hypergraph_
    ours, built = (typical_degree(fitted, group) for group in fitted.groups)
    assert built == pytest.approx(0.5 * ours)
    assert_array_equal(fitted.edge_weights[:30], given.edge_weights)
    assert embed(X, given, structure_views=()).hypergraph_.n_edges == 30


def test_a_hyperedge_points_to_the_mean_of_its_members():
    memberships = np.column_stack([H * np.arange(1, 181)[:, None], np.zeros(180)])
    with pytest.warns(hl.Notice, match="1 empty hyperedge"):
        model = embed(X, hl.Hypergraph.from_incidence(memberships))
    assert_allclose(model.edge_embedding_, normalize(memberships.T @ model.embedding_), atol=1e-5)
    assert embed(X).edge_embedding_.shape == (180, 16)


@methods
def test_two_groups_of_named_nodes_stay_apart(method):
    groups = hl.Hypergraph.from_edges([list("abcde"), list("vwxyz")])
    model = Embedder(method=method).fit(None, hypergraph=groups)
    assert model.nodes_.tolist() == list("abcdevwxyz")
    assert (nearest(model.embedding_) // 5).tolist() == [0] * 5 + [1] * 5


@methods
@pytest.mark.parametrize("width", [1, 40])
def test_signal_in_the_links_alone_or_in_the_features_alone_is_found(method, width):
    rng = np.random.default_rng(1)
    for x, incidence in (rng.standard_normal((180, width)), H), (X, rng.permutation(H)):
        vectors = embed(x, hl.Hypergraph.from_incidence(incidence), method=method, dim=32)
        assert cross_val_score(LogisticRegression(C=10), vectors.embedding_, Y).mean() > 0.85


def test_one_feature_keeps_its_order():
    vectors = embed(np.arange(100.0)[:, None]).embedding_
    assert np.abs(nearest(vectors) - np.arange(100)).max() <= 3


def test_a_table_is_joined_by_id():
    ids = [f"n{row}" for row in range(180)]
    table = pd.DataFrame(X, ids)[::-1]
    model = embed(table, hl.Hypergraph.from_incidence(H, nodes=ids))
    assert model.nodes_.tolist() == ids[::-1]
    assert_allclose(
        model.embedding_, embed(*INPUTS["both"](slice(None, None, -1))).embedding_, atol=1e-3
    )


def test_training_lowers_the_loss():
    losses = embed(*INPUTS["counts"](OLD), epochs=60, lr=0.01).loss_curve_
    assert len(losses) == 60
    assert np.mean(losses[-10:]) < np.mean(losses[:5]) - 0.02


def test_a_seed_fixes_the_result_and_no_global_state_moves():
    before = torch.get_rng_state()
    first, again, other = (embed(X, random_state=seed).transform(X) for seed in (1, 1, 2))
    assert_array_equal(first, again)
    assert not np.allclose(first, other)
    assert torch.equal(before, torch.get_rng_state())


@given(hypergraphs)
def test_any_hypergraph_gives_finite_vectors_and_isolated_nodes_zeros(hypergraph):
    model = embed(None, hypergraph, epochs=2)
    assert np.isfinite(model.embedding_).all() and np.isfinite(model.edge_embedding_).all()
    assert np.isfinite(model.transform(None, hypergraph)).all()
    assert not model.embedding_[hypergraph.isolated_nodes].any()


@pytest.mark.parametrize("x", [np.ones((2, 3)), np.ones((12, 3)), np.zeros((12, 40))])
def test_rows_that_are_all_alike_give_finite_vectors(x):
    assert np.isfinite(embed(x).embedding_).all()


def test_it_works_in_scikit_learn():
    pipeline = make_pipeline(Embedder(epochs=5), LogisticRegression())
    search = GridSearchCV(pipeline, {"embedder__dim": [4, 8]}, cv=2).fit(X[OLD], Y[OLD])
    assert search.score(X[NEW], Y[NEW]) > 0.9
    table = pd.DataFrame(X, np.arange(180) + 7)
    frame = Embedder(dim=2, epochs=1).set_output(transform="pandas").fit_transform(table)
    assert frame.index.equals(table.index)
    assert frame.columns.tolist() == ["embedder0", "embedder1"]


def test_bad_requests_name_their_cure():
    x, hypergraph = INPUTS["both"](OLD)
    model = embed(x, hypergraph)
    with pytest.raises(hl.InputError, match="no_structure=True"):
        model.transform(X[NEW])
    alone = model.transform(X[NEW], no_structure=True)
    assert LogisticRegression().fit(model.embedding_, Y[OLD]).score(alone, Y[NEW]) > 0.85
    with pytest.raises(hl.InputError, match="hypergraph=hg"):
        Embedder().fit(x, hypergraph)
    with pytest.raises(hl.InputError, match="method must be 'contrastive' or 'spectral'"):
        Embedder(method="walk").fit(x)
    with pytest.raises(NotFittedError):
        clone(model).transform(x)


def test_the_probe_prefers_embeddings_to_raw_features(real_data):
    trials = EXPERIMENTS["embedder-cocitation-cora"].trials()
    assert trials["Embedder"](0, {}).accuracy > trials["Raw features"](0, {}).accuracy + 0.03
