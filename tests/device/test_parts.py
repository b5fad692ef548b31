"""The primitives, builders and spectral tools give the CPU's results on another device."""

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from device.watching import host_reads
from reference import communities, random_hypergraph, signal
from torch.testing import assert_close

import hyperloom as hl
from hyperloom import ops, spectral
from hyperloom.neighbors.lloyd import lloyd

X = communities(90)[0]


def primitives(hypergraph, x):
    index = ops.incidence(hypergraph, x.dtype, x.device).index
    edges = ops.incidence(hypergraph, x.dtype, x.device).T @ x
    scores = ops.pair_dot(index, x, edges)
    heads = ops.segment_softmax(index, torch.stack([scores, -scores], dim=1))
    return ops.gather_sum(index, ops.segment_softmax(index, scores) + heads[:, 1], edges)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize(
    ("n_edges", "density", "width"), [(12, 0.1, 3), (3, 1, 33), (4, 0, 2), (0, 0, 2), (5, 0.5, 0)]
)
@pytest.mark.parametrize(
    "compute",
    [primitives, lambda hg, x: ops.smooth(x, hg), lambda hg, x: spectral.regularizer(x, hg)],
    ids=["primitives", "smooth", "regularizer"],
)
def test_values_and_gradients_need_nothing_from_the_device(
    compute, n_edges, density, width, dtype, device
):
    hypergraph, results = random_hypergraph(9, n_edges, density=density), []
    for place in ("cpu", device):
        x = (signal(9, width).detach() / 10).to(place, dtype).requires_grad_()
        with host_reads() as reads:
            out = compute(hypergraph, x)
            (gradient,) = torch.autograd.grad(out.square().sum(), x)
        assert (reads, out.device, gradient.device) == ([], x.device, x.device)
        results.append((out.cpu(), gradient.cpu()))
    assert_close(*results)


def test_spectral_filters(device):
    def filtered(x):
        return spectral.exact_filter(x, hypergraph, torch.exp), spectral.spread(x, hypergraph)

    hypergraph, x = random_hypergraph(9, 5), signal(9, 2).detach()
    assert_close(filtered(x.to(device)), filtered(x), check_device=False, atol=1e-5, rtol=0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_neighbour_search(metric, device):
    with host_reads() as reads:
        found = hl.build.knn(X, 5, metric=metric, device=device)
    assert reads
    assert (found.incidence() != hl.build.knn(X, 5, metric=metric).incidence()).nnz == 0


@pytest.mark.parametrize("form", [np.asarray, sp.csr_array, np.float32])
def test_kmeans(form, device):
    found, expected = (hl.build.kmeans(form(X), 3, nearest=2, device=d) for d in (device, "cpu"))
    assert (found.incidence() != expected.incidence()).nnz == 0


def test_a_kmeans_step_reads_only_whether_any_row_moved(device):
    x = torch.as_tensor(X, device=device)
    with host_reads() as reads:
        lloyd(x, x[:20], n_iter=3)
    assert [read.op for read in reads] == ["equal", "equal"]


@pytest.mark.parametrize(
    "fault",
    [
        lambda x: x + torch.ones(2),
        lambda x: torch.cat([x, torch.ones(2)]),
        lambda x: x.index_select(0, torch.tensor([0])),
        lambda x: torch.ones(2)[x.long()],
        lambda x: x.long()[None] @ x.long(),
        lambda x: x.uniform_(generator=torch.Generator()),
        lambda x: x.numpy(),
        np.asarray,
    ],
)
def test_the_device_refuses_what_only_works_on_the_cpu(fault, device):
    fault(torch.ones(2))
    with pytest.raises((RuntimeError, TypeError)):
        fault(torch.ones(2, device=device))


@pytest.mark.parametrize(
    "read",
    [
        lambda x: x[0].item(),
        lambda x: bool(x.any()),
        lambda x: x.tolist(),
        lambda x: x.cpu(),
        lambda x: torch.empty(2).copy_(x),
        lambda x: x.nonzero(),
        lambda x: x.unique(),
        lambda x: x.long().bincount(),
        lambda x: x[x > 0],
        lambda x: x.long().repeat_interleave(x.long()),
    ],
)
def test_each_kind_of_read_is_seen(read, device):
    with host_reads() as reads:
        read(torch.ones(2))
        assert not reads
        read(torch.ones(2, device=device))
    assert len(reads) == 1
