"""The formats that number nodes from 1: hMETIS (Karypis and Kumar, 1998) and Matrix Market."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.io
import scipy.sparse as sp

from hyperloom.errors import InputError, counted, notify
from hyperloom.io.cells import Cells, as_text, matching
from hyperloom.io.files import read_text
from hyperloom.io.hypergraphs.records import Records, numbers_of
from hyperloom.io.limits import check_declared_count

_WHOLE = "[0-9]{1,18}"
_REAL = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?"
HMETIS_HEADER = rf"{_WHOLE}\s+{_WHOLE}(?:\s+0?[01]?[01])?"
_BANNER = (
    r"%%MatrixMarket (?i:matrix (coordinate|array) (real|double|integer|pattern) "
    r"(general|symmetric|skew-symmetric))"
)


@dataclass
class _Lines:
    """Trimmed lines that know where they stand in the file."""

    name: str
    text: Cells
    numbers: np.ndarray

    @classmethod
    def of(cls, text: str, name: str) -> "_Lines":
        """Return the lines that are neither empty nor a comment."""
        lines = pc.utf8_trim_whitespace(pa.array(text.splitlines(), pa.large_string()))
        kept = ~matching(lines, "(?:%.*)?")
        if not kept.any():
            raise InputError(f"{name} is empty. Export it again.")
        return cls(name, lines.filter(kept), np.flatnonzero(kept) + 1)

    def __getitem__(self, span: slice) -> "_Lines":
        return _Lines(self.name, self.text[span], self.numbers[span])

    def __len__(self) -> int:
        return len(self.numbers)

    def fault(self, row: int, cause: str) -> InputError:
        line = self.text[int(row)].as_py()
        return InputError(f"{self.name}, line {self.numbers[row]} is {line[:60]!r}, {cause}.")

    def expect(self, pattern: str, what: str) -> None:
        if not (fits := matching(self.text, pattern)).all():
            raise self.fault(int(fits.argmin()), f"but must hold {what}")

    def values(self, pattern: str, what: str) -> tuple[np.ndarray, np.ndarray]:
        """Return all the numbers of lines that match `pattern`, and the line of each."""
        self.expect(pattern, what)
        words = pc.ascii_split_whitespace(self.text)
        values = np.asarray(pc.cast(words.flatten(), pa.float64()))
        rows = np.asarray(pc.list_parent_indices(words))
        if (infinite := np.isinf(values)).any():
            raise self.fault(rows[infinite.argmax()], "but numbers must be finite")
        return values, rows


def read_hmetis(path: Path, encoding: str | None) -> Records:
    text, repairs = read_text(path, encoding)
    lines = _Lines.of(text, path.name)
    lines[:1].expect(
        HMETIS_HEADER,
        "the numbers of hyperedges and of nodes, and for weights 1, 10 or 11",
    )
    n_edges, n_nodes, mode = [*map(int, lines.text[0].as_py().split()), 0][:3]
    edges_weighed, nodes_weighed = mode % 10 == 1, mode >= 10
    if len(lines) - 1 != (promised := n_edges + n_nodes * nodes_weighed):
        raise lines.fault(
            0,
            f"which claims {counted(promised, 'more line')}, but the file has {len(lines) - 1:,}. "
            "Correct the header (hyperedges, nodes, weight mode), or copy the file again",
        )
    edge_lines, weights = lines[1 : n_edges + 1], {}
    members, columns = edge_lines.values(
        rf"{_REAL if edges_weighed else _WHOLE}(?:\s+{_WHOLE})*",
        "a weight of 0 or more, then " * edges_weighed + "node numbers with spaces between them",
    )
    if edges_weighed:
        first = np.diff(columns, prepend=-1) > 0
        weights["hyperedge"], members, columns = members[first], members[~first], columns[~first]
    if nodes_weighed:
        weights["node"], _ = lines[n_edges + 1 :].values(_REAL, "a node's weight, 0 or more")
    check_declared_count(path.name, n_nodes, "nodes", len(members) + n_nodes * nodes_weighed)
    if (outside := (members < 1) | (members > n_nodes)).any():
        raise edge_lines.fault(
            columns[outside.argmax()],
            f"but node {members[outside.argmax()]:.0f} is out of range. "
            f"hMETIS numbers the nodes from 1, and the header counts {n_nodes:,}",
        )
    nodes, edges, rows = range(1, n_nodes + 1), range(1, n_edges + 1), members.astype(int) - 1
    return Records(path.name, nodes, edges, rows, columns, weights, repairs=repairs)


def write_hmetis(records: Records, path: Path) -> None:
    matrix, node_order, edge_order = _numbered(records)
    by_edge = matrix.T.tocsr()
    filled = np.diff(by_edge.indptr) > 0
    members = pa.LargeListArray.from_arrays(by_edge.indptr, pc.cast(by_edge.indices + 1, "string"))
    lines = pc.binary_join(members, " ").filter(filled).to_pylist()
    header, mode = [len(lines), len(node_order)], 0
    edge_weights = records.magnitudes("hyperedge")[edge_order][filled]
    node_weights = records.magnitudes("node")[node_order]
    if (edge_weights != 1).any():
        weights = as_text(pa.array(edge_weights)).to_pylist()
        lines, mode = list(map(" ".join, zip(weights, lines, strict=True))), 1
    if (node_weights != 1).any():
        lines, mode = lines + as_text(pa.array(node_weights)).to_pylist(), mode + 10
    if (edge_weights % 1).any() or (node_weights % 1).any():
        notify(
            f"{path.name} has fractional weights. hyperloom reads them back, but hMETIS defines "
            "only whole ones, so scale them for other programs."
        )
    first = " ".join(map(str, [*header, mode] if mode else header))
    path.write_text("\n".join([first, *lines, ""]), "ascii", newline="\n")


def read_matrix_market(path: Path, encoding: str | None) -> Records:
    """Read an incidence matrix: a row for each node and a column for each hyperedge."""
    text, repairs = read_text(path, encoding)
    lines, banner = _Lines.of(text, path.name), " ".join(text.split(maxsplit=5)[:5])
    if not re.fullmatch(_BANNER, banner):
        raise InputError(
            f"{path.name} starts with {banner[:60]!r}, but needs a line such as "
            "'%%MatrixMarket matrix coordinate real general'. Values cannot be complex."
        )
    words = banner.lower().split()
    sparse = "coordinate" in words
    lines[:1].expect(
        r"\s+".join([_WHOLE] * (2 + sparse)),
        "the numbers of rows, columns and entries" if sparse else "the numbers of rows and columns",
    )
    n_nodes, n_edges, *stated = map(int, lines.text[0].as_py().split())
    if "general" not in words and n_nodes != n_edges:
        raise lines.fault(0, "but only a general matrix may have more rows than columns, or fewer")
    triangle = n_nodes * (n_nodes + (-1 if "skew-symmetric" in words else 1)) // 2
    promised = stated[0] if sparse else n_nodes * n_edges if "general" in words else triangle
    if promised != len(lines) - 1:
        raise lines.fault(
            0,
            f"which claims {counted(promised, 'entry', 'entries')}, but the file has "
            f"{len(lines) - 1:,}. Correct the header, or copy the file again",
        )
    check_declared_count(path.name, n_nodes, "nodes", promised)
    check_declared_count(path.name, n_edges, "hyperedges", promised)
    # SciPy stops reading a line where it stops understanding it: 0,5 would be 0.
    fields = {"a row": _WHOLE, "a column": _WHOLE} if sparse else {}
    if "integer" in words:
        fields["a whole number"] = f"-?{_WHOLE}"
    elif "pattern" not in words:
        fields["a number such as 0.5"] = f"-?{_REAL}"
    lines[1:].expect(r"\s+".join(fields.values()), ", ".join(fields) + " and no more")
    try:
        source = "\n".join([banner, *lines.text.to_pylist(), ""]).encode()
        matrix = sp.coo_array(
            scipy.io.mmread(io.BytesIO(source)) if promised else (n_nodes, n_edges)
        )
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path.name} cannot be read as Matrix Market ({error} Comments are not counted). "
            "Check its first line, and number the rows and columns from 1."
        ) from None
    if np.isinf(matrix.data).any():
        raise InputError(f"{path.name} holds an infinite value. Write finite numbers.")
    nodes, edges = range(1, n_nodes + 1), range(1, n_edges + 1)
    weights = {"membership": matrix.data.astype(float)} if (matrix.data != 1).any() else {}
    return Records(path.name, nodes, edges, matrix.row, matrix.col, weights, repairs=repairs)


def write_matrix_market(records: Records, path: Path) -> None:
    with path.open("wb") as file:
        scipy.io.mmwrite(
            file, _numbered(records)[0], " Rows are nodes, columns hyperedges.", symmetry="general"
        )


def _numbered(records: Records) -> tuple[sp.csr_array, np.ndarray, np.ndarray]:
    """Return the incidence matrix with the orders of its rows and columns.

    Ids that are the numbers from 1 keep their numbers, and others are numbered as they stand.
    """
    rows, columns = (
        np.arange(len(ids)) if (numbers := numbers_of(ids)) is None else numbers.argsort()
        for ids in (records.nodes, records.edges)
    )
    return records.incidence()[rows][:, columns], rows, columns
