import os
import subprocess
import sys

import pytest

PROGRAM = """
import multiprocessing, numpy as np, torch
import hyperloom as hl

torch.set_num_threads(2)
X = np.random.default_rng(0).normal(size=(600, 64))
y = (X[:, 0] > 0).astype(int)
models = [hl.HGNNClassifier(epochs=2).fit(X, y), hl.AutoClassifier().fit(X[:100], y[:100])]

def answers():
    return [model.predict_proba(X) for model in models]

expected = answers()
with multiprocessing.get_context("fork").Pool(1) as pool:
    np.testing.assert_allclose(pool.apply_async(answers).get(60), expected, atol=1e-5)
assert torch.get_num_threads() == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks safely")
def test_a_forked_worker_answers_after_a_fit_with_two_threads():
    threads = {f"{name}_NUM_THREADS": "2" for name in ("OMP", "MKL", "OPENBLAS")}
    # Waiting threads must not spin, since other tests run beside this one.
    environment = os.environ | threads | {"OMP_WAIT_POLICY": "passive"}
    subprocess.run([sys.executable, "-c", PROGRAM], check=True, env=environment)
