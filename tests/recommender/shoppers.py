"""Customers of four tastes, who mostly buy from their own quarter of the products."""

import numpy as np
import pandas as pd

import hyperloom as hl

N, PRODUCTS = 240, 120
_rng = np.random.default_rng(0)
TASTE, AISLE = np.arange(N) % 4, np.arange(PRODUCTS) % 4
H = (_rng.random((N, PRODUCTS)) < np.where(TASTE[:, None] == AISLE, 0.3, 0.01)).astype(float)
IDS, NAMES = [f"{row:03}" for row in range(N)], [f"p{column}" for column in range(PRODUCTS)]
TABLE = pd.DataFrame(4 * np.eye(4)[TASTE] + _rng.normal(size=(N, 4)), IDS, list("abcd"))
BOUGHT = hl.Hypergraph(H, nodes=IDS, edges=NAMES)
PAIRS = pd.DataFrame(
    [(IDS[row], NAMES[column]) for row, column in zip(*H.nonzero(), strict=True)],
    columns=["customer", "product"],
)


def aisles(recommended):
    return recommended["group"].str[1:].astype(int) % 4
