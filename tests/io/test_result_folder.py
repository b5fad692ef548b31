import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hyperloom.errors import InputError
from hyperloom.io.result_folder import MANIFEST, result_folder

NAMES = ("predictions.csv", "model.safetensors", "extra.bin")
MODEL_OF_0_2 = Path(__file__).parents[1] / "fixtures" / "hgnn_0.2.v1.safetensors"
posix = pytest.mark.skipif(os.name != "posix", reason="needs modes and links")


def save(path, text, force=False, written=NAMES, names=NAMES, command="fit"):
    with result_folder(path, command, names, force) as folder, folder.staged() as stage:
        for name in written:
            (stage / name).write_text(text)


def listing(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != MANIFEST}


def test_a_new_folder_appears_only_when_it_is_whole(tmp_path):
    out = tmp_path / "a" / "b"
    with result_folder(out, "fit", NAMES, False) as folder, folder.staged() as stage:
        (stage / "extra.bin").write_text("new")
        assert not out.parent.exists()
    assert listing(out) == {"extra.bin": b"new"}
    assert list(tmp_path.iterdir()) == [out.parent]
    assert out.stat().st_mode == out.parent.stat().st_mode


def test_force_replaces_the_whole_earlier_result_and_nothing_else(tmp_path):
    save(tmp_path, "old")
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(InputError, match="--force"):
        save(tmp_path, "new")
    save(tmp_path, "new", force=True, written=NAMES[:2])
    assert listing(tmp_path) == dict.fromkeys(NAMES[:2], b"new") | {"notes": b"mine"}


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize(
    ("earlier", "name", "message"),
    [
        ((), "predictions.csv", "not part of a result"),
        (NAMES[1:], "predictions.csv", "not part of a result"),
        (NAMES, "predictions.csv", "has changed since"),
        ((), MANIFEST, "not a list of results"),
    ],
)
def test_a_users_own_file_is_never_replaced(tmp_path, earlier, name, message, force):
    if earlier:
        save(tmp_path, "old", written=earlier)
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"{name} .*{message}"):
        save(tmp_path, "new", force)
    assert (tmp_path / name).read_text() == "mine"


def test_a_result_stays_known_when_it_is_copied_or_partly_replaced(tmp_path):
    save(tmp_path / "a", "old")
    copy = shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copyfile)
    save(copy, "part", True, NAMES[:1], NAMES[:1])
    with pytest.raises(InputError, match="that fit wrote"):
        save(copy, "new", force=True, command="embed")
    save(copy, "new", force=True)
    assert listing(copy) == dict.fromkeys(NAMES, b"new")


def test_a_folder_of_0_2_is_known_without_a_manifest(tmp_path):
    names = (*NAMES, "embeddings.parquet", "metrics.json", "report.html")
    (tmp_path / "predictions.csv").write_text("id,prediction,confidence,p_a,p_b\n1,a,1,1,0\n")
    (tmp_path / "metrics.json").write_text('{\n  "model": "hgnn",\n  "seconds": 1.5\n}\n')
    pd.DataFrame({"id": ["1"], "dim_0": [0.5]}).to_parquet(tmp_path / "embeddings.parquet")
    with pytest.raises(InputError, match="not part of a result"):
        save(tmp_path, "new", True, names, names)
    shutil.copy(MODEL_OF_0_2, tmp_path / "model.safetensors")
    (tmp_path / "report.html").write_text("<title>My own report</title>")
    with pytest.raises(InputError, match=r"report\.html is not part"):
        save(tmp_path, "new", True, names, names)
    (tmp_path / "report.html").write_text("<title>a.csv - hyperloom report</title>")
    save(tmp_path, "new", True, names, names)
    assert listing(tmp_path) == dict.fromkeys(names, b"new")


@posix
def test_modes_and_links_are_kept_and_a_new_file_is_as_private(tmp_path):
    save(out := tmp_path / "run", "old", written=NAMES[:2])
    (out / "predictions.csv").chmod(0o640)
    (model := (out / "model.safetensors").rename(tmp_path / "model")).chmod(0o600)
    (out / "model.safetensors").symlink_to("../model")
    (link := tmp_path / "latest").symlink_to(out)
    save(link, "new", force=True)
    assert link.is_symlink()
    assert (out / "model.safetensors").is_symlink()
    assert listing(out) == dict.fromkeys(NAMES, b"new")
    assert [(out / name).stat().st_mode & 0o777 for name in NAMES] == [0o640, 0o600, 0o600]
    assert set(tmp_path.iterdir()) == {out, model, link}


@pytest.mark.parametrize("exists", [False, True])
def test_the_later_of_two_writers_refuses_at_once(tmp_path, exists):
    out = tmp_path if exists else tmp_path / "run"
    with result_folder(out, "fit", NAMES, False) as folder:
        for _ in range(2):
            with pytest.raises(InputError, match="Another hyperloom run"):
                save(out, "later", force=True)
        save(tmp_path.with_name(f"{tmp_path.name}-other") if exists else tmp_path / "other", "fine")
        with folder.staged() as stage:
            (stage / "extra.bin").write_text("first")
    assert listing(out) == {"extra.bin": b"first"}


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with result_folder(tmp_path, "fit", NAMES, True) as folder:
        (tmp_path / "extra.bin").write_text("mine")
        with pytest.raises(InputError, match="since this run began"), folder.staged() as stage:
            (stage / "extra.bin").write_text("new")
    assert listing(tmp_path) == {"extra.bin": b"mine"}


def test_a_failed_move_is_reported(tmp_path):
    with result_folder(tmp_path / "run", "fit", NAMES, False) as folder:
        (tmp_path / "run").touch()
        with pytest.raises(InputError, match="Cannot write"), folder.staged() as stage:
            (stage / "extra.bin").touch()
    assert list(tmp_path.iterdir()) == [tmp_path / "run"]
