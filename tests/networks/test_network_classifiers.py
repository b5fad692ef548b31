"""What these estimators promise beyond the contract that all classifiers share."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide, random_hypergraph, signal
from torch import nn
from torch.testing import assert_close

import hyperloom as hl
from hyperloom.estimators import MODELS, ModuleClassifier, PoolingClassifier
from hyperloom.learners.networks.pooling import pooling
from hyperloom.learners.recipes import RECIPES, network
from hyperloom.nn.hypergcn import MediatorGraph
from hyperloom.ops.pooling import pools
from hyperloom.structure import pool_extension
from hyperloom.structure.extension import Attachment, OwnEdges

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

NAMES = ["hgnn+", "hnhn", "hypergcn", "unigcnii", "allset", "ed-hnn"]
ALL_X, ALL_Y, ALL_H = communities(180)
X, Y, HYPERGRAPH = ALL_X[:150], ALL_Y[:150], hl.Hypergraph(ALL_H[:150])
REQUEST = ALL_X[150:], hl.Hypergraph(ALL_H[150:])


def attachments(n_new=6):
    """Return a weighted hypergraph of 9 nodes with an empty hyperedge, and nodes that join it."""
    whole = random_hypergraph(9 + n_new, 8, seed=1, density=0.4)
    H = whole.incidence().toarray()
    H[:9, 0], H[9, 0] = 0, 1
    members = random_hypergraph(n_new, 9, seed=2).incidence()
    own_edges = [OwnEdges(members, np.linspace(0.5, 2, n_new), 0.7)]
    return hl.Hypergraph(H[:9], weights=whole.edge_weights), Attachment(
        sp.csr_array(H[9:]), own_edges
    )


@pytest.mark.parametrize(
    "pooled",
    [
        lambda pool, x: pool.sum(x) * pool.sizes / pool.degrees.clamp(min=1e-9),
        lambda pool, x: pool.mean(x),
        lambda pool, x: pool.attend(x, 3 * x[:, :2]),
    ],
)
def test_a_new_node_hears_what_it_would_as_the_only_addition(pooled):
    def layer(x, hypergraph):
        to_edges, to_nodes = pools(hypergraph, x)
        edges = pooled(to_edges, x).tanh()
        return to_nodes.mean(edges, -1.5) + to_nodes.attend(edges, edges[:, 2:])

    (hypergraph, attachment), x, notes = attachments(), signal(15, 4), []
    layer(x[:9], pool_extension.recording(hypergraph, x, notes))
    together = layer(x[9:], pool_extension.extended(hypergraph, attachment, x, notes))
    for row in range(6):
        grown = pool_extension.with_new_nodes(
            hypergraph, pool_extension.select(attachment, slice(row, row + 1))
        )
        assert_close(together[row], layer(x[[*range(9), 9 + row]], grown)[-1])


def test_fitted_nodes_keep_their_degrees_when_a_new_node_joins():
    hypergraph = hl.Hypergraph.from_edges([[0, 1], [1, 2]])
    x, notes = torch.tensor([[1.0], [10.0], [100.0]]), []
    pool_extension.recording(hypergraph, x, notes).to_edges.mean(x, power=1)
    own = OwnEdges(sp.csr_array([[0, 0, 1.0]]), np.ones(1), 3.0)
    to_edges, _ = pool_extension.extended(
        hypergraph, Attachment(sp.csr_array([[1.0, 0]]), [own]), x, notes
    )
    # The degrees are 1, 2 and 1, and the new node's is 4.
    expected = torch.tensor([[(1 + 20 + 4 * 7) / 7], [(100 + 4 * 7) / 5]])
    assert_close(to_edges.mean(torch.tensor([[7.0]]), power=1), expected)


def test_a_new_node_is_an_end_or_a_mediator():
    hypergraph, notes = hl.Hypergraph.from_edges([[0, 1, 2]]), []
    scores = torch.tensor([[0.0], [1.0], [2.0]])
    MediatorGraph(scores, pool_extension.recording(hypergraph, scores, notes))(torch.eye(3, 4))
    nothing = OwnEdges(sp.csr_array((4, 3)), np.zeros(4), 1.0)
    joining = pool_extension.extended(
        hypergraph, Attachment(sp.csr_array(np.ones((4, 1))), [nothing]), scores, notes
    )
    graph = MediatorGraph(torch.tensor([[-1.0], [5.0], [0.5], [2.0]]), joining)
    # A link in a hyperedge of four weighs 1/5. The fitted nodes keep their degree of 5/3.
    end = [0.2 / (1.6 * 5 / 3) ** 0.5] * 3 + [1 / 1.6]
    link = 0.2 / (1.4 * 5 / 3) ** 0.5
    mediator = [link, 0, link, 1 / 1.4]
    assert_close(graph(torch.eye(4)[[3] * 4]), torch.tensor([end, end, mediator, mediator]))


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("hypergcn", {"fast": False}),
        ("allset", {"layers": 2, "hidden": 16}),
        ("ed-hnn", {"layers": 2, "alpha": 0.5, "mlps": True}),
    ],
)
def test_variants_answer_new_rows_in_batches_of_any_size(name, keywords, monkeypatch):
    model = MODELS[name](epochs=30, **keywords).fit(X, hide(Y), HYPERGRAPH)
    together = model.predict_proba(*REQUEST)
    monkeypatch.setattr(pool_extension, "_MEMBERSHIPS_AT_ONCE", 5)
    assert_allclose(model.predict_proba(*REQUEST), together, atol=1e-5)
    assert (together.argmax(axis=1) == ALL_Y[150:]).mean() > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_isolated_nodes_are_answered_from_their_own_features(name):
    H = ALL_H[:150] * (np.arange(150) < 75)[:, None]
    keywords = {} if name == "hypergcn" else {"self_loops": False}
    model = MODELS[name](epochs=30, **keywords).fit(X, hide(Y, 2), hl.Hypergraph(H))
    assert (model.transduction_ == Y)[75:].mean() > 0.88
    assert_allclose(
        model.predict_proba(X[75:], no_structure=True), model.label_distributions_[75:], atol=1e-5
    )


@pytest.mark.parametrize("name", ["hgnn+", "hypergcn"])
def test_the_unit_of_the_weights_does_not_matter(name):
    small, large = (
        MODELS[name](epochs=5).fit(X, hide(Y), HYPERGRAPH.replace(weights=unit * np.arange(30)))
        for unit in (1, 100)
    )
    assert_allclose(small.predict_proba(*REQUEST), large.predict_proba(*REQUEST), atol=1e-5)


@pytest.mark.parametrize("name", ["hgnn+", "hnhn", "hypergcn", "allset"])
def test_the_faster_objectives_train_as_the_full_batch_does(name, monkeypatch):
    def fit():
        model = MODELS[name](layers=2, hidden=16, epochs=5, dropout=0, input_dropout=0)
        model.fit(X, hide(Y, 10), random_hypergraph(150, 100, density=0.015))
        return [*model.history_.loss, *model.history_.validation_loss]

    tuned = fit()
    build = RECIPES[name].trainer(None).learner.architecture.build
    monkeypatch.setitem(RECIPES, name, network(pooling("plain", build)))
    assert_allclose(tuned, fit(), atol=1e-4)


def test_layer_decay_acts_on_the_layers_alone():
    free, decayed = (
        MODELS["unigcnii"](epochs=30, weight_decay=0, layer_decay=decay)
        .fit(X, Y, HYPERGRAPH, validation=[])
        .network_
        for decay in (0, 10)
    )
    assert decayed.layers[0].theta.weight.norm() < 0.3 * free.layers[0].theta.weight.norm()
    assert decayed.encoder.weight.norm() > 0.9 * free.encoder.weight.norm()


def test_a_subclass_needs_only_its_network():
    class Mine(PoolingClassifier):
        network_type = hl.nn.HGNN

    mine = Mine(layers=1, epochs=20, self_loops=False).fit(X, hide(Y), HYPERGRAPH)
    theirs = hl.HGNNClassifier(layers=1, epochs=1, residual=0).fit(X, hide(Y), HYPERGRAPH)
    fitted = replace(theirs.model_.fitted, weights=mine.model_.fitted.weights)
    theirs.model_ = replace(theirs.model_, fitted=fitted)
    assert_allclose(mine.predict_proba(*REQUEST), theirs.predict_proba(*REQUEST), atol=1e-5)


class Plain(nn.Module):
    """torch's own layers, a dense incidence matrix, and a step that looks at all nodes."""

    def __init__(self, n_features, n_classes):
        super().__init__()
        self.first = nn.Sequential(nn.Linear(n_features, 16), nn.BatchNorm1d(16), nn.Dropout(0.3))
        self.second = nn.Linear(16, n_classes)

    def forward(self, x, hypergraph):
        H = torch.tensor(hypergraph.incidence().toarray(), dtype=x.dtype)
        hidden = self.first(x - x.mean(dim=0)).relu()
        return self.second(hidden + H @ (H.T @ hidden) / 50)


