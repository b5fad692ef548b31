"""Real processes on the loopback interface."""

import os
import socket
import subprocess
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
import torch.distributed as dist
from numpy.testing import assert_allclose, assert_array_equal
from reference import communities, hide
from scale.worker import CASES
from typer.testing import CliRunner

import hyperloom as hl
from hyperloom.cli.app import app
from hyperloom.distributed.group import ProcessGroup
from hyperloom.distributed.partition import partition
from hyperloom.distributed.shards import Sharder
from hyperloom.ops.smoothing import smoothing_operator

HERE = Path(__file__).parent
FIT = "fit rows.csv --label kind --members members.csv --model hgnn --set epochs=60 --out"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return str(server.getsockname()[1])


@pytest.fixture(scope="module")
def start():
    """Start processes with the variables that torchrun sets, and leave none behind."""
    started = []

    def start_group(size, *command, folders=None):
        shared = os.environ | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free_port()}
        shared |= {
            "WORLD_SIZE": str(size),
            "PYTHONPATH": os.pathsep.join(sys.path),
            "OMP_NUM_THREADS": "1",
        }
        for rank in range(size):
            variables, folder = shared | {"RANK": str(rank)}, folders and folders[rank]
            command_line = [sys.executable, *command]
            started.append(
                subprocess.Popen(
                    command_line, env=variables, cwd=folder, stderr=subprocess.PIPE, text=True
                )
            )
        return started[-size:]

    yield start_group
    for process in started:
        process.kill()


def finished(process, status=0):
    _, errors = process.communicate(timeout=180)
    assert process.returncode == status, errors
    return errors


@pytest.mark.parametrize("size", [2, 3])
def test_a_group_gives_the_loss_and_gradients_of_one_process(size, start, tmp_path):
    for process in start(size, HERE / "worker.py", tmp_path / "results.npz"):
        finished(process)
    results = np.load(tmp_path / "results.npz")
    for case in CASES:
        assert results[f"bytes {case}"] > 0, f"{case} was not shared"
        for part, tolerance in (("losses", 1e-5), ("gradients", 1e-5), ("answers", 1e-4)):
            found, expected = (results[f"{who} {case} {part}"] for who in ("group", "alone"))
            assert_allclose(found, expected, atol=tolerance, rtol=0, err_msg=f"{case}: {part}")


def test_only_hyperedges_that_cross_shards_are_exchanged():
    hypergraph = hl.Hypergraph.from_edges([[0, 1], [1, 2], [2, 3, 4], [4, 5], [3, 5]])
    cutter = Sharder(smoothing_operator(hypergraph), [np.arange(3), np.arange(3, 6)])
    shards = [cutter.shard(rank) for rank in range(2)]
    assert [shard["left"].shape for shard in shards] == [(3, 3), (3, 3)]
    assert sum(sum(shard["exchange"][1]) for shard in shards) == 1


def test_a_large_hypergraph_is_cut_between_its_communities():
    rng = np.random.default_rng(0)
    edges = np.repeat(np.arange(12_000), 5)
    members = rng.permutation(12_000)[edges // 100 * 100 + rng.integers(100, size=len(edges))]
    incidence = sp.csr_array((np.ones(len(edges)), (members, edges)), (12_000, 12_000))
    shards = partition(smoothing_operator(hl.Hypergraph(incidence)), 3)
    assert_array_equal(np.sort(np.concatenate(shards)), np.arange(12_000))
    assert [len(rows) for rows in shards] == [4_000] * 3
    assert sum(len(set(incidence[rows].indices)) for rows in shards) < 12_000 * 1.05


@pytest.fixture
def alone(tmp_path, monkeypatch):
    """Write the files, and return the answers of one process."""
    X, y, H = communities(200, separation=0.5)
    monkeypatch.chdir(tmp_path)
    pd.DataFrame(X).add_prefix("x").assign(kind=hide(y)).to_csv("rows.csv", index_label="id")
    pd.DataFrame(np.argwhere(H), columns=["id", "group"]).to_csv("members.csv", index=False)
    assert CliRunner().invoke(app, [*FIT.split(), "alone"]).exit_code == 0
    return pd.read_csv("alone/predictions.csv")


def test_when_one_is_killed_the_other_stops_and_torchrun_resumes(alone, start, tmp_path):
    (elsewhere := tmp_path / "a machine without the files").mkdir()
    command = ["-m", "hyperloom", *FIT.split(), "run"]
    leader, follower = start(2, *command, "--checkpoint-every", "0", folders=[tmp_path, elsewhere])
    while not Path("run.checkpoint").exists():
        assert leader.poll() is None, leader.stderr.read()
        time.sleep(0.002)
    follower.kill()
    errors = finished(leader, status=1)
    assert "lost contact" in errors
    assert "Traceback" not in errors
    assert not Path("run").exists()

    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--master-addr", "127.0.0.1", "--master-port", free_port()]
    resumed = subprocess.Popen([*torchrun, *command, "--resume"], stderr=subprocess.PIPE, text=True)
    assert "Resuming from" in finished(resumed)
    pd.testing.assert_frame_equal(pd.read_csv("run/predictions.csv"), alone, atol=1e-4)
    assert not Path("run.checkpoint").exists()
    assert not list(elsewhere.iterdir())


def test_bad_input_gets_one_message(start, tmp_path):
    leader, follower = start(2, "-m", "hyperloom", *FIT.split(), "run", folders=[tmp_path] * 2)
    assert "rows.csv does not exist" in finished(leader, status=2)
    assert "Error" not in finished(follower)


@pytest.mark.parametrize("shared", [False, True])
def test_two_processes_on_one_gpu_are_told_so(shared, monkeypatch):
    on_gpu, exchanged = Mock(is_cuda=True, nbytes=4), []

    def all_reduce(values):
        exchanged.append(values is on_gpu)
        if values is not on_gpu:
            values[1] = values[0] + (not shared)  # What the other process says of its GPU.

    monkeypatch.setattr(dist, "get_rank", lambda: 0)
    monkeypatch.setattr(dist, "get_world_size", lambda: 2)
    monkeypatch.setattr(dist, "all_reduce", all_reduce)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda device: Mock(uuid="GPU-1"))
    group = ProcessGroup()
    with pytest.raises(hl.InputError, match="same GPU") if shared else nullcontext():
        group.total(on_gpu)
        group.total(on_gpu)
    assert exchanged == ([False] if shared else [False, True, True])
