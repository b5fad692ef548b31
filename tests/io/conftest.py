import os
from pathlib import Path

import pytest

from hyperloom.io.tables import read_table


@pytest.fixture
def saved(tmp_path):
    """Write text or bytes to a file and return its path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def table_of(saved):
    return lambda content, name="data.csv": read_table(saved(content, name))


@pytest.fixture
def shared(real_data):
    """The folder of real data sets."""
    return Path(os.environ["HYPERLOOM_DATA"])


@pytest.fixture(scope="session")
def content():
    """Return a hypergraph as sets and dicts by id, whatever its order."""

    def by_id(hypergraph, key=lambda one: one):
        nodes, edges = ([key(one) for one in ids] for ids in (hypergraph.nodes, hypergraph.edges))
        matrix = hypergraph.incidence().tocoo()
        entries = zip(matrix.row, matrix.col, matrix.data, strict=True)
        memberships = {(nodes[row], edges[column]): weight for row, column, weight in entries}
        return set(nodes), dict(zip(edges, hypergraph.edge_weights, strict=True)), memberships

    return by_id
