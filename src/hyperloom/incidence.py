"""Check what a hypergraph is made from: its members, matrix, weights and ids."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import as_matrix, entry_rows, from_tensor
from hyperloom.errors import InputError, counted

MAX_SIZE = 2**31 - 1
"""The most nodes, hyperedges or memberships: the kernels index with 32 bits."""


def checked_incidence(incidence: Any) -> sp.csr_array:
    matrix = sp.csr_array(as_matrix(incidence, "The incidence matrix", np.float64))
    if max(*matrix.shape, matrix.nnz) > MAX_SIZE:
        raise InputError(f"A hypergraph holds at most {MAX_SIZE:,} nodes, edges and memberships.")
    if (negative := np.flatnonzero(matrix.data < 0)).size:
        first = negative[0]
        raise InputError(
            f"Node {entry_rows(matrix)[first]} has the negative membership {matrix.data[first]} in "
            f"hyperedge {matrix.indices[first]}. Memberships must be 0 or more."
        )
    own = (matrix.data.copy(), matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32))
    matrix = sp.csr_array(own, shape=matrix.shape)
    matrix.eliminate_zeros()
    return frozen_matrix(matrix)


def checked_weights(weights: Any, n_edges: int) -> np.ndarray:
    try:
        values = np.array(1.0 if weights is None else from_tensor(weights), dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError("weights must be one number, or one for each hyperedge.") from None
    if values.ndim == 0:
        values = np.full(n_edges, values)
    if values.shape != (n_edges,):
        given = counted(len(values), "weight") if values.ndim == 1 else f"weights {values.shape}"
        raise InputError(f"Got {given} for {counted(n_edges, 'hyperedge')}. Give one for each.")
    if (bad := np.flatnonzero(~np.isfinite(values) | (values < 0))).size:
        weight = values[bad[0]]
        fault = "NaN" if np.isnan(weight) else "negative" if weight < 0 else "infinite"
        raise InputError(
            f"The weight of hyperedge {bad[0]} is {fault} ({weight}). "
            "Weights must be finite and 0 or more."
        )
    return frozen(values)


def checked_ids(ids: Any, kind: str, count: int, spans: list[slice]) -> np.ndarray | None:
    if ids is None:
        return None
    values = [value.item() if isinstance(value, np.generic) else value for value in as_list(ids)]
    if len(values) != count:
        raise InputError(f"Got {counted(len(values), kind + ' id')} for {counted(count, kind)}.")
    for span in spans:
        if len(set(part := values[span])) < len(part):
            repeated = Counter(part).most_common(1)[0][0]
            raise InputError(f"The {kind} id {repeated!r} is a duplicate. Ids must be unique.")
    return frozen(np.fromiter(values, dtype=object, count=count))


def index_of(values: Any) -> list[Any] | None:
    """Return the index of a pandas Series, unless it is the default one, which names nothing."""
    if not hasattr(values, "iloc"):
        return None
    labels = values.index.tolist()
    return None if values.index.name is None and labels == list(range(len(labels))) else labels


def aligned_weights(weights: Any, edge_ids: np.ndarray | None) -> Any:
    """Put a Series of weights by hyperedge id into the order of the hyperedges."""
    labels = index_of(weights)
    if edge_ids is None or labels is None or set(labels) != set(edge_ids):
        return weights
    return weights.loc[edge_ids.tolist()]


def distinct_members(edge: Any) -> list[Any]:
    if isinstance(edge, str | bytes) or not isinstance(edge, Iterable):
        raise InputError(f"A hyperedge is a list of members, such as ['a', 'b'], not {edge!r}.")
    if isinstance(edge, set | frozenset):
        # A set of strings iterates in another order in every process.
        return sorted(edge, key=repr)
    return list(dict.fromkeys(as_list(edge)))


def rows_of(edges: list[list[Any]], ids: list[Any]) -> list[int]:
    row_of = {node: row for row, node in enumerate(ids)}
    try:
        return [row_of[member] for edge in edges for member in edge]
    except KeyError as error:
        member = error.args[0]
        place = next(position for position, edge in enumerate(edges) if member in edge)
        raise InputError(
            f"Hyperedge {place} holds {member!r}, which is out of range: it is not among the "
            f"{counted(len(ids), 'node')}. Add it to nodes=, or check its spelling and type."
        ) from None


def frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array


def frozen_matrix(matrix: sp.csr_array) -> sp.csr_array:
    for array in (matrix.data, matrix.indices, matrix.indptr):
        frozen(array)
    return matrix


def as_list(values: Any) -> list[Any]:
    # `tolist` turns NumPy's and torch's scalars into Python's, which hash by value.
    return values.tolist() if hasattr(values, "tolist") else list(values)
