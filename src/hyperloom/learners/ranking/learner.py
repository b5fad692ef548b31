"""Learn to score sets of nodes from known hyperedges, and test that on some that were held out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.metrics import roc_auc_score

from hyperloom.errors import InputError, counted, notify
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.learners.ranking.evidence import Evidence, Nodes, feature_axes
from hyperloom.learners.ranking.examples import (
    KINDS,
    LARGEST,
    Examples,
    affordable,
    rounds,
    small_rows,
    with_negatives,
)
from hyperloom.learners.ranking.scorer import Scorer
from hyperloom.learners.ranking.statistics import SEEN_PAIRS, as_sets
from hyperloom.negatives import Sampler, rows_of
from hyperloom.settings.ranking import HyperedgePredictorSettings
from hyperloom.structure.context import NodeContext

_FEWEST, _FEWEST_TO_TEST, _HELD_OUT_SHARE, _MOST_HELD_OUT = 4, 20, 0.1, 1000

Set = tuple[int, ...]
"""Sorted row positions."""


@dataclass(frozen=True, eq=False)
class FittedRanking:
    """It answers for sets of fitted rows. Its outputs for a single row are only an embedding."""

    context: NodeContext
    ids: np.ndarray
    """The nodes' ids, by which candidates name their members."""
    axes: np.ndarray
    dim: int
    seed: int
    scorer: Scorer
    test: dict[str, Any] | None

    @property
    def summary(self) -> Summary:
        return Summary(reads_fitted_rows=True, n_epochs=self.scorer.best_epoch)

    @cached_property
    def known(self) -> dict[Set, None]:
        return _known(self.context)

    @cached_property
    def evidence(self) -> Evidence:
        members = as_sets([edge for edge in self.known if len(edge) > 1], self.context.n_rows)
        return Evidence.of(members, Nodes.of(self.context, self.axes, self.dim, self.seed))

    def score(self, sets: Sequence[Set]) -> np.ndarray:
        """Return how likely each set is to be real. A known one is, and a single has no pairs."""
        known = np.array([nodes in self.known for nodes in sets], bool)
        single = np.array([len(nodes) == 1 for nodes in sets], bool) & ~known
        scores = known.astype(float)
        if known.any():
            notify(
                f"Gave the score 1 to {counted(known.sum(), 'candidate')} among the known groups."
            )
        if single.any():
            scores[single] = share = np.mean([len(edge) == 1 for edge in self.known])
            notify(
                f"Gave {counted(single.sum(), 'candidate')} of one member the score {share:.2g}, "
                "which is the share of the known groups that have one member."
            )
        new = np.flatnonzero(~known & ~single)
        for block in np.split(new, range(1 << 16, len(new), 1 << 16)) if len(new) else ():
            scores[block] = self.scorer(Examples.of([sets[i] for i in block], self.evidence))
        return scores

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        z = self.evidence.embeddings[-1][slice(None) if rows is None else rows]
        return Outputs(np.empty((len(z), 0)), z)

    def predict(self, new: Any, device: torch.device) -> Outputs:
        raise InputError("This model scores groups of the fitted nodes. Call predict_proba.")

    def state(self) -> dict[str, Any]:
        plain = {name: getattr(self, name) for name in ("ids", "axes", "dim", "seed", "test")}
        return plain | {"scorer": self.scorer.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], context: NodeContext) -> "FittedRanking":
        parts: dict[str, Any] = {"scorer": Scorer.from_state(state["scorer"])}
        return cls(context, **state | parts)


def fit_ranking(
    settings: HyperedgePredictorSettings, context: NodeContext, examples: Sequence[Set], run: Run
) -> FittedRanking:
    # Copies count once, or a held-out hyperedge would be described by its own twin.
    distinct = sorted(edge for edge in {*_known(context), *examples} if len(edge) > 1)
    real = [edge for edge in distinct if len(edge) <= LARGEST]
    if len(real) < _FEWEST:
        raise InputError(
            f"Found {counted(len(real), 'distinct group')} of 2 to {LARGEST} members, and learning "
            f"what a group looks like takes at least {_FEWEST}. Add such groups."
        )
    rng, seed = np.random.default_rng(run.seed), run.seed % 2**32
    members = as_sets(real, context.n_rows)[rng.permutation(len(real))]
    held = min(max(1, round(_HELD_OUT_SHARE * len(real))), affordable(_MOST_HELD_OUT, members))
    n_test = held * (len(real) >= _FEWEST_TO_TEST)
    large = as_sets([edge for edge in distinct if len(edge) > LARGEST], context.n_rows)
    test, members = members[:n_test], sp.vstack([members[n_test:], large], format="csr")
    axes = feature_axes(context, settings.dim)
    nodes, validation = (
        Nodes.of(context, axes, settings.dim, seed),
        np.arange(members.shape[0]) < held,
    )

    title = run.title("Drawing examples")
    drawn = rounds(members, validation, nodes, settings.n_examples, rng, title)
    parts, kinds, validates = zip(*drawn, strict=True)
    is_real = np.concatenate(kinds) == 0
    if is_real.all():
        raise InputError(
            "Nearly every possible group is known, so there are no false ones to learn from."
        )
    joined = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    validation = np.repeat(validates, [len(part) for part in kinds])
    scorer = Scorer.fit(joined, is_real, validation, settings, run)
    scores = _tested(scorer, test, members, nodes, rng) if n_test else None
    return FittedRanking(
        context, context.structure.hypergraph.nodes, axes, settings.dim, seed, scorer, scores
    )


def aurocs(scores: np.ndarray, kinds: np.ndarray) -> dict[str, float]:
    """Return the AUROC of the real sets against each kind of false ones that there is."""
    compared = {KINDS[kind]: np.isin(kinds, [0, kind]) for kind in np.unique(kinds[kinds > 0])}
    return {name: float(roc_auc_score(kinds[m] == 0, scores[m])) for name, m in compared.items()}


def _tested(
    scorer: Scorer,
    test: sp.csr_array,
    members: sp.csr_array,
    nodes: Nodes,
    rng: np.random.Generator,
) -> dict[str, Any]:
    lists, kinds = with_negatives(rows_of(test), Sampler(members[small_rows(members)], rng))
    examples = Examples.of(lists, Evidence.of(members, nodes))
    return {
        "groups": test.shape[0],
        "auc": aurocs(scorer(examples), kinds),
        "baseline_auc": aurocs(examples.statistics[:, SEEN_PAIRS], kinds),
    }


def _known(context: NodeContext) -> dict[Set, None]:
    """Return the distinct hyperedges of the first group, which are those to be predicted."""
    hypergraph = context.structure.hypergraph
    members = hypergraph.transposed()[hypergraph.groups[0].span].sorted_indices()
    return dict.fromkeys(tuple(edge.tolist()) for edge in rows_of(members) if len(edge))
