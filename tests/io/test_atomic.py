import os
import subprocess
import sys

import pytest

from hyperloom.errors import InputError
from hyperloom.io.atomic import staged

NAMES = [f"{number}.txt" for number in range(20)]
# The writer kills its own process group: while it writes, or once the first file has moved.
WRITER = """
import os, sys, threading
from pathlib import Path
from hyperloom.io.atomic import staged

folder, moment, *names = Path(sys.argv[1]), *sys.argv[2:]

def die(stage):
    while moment == "moving" and all((stage / name).exists() for name in names):
        pass
    os.killpg(0, 9)

with staged(folder) as stage:
    for name in names:
        (stage / name).write_text("new")
    (killer := threading.Thread(target=die, args=[stage])).start()
    if moment == "writing":
        killer.join()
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


def test_a_new_folder_appears_only_when_it_is_whole(tmp_path):
    with staged(folder := tmp_path / "a" / "b") as stage:
        (stage / "x").write_text("new")
        assert not folder.parent.exists()
    assert listing(folder) == {"x": "new"}
    assert list(tmp_path.iterdir()) == [folder.parent]


def test_a_failed_move_is_reported(tmp_path):
    (tmp_path / "x").mkdir()
    with pytest.raises(InputError, match="Cannot write"), staged(tmp_path) as stage:
        (stage / "x").touch()
    assert list(tmp_path.iterdir()) == [tmp_path / "x"]
