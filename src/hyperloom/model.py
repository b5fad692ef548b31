"""A finished fit: all that an estimator holds, and that its files keep."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple
from weakref import WeakSet

import numpy as np
import torch

from hyperloom import __version__
from hyperloom.data import as_index, ids_of, rows_among
from hyperloom.errors import InputError, counted, notify
from hyperloom.features.row import is_row
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.blend import FittedBlend
from hyperloom.learners.interface import Context, Fitted, Outputs, Validation
from hyperloom.learners.unreached import Prior
from hyperloom.persist.files import Content
from hyperloom.settings.common import Settings
from hyperloom.structure.context import NodeContext
from hyperloom.structure.known_nodes import as_request, looked_up
from hyperloom.structure.listed import LISTS, ListedGroups
from hyperloom.tasks import TASKS, Split, Task
from hyperloom.text.context import TextContext
from hyperloom.training.loop import History

_CONTEXTS: dict[str, Any] = {context.kind: context for context in (NodeContext, TextContext)}
_noticed: WeakSet[Hypergraph] = WeakSet()
"""A search fits on parts of one hypergraph hundreds of times, and one notice is enough."""


class Labels(NamedTuple):
    """The labels of a fit, and how some of them served to validate it."""

    targets: np.ndarray
    validation: Validation
    refitted: bool
    """Whether the final model learnt from the validation rows too."""
    weights: np.ndarray | None = None
    """The sample weights."""


class FittedRows(NamedTuple):
    """What is known of the fitted rows, and no new row needs."""

    ids: np.ndarray
    outputs: Outputs
    labels: Labels | None = None
    known: Hypergraph | None = None
    """Where the given hypergraph had more nodes than were fitted, the memberships of them all."""


@dataclass(frozen=True, eq=False)
class Model:
    """A `Fitted` with the keywords that it was fitted with, and the fitted rows' answers."""

    name: str
    settings: Settings
    task: Any
    """The `Task`, or None for a model without labels."""
    fitted: Fitted
    fitted_rows: FittedRows | str
    """Or else why they are missing."""
    validation_scores: dict[str, float] | None = None
    prior: Prior | None = None
    source: Mapping[str, Any] = field(default_factory=dict)
    """How files were read for it, so that new ones are read alike."""
    saved_ids: np.ndarray | None = None
    """The `link_ids` in the first file."""

    @property
    def rows(self) -> FittedRows:
        if isinstance(self.fitted_rows, str):
            raise InputError(self.fitted_rows)
        return self.fitted_rows

    @property
    def link_ids(self) -> np.ndarray | None:
        """The fitted rows' ids, if new rows may link to them."""
        if isinstance(self.fitted_rows, str) or not self.fitted.context.has_links:
            return self.saved_ids
        return self.fitted_rows.ids

    @property
    def labels(self) -> Labels:
        assert self.rows.labels is not None
        return self.rows.labels

    @property
    def context(self) -> Any:
        """The `Context`, with the fitted rows in it."""
        return self.rows and self.fitted.context

    @property
    def reads_texts(self) -> bool:
        return self.fitted.context.kind == TextContext.kind

    @property
    def featureless(self) -> bool:
        """Whether all that it knows comes from the hyperedges."""
        return not self.reads_texts and not self.fitted.context.feature_views

    @property
    def trained_on(self) -> Split:
        """The labels that the final model learnt from."""
        targets, validation, refitted, _ = self.labels
        rows = np.flatnonzero(self.task.labelled(targets))
        return Split(self.task, targets, rows if refitted else np.setdiff1d(rows, validation.rows))

    @property
    def group_weights(self) -> dict[str, float]:
        attention = self.rows.outputs.view_attention
        shares = None if attention is None else attention.mean(axis=0, dtype=float)
        return self.context.structure.group_weights(shares)

    @property
    def curves(self) -> dict[str, History]:
        """The learning curves of the model's network, or of each network that a blend kept."""
        return {name or self.name: curve for name, curve in self.fitted.summary.curves.items()}

    @property
    def n_unreached(self) -> int:
        """How many fitted rows no label reaches, so that they got the mean of the labels."""
        usual = np.isclose(self.rows.outputs.prediction, self.trained_on.mean(), rtol=0, atol=1e-12)
        return int(usual.all(axis=1).sum())

    def predict(
        self, X: Any, hypergraph: Any, no_structure: bool, device: torch.device, embed: bool = False
    ) -> Outputs:
        """Answer for new rows, each on its own."""
        return self.answer(self.read(X, hypergraph, no_structure), device, embed)

    def read(self, X: Any, hypergraph: Any, no_structure: bool) -> Any:
        """Check and encode new rows. A hypergraph that holds more nodes gives them their own."""
        context, rows = self.fitted.context, self.fitted_rows
        if self.reads_texts:
            return context.read(X, hypergraph, no_structure)
        columns = self.source.get("group_by", {}) if is_row(X) else {}
        from_cells = {name: X[column] for name, column in columns.items() if column in X}
        X, n_kinds = context.views.as_views(X), len(context.structure.given_groups)
        if no_structure or not n_kinds:
            return context.read(X, hypergraph, no_structure)
        if isinstance(hypergraph, (*LISTS, Mapping)) or (
            hypergraph is None and len(from_cells) == n_kinds
        ):
            return context.read_listed(X, self._listed.memberships(hypergraph or (), from_cells))
        if hypergraph is None and not isinstance(rows, str) and rows.known is not None:
            hypergraph = looked_up(rows.known, ids_of(X), rows.ids)
        elif (own := rows_among(hypergraph, ids_of(X))) is not None:
            if self.link_ids is not None:
                hypergraph = as_request(hypergraph, context.structure, self.link_ids)
            hypergraph = hypergraph.take(own, as_new=True, by_id=False)
        return context.read(X, hypergraph, no_structure)

    def read_one(self, X: Any, hypergraph: Any, no_structure: bool) -> Any:
        """Return what `read` does for just one row. A text or a vector may come on its own."""
        if self.reads_texts:
            if not isinstance(X, str):
                raise InputError(f"X must be one text, not a value of type {type(X).__name__}.")
            return self.read([X], hypergraph, no_structure)
        if isinstance(X, list) and all(map(np.isscalar, X)):
            X = [X]
        elif getattr(X, "ndim", None) == 1 and hasattr(X, "reshape"):
            X = X.reshape((1, -1))
        new = self.read(X, hypergraph, no_structure)
        if new.n_rows != 1:
            raise InputError(f"Got {new.n_rows:,} new rows, but this takes one, as in X.iloc[[0]].")
        return new

    @cached_property
    def _listed(self) -> ListedGroups:
        return ListedGroups(self.fitted.context.structure, self.link_ids)

    def answer(self, new: Any, device: torch.device, embed: bool = False) -> Outputs:
        """Answer for the rows that `read` gave. A blend's embedding needs `embed`."""
        fitted = self.fitted
        if isinstance(fitted, FittedBlend) and not embed:
            fitted = fitted.weighted
        outputs = fitted.predict(new, device)
        prediction = self.task.adjust(outputs.prediction) if self.task else outputs.prediction
        if self.prior is not None:
            prediction = self.prior.for_new_rows(prediction, new)
        return outputs._replace(prediction=prediction)

    def with_prior(self) -> "Model":
        """Return the model that gives the mean of the labels to each node that none reaches."""
        hypergraph, split, outputs = (
            self.context.structure.hypergraph,
            self.trained_on,
            self.rows.outputs,
        )
        prior = Prior.of(hypergraph, split)
        prediction = prior.for_rows(outputs.prediction, hypergraph.incidence())
        alone = np.intersect1d(hypergraph.isolated_nodes, split.train)  # They reach themselves.
        prediction[alone] = self.task.as_matrix(split.targets[alone])
        rows = self.rows._replace(outputs=outputs._replace(prediction=prediction))
        return replace(self, fitted_rows=rows, prior=prior)

    def knowing(self, whole: Hypergraph | None) -> "Model":
        """Return the model that also keeps the memberships of the nodes that X lacked."""
        if whole is None or not self.context.structure.given_groups:
            return self
        if whole not in _noticed:
            _noticed.add(whole)
            others = whole.nodes[~as_index(whole.nodes).isin(self.rows.ids)]
            notify(
                f"X has no row for {counted(len(others), 'node')} of the hypergraph, such as "
                f"{others[0]!r}, as is usual in cross-validation. They took no part in the fit, "
                "and predict finds their memberships by id."
            )
        known = as_request(whole, self.context.structure, self.rows.ids, trim=True)
        return replace(self, fitted_rows=self.rows._replace(known=known))

    def read_from(self, source: Mapping[str, Any], ids: np.ndarray) -> "Model":
        """Return the model with a record of its files, and their ids for its rows."""
        return replace(self, source=source, fitted_rows=self.rows._replace(ids=ids))

    def content(self, keywords: dict[str, Any]) -> Content:
        """Return what the files hold. Only the second has anything that new rows do not need."""
        context: Context = self.fitted.context
        needed = self.fitted.summary.reads_fitted_rows or context.reads_fitted_rows
        model = {
            "model": self.name,
            "written_by": __version__,
            "keywords": keywords,
            "task": self.task and (self.task.kind, self.task.state()),
            "context": (context.kind, (context if needed else context.without_rows()).state()),
            "fitted": self.fitted.state(),
            "validation_scores": self.validation_scores,
            "prior": self.prior,
            "source": self.source,
            "link_ids": self.link_ids,
        }
        if isinstance(self.fitted_rows, str):
            return Content(model, self.fitted_rows)
        rows = {
            "ids": self.rows.ids,
            "outputs": self.rows.outputs._asdict(),
            "labels": self.rows.labels,
            "known": self.rows.known,
            "context": None if needed else (context.kind, context.state()),
        }
        return Content(model, rows)

    @classmethod
    def from_content(
        cls, content: Content, settings: Settings, restore: Callable[[Any, Any, Task], Fitted]
    ) -> "Model":
        """Return the model of some files. `restore` takes the fitted state, context and task."""
        model, rows = content.model, content.rows
        task = model["task"] and TASKS[model["task"][0]](**model["task"][1])
        kind, state = (isinstance(rows, dict) and rows["context"]) or model["context"]
        fitted = restore(model["fitted"], _CONTEXTS[kind].from_state(state), task)
        if isinstance(rows, dict):
            labels = rows["labels"]
            labels = labels and Labels(labels[0], Validation(*labels[1]), *labels[2:])
            outputs = Outputs(**rows["outputs"])
            rows = FittedRows(rows["ids"], outputs, labels, rows.get("known"))  # type: ignore[assignment]
        more = (
            model["validation_scores"],
            model["prior"] and Prior(*model["prior"]),
            model["source"],
            model["link_ids"],
        )
        return cls(model["model"], settings, task, fitted, rows, *more)  # type: ignore[arg-type]
