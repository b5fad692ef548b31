"""Vectors for nodes, without labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
import torch
import torch.nn.functional as F
from scipy.stats import special_ortho_group
from sklearn.preprocessing import normalize
from torch import Tensor

from hyperloom.arrays import reciprocal
from hyperloom.data import Data
from hyperloom.errors import counted, notify
from hyperloom.features import Views
from hyperloom.learners.contexts import fusion
from hyperloom.learners.interface import Outputs, Run, Summary
from hyperloom.nn.refiner import Refiner
from hyperloom.nn.weights import weights_of, with_weights
from hyperloom.ops.primitives import as_operand
from hyperloom.settings.nodes import EmbedderSettings
from hyperloom.spectral import spread
from hyperloom.structure.context import NodeContext
from hyperloom.structure.hypergraph import FittedHypergraph, typical_degree
from hyperloom.structure.interface import NewRows
from hyperloom.training.contrast import WalkContrast
from hyperloom.training.coordinates import diffusion_map, principal_axes
from hyperloom.training.loop import History, Schedule, train

_ROWS_AT_ONCE = 1 << 14


def unlabeled_views(data: Data, settings: Any) -> Views:
    """Encode the views for a model without labels."""
    views = Views.fit(data.views, settings.scale, settings.columns, settings.encoders)
    return _favoring_rare_counts(views, data) if settings.scale not in (False, "sum") else views


def embedding_context(data: Data, settings: EmbedderSettings, seed: int) -> NodeContext:
    """The user's hyperedges and those of nearest neighbours, weighed without labels."""
    views = unlabeled_views(data, settings)
    context = fusion(data, views, settings, seed, always_builds=True).context(None)
    structure = with_built_weight(
        cast(FittedHypergraph, context.structure), settings.neighbor_weight
    )
    if isolated := context.n_isolated:
        fate = "embedded from their own features" if context.feature_views else "given zeros"
        notify(f"{counted(isolated, 'isolated node')}, in no hyperedge: {fate}.")
    if empty := len(structure.hypergraph.empty_edges):
        notify(f"{counted(empty, 'empty hyperedge')}: given zeros.")
    return context.over(structure)


def fit_embedding(settings: EmbedderSettings, context: NodeContext, run: Run) -> "FittedEmbedding":
    axes, z = _spread(settings, context, run.device)
    center = F.normalize(z).mean(dim=0).cpu().numpy()
    # On principal axes, a user's StandardScaler would blow the last ones up into noise.
    rotation = special_ortho_group.rvs(settings.dim, random_state=np.random.default_rng(run.seed))
    fitted = FittedEmbedding(
        context, settings.alpha, axes, z.cpu().numpy(), center, rotation, {}, []
    )
    if settings.method == "spectral" or context.structure.isolated().all():
        return fitted
    network = Refiner(settings.dim, settings.dropout).to(run.device)
    objective = WalkContrast(network, fitted.centered(z), context.structure.hypergraph, run.seed)
    schedule = Schedule(settings.lr, weight_decay=0.0, epochs=settings.epochs)
    history = train(network, objective, schedule, title=run.title("Training"))
    return replace(fitted, refiner=weights_of(network), losses=history.loss)


