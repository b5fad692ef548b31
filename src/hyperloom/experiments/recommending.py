"""Recommending: rank all items outside a user's training set, and look for the test ones."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import hyperloom as hl
from hyperloom.datasets import load_interactions
from hyperloom.experiments.protocol import Experiment, Outcome, Trial
from hyperloom.hypergraph import Hypergraph


def scores_on(test: Hypergraph, recommended: pd.DataFrame) -> dict[str, float]:
    """Return recall and NDCG at 20, over the users who have test items."""
    from hyperloom.learners.recommending.ranking import DEPTH, list_scores

    groups, users = np.full((test.n_nodes, DEPTH), -1), np.flatnonzero(test.node_degrees)
    groups[recommended["id"], recommended["rank"] - 1] = recommended["group"]
    return list_scores(groups[users], test.incidence()[users])


def _trials(name: str) -> dict[str, Trial]:
    from hyperloom.learners.recommending.ranking import DEPTH

    train, test = load_interactions(name)

    def trial(preset: dict[str, Any], seed: int, keywords: Mapping[str, Any]) -> Outcome:
        model = hl.Recommender(random_state=seed).set_params(**preset | dict(keywords))
        start = time.perf_counter()
        recommended = model.fit(hypergraph=train).recommend(k=DEPTH)
        seconds = time.perf_counter() - start
        return Outcome(scores_on(test, recommended)["recall"], seconds)

    return {
        "Recommender": partial(trial, {}),
        "without eigenvectors": partial(trial, {"eigenvectors": 1}),
        "without sharpening": partial(trial, {"sharpness": 0}),
    }


EXPERIMENTS = {
    f"recommend-{name}": Experiment(
        f"Recommender on {title}, given split",
        partial(_trials, name),
        published,
        runs=1,
        score="recall at 20",
    )
    for name, title, published in (
        ("gowalla", "Gowalla", 19.41),
        ("ml-1m", "MovieLens 1M", 27.87),
        ("lastfm", "LastFM", None),
    )
}
