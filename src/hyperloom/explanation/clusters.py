"""Name each cluster by what sets its rows apart from the others."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hyperloom.arrays import Matrix, dense, reciprocal
from hyperloom.explanation.cells import cell, plain
from hyperloom.features import Views
from hyperloom.learners.clustering.partition import indicator
from hyperloom.model import Model

_LISTED, _IN_NAME, _WEAKEST = 5, 3, 0.1


class Trait(NamedTuple):
    """A group, word or column value, and its correlation with being in the cluster."""

    name: str
    correlation: float


class Cluster(NamedTuple):
    """One cluster in words. Each list starts with its most telling entry."""

    cluster: int
    name: str
    size: int
    stability: float | None
    """Its mean Jaccard index with its best match among the clusters of other seeds."""
    groups: list[Trait]
    features: list[Trait]
    typical: list[Any]
    """The ids of the rows nearest to its centre."""

    def as_dict(self) -> dict[str, Any]:
        """Return plain values, as ``metrics.json`` has them."""
        return self._asdict() | {
            "groups": [trait._asdict() for trait in self.groups],
            "features": [trait._asdict() for trait in self.features],
        }


def describe_clusters(model: Model) -> list[Cluster]:
    fitted: Any = model.fitted
    centers, (labels, z) = fitted.partition.centers, model.rows.outputs[:2]
    members, views = indicator(labels[:, 0], len(centers)), model.context.views
    hypergraph, given = model.context.structure.hypergraph, model.context.structure.given_groups
    groups: list[list[Trait]] = [[] for _ in centers]
    features: list[list[Trait]] = [[] for _ in centers]
    for group in (group for group in given if not group.graph):
        incidence = (hypergraph.incidence()[:, group.span] > 0).astype(np.float32)
        for cluster, column, correlation, _ in _telling(members, incidence, False):
            name = str(hypergraph.edges[group.span][column])
            name = f"{group.name}: " * (len(given) > 1 or name.isdecimal()) + name
            groups[cluster].append(Trait(name, correlation))
    for view, matrix in views.matrices.items():
        if any(hasattr(c.featurizer, "encoder") for c in views.encoders[view].columns or []):
            continue  # The coordinates of a pretrained model have no names.
        # Only a measurement is telling when it is low. An absent word or category is not.
        measured = not sp.issparse(matrix) and np.array(
            [views.encoders[view].describe(j)[1] is None for j in range(matrix.shape[1])]
        )
        for cluster, column, correlation, mean in _telling(members, matrix, measured):
            name = cell(views, [view], column).name
            if np.broadcast_to(measured, matrix.shape[1])[column]:
                name += _level(views, view, column, correlation, mean)
            features[cluster].append(Trait(name, correlation))

    described = []
    for cluster, rows in enumerate(np.split(members.indices, members.indptr[1:-1])):
        nearest = rows[np.argsort(-(z[rows] @ centers[cluster]), kind="stable")[:_LISTED]]
        typical = [plain(node) for node in model.rows.ids[nearest]]
        traits = [_strongest(found[cluster]) for found in (groups, features)]
        name = ", ".join(trait.name for trait in _strongest(traits[0] + traits[1])[:_IN_NAME])
        name = name or "like " + ", ".join(map(str, typical[:_IN_NAME]))
        stability = float(fitted.overlaps[:, cluster].mean()) if fitted.agreements else None
        described.append(
            Cluster(cluster, name, len(rows), stability, traits[0], traits[1], typical)
        )
    return described


def _telling(members: sp.csr_array, x: Matrix, both_ways: Any) -> Iterator[tuple[Any, ...]]:
    """Yield each cluster with its most correlated columns of `x`, and its mean in those."""
    overall = x.sum(axis=0, dtype=float) / x.shape[0]
    variance = (x * x).sum(axis=0, dtype=float) / x.shape[0] - overall**2
    scale, sums = reciprocal(np.sqrt(variance * (variance > 1e-6 * overall**2))), members @ x
    for cluster, size in enumerate(np.diff(members.indptr).tolist()):
        mean = dense(sums[[cluster]])[0] / size
        correlation = (mean - overall) * scale * (size / max(1, x.shape[0] - size)) ** 0.5
        strength = np.where(both_ways, np.abs(correlation), correlation)
        strong = np.flatnonzero(strength >= _WEAKEST)
        for column in strong[np.argsort(-strength[strong], kind="stable")[:_LISTED]].tolist():
            yield cluster, column, round(float(correlation[column]), 3), float(mean[column])


def _level(views: Views, view: str, column: int, correlation: float, mean: float) -> str:
    value = views.encoders[view].describe(column, mean)[1]
    if isinstance(value, int | float):
        value = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return (" high" if correlation > 0 else " low") + f" (about {value})" * (value is not None)


def _strongest(traits: list[Trait]) -> list[Trait]:
    return sorted(traits, key=lambda trait: -abs(trait.correlation))[:_LISTED]
