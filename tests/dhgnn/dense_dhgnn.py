"""DHGNN as its formulas stand, in dense tensors, on the parameters of our layers."""

import torch
import torch.nn.functional as F


def vertex_conv(layer, x, members):
    R = x[members]
    T = (torch.einsum("...id,idj->...ij", R, layer.transform) + layer.transform_bias[:, 0]).softmax(
        -1
    )
    return torch.einsum("i,...id->...d", layer.kernel, T @ R) + layer.bias


def attention(layer, y):
    scores = (y @ layer.hidden.weight + layer.hidden.bias).relu() @ layer.score.weight
    return (scores.softmax(dim=1) * y).sum(dim=1)


def dynamic_conv(layer, x, members, dropout=0.0):
    y = torch.cat([vertex_conv(layer.convolutions[kind], x, members[kind]) for kind in members], 1)
    return F.dropout(attention(layer.attention, y), dropout) @ layer.theta.weight + layer.theta.bias


def neighbors(x, k, metric):
    points = F.normalize(x) if metric == "cosine" else x
    return torch.cdist(points, points).fill_diagonal_(-1).topk(k, largest=False).indices[:, None]
