"""HyperGAT's recipe, against the values of its authors' code."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from numpy.testing import assert_allclose
from reference import assert_uniform, split_of
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

import hyperloom as hl
from hyperloom import papers
from hyperloom.datasets.corpora import Corpus
from hyperloom.experiments.protocol import inductive
from hyperloom.text.documents import Documents
from hyperloom.text.tokens import tokenize
from hyperloom.text.vocabulary import Vocabulary
from hyperloom.training.text_batches import TextBatches

pytestmark = pytest.mark.filterwarnings("ignore::hyperloom.Notice")

RNG = np.random.default_rng(0)
LABELS = np.repeat([0, 1, 2], [24, 10, 6])
TEXTS = [
    ". ".join(" ".join(f"w{n}" for n in RNG.integers(20, size=5) + 10 * label) for _ in range(3))
    for label in LABELS
]
CLASS_WEIGHTS = torch.tensor(40 / (3 * np.bincount(LABELS))).float()
UNTRAINED = {"epochs": 1, "lr": 1e-30}


def fit(recipe, texts=TEXTS):
    return hl.HyperGATClassifier(**recipe).fit(texts, LABELS, validation=[]).model_.fitted


@pytest.fixture(scope="module")
def untrained():
    return fit(papers.HYPERGAT | UNTRAINED)


def documents(fitted):
    return Documents.build(tokenize(TEXTS), fitted.vocabulary, fitted.topics)


def test_the_sizes_and_the_initial_weights(untrained):
    network = untrained.network()
    first, second = network.layers
    assert (network.embedding.shape[1], first.value, second.value.shape) == (300, None, (300, 100))
    assert (network.dropout.p, first.dropout.p, network.norm.eps) == (0.3, 0.3, 1e-6)
    for weight in (network.embedding, network.output.weight, *network.norm.parameters()):
        assert_uniform(weight, 0.1)
    assert 0 < network.output.bias.abs().max() < 0.1
    for layer, width in ((first, 300), (second, 100)):
        for weight in layer.parameters():
            assert_uniform(weight, width**-0.5)


def test_it_takes_the_steps_of_the_authors_code(untrained):
    assert papers.HYPERGAT["batch_size"] == 8
    network, batch, losses = untrained.network(), documents(untrained).pack(np.arange(40)), []
    optimizer = torch.optim.Adam(network.parameters(), weight_decay=1e-6)
    for lr in [1e-3] * 2 + [1e-4] * 3 + [1e-5] * 3 + [1e-6] * 2:
        optimizer.param_groups[0]["lr"] = lr
        optimizer.zero_grad()
        loss = F.cross_entropy(network(batch), torch.tensor(LABELS), CLASS_WEIGHTS)
        loss.backward()
        network.embedding.grad = network.embedding.grad.to_dense()
        optimizer.step()
        losses.append(loss.item())

    fitted = fit(papers.HYPERGAT | {"dropout": 0, "batch_size": 40})
    assert_allclose(np.diff(fitted.history.loss), np.diff(losses), rtol=0.02)
    assert_allclose(fitted.weights["embedding"], network.embedding.detach(), atol=2e-5)


def test_a_batchs_loss_is_torchs_weighted_cross_entropy(untrained):
    network, texts = (
        hl.nn.HyperGAT(len(untrained.vocabulary), 8, 8, 3, dropout=0),
        documents(untrained),
    )
    split = split_of(LABELS, np.arange(40), np.arange(0)).balanced(papers.HYPERGAT["balance"])
    objective = TextBatches(
        network, texts, split, 5, None, np.random.default_rng(1), weighted_mean=True
    )
    rows = np.random.default_rng(1).permutation(40)[:8]
    expected = F.cross_entropy(network(texts.pack(rows)), torch.tensor(LABELS[rows]), CLASS_WEIGHTS)
    torch.testing.assert_close(next(objective.gradients()), expected)


def test_common_rare_and_stop_words_go_except_on_mr():
    common = " ".join(f"c{n}" for n in range(9))
    texts = [f"the {common} {common} the kept"] * 38 + [
        "not " * 9 + "five " * 5,
        "w5 " * 5 + "w4 " * 4,
    ]
    assert fit(papers.HYPERGAT | UNTRAINED, texts).vocabulary.terms.tolist() == ["kept", "w5"]
    on_mr = fit(papers.HYPERGAT_MR | UNTRAINED, texts).vocabulary.terms.tolist()
    assert on_mr == [*common.split(), "kept", "w4", "w5"]


def test_a_text_ends_with_the_sentence_that_passes_the_limit():
    assert papers.HYPERGAT_20NG["max_words"] == 2000
    tokens = tokenize(["a b unknown. c. d e. f.", "f. a"])
    vocabulary = Vocabulary.fit(tokenize(["a b c d e f"]), [], None, 1)
    cut = Documents.build(tokens, vocabulary, np.array([[5]]), max_words=3)
    assert cut.origins.tolist() == [0, 1, 2, 0, 1, -1]


def test_the_topics_are_those_of_online_lda_with_offset_50():
    texts = [f"{text} always" for text in TEXTS[:-1]] + ["always system"]
    fitted = fit(papers.HYPERGAT_MR | UNTRAINED | {"stop_words": None, "stemmer": None}, texts)
    vectorizer = CountVectorizer(stop_words="english", max_df=0.98)
    lda = LatentDirichletAllocation(3, learning_method="online", learning_offset=50, random_state=0)
    leading = np.argsort(-lda.fit(vectorizer.fit_transform(texts)).components_)[:, :10]
    expected = vectorizer.get_feature_names_out()[leading]
    assert fitted.vocabulary.spellings[fitted.topics].tolist() == expected.tolist()


def test_the_embedding_starts_from_the_vectors_and_unknown_words_from_that_of_the(tmp_path):
    (path := tmp_path / "glove.txt").write_text("the 1 2\ngood 3 4\n")
    recipe, texts = papers.HYPERGAT_MR | UNTRAINED | {"vectors": path}, ["the good the film"] * 40
    assert fit(recipe | {"width": 2}, texts).weights["embedding"].tolist() == [[1, 2], [3, 4]]
    with pytest.raises(hl.InputError, match="Set width=2"):
        fit(recipe, texts)


def test_a_tenth_of_the_training_texts_validates_and_is_never_trained_on():
    models = []

    def remembered(**keywords):
        models.append(hl.HyperGATClassifier(**keywords))
        return models[-1]

    corpus = Corpus(np.array(TEXTS * 2), np.tile(LABELS, 2), np.arange(70), np.arange(70, 80))
    trial = inductive(remembered, corpus, 0.1, **papers.HYPERGAT | UNTRAINED)
    trial(0, {}), trial(1, {})
    first, second = (model.validation_rows_.tolist() for model in models)
    assert (len(first), len(models[0].texts_), models[0].refitted_) == (7, 70, False)
    assert first != second


def test_the_recipe_makes_a_model_like_any_other(tmp_path):
    model = hl.HyperGATClassifier(**papers.HYPERGAT_20NG | {"lr": 0.01}).fit(TEXTS, LABELS)
    model.save(tmp_path / "model.safetensors")
    opened = hl.load(tmp_path / "model.safetensors")
    assert_allclose(opened.predict_proba(TEXTS), model.label_distributions_, atol=1e-6)
    assert opened.score(TEXTS, LABELS) > 0.9
    assert opened.explain(TEXTS[-1]).words[0].weight > 0