def fit_module(module=Plain, x=X, **keywords):
    return ModuleClassifier(module=module, epochs=30, **keywords).fit(x, hide(Y), HYPERGRAPH)


def test_any_module_learns_and_answers_each_new_row_alone():
    state = torch.get_rng_state()
    model = fit_module()
    together = model.predict_proba(*REQUEST)
    assert (together.argmax(axis=1) == ALL_Y[150:]).mean() > 0.9
    assert_array_equal(model.predict_proba(ALL_X[-1:], hl.Hypergraph(ALL_H[-1:])), together[-1:])
    assert_array_equal(fit_module().label_distributions_, model.label_distributions_)
    assert torch.equal(torch.get_rng_state(), state)


def test_an_instance_is_copied_rather_than_trained():
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        module = Plain(6, 3)
    before = module.second.weight.clone()
    assert (fit_module(module).transduction_ == Y).mean() > 0.9
    assert torch.equal(module.second.weight, before)


def test_sparse_features_stay_sparse_only_if_asked():
    def make(n_features, n_classes):
        return hl.nn.HGNN(n_features, 8, n_classes)

    kept, filled = (fit_module(make, None, sparse=sparse) for sparse in (True, False))
    assert_allclose(*(m.predict_proba(None, REQUEST[1]) for m in (kept, filled)), atol=1e-4)
    assert (fit_module(Plain, None).transduction_ == Y).mean() > 0.85


def test_a_model_file_holds_the_weights_and_asks_for_the_code(tmp_path):
    model = fit_module()
    model.save(tmp_path / "first")
    hl.load(tmp_path / "first").save(tmp_path / "second")
    loaded = hl.load(tmp_path / "second")
    assert model.module is Plain
    assert_array_equal(loaded.transduction_, model.transduction_)
    with pytest.raises(hl.InputError, match="do not fit"):
        loaded.with_module(nn.Linear)
    with pytest.raises(hl.InputError, match=r"with_module\(Plain\)"):
        loaded.predict(*REQUEST)
    assert_array_equal(
        loaded.with_module(Plain).predict_proba(*REQUEST), model.predict_proba(*REQUEST)
    )


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("Plain", "module must be a torch module"),
        (lambda *_: nn.ReLU(), "parameters to train"),
        (lambda n_features, _: Plain(n_features, 5), r"shape \(150, 3\)"),
    ],
)
def test_a_faulty_module_is_named(module, message):
    with pytest.raises(hl.InputError, match=message):
        fit_module(module)
