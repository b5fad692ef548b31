"""A fit that is stopped and resumed ends exactly where an unbroken one does."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from reference import communities, hide

import hyperloom as hl
from hyperloom.estimators import MODELS
from hyperloom.estimators.predictors import TextClassifier
from hyperloom.learners.networks import large
from hyperloom.training import checkpoints, loop

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

X, Y, H = communities(150)
WORDS = np.array([f"word{chr(97 + i)}" for i in range(X.shape[1])])
TEXTS = [" ".join(WORDS[np.argsort(row)[:4]]) for row in X]
WITHOUT_CHECKPOINTS = ("spreading", "module", "recommender", "clusterer", "hyperedge-predictor")
CASES = [(name, {}) for name in MODELS if name not in WITHOUT_CHECKPOINTS] + [
    ("hgnn", {"batch_size": 8}),
    ("hgnn", {"input_dropout": 0.3, "layers": 3}),
    ("hgnn", {"learn_edge_weights": True}),
    ("hgnn", {"bias_first": True, "lr_milestones": [2, 5]}),
    ("dhgnn", {"static_layer": "mean"}),
    ("hypergat", {"embedding_lr": None, "lr_milestones": [2, 5]}),
]


def fit(name="hgnn", x=X, y=None, **keywords):
    model, y = MODELS[name](**keywords), hide(Y) if y is None else y
    if "epochs" in model.get_params():
        model.set_params(epochs=8)
    if isinstance(model, TextClassifier):
        return model.fit(TEXTS, y)
    hypergraph = hl.build.neighborhoods(H @ H.T >= 2) if name == "gcn" else hl.Hypergraph(H)
    return (
        model.fit(x, hypergraph=hypergraph) if name == "embedder" else model.fit(x, y, hypergraph)
    )


@pytest.fixture
def epochs(monkeypatch):
    """Count the epochs run, and press Ctrl-C when the count reaches `stop`."""
    real = loop._Run.epoch

    def epoch(run):
        if epoch.count == epoch.stop:
            raise KeyboardInterrupt
        epoch.count += 1
        return real(run)

    epoch.count, epoch.stop = 0, None
    monkeypatch.setattr(loop._Run, "epoch", epoch)
    return epoch


def interrupted(path, epochs, stop, *arguments, **keywords):
    epochs.stop = stop
    with pytest.raises(KeyboardInterrupt), hl.checkpoints(path, every=0):
        fit(*arguments, **keywords)
    epochs.stop = None


@pytest.mark.parametrize(("name", "keywords"), CASES)
def test_every_model_resumes_to_the_same_result(name, keywords, epochs, tmp_path):
    expected, total, path = fit(name, **keywords), epochs.count, tmp_path / "fit.checkpoint"
    epochs.count = 0
    for stop in (3, total - 2):
        interrupted(path, epochs, stop, name, **keywords)
    with hl.checkpoints(path, resume=True):
        found = fit(name, **keywords)
    assert epochs.count == total, "an epoch was run twice"
    assert_array_equal(found.embedding_, expected.embedding_)
    if name != "embedder":
        assert_array_equal(found.label_distributions_, expected.label_distributions_)
        assert found.validation_scores_ == expected.validation_scores_
        assert found.n_epochs_ == expected.n_epochs_
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "change", [{"x": X + np.eye(*X.shape)}, {"y": hide(Y[::-1])}, {"lr": 0.1}, {"random_state": 1}]
)
def test_the_checkpoint_of_another_fit_is_never_used(change, epochs, tmp_path):
    interrupted(path := tmp_path / "fit.checkpoint", epochs, 3)
    before = path.read_bytes()
    for asked in ({}, {"resume": True}, {"resume": True, "force": True}):
        with (
            pytest.raises(hl.InputError, match=r"other (data|options).*--force"),
            hl.checkpoints(path, every=0, **asked),
        ):
            fit(**change)
    assert path.read_bytes() == before
    with hl.checkpoints(path, every=0, force=True):
        found = fit(**change)
    assert_array_equal(found.embedding_, fit(**change).embedding_)
    assert not path.exists()


def test_a_file_that_appears_during_the_fit_is_kept(monkeypatch, tmp_path):
    path, epoch = tmp_path / "x", loop._Run.epoch
    monkeypatch.setattr(loop._Run, "epoch", lambda run: (path.write_text("theirs"), epoch(run))[1])
    with pytest.warns(hl.Notice, match="without a check"), hl.checkpoints(path, every=0):
        fit()
    assert path.read_text() == "theirs"


def test_sparse_features_resume_too(epochs, tmp_path):
    counts = sp.csr_array(np.hstack([X > 1.5, H[:, :40] > 0]).astype(float))
    interrupted(path := tmp_path / "fit.checkpoint", epochs, 3, x=counts)
    with hl.checkpoints(path):
        found = fit(x=counts)
    assert_array_equal(found.embedding_, fit(x=counts).embedding_)


def test_the_same_pattern_over_other_nodes_is_another_fit(epochs, tmp_path):
    def fit_over(*edges):
        table = pd.DataFrame(X[:4], index=list("abcd"))
        hl.HGNNClassifier(epochs=8).fit(table, [0, 1, None, None], hl.Hypergraph.from_edges(edges))

    epochs.stop = 3
    with pytest.raises(KeyboardInterrupt), hl.checkpoints(tmp_path / "x", every=0):
        fit_over(["a", "c"], ["b", "d"])
    with pytest.raises(hl.InputError, match="other data"), hl.checkpoints(tmp_path / "x", 0, True):
        fit_over(["a", "d"], ["b", "c"])


def test_a_fit_resumes_with_the_batches_that_it_began_with(epochs, monkeypatch, tmp_path):
    expected = fit()
    stop, epochs.count = epochs.count - 2, 0
    interrupted(tmp_path / "x", epochs, stop)
    monkeypatch.setattr(large, "capacity", lambda device: 1_000)
    with hl.checkpoints(tmp_path / "x"):
        found = fit()
    assert_array_equal(found.embedding_, expected.embedding_)


def test_two_fits_can_share_a_block(tmp_path):
    with hl.checkpoints(tmp_path / "x", every=0, resume=True):
        fit()
        found = fit(lr=0.1)
    assert_array_equal(found.embedding_, fit(lr=0.1).embedding_)


@pytest.mark.parametrize(
    "bad", [{"every": -1}, {"every": np.nan}, {"every": "x"}, {"resume": "no"}]
)
def test_bad_arguments_are_refused(bad, tmp_path):
    with pytest.raises(hl.InputError, match="got"), hl.checkpoints(tmp_path / "x", **bad):
        fit()


def test_a_short_fit_writes_nothing(monkeypatch, tmp_path):
    monkeypatch.setattr(checkpoints, "write_model", pytest.fail)
    with hl.checkpoints(tmp_path / "fit.checkpoint", every=3_600):
        assert fit().n_epochs_ == 8


def test_a_file_that_is_no_checkpoint_is_kept(tmp_path):
    (path := tmp_path / "notes").write_text("mine")
    with pytest.raises(hl.InputError, match="notes"), hl.checkpoints(path, every=0):
        fit()
    assert path.read_text() == "mine"


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_fit(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(hl.Notice, match="without a check"), hl.checkpoints(tmp_path / "file/x", 0):
        assert fit().n_epochs_ == 8


def test_a_fit_with_a_time_limit_cannot_resume(tmp_path):
    with pytest.raises(hl.InputError, match="time limit"), hl.checkpoints(tmp_path / "x", 0, True):
        fit("auto", time_limit=5)
