"""Every model gives the CPU's answers on another device, and trains without reading from it."""

import numpy as np
import pytest
import scipy.sparse as sp
from device.watching import host_reads
from numpy.testing import assert_allclose
from reference import communities, hide
from text.tickets import FILLER, tickets

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import TextClassifier

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(66)
OLD, NEW, HELD_OUT = slice(60), slice(60, None), np.arange(0, 60, 4)
EPOCH = (".gradients", ".validation", ".step")
"""The loop calls these methods of the objective and of the optimiser."""
SWEEP = "DynamicBatches._rebuild"

VARIANTS = [
    ("hgnn", {"layers": 3, "input_dropout": 0.2}),
    ("hgnn", {"batch_size": 8}),
    ("hgnn", {"learn_edge_weights": True}),
    ("hgnn", {"form": "sparse", "input_dropout": 0.2}),
    ("hgnn", {"form": "no features"}),
    ("hgnn", {"form": "no hypergraph"}),
    ("gcn", {"form": "no hypergraph"}),
    ("dhgnn", {"form": "sparse", "layers": 3, "phase_in": 1, "metric": "cosine"}),
    ("dhgnn", {"static_layer": False, "plain_means": True, "batch_size": 8}),
    ("dhgnn", {"static_layer": "mean", "init": "paper"}),
    ("hgnn", {"init": "paper", "bias_first": True}),
    ("hypergat", {"embedding_lr": None, "weighted_mean": True, "init": "paper"}),
    ("hgnn+", {"batch_size": 8}),
    ("hypergcn", {"fast": False}),
    ("ed-hnn", {"mlps": True, "form": "sparse"}),
    ("hypergat", {"attention": False}),
    ("embedder", {"form": "sparse"}),
]
ON_THE_CPU = ("hyperedge-predictor",)
CASES = [pytest.param(name, {}, id=name) for name in MODELS if name not in ON_THE_CPU] + [
    pytest.param(name, keywords, id=f"{name}-{keywords}") for name, keywords in VARIANTS
]


@pytest.fixture(autouse=True)
def _few_steps_on_few_texts(monkeypatch):
    monkeypatch.setattr("hyperloom.learners.texts.hypergat._FEWEST_STEPS", 1)


def rows(name, form, span):
    if issubclass(MODELS[name], TextClassifier):
        return {"X": tickets(66)[0][span]}
    features = {"sparse": sp.csr_array(X[span].clip(1) - 1), "no features": None}.get(form, X[span])
    if form == "no hypergraph":
        return {"X": features}
    if name != "gcn":
        return {"X": features, "hypergraph": hl.Hypergraph.from_incidence(H[span])}
    links = (H[span] @ H[OLD].T >= 2).astype(float)
    build = hl.build.neighborhoods if span == OLD else hl.Hypergraph.from_incidence
    return {"X": features, "hypergraph": build(links)}


def fit(name, device, form="dense", **keywords):
    model = MODELS[name](device=device)
    short = {"epochs": 3, "patience": None, "hidden": 8, "dim": 8}
    model.set_params(**{k: v for k, v in short.items() if k in model.get_params()} | keywords)
    if name in ("embedder", "recommender", "clusterer"):
        return model.fit(**rows(name, form, OLD))
    labels = tickets(60)[1] if isinstance(model, TextClassifier) else hide(Y[OLD], every=2)
    return model.fit(y=labels, validation=HELD_OUT, **rows(name, form, OLD))


def answers(model, form="dense", **_):
    request = rows(model.model_name, form, NEW)
    if hasattr(model, "recommend"):
        return {"new": model.recommend(**request)["score"], "why": model.explain(0)["weight"]}
    found = {"fitted": model.embedding_, "new": model.transform(**request)}
    if hasattr(model, "predict_proba"):
        found["probabilities"] = model.predict_proba(**request)
    if isinstance(model, TextClassifier):
        words = model.explain(request["X"][0]).words
        found["explanation"] = [weight for _, weight in sorted((w.word, w.weight) for w in words)]
    return found


def in_epochs(reads):
    return [read for read in reads if any(name.endswith(EPOCH) for name in read.callers)]


def assert_same(found, expected, atol):
    for key in expected:
        assert_allclose(found[key], expected[key], atol=atol, err_msg=key)


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_a_model_runs_on_another_device_as_on_the_cpu(name, keywords, device, tmp_path):
    with host_reads() as reads:
        model = fit(name, device, **keywords)
    assert reads, "Nothing came back from the device, so nothing ran there."
    found, expected = answers(model, **keywords), answers(fit(name, "cpu", **keywords), **keywords)
    if name in ("embedder", "clusterer"):
        # Each library gives eigenvectors its own signs, so only the angles are comparable.
        assert_allclose(*(z["new"] @ z["fitted"].T for z in (found, expected)), atol=0.05)
    else:
        assert_same(found, expected, atol=1e-3)

    model.save(tmp_path / "model")
    for place in ("cpu", device):
        loaded = hl.load(tmp_path / "model").set_params(device=place)
        if name == "module":
            loaded.with_module(None)
        assert_same(answers(loaded, **keywords), found, atol=1e-4)
    assert_same(answers(model.set_params(device="cpu"), **keywords), found, atol=1e-4)

    # The one exception: DHGNN's sweep chooses the rows that the next epochs compute.
    assert [read for read in in_epochs(reads) if SWEEP not in read.callers] == []


def test_pretrained_vectors(device, tmp_path):
    path = tmp_path / "vectors.txt"
    path.write_text(
        "".join(f"{word} {a} {b}\n" for word, (a, b) in zip(FILLER, X[:, :2], strict=False))
    )
    found, expected = (answers(fit("hypergat", place, vectors=path)) for place in (device, "cpu"))
    assert_same(found, expected, atol=1e-3)


def test_a_further_epoch_reads_only_its_validation_score(device):
    def count(name, **keywords):
        with host_reads() as reads:
            fit(name, device, **keywords)
        return len(reads)

    assert count("hgnn", epochs=5) - count("hgnn", epochs=3) == 2
    assert count("embedder", epochs=5) == count("embedder", epochs=3)


def test_dhgnn_reads_nothing_more_until_its_next_sweep(device):
    def count(epochs):
        with host_reads() as reads:
            fit("dhgnn", device, epochs=epochs, refresh=3)
        return len(in_epochs(reads))

    assert 0 < count(1) == count(3) < count(4)
