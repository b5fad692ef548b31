"""One two-layer HGNN, fitted with each library: same width, epochs and optimiser.

Each function takes a workload, validates in every epoch, and returns the predictions for all nodes
at the best epoch. Each imports only its own library, so that peak memory is its own.
"""

from functools import partial

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F

import hyperloom as hl

DROPOUT, LR, WEIGHT_DECAY = 0.5, 0.01, 5e-4


def hyperloom(work, device, task="classes", layers=2):
    known = np.zeros(len(work.labels), dtype=bool)
    known[np.concatenate([work.split.train, work.split.validation])] = True
    model, y, unlabeled = hl.HGNNClassifier, np.where(known, work.labels, -1), -1
    if task == "numbers":
        model, y, unlabeled = hl.HGNNRegressor, np.where(known, work.labels, np.nan), None
    elif task == "tags":
        y = np.where(known[:, None], work.labels[:, None] == np.unique(work.labels), -1)
    model = model(
        hidden=work.hidden,
        layers=layers,
        dropout=DROPOUT,
        input_dropout=0.0,
        residual=0.0,
        scale=False,
        lr=LR,
        weight_decay=WEIGHT_DECAY,
        epochs=work.epochs,
        patience=None,
        unlabeled=unlabeled,
        device=device,
        random_state=0,
    )
    hypergraph = hl.Hypergraph.from_incidence(work.incidence)
    model.fit(work.features, y, hypergraph=hypergraph, validation=work.split.validation)
    return model.transduction_


def pyg(work, device, sparse=False):
    from torch_geometric.nn import HypergraphConv

    index = torch.from_numpy(np.vstack(work.incidence.nonzero())).long().to(device)
    x, n_edges = torch.from_numpy(work.features).to(device), work.incidence.shape[1]
    # The layer's default weights would take the layout of sparse features.
    given = {"hyperedge_weight": torch.ones(n_edges, device=device), "num_edges": n_edges}
    x, layers = x.to_sparse_csr() if sparse else x, [HypergraphConv(*one) for one in _shapes(work)]
    return _fit(work, x, layers, lambda layer, x: layer(x, index, **given), device)


def dhg(work, device):
    import dhg

    by_edge = work.incidence.tocsc()
    edges = [edge.tolist() for edge in np.split(by_edge.indices, by_edge.indptr[1:-1])]
    hypergraph = dhg.Hypergraph(
        len(work.labels), edges, merge_op="sum", device=torch.device(device)
    )
    layers = [dhg.nn.HGNNConv(*shape, is_last=True) for shape in _shapes(work)]
    x = torch.from_numpy(work.features).to(device)
    return _fit(work, x, layers, lambda layer, x: layer(x, hypergraph), device)


def csr_factors(incidence, device):
    """Return A and its transpose as `torch.sparse_csr` tensors. The operator is ``A A^T``."""
    degrees, sizes = incidence.sum(axis=1), incidence.sum(axis=0)
    return _both_ways(
        sp.diags_array(degrees**-0.5) @ incidence @ sp.diags_array(sizes**-0.5), device
    )


def _both_ways(matrix, device):
    return [
        torch.sparse_csr_tensor(
            m.indptr, m.indices, m.data, m.shape, dtype=torch.float32, device=device
        )
        for m in (sp.csr_array(part).sorted_indices() for part in (matrix, matrix.T))
    ]


def tuned_torch(work, device):
    """What an expert writes: CSR products with cached transposes, and sparse input features."""
    half, half_t = csr_factors(work.incidence, device)
    x = (
        _both_ways(sp.csr_array(work.features), device)
        if work.is_sparse
        else torch.from_numpy(work.features).to(device)
    )

    def convolve(layer, x):
        x = (
            _Product.apply(*x, layer.weight.T.contiguous())
            if isinstance(x, list)
            else x @ layer.weight.T
        )
        return _Product.apply(half, half_t, _Product.apply(half_t, half, x)) + layer.bias

    layers = [torch.nn.Linear(*shape) for shape in _shapes(work)]
    for layer in layers:
        torch.nn.init.xavier_uniform_(layer.weight)
    return _fit(work, x, layers, convolve, device)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx, matrix, transpose, x):
        ctx.transpose = transpose
        return matrix @ x

    @staticmethod
    def backward(ctx, grad):
        return None, None, ctx.transpose @ grad


def _shapes(work):
    return [(work.features.shape[1], work.hidden), (work.hidden, int(work.labels.max()) + 1)]


def _fit(work, x, layers, convolve, device):
    first, second = network = torch.nn.ModuleList(layers).to(device)
    optimizer = torch.optim.Adam(network.parameters(), LR, weight_decay=WEIGHT_DECAY, fused=True)
    y = torch.from_numpy(work.labels).to(device)
    train, validation, _ = (torch.from_numpy(rows).to(device) for rows in work.split)

    def logits(training):
        return convolve(second, F.dropout(convolve(first, x).relu(), DROPOUT, training))

    best, answers = -1, None
    for _ in range(work.epochs):
        optimizer.zero_grad()
        F.cross_entropy(logits(True)[train], y[train]).backward()
        optimizer.step()
        with torch.no_grad():
            scores = logits(False)
        if (right := int((scores[validation].argmax(dim=1) == y[validation]).sum())) > best:
            best, answers = right, scores
    return answers.argmax(dim=1).cpu().numpy()


CONTENDERS = {
    "hyperloom": hyperloom,
    "tuned-torch": tuned_torch,
    "pyg": pyg,
    "pyg-csr": partial(pyg, sparse=True),
    "dhg": dhg,
}
