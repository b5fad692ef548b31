import os
import subprocess
import sys

import pytest

from hyperloom.errors import InputError
from hyperloom.io.atomic import check_target, replacing

NAMES = [f"{number}.txt" for number in range(20)]
# The writer kills its own process group: while it writes, or once the first file has moved.
WRITER = """
import os, sys, threading
from pathlib import Path
from hyperloom.io.atomic import reserved

folder, moment, *names = Path(sys.argv[1]), *sys.argv[2:]

def die(stage):
    while moment == "moving" and all((stage / name).exists() for name in names):
        pass
    os.killpg(0, 9)

with reserved(folder) as (stage, commit):
    stage.mkdir()
    for name in names:
        (stage / name).write_text("new")
    (killer := threading.Thread(target=die, args=[stage])).start()
    if moment == "writing":
        killer.join()
    commit([])
"""


def listing(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.mark.skipif(os.name != "posix", reason="needs process groups")
@pytest.mark.parametrize(("moment", "expected"), [("writing", "old"), ("moving", "new")])
def test_a_killed_writer_leaves_one_whole_result_and_no_stage(tmp_path, moment, expected):
    for name in (*NAMES, "mine"):
        (tmp_path / name).write_text("old")
    # The mover inherits standard output, so capturing it also waits for the mover.
    writer = subprocess.run(
        [sys.executable, "-c", WRITER, tmp_path, moment, *NAMES],
        start_new_session=True,
        capture_output=True,
    )
    assert writer.returncode == -9
    assert listing(tmp_path) == dict.fromkeys(NAMES, expected) | {"mine": "old"}


def replace(path, text):
    with replacing(path) as draft:
        draft.write_text(text)


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_a_replaced_file_keeps_its_mode_and_its_link(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o600)
    os.utime(real, (0, 0))
    (link := tmp_path / "link.csv").symlink_to("real")
    replace(link, "new")
    assert link.is_symlink()
    assert listing(tmp_path) == {"real": "new", "link.csv": "new"}
    assert real.stat().st_mode & 0o777 == 0o600
    assert real.stat().st_mtime > 0


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_never_replaced_by_a_file(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="no ordinary file"):
        replace(pipe, "new")
    assert pipe.is_fifo()


@pytest.mark.skipif(os.name != "posix", reason="needs links")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("file/x.csv", "a folder is needed"),
        (".", "is a folder"),
        ("x" * 300, "Cannot write"),
        ("loop", "Cannot write"),
        ("file", "input files"),
    ],
)
def test_a_bad_target_is_found_without_writing(tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "loop").symlink_to("loop")
    with pytest.raises(InputError, match=message):
        check_target(tmp_path / name, True, [tmp_path / "file"])
    assert len(list(tmp_path.iterdir())) == 2
