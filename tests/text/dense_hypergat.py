"""HyperGAT as its formulas read, on padded dense tensors. The benchmark times it too."""

import numpy as np
import torch
import torch.nn.functional as F

from hyperloom.nn.hypergat import HyperGAT


def dense_layer(layer, x, H):
    """Map `x` (texts, nodes, width), given the boolean `H` (texts, nodes, hyperedges)."""

    def softmax(scores, dim):
        scores = layer.dropout(F.leaky_relu(scores, 0.2)).expand(H.shape)
        return scores.masked_fill(~H, -1e30).softmax(dim) * H

    keys, values = x @ layer.key, x if layer.value is None else x @ layer.value
    with_context = torch.cat([layer.context.expand_as(keys), keys], dim=2)
    alpha = softmax(with_context @ layer.node_query.view(-1, 1), dim=1)
    edges = layer.dropout(alpha.mT @ values)
    for_node, for_edge = layer.edge_query[:, :, None]
    beta = softmax(keys @ for_node + (edges @ layer.edge_key @ for_edge).mT, dim=2)
    return beta @ edges


class PaddedHyperGAT(HyperGAT):
    def outputs(self, batch):
        n_texts, n_edges = len(batch.sizes), np.diff(batch.starts)
        real = np.arange(batch.sizes.max()) < batch.sizes[:, None]
        terms = np.zeros(real.shape, dtype=np.int64)
        terms[real] = batch.terms
        edges, nodes = batch.members.nonzero()
        owners, places = (part[nodes] for part in real.nonzero())
        H = torch.zeros(n_texts, real.shape[1], n_edges.max(), dtype=torch.bool)
        H[owners, places, edges - batch.starts[owners]] = True

        x = F.embedding(torch.from_numpy(terms), self.embedding, sparse=True)
        for depth, layer in enumerate(self.layers):
            x = dense_layer(layer, self.dropout(F.elu(x)) if depth else x, H)
        embedding = self.norm(x.sum(dim=1) / torch.from_numpy(batch.sizes.clip(1))[:, None])
        return self.output(embedding), embedding
