"""Vectors for nodes and hyperedges, without labels."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import torch
import torch.nn.functional as F
from scipy.stats import special_ortho_group
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from torch import Tensor

from hyperloom.arrays import reciprocal
from hyperloom.errors import InputError, counted, notify
from hyperloom.estimators.hyperedges import HypergraphEstimator
from hyperloom.estimators.rows import Rows, align
from hyperloom.estimators.settings import (
    POSITIVE,
    RATE,
    one_of,
    resolve_device,
    setting,
    settings,
    whole,
)
from hyperloom.hypergraph import Group, Hypergraph
from hyperloom.nn.randomness import seeded
from hyperloom.nn.refiner import Refiner
from hyperloom.nn.weights import load_weights, weights_of
from hyperloom.ops.primitives import as_operand
from hyperloom.spectral import spread
from hyperloom.structure.fitted import FittedHypergraph, typical_degree
from hyperloom.training.contrast import WalkContrast
from hyperloom.training.coordinates import diffusion_map, principal_axes
from hyperloom.training.loop import Schedule, train

_ROWS_AT_ONCE = 1 << 14


@settings
class Embedder(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, HypergraphEstimator, name="embedder"
):
    """Gives each node and each hyperedge a unit vector, from features, hyperedges or both.

    It also takes the keywords of `HypergraphEstimator` and `NodeEstimator`.

    Parameters
    ----------
    dim : int
        The length of a vector.
    method : "contrastive" or "spectral"
        "spectral" trains nothing. It spreads the features' principal components over the
        hypergraph, and fills the dimensions that are left with the hypergraph's eigenvectors.
        "contrastive" then trains a network to bring together the nodes that short walks connect.
    alpha : float
        How far values spread. With 0 each node keeps its own.
    neighbor_weight : float
        How much the hyperedges built from features count, where the given ones count 1.
    epochs, lr, dropout
        Of "contrastive". An epoch is one step on at most 512 nodes.

    Attributes
    ----------
    embedding_ : array of shape (n_nodes, dim)
        In the order of `nodes_`. A node with neither features nor hyperedges gets zeros.
    edge_embedding_ : array of shape (n_edges, dim)
        The direction of the mean member of each given hyperedge, or of each built one if none were
        given. They are the first hyperedges of `hypergraph_`.
    edge_groups_ : list of Group
        The names and the rows of the groups in `edge_embedding_`.
    loss_curve_ : list of float

    Examples
    --------
    >>> clubs = Hypergraph.from_edges({"chess": ["a", "b", "c"], "golf": ["d", "e", "f"]})
    >>> model = Embedder(dim=8).fit(None, hypergraph=clubs)
    >>> (model.embedding_ @ model.edge_embedding_.T).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    dim: int = setting(128, whole(2))
    method: str = setting("contrastive", one_of("contrastive", "spectral"))
    alpha: float = setting(0.85, RATE)
    neighbor_weight: float = setting(0.3, POSITIVE)
    epochs: int = setting(50, whole(1))
    lr: float = setting(0.001, POSITIVE)
    dropout: float = setting(0.2, RATE)

    _always_builds: ClassVar[bool] = True

    def fit(self, X: Any = None, y: Any = None, hypergraph: Hypergraph | None = None) -> Self:
        """Embed all rows. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : array, sparse matrix, tensor, DataFrame, dict of those by view name, or None
            A DataFrame is joined to named nodes by its index; an array is taken in their order.
        y : ignored
        hypergraph : Hypergraph, optional
            Features add hyperedges of nearest neighbours to it, unless ``structure_views=()``.
        """
        if isinstance(X, Hypergraph) or isinstance(y, Hypergraph):
            raise InputError("Pass the hypergraph by name, as in fit(X, hypergraph=hg).")
        return self._fit_afresh(X, hypergraph)

    def fit_transform(
        self, X: Any = None, y: Any = None, hypergraph: Hypergraph | None = None
    ) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, hypergraph).embedding_

    def transform(
        self, X: Any = None, hypergraph: Hypergraph | None = None, no_structure: bool = False
    ) -> np.ndarray:
        """Return the vectors of new nodes, each of which is embedded on its own.

        Parameters
        ----------
        X : as at fit
        hypergraph : Hypergraph, optional
            The new rows' memberships, with the fitted hyperedges' ids. For a fitted graph, joining
            hyperedge j is a link to node j.
        no_structure : bool
            Use features alone, although the model was fitted with a hypergraph.
        """
        matrices, arrival = self._attach(X, hypergraph, no_structure)
        from_fitted, own = self.structure_.extension(arrival)
        brought = from_fitted(torch.from_numpy(self.spread_)).numpy()
        # A new row solves its own line of z = alpha P z + (1 - alpha) seed. It has no eigenvector
        # to start from, so in those columns it solves z = P z.
        z = brought * reciprocal(1 - own)[:, None]
        if width := self.axes_.shape[1]:
            seeds = self._features(matrices) @ self.axes_
            mixed = self.alpha * brought[:, :width] + (1 - self.alpha) * seeds
            z[:, :width] = mixed / (1 - self.alpha * own)[:, None]
        return self._finish(self._tensor(z))

    @property
    def edge_groups_(self) -> list[Group]:
        return self.structure_.given_groups or list(self.hypergraph_.groups)

    @property
    def edge_embedding_(self) -> np.ndarray:
        members = self.hypergraph_.transposed()[: self.edge_groups_[-1].stop]
        return F.normalize(as_operand(members) @ torch.from_numpy(self.embedding_)).numpy()

    @property
    def _n_features_out(self) -> int:
        return int(self.embedding_.shape[1])

    def _fit(self, X: Any, hypergraph: Hypergraph | None) -> None:
        rows = align(X, None, hypergraph)
        self._read_features(rows)
        if self.scale:
            self._favor_rare_counts(rows)
        fused = self._fuse(rows.hypergraph, self._sources(X, hypergraph))
        self.structure_ = _with_built_weight(fused, self.neighbor_weight)
        self._report_gaps_in_structure()
        self.refiner_: dict[str, np.ndarray] = {}
        self.loss_curve_: list[float] = []
        with seeded(self.seed_):
            z = self._spread()
            self.spread_ = z.cpu().numpy()
            self.center_ = F.normalize(z).mean(dim=0).cpu().numpy()
            # On principal axes, a user's StandardScaler would blow the last ones up into noise.
            self.rotation_ = special_ortho_group.rvs(
                self.dim, random_state=np.random.default_rng(self.seed_)
            )
            if self.method == "contrastive" and self.n_isolated_ < rows.n_rows:
                self._train(self._centered(z))
        self.embedding_ = self._finish(z)

    def _favor_rare_counts(self, rows: Rows) -> None:
        """Weigh counts by inverse document frequency: no label says which columns matter."""
        for name, matrix in self.views_.matrices.items():
            encoder = self.views_.encoders[name]
            if (scaler := encoder.scaler) and scaler.counts:
                filled = np.bincount(matrix.indices, minlength=matrix.shape[1])
                rarity = 1 + np.log((1 + rows.n_rows) / (1 + filled[: len(scaler.factor)]))
                encoder = replace(encoder, scaler=scaler._replace(factor=scaler.factor * rarity))
                self.views_.encoders[name] = encoder
                self.views_.matrices[name] = encoder(rows.views[name])

    def _report_gaps_in_structure(self) -> None:
        self.n_isolated_ = int(self.structure_.isolated().sum())
        if self.n_isolated_:
            fate = "embedded from their own features" if self.feature_views_ else "given zeros"
            notify(f"{counted(self.n_isolated_, 'isolated node')}, in no hyperedge: {fate}.")
        if empty := len(self.hypergraph_.empty_edges):
            notify(f"{counted(empty, 'empty hyperedge')}: given zeros.")

    def _spread(self) -> Tensor:
        """Set `axes_`, and return the projected features beside the eigenvectors, both spread."""
        device = resolve_device(self.device)
        smoothing = partial(
            spread, hypergraph=self.structure_.operator(), alpha=self.alpha, tol=1e-3
        )
        z = torch.zeros(len(self.nodes_), self.dim, device=device)
        self.axes_ = np.zeros((0, 0), dtype=np.float32)
        if self.feature_views_:
            x = as_operand(self._features(), device=device)
            axes = principal_axes(
                x, partial(smoothing, tol=1e-2), min(self.dim, x.shape[1]), device
            )
            z[:, : axes.shape[1]] = smoothing(x @ axes)
            self.axes_ = axes.cpu().numpy()
        width = self.axes_.shape[1]
        if spare := self.dim - width:
            coordinates = smoothing(diffusion_map(self.hypergraph_, spare, device))
            # The eigenvectors count for their share of the columns, but never outweigh features.
            size = float(z.norm()) * min(1, spare / max(1, width)) ** 0.5 or 1.0
            coordinates *= size / (float(coordinates.norm()) or 1.0)
            z[:, width : width + coordinates.shape[1]] = coordinates
        return z

    def _train(self, vectors: Tensor) -> None:
        network = Refiner(self.dim, self.dropout).to(vectors.device)
        objective = WalkContrast(network, vectors, self.hypergraph_, self.seed_)
        schedule = Schedule(self.lr, weight_decay=0.0, epochs=self.epochs)
        history = train(network, objective, schedule, "Training" if self.verbose else None)
        self.loss_curve_ = history.loss
        self.refiner_ = weights_of(network)

    def _centered(self, z: Tensor) -> Tensor:
        """Return directions less what all rows share. Lengths would mostly tell degrees."""
        centered = F.normalize(z) - self._tensor(self.center_)
        return F.normalize(centered @ self._tensor(self.rotation_))

    @torch.no_grad()
    def _finish(self, z: Tensor) -> np.ndarray:
        vectors = self._centered(z)
        if self.refiner_:
            with seeded(0):
                network = Refiner(z.shape[1]).to(z).eval()
            load_weights(network, self.refiner_)
            vectors = torch.cat([network(block) for block in vectors.split(_ROWS_AT_ONCE)])
        return (vectors * z.any(dim=1, keepdim=True)).cpu().numpy()

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float32, device=resolve_device(self.device))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _with_built_weight(structure: FittedHypergraph, share: float) -> FittedHypergraph:
    """Scale the built hyperedges to add `share` of the degree that the given ones give a member."""
    hypergraph = structure.hypergraph
    degrees = {group.name: typical_degree(hypergraph, group) for group in hypergraph.groups}
    given = sum(degrees[group.name] for group in structure.given_groups)
    if not (given and structure.built):
        return structure
    weights = hypergraph.edge_weights.copy()
    built = sum(degrees[name] for name in structure.built)
    weights[structure.given_groups[-1].stop :] *= share * given / built
    return replace(structure, hypergraph=hypergraph.replace(weights=weights))
