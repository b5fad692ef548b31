import errno
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

FIT = "fit customers.csv --label segment --model hgnn --set epochs=2"


def test_ids_that_look_like_formulas_join_back_from_parquet(run, shop):
    table = pd.read_csv("customers.csv", dtype=str)
    table.assign(id="@" + table["id"]).to_csv("customers.csv", index=False)
    assert "use predictions.parquet" in run(f"{FIT} --out run").stderr
    exact, guarded = pd.read_parquet("run/predictions.parquet"), pd.read_csv("run/predictions.csv")
    assert exact["id"].tolist() == ("@" + table["id"]).tolist()
    pd.testing.assert_frame_equal(exact.iloc[:, 1:-2], guarded.iloc[:, 1:], check_dtype=False)


@pytest.mark.parametrize(
    "line",
    [
        "fit empty.csv --label y --out",
        "embed empty.csv --out",
        "predict empty.csv empty.csv --out",
        "convert empty.csv",
        "demo --out",
    ],
)
def test_a_place_that_cannot_be_written_is_found_before_the_input_is_read(run, monkeypatch, line):
    def read_only(*arguments, **keywords):
        raise OSError(errno.EROFS, "Read-only file system")

    Path("empty.csv").touch()
    assert "a folder is needed" in run(f"{line} empty.csv/out.csv", 2).stderr
    monkeypatch.setattr(os, "mkdir", read_only)
    assert "Read-only file system" in run(f"{line} out.csv", 2).stderr


def test_a_bad_ending_is_found_before_the_input_is_read(run):
    assert "End its name in" in run("predict run new.csv --out answers.xls", 2).stderr


def test_another_fits_checkpoint_needs_force(run, shop, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr("hyperloom.HGNNClassifier.save", interrupt)
        run(f"{FIT} --out run --checkpoint-every 0", 130)
    other = f"{FIT} --out run --checkpoint-every 0 --seed 1"
    assert "--force" in run(other, 2).stderr
    assert Path("run.checkpoint").exists()
    run(f"{other} --force")


def hyperloom(line, **streams):
    return subprocess.run([sys.executable, "-m", "hyperloom", *line.split()], text=True, **streams)


@pytest.mark.skipif(os.name != "posix", reason="needs pipes that break")
def test_a_closed_pipe_does_not_cost_the_result(run, shop):
    reader, writer = os.pipe()
    os.close(reader)
    done = hyperloom(f"{FIT} --out run", stdout=writer, stderr=writer)
    os.close(writer)
    assert done.returncode == 0
    assert len(pd.read_csv("run/predictions.csv")) == 150


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a full device")
@pytest.mark.parametrize("line", ["--version", "--help"])
def test_output_to_a_full_disk_gives_a_message(line):
    with Path("/dev/full").open("w") as full:
        done = hyperloom(line, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr == "Error: Cannot write to standard output: No space left on device.\n"
