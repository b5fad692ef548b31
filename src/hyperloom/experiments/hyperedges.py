"""Hyperedge prediction by the protocol of AHP (Hwang et al., 2022), and against harder swaps."""

import time
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import hyperloom as hl
from hyperloom import datasets
from hyperloom.experiments.protocol import Experiment, Outcome, Trial
from hyperloom.hypergraph import Hypergraph

_PUBLISHED_KINDS = ("sized", "motif", "clique")
_TITLES = {
    "mean": "Mean of SNS, MNS, CNS and their mix",
    "swapped": "Against swaps",
    "baseline": "Against swaps, by the share of pairs already seen together",
    "new": "Mean, without the test hyperedges that repeat a known one",
    "sized": "SNS",
    "motif": "MNS",
    "clique": "CNS",
}


def split(members: sp.csr_array, rng: np.random.Generator) -> list[sp.csr_array]:
    """Return 60% of the hyperedges, which cover all nodes, and twice 20%."""
    from hyperloom.learners.ranking.examples import greedy_cover

    cover, count = greedy_cover(members), members.shape[0]
    order = np.append(cover, rng.permutation(np.setdiff1d(np.arange(count), cover)))
    return [members[rows] for rows in np.split(order, [int(0.6 * count), int(0.8 * count)])]


def _mean(scores: np.ndarray, kinds: np.ndarray) -> float:
    """Return the mean of the three AUROCs and of that against a third of each kind."""
    from hyperloom.learners.ranking.examples import KINDS
    from hyperloom.learners.ranking.learner import aurocs

    thirds = [np.flatnonzero(kinds == KINDS.index(kind))[::3] for kind in _PUBLISHED_KINDS]
    mix = np.concatenate([np.flatnonzero(kinds == 0), *thirds])
    found, (mixed,) = aurocs(scores, kinds), aurocs(scores[mix], kinds[mix].clip(max=1)).values()
    return float(np.mean([mixed, *(found[kind] for kind in _PUBLISHED_KINDS)]))


def _trials(name: str) -> dict[str, Trial]:
    from hyperloom.learners.ranking.examples import with_negatives
    from hyperloom.learners.ranking.learner import aurocs
    from hyperloom.negatives import Sampler, rows_of

    data = datasets.load(name)
    assert data.hypergraph is not None
    members = data.hypergraph.transposed()[data.hypergraph.edge_degrees > 1]

    @cache  # All variants are scores of the same fit.
    def run(seed: int, keywords: tuple[tuple[str, Any], ...]) -> tuple[dict[str, float], float]:
        rng = np.random.default_rng(seed)
        structure, examples, test = split(members, rng)
        model = hl.HyperedgePredictor(random_state=seed).set_params(**dict(keywords))
        start = time.perf_counter()
        model.fit(data.features, hypergraph=Hypergraph(structure.T), examples=rows_of(examples))
        seconds, known = time.perf_counter() - start, sp.vstack([structure, examples], format="csr")
        lists, kinds = with_negatives(rows_of(test), Sampler(known, rng))
        scores, together = model.predict_proba(lists), (structure.T @ structure).toarray() > 0
        seen = [together[np.ix_(one, one)][np.triu_indices(len(one), 1)].mean() for one in lists]
        repeats = {tuple(edge) for edge in rows_of(known)}
        new = np.array([tuple(one) not in repeats for one in lists])
        more = {
            "mean": _mean(scores, kinds),
            "new": _mean(scores[new], kinds[new]),
            "baseline": aurocs(np.array(seen), kinds)["swapped"],
        }
        return aurocs(scores, kinds) | more, seconds

    def trial(seed: int, keywords: Mapping[str, Any], key: str) -> Outcome:
        scores, seconds = run(seed, tuple(keywords.items()))
        return Outcome(scores[key], seconds)

    return {title: partial(trial, key=key) for key, title in _TITLES.items()}


EXPERIMENTS = {
    f"hyperedges-{name}": Experiment(
        f"Held-out hyperedges of {title} against false ones, 60/20/20",
        partial(_trials, name),
        published,
        runs=5,
        is_table=True,
        score="AUROC",
        block=1,
    )
    for name, title, published in [
        ("cocitation-cora", "co-citation Cora", 83.3),
        ("cocitation-citeseer", "co-citation Citeseer", 86.1),
        ("ndc-classes", "NDC's drug classes", 86.2),
    ]
}
