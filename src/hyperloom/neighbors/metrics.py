"""The float64 distances that define a search's answer.

Both metrics are squared Euclidean distances, called *gaps* here: between the rows themselves, or
between the rows scaled to length 1, where the gap is ``2 - 2 cos``. A pair's gap depends on nothing
but its two rows.
"""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense, reciprocal, rescaled
from hyperloom.errors import InputError
from hyperloom.parallel import spans

CACHE_ENTRIES = 2**17
"""How many numbers to take through several passes at a time."""


class Rows:
    """Dense or CSR rows under the Euclidean metric."""

    def __init__(self, values: Matrix) -> None:
        self.sparse = sp.issparse(values)
        self.values = values.astype(np.float64, copy=False) if self.sparse else values
        self.count, self.n_features = values.shape
        self._chunk = CACHE_ENTRIES * self.count // max(values.size, 1)
        if values.dtype == np.float64 and values.size and max(values.max(), -values.min()) > 1e150:
            raise InputError("Features beyond 1e150 make distances overflow. Scale them down.")

    @cached_property
    def squares(self) -> np.ndarray:
        """Each row's squared length."""
        chunks = (self.values[span] for span in spans(self.count, self._chunk))
        return np.concatenate([_dots(chunk, chunk) for chunk in chunks])

    @cached_property
    def whole(self) -> bool:
        """Whether these are integers so small that float64 products of them never round."""
        chunks = (self.values[span] for span in spans(self.count, self._chunk))
        entries = (chunk.data if self.sparse else chunk for chunk in chunks)
        return all((part == np.rint(part)).all() for part in entries) and self.squares.max() < 2**50

    @cached_property
    def origin(self) -> np.ndarray:
        """A point amid the rows, whatever the outliers. Products round least around it.

        It is 0 in the columns that are mostly 0, so sparse rows stay sparse when measured from it.
        """
        return np.median(dense(self._vectors(slice(None, None, self.count // 32 + 1))), axis=0)

    def coordinates(
        self, rows: slice | np.ndarray, origin: np.ndarray
    ) -> tuple[Matrix, np.ndarray]:
        """Return vectors v and squares s such that a gap is about ``s_i + s_j - 2 v_i . v_j``."""
        vectors = self._vectors(rows)
        if self.sparse:
            vectors -= sp.csr_array(origin[None])[np.zeros(vectors.shape[0], dtype=int)]
        else:
            vectors -= origin
        return vectors, _dots(vectors, vectors)

    def gaps(self, rows: np.ndarray, other: "Rows", other_rows: np.ndarray) -> np.ndarray:
        """Return the gap of each pair ``(rows[i], other_rows[i])``."""
        gaps = np.empty(len(rows))
        for span in spans(len(rows), min(self._chunk, other._chunk)):
            gaps[span] = self._gaps(rows[span], other, other_rows[span])
        return gaps

    def has_exact_products(self, other: "Rows") -> bool:
        """Whether `gaps_from_products` agrees with `gaps` to the last bit."""
        return self.whole and other.whole

    def gaps_from_products(self, rows: np.ndarray, other: "Rows") -> np.ndarray:
        """Return the gaps from `rows` to every row of `other`, by one matrix product."""
        products = dense(self.values[rows] @ other._transposed)
        return self._from_products(products, self.squares[rows, None], other.squares)

    @property
    def rounding(self) -> float:
        """The most that float64 arithmetic moves a gap, as a share of the two squares."""
        return (self.n_features + 8) * 2.0**-50

    @property
    def noise(self) -> float:
        """The most that it moves a gap beyond that."""
        return 1e-300

    @staticmethod
    def distances(gaps: np.ndarray) -> np.ndarray:
        """Return the metric's own distances."""
        return np.sqrt(gaps)

    @cached_property
    def _transposed(self) -> Matrix:
        return self.values.T.tocsr() if self.sparse else self.values.T.astype(float, copy=False)

    def _vectors(self, rows: slice | np.ndarray) -> Matrix:
        return self.values[rows].astype(np.float64)

    def _gaps(self, rows: np.ndarray, other: "Rows", other_rows: np.ndarray) -> np.ndarray:
        differences = self._vectors(rows) - other.values[other_rows]
        return _dots(differences, differences)

    @staticmethod
    def _from_products(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        products *= -2
        products += left
        products += right
        return products


class Directions(Rows):
    """Rows under the cosine metric. A zero row is at a right angle to every row."""

    def __init__(self, values: Matrix) -> None:
        if values.dtype == np.float64:
            # Fourth powers must stay in range, and a power of two changes no digit.
            largest = np.maximum(dense(values.max(axis=1)), -dense(values.min(axis=1)))
            exponents = np.frexp(largest.ravel())[1].clip(-1000, 1000)
            if (extreme := abs(exponents) > 100).any():
                values = _scaled(values, np.ldexp(1.0, -exponents * extreme))
        super().__init__(values)

    def coordinates(
        self, rows: slice | np.ndarray, origin: np.ndarray
    ) -> tuple[Matrix, np.ndarray]:
        vectors, squares = super().coordinates(rows, origin)
        # As if each zero row had length 1 along an axis of its own.
        return vectors, squares + (self.squares[rows] == 0)

    def has_exact_products(self, other: Rows) -> bool:
        # SciPy adds up a sparse product pair by pair, in column order.
        return self.sparse or super().has_exact_products(other)

    @property
    def noise(self) -> float:
        return 2 * self.rounding

    @staticmethod
    def distances(gaps: np.ndarray) -> np.ndarray:
        return gaps / 2

    def _vectors(self, rows: slice | np.ndarray) -> Matrix:
        return _scaled(self.values[rows], reciprocal(np.sqrt(self.squares[rows])))

    def _gaps(self, rows: np.ndarray, other: Rows, other_rows: np.ndarray) -> np.ndarray:
        products = _dots(self.values[rows], other.values[other_rows])
        return self._from_products(products, self.squares[rows], other.squares[other_rows])

    @staticmethod
    def _from_products(products: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        # With the root taken last, equal angles between rows of integers tie exactly.
        gaps = np.square(products)
        gaps /= np.where(right, right, 1)
        gaps /= np.where(left, left, 1) / 4
        np.copysign(np.sqrt(gaps, out=gaps), products, out=gaps)
        return np.subtract(2, gaps, out=gaps).clip(0, 4, out=gaps)


METRICS = {"euclidean": Rows, "cosine": Directions}


def _dots(left: Matrix, right: Matrix) -> np.ndarray:
    if sp.issparse(left):
        return left.multiply(right) @ np.ones(left.shape[1])
    # Unlike BLAS, this adds up a row in the same order whatever the batch and the thread count.
    return np.multiply(left, right, dtype=np.float64).sum(axis=1)


def _scaled(matrix: Matrix, factors: np.ndarray) -> Matrix:
    return rescaled(matrix, factors) if sp.issparse(matrix) else matrix * factors[:, None]
