"""The compiled steps against dense formulas."""

import os
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, log_softmax, softmax

from hyperloom.ops.compiled import stages
from hyperloom.ops.compiled.layout import Sparse, zeros
from hyperloom.ops.compiled.program import Program

RNG = np.random.default_rng(0)


def filled(*shape, scale=1):
    (array := zeros(*shape))[:] = scale * RNG.standard_normal(shape)
    return array


def program_on(n_rows, n_threads=1):
    (program := Program(n_threads)).stage(n_rows)
    return program


@pytest.mark.parametrize("form", ["dense", "by column", "sparse"])
@pytest.mark.parametrize("width", [1, 8, 9, 48, 120])
@pytest.mark.parametrize(("n_rows", "depth"), [(0, 3), (3, 0), (1, 1), (5, 200), (203, 13)])
def test_products_follow_their_formulas(form, width, n_rows, depth):
    x = filled(n_rows, depth) * (RNG.random((n_rows, depth)) < RNG.random((n_rows, 1)))
    left = {"dense": x, "by column": np.asfortranarray(x), "sparse": Sparse.of(sp.csr_array(x))}
    weight, bias, grad = filled(depth, width), filled(width), filled(n_rows, width)
    plain, rectified = filled(2, n_rows, width)
    total, sums = np.ones((width, depth), np.float32).T, np.ones(width, np.float32)
    program = program_on(n_rows)
    program.product(plain, left[form], weight)
    program.product(rectified, left[form], weight, bias, relu=True)
    program.transposed_product(total, left[form], grad)
    program.column_sums(sums, grad)
    for _ in range(2):
        program.run()
        assert_allclose(plain, x @ weight, atol=1e-4)
        assert_allclose(rectified, np.maximum(x @ weight + bias, 0), atol=1e-4)
        assert_allclose(total, x.T @ grad, atol=1e-4)
        assert_allclose(sums, grad.sum(axis=0), atol=1e-4)


@pytest.mark.parametrize("width", [3, 16, 70])
@pytest.mark.parametrize("period", [11, 50_000])
def test_dropout_reads_its_flags_round_and_round(width, period):
    x, out, grad, kept = *filled(3, 200, width), RNG.random(period) < 0.5
    flags, before = np.resize(kept, period + 80), grad.copy()
    program = program_on(200)
    program.drop(out, x, np.array([flags.ctypes.data, period, 7]), 2)
    program.gate(grad, out, 4)
    program.run()
    assert_array_equal(out, 2 * x * np.resize(np.roll(kept, -7), x.shape))
    assert_array_equal(grad, 4 * before * (out > 0))


@pytest.mark.parametrize("name", ["softmax", "squared", "logistic"])
@pytest.mark.parametrize("width", [1, 3, 8, 21])
@pytest.mark.parametrize("scale", [0.01, 3, 300])
def test_losses_follow_their_formulas(name, width, scale):
    outputs, gradient = filled(2, 150, width, scale=scale)
    ideal, weights = np.eye(width)[RNG.integers(width, size=150)], RNG.random(150)
    offsets = filled(width)
    z = (outputs + offsets).astype(float)
    prediction, losses = {
        "softmax": (softmax(z, axis=1), -ideal * log_softmax(z, axis=1)),
        "squared": (z, (z - ideal) ** 2 / 2),
        "logistic": (expit(z), np.logaddexp(0, z) - z * ideal),
    }[name]
    program = program_on(150)
    sums = program.loss(name, gradient, outputs, ideal, weights, offsets, 0.5, count_right=True)
    program.run()
    miss, right = prediction - ideal, outputs.argmax(axis=1) == ideal.argmax(axis=1)
    assert_allclose(gradient, 0.5 * weights[:, None] * miss, rtol=1e-5, atol=3e-7)
    expected = [(weights @ losses).sum(), (weights @ miss**2).sum(), right.sum()]
    assert_allclose(sums.sum(axis=(0, 2)), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("name", ["softmax", "squared", "logistic"])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_output_that_is_not_finite_reaches_the_loss(name, bad):
    outputs, gradient = filled(2, 4, 3)
    outputs[2, 1] = bad
    program = program_on(4)
    sums = program.loss(name, gradient, outputs, np.eye(3)[[0, 1, 2, 0]], None, None, 1)
    program.run()
    assert not np.isfinite(sums[:, 0]).all()


def test_the_number_of_threads_does_not_change_the_result(monkeypatch):
    monkeypatch.setattr(stages, "_PART_WORK", 1)
    monkeypatch.setattr(stages, "_CACHED", 1)
    x, weight, found = filled(3_000, 20), filled(20, 9), []
    for n_threads in (1, 3):
        program, out, total = program_on(3_000, n_threads), zeros(3_000, 9), zeros(20, 9)
        program.product(out, x, weight)
        program.transposed_product(total, x, out)
        program.run()
        found.append(total)
    assert_array_equal(*found)
    assert_allclose(total, x.T @ (x @ weight), atol=0.02)


def test_the_steps_are_right_on_the_plainest_processor(tmp_path):
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "pytest", __file__, "-k", "not plainest"]
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