@dataclass(frozen=True, eq=False)
class FittedEmbedding:
    """Its predictions have no columns."""

    context: NodeContext
    alpha: float
    axes: np.ndarray
    """The features' principal axes."""
    spread: np.ndarray
    """The fitted rows' projected features beside the eigenvectors, both spread."""
    center: np.ndarray
    rotation: np.ndarray
    refiner: Mapping[str, np.ndarray]
    losses: list[float]
    origin: np.ndarray | None = None
    """If there is one, what was spread is the projected features' directions from it."""

    @property
    def summary(self) -> Summary:
        curves = {"contrastive": History(self.losses)} if self.losses else {}
        return Summary(reads_fitted_rows=True, n_epochs=len(self.losses), curves=curves)

    def outputs(self, device: torch.device, rows: np.ndarray | None = None) -> Outputs:
        return self._refined(self.spread if rows is None else self.spread[rows], device)

    def predict(self, new: NewRows, device: torch.device) -> Outputs:
        features, attachment = self.context.attach(new)
        from_fitted, own = self.context.structure.extension(attachment)
        received = from_fitted(torch.from_numpy(self.spread)).numpy()
        # A new row solves its own line of z = alpha P z + (1 - alpha) seed. It has no eigenvector
        # to start from, so in those columns it solves z = P z.
        z = received * reciprocal(1 - own)[:, None]
        if width := self.axes.shape[1]:
            seeds = features @ self.axes
            seeds = seeds if self.origin is None else normalize(seeds - self.origin)
            mixed = self.alpha * received[:, :width] + (1 - self.alpha) * seeds
            z[:, :width] = mixed / (1 - self.alpha * own)[:, None]
        return self._refined(z, device)

    def centered(self, z: Tensor) -> Tensor:
        """Return directions less what all rows share. Lengths would mostly tell degrees."""
        center, rotation = (torch.tensor(part).to(z) for part in (self.center, self.rotation))
        return F.normalize((F.normalize(z) - center) @ rotation)

    def state(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "context"}

    @torch.no_grad()
    def _refined(self, values: np.ndarray, device: torch.device) -> Outputs:
        z = torch.as_tensor(values, dtype=torch.float32, device=device)
        vectors = self.centered(z)
        if self.refiner:
            network = with_weights(partial(Refiner, z.shape[1]), self.refiner).to(device)
            vectors = torch.cat([network(block) for block in vectors.split(_ROWS_AT_ONCE)])
        return Outputs(np.empty((len(z), 0)), (vectors * z.any(dim=1, keepdim=True)).cpu().numpy())


def _spread(
    settings: EmbedderSettings, context: NodeContext, device: torch.device
) -> tuple[np.ndarray, Tensor]:
    """Return the features' axes, and their projections beside the eigenvectors, both spread."""
    structure, dim = context.structure, settings.dim
    smoothing = partial(spread, hypergraph=structure.operator, alpha=settings.alpha, tol=1e-3)
    z, axes = torch.zeros(context.n_rows, dim, device=device), torch.zeros(0, 0)
    if context.feature_views:
        x = as_operand(context.features(), device=device)
        axes = principal_axes(x, partial(smoothing, tol=1e-2), min(dim, x.shape[1]), device)
        z[:, : axes.shape[1]] = smoothing(x @ axes)
    width = axes.shape[1]
    if spare := dim - width:
        coordinates = smoothing(diffusion_map(structure.hypergraph, spare, device))
        # The eigenvectors count for their share of the columns, but never outweigh features.
        size = float(z.norm()) * min(1, spare / max(1, width)) ** 0.5 or 1.0
        coordinates *= size / (float(coordinates.norm()) or 1.0)
        z[:, width : width + coordinates.shape[1]] = coordinates
    return axes.cpu().numpy(), z


def _favoring_rare_counts(views: Views, data: Data) -> Views:
    """Weigh counts by inverse document frequency: no label says which columns matter."""
    encoders, matrices = dict(views.encoders), dict(views.matrices)
    for name, matrix in views.matrices.items():
        if (scaler := encoders[name].scaler) and scaler.counts:
            filled = np.bincount(matrix.indices, minlength=matrix.shape[1])
            idf = 1 + np.log((1 + data.n_rows) / (1 + filled[: len(scaler.factor)]))
            encoders[name] = replace(
                encoders[name], scaler=scaler._replace(factor=scaler.factor * idf)
            )
            matrices[name] = encoders[name](data.views[name])
    return Views(encoders, matrices)


def with_built_weight(structure: FittedHypergraph, share: float) -> FittedHypergraph:
    """Scale the built hyperedges to add `share` of the degree that the given ones give a member."""
    hypergraph = structure.hypergraph
    degrees = {group.name: typical_degree(hypergraph, group) for group in hypergraph.groups}
    given = sum(degrees[group.name] for group in structure.given_groups)
    if not (given and structure.built):
        return structure
    weights = hypergraph.edge_weights.copy()
    built = sum(degrees[name] for name in structure.built)
    weights[structure.given_groups[-1].stop :] *= share * given / built
    return structure.with_weights(weights)
