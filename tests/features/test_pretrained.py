import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose

import hyperloom as hl
from hyperloom.features import Views
from hyperloom.pretrained import hub, pictures, vectors

transformers = pytest.importorskip("transformers")
Image = pytest.importorskip("PIL.Image")

WORDS = ["red", "blue", "a", "the", "thing", "small"]
SHAPE = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HYPERLOOM_CACHE", str(tmp_path / "cache"))


def write_text_model(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.BertConfig(vocab_size=11, intermediate_size=16, **SHAPE)
    transformers.BertModel(config).save_pretrained(folder)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS]
    (folder / "vocab.txt").write_text("\n".join(tokens))
    return folder


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return write_text_model(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def image_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vit")
    torch.manual_seed(0)
    config = transformers.ViTConfig(image_size=16, patch_size=8, intermediate_size=16, **SHAPE)
    transformers.ViTModel(config).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(
        '{"image_processor_type": "ViTImageProcessor", "size": 16}'
    )
    return folder


@pytest.fixture
def posts(tmp_path):
    """Posts whose label takes both the colour of the picture and the one in the text."""
    rng, rows = np.random.default_rng(0), []
    (tmp_path / "png").mkdir()
    for n, (seen, said) in enumerate(rng.choice(WORDS[:2], (120, 2))):
        pixels = np.asarray(Image.new("RGB", (20, 12), seen)) // 2 + rng.integers(60, size=3)
        Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / f"png/{n}.png")
        rows.append((f"png/{n}.png", " ".join([said, *rng.choice(WORDS[2:], 2)]), seen + said))
    return pd.DataFrame(rows, columns=["photo", "note", "label"])


def test_a_text_is_the_mean_of_its_tokens_whatever_its_batch(text_model):
    found, _ = vectors.encode("text", ["red thing", "the small blue thing " * 500], text_model)
    network = transformers.BertModel.from_pretrained(text_model)
    expected = network(torch.tensor([[2, 5, 9, 3]])).last_hidden_state[0].mean(dim=0)
    assert_allclose(found[0], expected.detach(), atol=1e-5)


def test_pictures_and_texts_are_views_and_are_encoded_once(
    posts, text_model, image_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    y, encoders = posts.pop("label"), {"photo": image_model, "note": text_model}
    posts.loc[0] = None
    model = hl.HGNNClassifier(columns={"photo": "image"}, encoders=encoders)
    model.fit(posts[:90], y[:90]).save("model")
    assert list(model.view_weights_) == ["photo", "note", "note vectors"]
    assert hl.load("model", rows=False).score(posts[90:], y[90:]) > 0.9
    assert [feature.name for feature in model.explain(1).features].count("photo") == 1
    stored = (tmp_path / "model").read_bytes()
    assert hub.locate(image_model).revision.encode() in stored
    assert b"png/" not in stored

    monkeypatch.delattr(vectors, "_run")
    (tmp_path / "png").rename("moved")
    posts["photo"] = posts["photo"].str.replace("png/", "moved/")
    before = model.label_distributions_
    assert_allclose(model.fit(posts[:90], y[:90]).label_distributions_, before)


def test_a_model_that_changed_is_refused(tmp_path):
    table, folder = pd.DataFrame({"note": WORDS}), write_text_model(tmp_path / "bert")
    views = Views.fit({"X": table}, True, encoders={"note": folder})
    write_text_model(folder, seed=1)
    with pytest.raises(hl.InputError, match="have changed since the fit"):
        views.encode({"X": table})


def test_neither_pickles_nor_code_are_loaded(tmp_path):
    folder = write_text_model(tmp_path / "bert")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(
        '{"model_type": "own", "auto_map": {"AutoConfig": "own.A", "AutoModel": "own.B"}}'
    )
    with pytest.raises(hl.InputError, match="no code of its own"):
        vectors.encode("text", WORDS, folder)
    assert not (tmp_path / "ran").exists()
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(hl.InputError, match=r"no model\.safetensors"):
        vectors.encode("text", WORDS, folder)


def test_a_download_is_announced_once_and_pinned(text_model, monkeypatch):
    downloads = []

    def snapshot_download(repo_id, revision, allow_patterns, local_files_only=False):
        if not local_files_only:
            downloads.append((repo_id, revision))
        return text_model

    monkeypatch.setattr("huggingface_hub.snapshot_download", snapshot_download)
    with pytest.warns(hl.Notice, match="Downloading the pretrained model some/bert") as notices:
        for _ in range(2):
            hub.locate("some/bert", "abc")
    assert (downloads, len(notices)) == ([("some/bert", "abc")], 1)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("gone", "no such file"), ("text", "none of JPEG"), ("cut", "truncated"), ("huge", "pixels")],
)
def test_a_bad_picture_is_named(image_model, tmp_path, fault, message):
    path = tmp_path / "bad.png"
    if fault == "text":
        path.write_text("<html>")
    elif fault == "huge":
        Image.new("1", (10_000, 10_000)).save(path)
    elif fault == "cut":
        Image.effect_mandelbrot((64, 64), (-2, -1, 1, 1), 99).save(path)
        path.write_bytes(path.read_bytes()[:200])
    table = pd.DataFrame({"photo": [path]})
    with pytest.raises(hl.InputError, match=f"Column 'photo'.*bad.png.*{message}"):
        Views.fit({"X": table}, True, {"photo": "image"}, {"photo": image_model})


def test_pictures_are_read_as_a_viewer_shows_them(tmp_path):
    Image.new("RGBA", (2, 2)).save(tmp_path / "clear.png")
    Image.fromarray(np.full((2, 2), 0x8000, np.uint16)).save(tmp_path / "deep.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (4, 2)).save(tmp_path / "turned.jpg", exif=exif)
    assert pictures._read(tmp_path / "clear.png").getpixel((0, 0)) == (255, 255, 255)
    assert pictures._read(tmp_path / "deep.png").getpixel((0, 0)) == (128, 128, 128)
    assert pictures._read(tmp_path / "turned.jpg").size == (2, 4)


def test_a_damaged_cache_costs_only_time(text_model, tmp_path):
    expected, _ = vectors.encode("text", WORDS, text_model)
    next(tmp_path.rglob("*.sqlite")).write_text("no database" * 100)
    with pytest.warns(hl.Notice, match="Cannot keep vectors"):
        assert_allclose(vectors.encode("text", WORDS, text_model)[0], expected)


def test_paths_in_a_file_are_relative_to_it(posts, image_model, tmp_path):
    options = {"columns": {"photo": "image"}, "encoders": {"photo": image_model}, "model": "hgnn"}
    posts["seen"] = posts["label"].str[0]
    posts[["photo", "seen"]][:90].to_csv(tmp_path / "posts.csv", index=False)
    result = hl.fit(tmp_path / "posts.csv", "seen", **options)
    (tmp_path / "later").mkdir()
    ("../" + posts["photo"][90:]).to_csv(tmp_path / "later/new.csv", index=False)
    answers = result.predict(tmp_path / "later/new.csv")["prediction"]
    assert answers.tolist() == posts["seen"][90:].tolist()
