"""What is particular to the dual-view classifier, beyond the estimators' contract."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide

import hyperloom as hl
from hyperloom.datasets.attributed import amgcn
from hyperloom.estimators import DualViewClassifier
from hyperloom.structure.interface import NewRows

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(200)
GROUPS = hl.Hypergraph.from_incidence(H)
RNG = np.random.default_rng(0)
NOISE, SHUFFLED = RNG.standard_normal(X.shape), hl.Hypergraph.from_incidence(RNG.permutation(H))
WORDS = sp.csr_array(RNG.random((200, 60)) < np.where(np.arange(60) % 3 == Y[:, None], 0.3, 0.03))


def fit(x=X, hypergraph=GROUPS, y=None, validation=None, **keywords):
    model = DualViewClassifier(**{"epochs": 50} | keywords)
    return model.fit(x, hide(Y, 2) if y is None else y, hypergraph, validation)


def accuracy(model):
    return (model.transduction_ == Y)[1::2].mean()


def test_the_embedding_is_the_attention_weighted_sum_of_the_views():
    model = fit()
    fitted = model.embedding_, model.view_embeddings_, model.attention_
    new = model.predict_views(X[:5], hl.Hypergraph.from_incidence(H[:5]))
    for fused, views, attention in (fitted, new[1:]):
        assert_allclose(attention.sum(axis=1), 1, atol=1e-6)
        expected = attention[:, :1] * views["structure"] + attention[:, 1:] * views["attributes"]
        assert_allclose(fused, expected, atol=1e-5)
    assert model.attention_[:, 0].std() > 0
    assert list(model.group_weights_) == [group.name for group in model.hypergraph_.groups]
    assert_allclose(list(model.group_weights_.values()), model.attention_.mean(axis=0), atol=1e-5)


@pytest.mark.parametrize(("x", "hypergraph", "view"), [(NOISE, GROUPS, 0), (X, SHUFFLED, 1)])
def test_the_signal_may_be_in_either_view_alone(x, hypergraph, view):
    model = fit(x, hypergraph, epochs=100)
    assert accuracy(model) > 0.9
    assert model.attention_[:, view].mean() > 0.5


def test_nodes_in_no_given_hyperedge_score_as_with_features_alone():
    half = hl.Hypergraph.from_incidence(H * (np.arange(200) < 100)[:, None])
    with pytest.warns(hl.Notice, match="'structure' has 100 isolated nodes"):
        model = fit(hypergraph=half)
    alone = fit(hypergraph=None, only="attributes")
    right, expected = ((m.transduction_ == Y)[100:].mean() for m in (model, alone))
    assert right >= expected - 0.03


@pytest.mark.parametrize("x", [WORDS, WORDS.toarray()[:, :30]])
@pytest.mark.parametrize("builder", ["knn", "shared"])
def test_either_builder_answers_new_rows_after_loading(builder, x, tmp_path):
    model = fit(x[:170], hl.Hypergraph.from_incidence(H[:170]), hide(Y[:170]), builder=builder)
    model.save(tmp_path / "model")
    loaded = hl.load(tmp_path / "model")

    def answers(model, rows):
        return model.predict_proba(x[rows], hl.Hypergraph.from_incidence(H[rows]))

    together = answers(model, np.arange(170, 200))
    assert (together.argmax(axis=1) == Y[170:]).mean() > 0.85
    assert_allclose([answers(loaded, [row])[0] for row in range(170, 200)], together, atol=1e-5)
    assert_array_equal(loaded.attention_, model.attention_)
    assert loaded.group_weights_ == model.group_weights_


def test_shared_attributes_are_the_columns_and_new_rows_join_them():
    model = fit(WORDS, builder="shared", epochs=1)
    built = model.hypergraph_.group("shared attributes")
    assert_array_equal(built.incidence().toarray(), WORDS.toarray())
    context = model.model_.context
    new = NewRows(200, context.views.matrices, {})
    attachment = context.structure.views["attributes"].attach(new, context.views)
    assert_array_equal(attachment.memberships.toarray(), WORDS.toarray())


def test_named_nodes_and_several_given_groups():
    ids = [f"n{row}" for row in range(200)]
    parts = {
        name: hl.Hypergraph.from_incidence(part, nodes=ids)
        for name, part in {"left": H[:, :15], "right": H[:, 15:]}.items()
    }
    order = RNG.permutation(200)
    table, y = pd.DataFrame(X, ids).iloc[order], pd.Series(hide(Y, 2), ids)
    model = fit(table, hl.build.join(parts), y)
    assert (model.transduction_ == Y[order]).mean() > 0.95
    assert list(model.group_weights_) == ["left", "right", "nearest neighbours"]
    assert model.hypergraph_.nodes.tolist() == table.index.tolist()


def test_validation_labels_reach_no_gradient():
    y, rows = hide(Y, 2), np.arange(0, 200, 8)
    other = y.copy()
    other[rows] = (y[rows] + 1) % 3
    first, second = (fit(y=labels, validation=rows, residual=0.5) for labels in (y, other))
    assert first.history_.loss == second.history_.loss


def test_a_single_view_reads_nothing_of_the_other():
    first, second = (fit(hypergraph=given, only="attributes") for given in (GROUPS, SHUFFLED))
    assert_array_equal(first.label_distributions_, second.label_distributions_)
    assert fit(only="structure", epochs=1).group_weights_ == {"hyperedges": 1.0}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"hypergraph": None}, "needs structure"),
        ({"x": None}, "needs features"),
        ({"k": 201}, "201"),
        ({"shared_layers": 3}, "shared_layers=3"),
        ({"x": np.ones((200, 2)), "builder": "shared"}, "builder='knn'"),
        ({"hypergraph": hl.build.join({"nearest neighbours": GROUPS})}, "Rename"),
    ],
)
def test_an_impossible_setting_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(hl.InputError, match=cause):
        fit(**arguments)


def test_acm_is_read_with_its_published_split(real_data):
    data = amgcn("acm")
    assert data.features.shape == (3025, 1870)
    assert data.hypergraph.n_memberships == 2 * 13_128 + 3025
    assert [len(rows) for rows in data.split] == [60, 500, 1000]
    assert len(np.unique(np.concatenate(data.split))) == 1560
    assert np.bincount(data.labels[data.split.train]).tolist() == [20, 20, 20]
