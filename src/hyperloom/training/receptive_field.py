"""Training on only the nodes and hyperedges that the labelled rows read, which is exact."""

from collections.abc import Callable, Iterator

import numpy as np
from torch import Tensor, nn

from hyperloom.arrays import Matrix
from hyperloom.hypergraph import Hypergraph
from hyperloom.ops.operator import Operator
from hyperloom.ops.pooling import Pool, Pools, pools, to_scipy
from hyperloom.ops.primitives import SparseMatrix, as_operand
from hyperloom.tasks import Split
from hyperloom.training.full_batch import FullBatch


class ReceptiveField:
    """The objective of `FullBatch`, with each of a network's `layers` cut to the rows it must give.

    Each layer must ask for its `pools` once, and a node's output must be made of messages alone:
    the layer's input has other rows than its output.
    """

    def __init__(
        self,
        network: nn.Module,
        layers: int,
        features: Matrix,
        hypergraph: Hypergraph,
        split: Split,
    ) -> None:
        like = next(network.parameters())

        def outputs_of(rows: np.ndarray) -> Callable[[], Tensor]:
            stages: list[Pools] = []
            to_edges, to_nodes = pools(hypergraph, like)
            for _ in range(layers):
                outward, edges = _restricted(to_nodes, rows)
                inward, rows = _restricted(to_edges, edges)
                stages.append(Pools(inward, outward))
            x = as_operand(features[rows], like.dtype, like.device)
            return lambda: network(x, reversed(stages))

        def batch(rows: np.ndarray) -> FullBatch:
            rows = np.sort(rows)
            part = split._replace(train=rows, validation=rows).among(rows)._replace(totals=None)
            return FullBatch(network, outputs_of(rows), part)

        self._train, self._validation = batch(split.train), batch(split.validation)

    def gradients(self) -> Iterator[Tensor]:
        return self._train.gradients()

    def validation(self) -> tuple[Tensor, ...] | None:
        return self._validation.validation()


def _restricted(pool: Pool, receivers: np.ndarray) -> tuple[Pool, np.ndarray]:
    """Return the pool of only `receivers`, and the senders that it is to be given."""
    operator, senders = Operator([to_scipy(pool.matrix)]).restricted(receivers)
    degrees = pool.sender_degrees[senders]
    matrix = SparseMatrix.from_scipy(operator.factors[0], degrees.dtype, degrees.device)
    return Pool(matrix, degrees), senders
