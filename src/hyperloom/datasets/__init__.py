"""Public data sets, downloaded with checksums into the folder that `HYPERLOOM_DATA` names."""

from collections.abc import Callable
from functools import partial

from hyperloom.datasets import numbers, tags
from hyperloom.datasets.attributed import amgcn
from hyperloom.datasets.citations import hypergcn, planetoid
from hyperloom.datasets.corpora import CORPORA, load_corpus
from hyperloom.datasets.dataset import Dataset, Split, random_split, stratified_split
from hyperloom.datasets.groups import allset, cornell
from hyperloom.datasets.interactions import load_interactions
from hyperloom.datasets.multiview import multiview, read_hgnn_features
from hyperloom.datasets.unlabeled import abcdh, ndc_classes, query
from hyperloom.errors import InputError

__all__ = [
    "CORPORA",
    "NAMES",
    "TASKS",
    "Dataset",
    "Split",
    "load",
    "load_corpus",
    "load_interactions",
    "random_split",
    "read_hgnn_features",
    "stratified_split",
]

_CLASSES: dict[str, Callable[[], Dataset]] = {
    "cora": partial(planetoid, "cora"),
    "citeseer": partial(planetoid, "citeseer"),
    "pubmed": partial(planetoid, "pubmed"),
    "cocitation-cora": partial(hypergcn, "cocitation", "cora"),
    "cocitation-citeseer": partial(hypergcn, "cocitation", "citeseer"),
    "coauthorship-cora": partial(hypergcn, "coauthorship", "cora"),
    "acm": partial(amgcn, "acm"),
    "uai": partial(amgcn, "uai"),
    "blogcatalog": partial(amgcn, "blogcatalog"),
    "flickr": partial(amgcn, "flickr"),
    "amgcn-citeseer": partial(amgcn, "citeseer"),
    "ntu2012": partial(allset, "NTU2012"),
    "mushroom": partial(allset, "Mushroom"),
    "20news-w100": partial(allset, "20newsW100"),
    "zoo": partial(allset, "zoo"),
    "house": partial(cornell, "house-committees"),
    "senate": partial(cornell, "senate-committees"),
    "walmart": partial(cornell, "walmart-trips"),
    "high-school": partial(cornell, "contact-high-school-classes"),
    "primary-school": partial(cornell, "contact-primary-school-classes"),
    "query": query,
    "abcdh-300": abcdh,
    "ndc-classes": ndc_classes,
    "handwritten": partial(multiview, "Handwritten"),
    "msrc": partial(multiview, "MSRC-v5"),
    "bbcsport": partial(multiview, "BBCSport"),
    "wikipedia": partial(multiview, "Wikipedia"),
    "3sources": partial(multiview, "3Sources"),
}
_NUMBERS: dict[str, Callable[[], Dataset]] = {
    "county-income": partial(numbers.county, "income"),
    "county-education": partial(numbers.county, "education"),
    "county-unemployment": partial(numbers.county, "unemployment"),
    "county-election": partial(numbers.county, "election"),
    "twitch": numbers.twitch,
    "anaheim": numbers.anaheim,
}
_TAGS: dict[str, Callable[[], Dataset]] = {
    "humloc": tags.humloc,
    "blogcatalog-tags": tags.blogcatalog,
}
_LOADERS = _CLASSES | _NUMBERS | _TAGS
NAMES = tuple(_LOADERS)
TASKS = {"class": tuple(_CLASSES), "number": tuple(_NUMBERS), "tags": tuple(_TAGS)}
"""The names, by what their labels are."""


def load(name: str) -> Dataset:
    """Return the data set `name`, one of `NAMES`."""
    if name not in _LOADERS:
        raise InputError(f"There is no data set {name!r}. The names are {', '.join(NAMES)}.")
    return _LOADERS[name]()
