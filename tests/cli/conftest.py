import numpy as np
import pandas as pd
import pytest
from reference import communities
from typer.testing import CliRunner

from hyperloom.cli.app import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, status=0):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture
def shop(tmp_path):
    """Write 150 customers and 30 new ones, with purchases and friends. Return their segments."""
    X, y, H = communities(180, separation=1.5)
    ids = np.array([f"{row:03}" for row in range(180)])
    segments = pd.Series(np.array(["budget", "family", "luxury"])[y], ids)
    table = pd.DataFrame({"id": ids, "age": 40 + 10 * X[:, 0], "spend": X[:, 1], "visits": X[:, 2]})
    table["city"] = np.array(["Oslo", "Rome"])[np.arange(180) % 2]
    table["club"] = H.argmax(axis=1)
    table.loc[5, "age"] = np.nan
    table[:150].assign(segment=segments[:150].where(np.arange(150) % 2 == 0).to_numpy()).to_csv(
        tmp_path / "customers.csv", index=False
    )
    table[150:].to_csv(tmp_path / "new-customers.csv", index=False)

    rows, products = H.nonzero()
    purchases = pd.DataFrame({"id": ids[rows], "product": [f"p{product}" for product in products]})
    source, target = np.tril(H @ H[:150].T >= 2, -1).nonzero()
    friends = pd.DataFrame({"source": ids[source], "target": ids[target]})
    for name, frame, row in (("purchases", purchases, rows), ("friends", friends, source)):
        frame[row < 150].to_csv(tmp_path / f"{name}.csv", index=False)
        frame[row >= 150].to_csv(tmp_path / f"new-{name}.csv", index=False)
    return segments
