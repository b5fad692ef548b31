"""The graphs of Zhao et al. (2023), whose labels are a 0/1 matrix with one column for each tag.

Their splits were published as torch pickles, which are not downloaded. A copy in JSON is used if it
lies beside the data: ``split.pt`` becomes ``split.converted.json``, with the same index lists.
"""

import json

import numpy as np
import pandas as pd
from scipy.io import loadmat

from hyperloom import build
from hyperloom.datasets.dataset import Dataset, Split, linked, random_split
from hyperloom.datasets.download import data_home, fetch
from hyperloom.errors import InputError, notify

_HUMLOC_TEST_START = 1862


def humloc() -> Dataset:
    """Return interacting human proteins, tagged with where in the cell they are found."""
    features, labels = (
        np.loadtxt(fetch(f"multilabel/humloc/{name}.csv"), np.float32, delimiter=",")
        for name in ("features", "labels")
    )
    links = pd.read_csv(fetch("multilabel/humloc/edge_list.csv"), usecols=[0, 1]).to_numpy(np.int64)
    drawn = random_split(labels[:_HUMLOC_TEST_START], 0.9, 0.1, seed=0)
    split = _published(
        "humloc/split", drawn._replace(test=np.arange(_HUMLOC_TEST_START, len(labels)))
    )
    return Dataset(features, labels.astype(np.int8), linked(links, len(labels)), split)


def blogcatalog() -> Dataset:
    """Return bloggers without features, tagged with their interests, and three splits."""
    content = loadmat(fetch("multilabel/blogcatalog/blogcatalog.mat"))
    labels = content["group"].toarray().astype(np.int8)
    first, *others = (
        _published(f"blogcatalog/split_{number}", random_split(labels, 0.6, 0.2, seed=number))
        for number in range(3)
    )
    return Dataset(None, labels, build.neighborhoods(content["network"]), first, tuple(others))


def _published(name: str, drawn: Split) -> Split:
    """Return the authors' split if its copy is there, and else `drawn`."""
    path = data_home() / f"multilabel/{name}.converted.json"
    if not path.exists():
        notify(f"{path} is not there, so a split of the same proportions as the authors' is drawn.")
        return drawn
    try:
        lists = json.loads(path.read_bytes())
        split = Split(*(np.sort(lists[f"{part}_mask"]) for part in ("train", "val", "test")))
        if not np.array_equal(np.sort(np.concatenate(split)), np.arange(sum(map(len, drawn)))):
            raise ValueError("a row is missing or repeated")
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} must list every row once, under train_mask, val_mask or test_mask ({error})."
        ) from None
    return split
