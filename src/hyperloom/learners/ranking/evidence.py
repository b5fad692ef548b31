"""What sets are judged by: some known hyperedges, and the nodes' embeddings over them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
import torch.nn.functional as F
from sklearn.preprocessing import normalize

from hyperloom.arrays import Matrix
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.primitives import as_operand
from hyperloom.ops.smoothing import smooth
from hyperloom.structure.context import NodeContext
from hyperloom.training.coordinates import principal_axes

_DEPTHS, _RESTART, _NETWORK_WIDTH = (1, 4, 16), 0.15, 16


class Nodes(NamedTuple):
    """What is known of the nodes without any of the hyperedges that are predicted."""

    features: Matrix | None
    """Unit rows."""
    components: np.ndarray
    """The features on their principal axes."""
    noise: np.ndarray
    """Once smoothed, these random vectors are alike where short walks connect their nodes."""

    @classmethod
    def of(cls, context: NodeContext, axes: np.ndarray, dim: int, seed: int) -> "Nodes":
        # Only this generator is certain to give a saved model the same numbers in a later NumPy.
        noise = np.random.RandomState(seed).standard_normal((context.n_rows, dim)).astype("f")
        if (x := _features(context)) is None:
            return cls(None, noise[:, :0], noise)
        components = x @ axes
        components -= components.mean(axis=0)
        components /= components[:, :_NETWORK_WIDTH].std() or 1
        return cls(normalize(x if sp.issparse(x) else x - x.mean(axis=0)), components, noise)


def feature_axes(context: NodeContext, dim: int) -> np.ndarray:
    """Return the principal axes that `Nodes.of` takes."""
    if (x := _features(context)) is None:
        return np.zeros((0, 0), np.float32)
    cpu = torch.device("cpu")
    return principal_axes(as_operand(x), lambda z: z, min(dim, x.shape[1]), cpu).numpy()


class Evidence(NamedTuple):
    incidence: sp.csr_array
    """Nodes by known hyperedges, 0 or 1."""
    embeddings: list[Matrix]
    """Unit vectors of the nodes, of which the last is the most smoothed."""
    inputs: np.ndarray
    """What the network reads of each node."""

    @classmethod
    def of(cls, members: sp.csr_array, nodes: Nodes) -> "Evidence":
        """Smooth the `nodes` over hyperedges, of which `members` has one in each row."""
        hypergraph = Hypergraph(members.T)
        embeddings = _smoothed(torch.from_numpy(nodes.noise), hypergraph, 0.0)
        x = torch.from_numpy(nodes.components)
        inputs = torch.ones(len(x), 1)
        if nodes.features is not None:
            smoothed = _smoothed(F.normalize(x), hypergraph, _RESTART)
            embeddings += [nodes.features, F.normalize(x).numpy(), *smoothed]
            x = x[:, :_NETWORK_WIDTH].contiguous()
            inputs = torch.cat([x, smooth(x, hypergraph)], dim=1)
        return cls(members.T.tocsr(), embeddings, inputs.numpy())


def _smoothed(x: torch.Tensor, hypergraph: Hypergraph, restart: float) -> list[Matrix]:
    z, found = x, []
    for depth in range(1, max(_DEPTHS) + 1):
        z = smooth(z, hypergraph).lerp_(x, restart)
        if depth in _DEPTHS:
            found.append(F.normalize(z).numpy())
    return found


def _features(context: NodeContext) -> Matrix | None:
    """Return the views, and beside them the memberships in any further groups of hyperedges."""
    x, hypergraph = (
        context.features() if context.feature_views else None,
        context.structure.hypergraph,
    )
    further = hypergraph.incidence()[:, hypergraph.groups[0].stop :].astype(np.float32)
    if not further.nnz:
        return x
    parts = [normalize(further)] if x is None else [sp.csr_array(x), normalize(further)]
    return sp.csr_array(sp.hstack(parts, format="csr"))
