"""Fit clusters, and fit them again from other seeds to see how stable they are."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from sklearn.metrics import adjusted_rand_score

from hyperloom.errors import InputError, counted, notify
from hyperloom.learners.clustering.partition import (
    Candidate,
    Partition,
    choose_count,
    divide,
    indicator,
)
from hyperloom.learners.clustering.vectors import fit_vectors
from hyperloom.learners.embedding import FittedEmbedding
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.progress import tracked
from hyperloom.settings.clusters import ClustererSettings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.interface import NewRows


@dataclass(frozen=True, eq=False)
class FittedClusters:
    """Its prediction is one column: the cluster, or -1 for a row of which nothing is known."""

    vectors: FittedEmbedding
    partition: Partition
    tried: list[Candidate]
    agreements: list[float]
    """The adjusted Rand index between these clusters and those of each other seed."""
    overlaps: np.ndarray
    """For each other seed and each cluster, the Jaccard index with its best match."""

    @property
    def context(self) -> NodeContext:
        return self.vectors.context

    @property
    def stability(self) -> float | None:
        return float(np.mean(self.agreements)) if self.agreements else None

    @property
    def summary(self) -> Summary:
        return Summary(reads_fitted_rows=True)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        known = _known(self.context)[slice(None) if rows is None else rows]
        return self._assigned(self.vectors.outputs(device, rows).embedding, known)

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        z = self.vectors.predict(new, device).embedding
        return self._assigned(z, np.asarray(z.any(axis=1)) | bool(self.context.feature_views))

    def state(self) -> dict[str, Any]:
        return vars(self) | {"vectors": self.vectors.state()}

    @classmethod
    def from_state(cls, state: dict[str, Any], context: NodeContext) -> "FittedClusters":
        parts: dict[str, Any] = {
            "vectors": FittedEmbedding(context, **state["vectors"]),
            "partition": Partition(*state["partition"]),
            "tried": [Candidate(*one) for one in state["tried"]],
        }
        return cls(**state | parts)

    def _assigned(self, z: np.ndarray, known: np.ndarray) -> Outputs:
        if unknown := int((~known).sum()):
            notify(f"{counted(unknown, 'row')} with no features and in no group got cluster -1.")
        return Outputs(np.where(known, self.partition.assign(z), -1)[:, None], z)


def fit_clusters(settings: ClustererSettings, context: NodeContext, run: Run) -> FittedClusters:
    rng, known = np.random.default_rng(run.seed), _known(context)
    count = settings.n_clusters
    tried: list[Candidate] = []
    if (1 if count == "auto" else count) > known.sum():
        raise InputError(
            f"Only {known.sum():,} of the {counted(context.n_rows, 'row')} have features or a "
            f"group, which is too few for n_clusters={count}. Ask for fewer, or add memberships."
        )
    vectors = fit_vectors(settings, context, run.device)
    z = vectors.outputs(run.device).embedding
    if count == "auto":
        title = run.title("Choosing the number of clusters")
        count, tried = choose_count(z, context.structure, settings.max_clusters, rng, title)
        if count > 0.8 * settings.max_clusters:
            notify(f"Chose {count} clusters, and there may be more. Raise max_clusters to see.")
    runs = []
    for seed in tracked(range(settings.n_seeds), run.title("Clustering")):
        if seed:
            z = fit_vectors(settings, context, run.device).outputs(run.device).embedding
        partition = divide(z[known], count, settings.n_init, rng)
        runs.append((partition, partition.assign(z[known])))
    (partition, labels), others = runs[0], [labels for _, labels in runs[1:]]
    if (found := len(partition.centers)) < count:
        notify(
            f"Found {counted(found, 'cluster')}, not {count:,}: the rows differ in no more ways."
        )
    agreements = [float(adjusted_rand_score(labels, other)) for other in others]
    overlaps = np.array([_best_overlaps(labels, other) for other in others]).reshape(-1, found)
    return FittedClusters(vectors, partition, tried, agreements, overlaps)


def _known(context: NodeContext) -> np.ndarray:
    return ~context.structure.isolated() | bool(context.feature_views)


def _best_overlaps(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    shared = (indicator(labels, labels.max() + 1) @ indicator(other, other.max() + 1).T).tocoo()
    shared.data /= np.bincount(labels)[shared.row] + np.bincount(other)[shared.col] - shared.data
    return shared.max(axis=1).toarray().ravel()
