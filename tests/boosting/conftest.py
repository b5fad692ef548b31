import numpy as np
import pytest
import scipy.sparse as sp

from hyperloom.boosting import Category, Describer, Fold, Labels, Memberships

N_ROWS, N_TRAIN = 400, 300


class World:
    """Rows in communities, with one family of each kind. The last row is in no hyperedge."""

    def __init__(self):
        rng = np.random.default_rng(0)
        self.community, shift = rng.integers(8, size=N_ROWS), rng.integers(3, size=N_ROWS)
        self.columns = rng.normal(size=(N_ROWS, 3))
        together = self.community[:, None] == self.community
        links = np.triu(rng.random(together.shape) < np.where(together, 0.1, 0.002), 1)
        links[:, -1] = False
        groups = (self.community[:, None] == np.arange(64) % 8) & (rng.random((N_ROWS, 64)) < 0.2)
        self.families = [Category(shift, 3), Category(rng.integers(5, size=N_ROWS), 5)]
        for category in self.families:
            category.codes[-1] = -1
        matrices = [
            ("groups", groups * rng.uniform(0.5, 2, groups.shape)),
            ("graph", links + links.T + np.eye(N_ROWS)),
            ("neighbors", 1.0 * (rng.random(together.shape) < 0.01)),
        ]
        for _, matrix in matrices:
            matrix[-1] = 0
        self.families += [Memberships(kind, sp.csr_array(matrix)) for kind, matrix in matrices]
        self.describer, self.rows = Describer.fit(self.columns, self.families)
        self.train, self.test = np.arange(N_TRAIN), np.arange(N_TRAIN, N_ROWS)
        self.folds = [Fold(self.train[self.train % 3 != i], self.train[i::3]) for i in range(3)]

    def labels(self, task, weights=None):
        has = self.community[:, None] == np.arange(8)
        loss, values = {
            "number": ("squared", 1e6 + (self.community + self.columns[:, 0])[:, None]),
            "two classes": ("softmax", np.eye(2)[self.community % 2]),
            "classes": ("softmax", 1.0 * has),
            "tags": ("logistic", 1.0 * (has | np.roll(has, 1, axis=1))),
        }[task]
        return Labels(values, loss, self.train, self.folds, weights)


@pytest.fixture(scope="package")
def world():
    return World()
