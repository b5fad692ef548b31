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
