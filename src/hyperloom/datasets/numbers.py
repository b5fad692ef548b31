"""The regression sets of Jia and Benson (2020), whose labels are numbers."""

import json

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import MultiLabelBinarizer

from hyperloom.datasets.dataset import Dataset, linked
from hyperloom.datasets.download import fetch
from hyperloom.hypergraph import Hypergraph


def county(target: str) -> Dataset:
    """Return the US counties of 2012, linked where they border, with six columns and a seventh.

    As in the paper, a missing value is its column's mean, in the target too.

    Parameters
    ----------
    target : {"income", "education", "unemployment", "election"}
    """

    def table(name: str) -> pd.DataFrame:
        path = fetch(f"regress/us-county/{name}.csv")
        return pd.read_csv(path, index_col=0, thousands=",", encoding="latin-1")

    path = fetch("regress/us-county/adjacency.txt")
    borders = pd.read_csv(path, sep="\t", header=None, usecols=[1, 3], encoding="latin-1")
    codes, links = np.unique(borders.ffill().to_numpy(np.int64), return_inverse=True)
    people, votes = table("population"), table("election")
    columns = pd.DataFrame(
        {
            "income": table("income")["MedianIncome2012"],
            "migration": people["R_NET_MIG_2012"],
            "births": people["R_birth_2012"],
            "deaths": people["R_death_2012"],
            "education": table("education")["BachelorRate2012"],
            "unemployment": table("unemployment")["Unemployment_rate_2012"],
            "election": (votes.gop_2012 - votes.dem_2012) / (votes.gop_2012 + votes.dem_2012),
        },
        index=codes,
    )
    columns = columns.fillna(columns.mean())
    labels = columns.pop(target).to_numpy(copy=True)
    return Dataset(columns.to_numpy(np.float32), labels, linked(links, len(codes)))


def twitch() -> Dataset:
    """Return the friendships of Portuguese-speaking streamers, labelled with log(1 + views)."""
    stem = "regress/twitch-ptbr/musae_PTBR"
    views = pd.read_csv(fetch(f"{stem}_target.csv")).sort_values("new_id")["views"].to_numpy()
    traits = json.loads(fetch(f"{stem}_features.json").read_bytes())
    features = MultiLabelBinarizer(sparse_output=True).fit_transform(
        [traits[str(node)] for node in range(len(views))]
    )
    links = pd.read_csv(fetch(f"{stem}_edges.csv")).to_numpy()
    return Dataset(
        sp.csr_array(features, dtype=np.float32), np.log1p(views), linked(links, len(views))
    )


def anaheim() -> Dataset:
    """Return road links, labelled with their traffic. A hyperedge holds the links of a junction."""

    def records(part: str, columns: list[int]) -> np.ndarray:
        path = fetch(f"regress/anaheim/Anaheim_{part}.tntp")
        return np.loadtxt(path, comments=["<", "~"], usecols=columns)

    # Both files list the links in the same order.
    ends, features = np.hsplit(records("net", [0, 1, 2, 3, 4, 7]), [2])
    junctions = ends.astype(np.int64).ravel() - 1
    incidence = sp.csr_array((np.ones(ends.size), (np.arange(ends.size) // 2, junctions)))
    return Dataset(features.astype(np.float32), records("flow", [3]), Hypergraph(incidence))
