"""One two-layer HGNN, fitted with each library: same width, epochs and optimiser.

Each function takes a workload, validates in every epoch, and returns the predictions for all nodes
at the best epoch. Each imports only its own library, so that peak memory is its own.
"""

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F

import hyperloom as hl

DROPOUT, LR, WEIGHT_DECAY = 0.5, 0.01, 5e-4


def hyperloom(work, device):
    y = np.full(len(work.labels), -1)
    known = np.concatenate([work.split.train, work.split.validation])
    y[known] = work.labels[known]
    model = hl.HGNNClassifier(
        hidden=work.hidden,
        dropout=DROPOUT,
        input_dropout=0.0,
        residual=0.0,
        scale=False,
        lr=LR,
        weight_decay=WEIGHT_DECAY,
        epochs=work.epochs,
        patience=None,
        unlabeled=-1,
        device=device,
        random_state=0,
    )
    hypergraph = hl.Hypergraph.from_incidence(work.incidence)
    model.fit(work.features, y, hypergraph=hypergraph, validation=work.split.validation)
    return model.transduction_


def pyg(work, device):
    from torch_geometric.nn import HypergraphConv

    index = torch.from_numpy(np.vstack(work.incidence.nonzero())).long().to(device)
    x, n_edges = torch.from_numpy(work.features).to(device), work.incidence.shape[1]
    layers = [HypergraphConv(*shape) for shape in _shapes(work)]
    return _fit(work, x, layers, lambda layer, x: layer(x, index, num_edges=n_edges), device)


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
    is_sparse = np.count_nonzero(work.features) < 0.25 * work.features.size
    x = (
        _both_ways(sp.csr_array(work.features), device)
        if is_sparse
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


CONTENDERS = {"hyperloom": hyperloom, "tuned-torch": tuned_torch, "pyg": pyg, "dhg": dhg}
