"""The unit vectors that are clustered: features and eigenvectors, spread over the hypergraph."""

from copy import copy
from functools import partial
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F

from hyperloom.data import Data
from hyperloom.learners.contexts import fusion, usual_k
from hyperloom.learners.embedding import FittedEmbedding, unlabeled_views, with_built_weight
from hyperloom.ops.primitives import as_operand
from hyperloom.settings.clusters import ClustererSettings
from hyperloom.spectral import spread
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import FittedHypergraph
from hyperloom.training.coordinates import diffusion_map, principal_axes

_NEIGHBORS, _WIDE = 7, 100


def cluster_context(data: Data, settings: ClustererSettings, seed: int) -> NodeContext:
    """The user's hyperedges, and those of each view's nearest neighbours."""
    views, settings = unlabeled_views(data, settings), copy(settings)
    if settings.k == "auto":
        settings.k = min(_NEIGHBORS, usual_k(data.n_rows), data.n_rows)
    if settings.metric == "auto":
        wide = all(matrix.shape[1] >= _WIDE for matrix in views.matrices.values())
        settings.metric = "cosine" if wide else "euclidean"
    context = fusion(data, views, settings, seed, always_builds=True).context(None)
    structure = cast(FittedHypergraph, context.structure)
    return context.over(with_built_weight(structure, settings.neighbor_weight))


def fit_vectors(
    settings: ClustererSettings, context: NodeContext, device: torch.device
) -> FittedEmbedding:
    """Spread the features' directions. Eigenvectors take the columns that features leave free."""
    structure, dim = context.structure, settings.dim
    smoothing = partial(spread, hypergraph=structure.operator, alpha=settings.alpha, tol=1e-3)
    axes, origin = torch.zeros(0, 0), torch.zeros(0)
    seeds = torch.zeros(context.n_rows, 0, device=device)
    if context.feature_views:
        x = as_operand(context.features(), device=device)
        axes = principal_axes(x, partial(smoothing, tol=0.1), min(dim, x.shape[1]), device)
        # Seen from beside the rows, on one more axis, near and far still differ in direction.
        axes = F.pad(axes, (0, 1))
        seeds = x @ axes
        origin = seeds.mean(dim=0)
        origin[-1] = (seeds - origin).square().mean().sqrt().clamp(min=1e-6)
        seeds = F.normalize(seeds - origin)
    if (spare := dim - seeds.shape[1]) > 0 and structure.given_groups:
        coordinates = F.normalize(diffusion_map(structure.hypergraph, spare, device))
        seeds = torch.cat([seeds, (spare / dim) ** 0.5 * coordinates], dim=1)
    z = smoothing(seeds)
    center = F.normalize(z).mean(dim=0)
    arrays = {"axes": axes, "spread": z, "center": center, "origin": origin}
    parts: dict[str, Any] = {name: part.cpu().numpy() for name, part in arrays.items()}
    return FittedEmbedding(
        context, settings.alpha, rotation=np.eye(z.shape[1]), refiner={}, losses=[], **parts
    )
