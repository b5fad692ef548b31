"""The attributed graphs of AM-GCN (Wang et al., 2020)."""

from itertools import islice
from typing import IO
from zipfile import ZipFile

import numpy as np
import scipy.sparse as sp

from hyperloom.datasets.dataset import Dataset, Split, linked
from hyperloom.datasets.download import fetch

_VALIDATION_NODES = 500
_LINES_AT_ONCE = 256


def amgcn(name: str) -> Dataset:
    """Return a graph, as closed neighbourhoods, with the published split of 20 labels a class.

    That split has no validation part, so 500 of the nodes outside it are drawn, always the same.

    Parameters
    ----------
    name : {"acm", "blogcatalog", "citeseer", "flickr", "uai"}
    """
    folder = "BlogCatalog" if name == "blogcatalog" else name
    links_file = "acm_PAP.edge" if name == "acm" else f"{folder}.edge"
    with ZipFile(fetch(f"amgcn/{folder}.zip")) as archive:
        labels, links, train, test = (
            np.loadtxt(archive.read(f"{folder}/{file}").splitlines(), dtype=np.int64)
            for file in (f"{folder}.label", links_file, "train20.txt", "test20.txt")
        )
        with archive.open(f"{folder}/{folder}.feature") as lines:
            features = _sparse_rows(lines)
    n_nodes = len(labels)
    others = np.setdiff1d(np.arange(n_nodes), np.concatenate([train, test]))
    validation = np.random.default_rng(0).permutation(others)[:_VALIDATION_NODES]
    split = Split(np.sort(train), np.sort(validation), np.sort(test))
    return Dataset(features, labels, linked(links, n_nodes), split)


def _sparse_rows(lines: IO[bytes]) -> sp.csr_array:
    """Read a dense matrix a block at a time: whole, Flickr's would take 365 MB."""
    blocks = []
    while block := list(islice(lines, _LINES_AT_ONCE)):
        blocks.append(sp.csr_array(np.loadtxt(block, dtype=np.float32, ndmin=2)))
    return sp.vstack(blocks, format="csr")
