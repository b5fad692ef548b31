"""Hold memberships out, to choose the filter's settings and to score the choice."""

from itertools import product
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch

from hyperloom.arrays import entry_rows, ranks_within
from hyperloom.learners.interface import Run
from hyperloom.learners.recommending.filter import GroupFilter, Response
from hyperloom.learners.recommending.ranking import (
    DEPTH,
    Catalog,
    batches,
    hits_of,
    list_scores,
    ndcg,
)
from hyperloom.progress import tracked
from hyperloom.settings.recommender import RecommenderSettings

_GRID: dict[str, tuple[Any, ...]] = {
    "cutoff": (8, 64, 128, 256, 1024),
    "sharpness": (0, 3),
    "boost": (0.05, 0.1, 0.2, 0.5, 1.5),
    "popularity": (0.1, 0.2, 0.3, 0.4, 0.6, 1),
}
_HELD_OUT_SHARE = 0.1
_FEWEST_NODES = 50
"""With fewer, the best settings would be a matter of chance."""
_SHORTLIST, _CHOICE_DEPTH = 150, 40
"""Settings are compared by how they reorder a shortlist. A deeper NDCG is less noisy."""


class HeldOut(NamedTuple):
    """Some `nodes`, the memberships that each of them is to find again, and all the others."""

    nodes: np.ndarray
    wanted: sp.csr_array
    kept: sp.csr_array


def hold_out(
    memberships: sp.csr_array, among: np.ndarray, times: np.ndarray | None, most: int, seed: int
) -> HeldOut:
    """Take a tenth of the memberships of at most `most` nodes: their latest, or else any.

    Each of those nodes loses at least one and keeps at least one.
    """
    rng, rows = np.random.default_rng(seed), entry_rows(memberships)
    entries = rng.permutation(np.flatnonzero(among[memberships.indices]))
    if times is not None:
        entries = entries[np.argsort(-times[entries], kind="stable")]
    counts = np.bincount(rows[entries], minlength=memberships.shape[0])
    nodes = rng.permutation(np.flatnonzero((counts > 0) & (np.diff(memberships.indptr) > 1)))[:most]
    entries = entries[np.isin(rows[entries], nodes)]
    taken = entries[ranks_within(rows[entries]) < _HELD_OUT_SHARE * counts[rows[entries]]]
    held = (memberships.data[taken], (rows[taken], memberships.indices[taken]))
    wanted = sp.csr_array(held, memberships.shape)
    return HeldOut(nodes, wanted[nodes], memberships - wanted)


def given_response(settings: RecommenderSettings) -> Response:
    """Return the user's settings, and the defaults for those that are left to be chosen."""
    given = {name: getattr(settings, name) for name in _GRID}
    return Response(**{name: value for name, value in given.items() if value != "auto"})


def validate(
    held: HeldOut, among: np.ndarray, settings: RecommenderSettings, count: int, run: Run
) -> tuple[Response, dict[str, float]]:
    """Return the best settings, and held-out scores beside those of the most popular groups."""
    lowpass, catalog = GroupFilter.fit(held.kept, count, run.device), Catalog.of(held.kept, among)
    rows, halves = held.kept[held.nodes], np.array_split(np.arange(len(held.nodes)), 2)
    best = given_response(settings)
    choices = [best, best]
    if len(held.nodes) >= _FEWEST_NODES:
        grid = [
            values if getattr(settings, name) == "auto" else (getattr(settings, name),)
            for name, values in _GRID.items()
        ]
        responses = [Response(*values) for values in product(*grid)]
        gains = np.concatenate(
            [
                _gains(lowpass, catalog, rows[span], held.wanted[span], grid, run.device)
                for span in tracked(batches(len(held.nodes), held.kept), run.title("Choosing"))
            ]
        )
        best = responses[gains.mean(axis=0).argmax()]
        # Each half is scored with the other's choice, so that choosing does not flatter it.
        choices = [responses[gains[half].mean(axis=0).argmax()] for half in halves[::-1]]

    found, popular = [], []
    runs = [
        (rows[half[span]], response)
        for half, response in zip(halves, choices, strict=True)
        for span in batches(len(half), held.kept)
    ]
    for joined, response in tracked(runs, run.title("Scoring")):
        scores, reach = lowpass.scores(joined, response, run.device)
        popular.append(catalog.popular(joined, DEPTH).groups)
        filtered = catalog.best(scores, joined, DEPTH).groups
        found.append(np.where(reach[:, None], filtered, popular[-1]))
    baseline = list_scores(np.concatenate(popular), held.wanted)
    return best, {
        "nodes": len(held.nodes),
        "memberships": held.wanted.nnz,
        **list_scores(np.concatenate(found), held.wanted),
        **{f"popularity_{name}": score for name, score in baseline.items()},
    }


def _gains(
    lowpass: GroupFilter,
    catalog: Catalog,
    joined: sp.csr_array,
    wanted: sp.csr_array,
    grid: list[tuple[Any, ...]],
    device: torch.device,
) -> np.ndarray:
    """Return each row's NDCG under each combination of the `grid`."""
    cutoffs, sharpnesses, boosts, powers = grid
    usual, gains = Response(), []
    nears = [lowpass.near(joined, sharpness, device)[0] for sharpness in sharpnesses]
    factors = lowpass.size_factors(usual.popularity, device)
    for cutoff in cutoffs:
        broad = lowpass.broad(joined, cutoff, device)
        rough = torch.add(nears[0], broad, alpha=usual.boost).mul_(factors)
        groups = catalog.best(rough, joined, _SHORTLIST).groups
        places = torch.from_numpy(groups.clip(0)).to(device)
        lift, *bases = (part.gather(1, places).cpu().numpy() for part in (broad, *nears))
        # The axes are sharpness, boost, popularity, row and shortlisted group.
        mixed = (
            np.array(bases)[:, None, None]
            + np.array(boosts, np.float32)[:, None, None, None] * lift
        )
        scores = mixed * lowpass.sizes[groups] ** np.array(powers, np.float32)[:, None, None]
        order = np.where(groups < 0, np.inf, -scores).argsort()[..., :_CHOICE_DEPTH]
        hits = np.take_along_axis(hits_of(groups, wanted)[None, None, None], order, axis=-1)
        gains.append(ndcg(hits, np.diff(wanted.indptr)))
    return np.reshape(gains, (-1, joined.shape[0])).T
