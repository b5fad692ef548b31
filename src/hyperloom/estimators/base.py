"""What every estimator has: checked keywords, a fit that is all or nothing, and its files."""

import difflib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from hyperloom import __version__
from hyperloom.checks import check_count
from hyperloom.data import position_of
from hyperloom.devices import resolve_device
from hyperloom.errors import InputError
from hyperloom.estimators.separate import check_separable, separate_embedding
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.interface import Fitted, Outputs, Run
from hyperloom.memory import explaining_exhaustion
from hyperloom.model import Model
from hyperloom.nn.randomness import seeded
from hyperloom.persist import files
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.common import Settings
from hyperloom.settings.rules import check_settings
from hyperloom.similarity import most_similar
from hyperloom.tasks import Regression, Task
from hyperloom.training.checkpoints import current_checkpointer

MODELS: dict[str, type["Estimator"]] = {}
"""Every model by the name that `--model` and model files use."""
REGRESSORS: dict[str, type["Estimator"]] = {}
"""Those that predict numbers, by the same names."""

_Value = TypeVar("_Value")


class Attribute(Generic[_Value]):
    """An attribute of a fitted estimator, which is read from its `Model`."""

    def __init__(self, read: Callable[[Any], _Value]) -> None:
        self._read = read

    def __get__(self, estimator: Any, owner: Any = None) -> _Value:
        if estimator is None:
            return self  # type: ignore[return-value]
        check_is_fitted(estimator)
        return self._read(estimator.model_)


class Estimator(BaseEstimator, Settings):
    """A scikit-learn estimator that can be saved. ``class X(..., name="x")`` registers one.

    Attributes
    ----------
    model_ : Model
        All that was fitted. It never changes: only the next `fit` reads the keywords again.
    nodes_, embedding_ : arrays with one row per fitted row
        The rows' ids, and their vectors.
    """

    model_: Model
    model_name: ClassVar[str]

    nodes_ = Attribute(lambda model: model.rows.ids)
    embedding_ = Attribute(lambda model: model.rows.outputs.embedding)

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if name is not None:
            cls.model_name = name
            (REGRESSORS if issubclass(cls, RegressorMixin) else MODELS)[name] = cls

    def set_params(self, **keywords: Any) -> Self:
        """Set keywords, as in scikit-learn. Of a fitted model, they change only the device."""
        known = self.get_params()
        for name in keywords.keys() - known.keys():
            near = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(known)}."
            hint = "Only auto takes a time limit." if name == "time_limit" else hint
            raise InputError(f"The model {self.model_name} has no keyword {name!r}. {hint}")
        return super().set_params(**keywords)

    def transform(
        self,
        X: Any = None,
        hypergraph: Any = None,
        no_structure: bool = False,
        separate: bool = False,
    ) -> Any:
        """Return the embeddings of new rows, each of which is answered on its own.

        Parameters
        ----------
        X : as at fit, or one row as a dict of its cells
        hypergraph : Hypergraph, optional
            The new rows' memberships, with the fitted hyperedges' ids. For a fitted graph, joining
            hyperedge j is a link to node j. A hypergraph of more nodes, such as the whole one,
            gives the rows of a DataFrame the memberships of their ids. For one row, a list of its
            groups will do, or of the fitted rows that it links to, or a dict of such lists by kind.
        no_structure : bool
            Answer from features alone, although the model was fitted with a hypergraph.
        separate : bool
            The rows are the nodes of another hypergraph, and are answered together by its own
            hyperedges. That takes a model with features that is a network, or the default one.
        """
        if separate:
            return separate_embedding(*self._separate(X, hypergraph, no_structure))
        return self._outputs(X, hypergraph, no_structure, embed=True).embedding

    def similar(
        self,
        id: Any = None,
        k: int = 10,
        *,
        X: Any = None,
        hypergraph: Any = None,
        no_structure: bool = False,
    ) -> pd.DataFrame:
        """Return the `id` and `similarity` of the `k` fitted rows that are most like one row.

        The similarity is the cosine between their vectors in `embedding_`.

        Parameters
        ----------
        id : one of `nodes_`
            The row itself is not listed.
        X, hypergraph, no_structure
            One new row in place of `id`, as for `transform`.
        """
        check_count(k, "k")
        if is_new_row(id, X, hypergraph):
            new, device = self._read_one(X, hypergraph, no_structure)
            (vector,) = self.model_.answer(new, device, embed=True).embedding
            rows, cosines = most_similar(self.embedding_, vector, k, "the new row")
        else:
            row = position_of(id, self.nodes_)
            rows, cosines = most_similar(self.embedding_, self.embedding_[row], k, repr(id), row)
        return pd.DataFrame({"id": self.nodes_[rows], "similarity": cosines})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what new rows need to `path`, and the fitted rows' own data to a file beside it.

        Ids and classes keep their type if they are text, numbers, tuples, dates, times, durations,
        periods, intervals, decimals or UUIDs. Any other type is saved as text, with a notice.
        """
        check_is_fitted(self)
        # The machine that opens the file may have no GPU.
        device = "cpu" if str(self.device) == "cpu" else "auto"
        keywords = {k: _name_of_code(v) for k, v in vars(self.model_.settings).items()}
        files.write(self.model_.content(keywords | {"device": device}), Path(path))

    def _start(self) -> tuple[Self, Run]:
        """Check the keywords, and return a copy of them that no later change reaches."""
        check_settings(self)
        seed = int(np.random.default_rng(self.random_state).integers(2**62))
        return type(self)(**self.get_params()), Run(seed, resolve_device(self.device), self.verbose)

    @contextmanager
    def _training(self, run: Run, data: Callable[[], Any] | None) -> Iterator[None]:
        """Seed a training. A checkpoint knows it by its `data`; without, it cannot be repeated."""
        options = [self.model_name, run.seed, self.get_params() | {"device": None, "verbose": None}]
        current_checkpointer().open(
            data and (lambda: {"data": data(), "options": options, "code": __version__})
        )
        with explaining_exhaustion(), seeded(run.seed):
            yield

    def _outputs(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, embed: bool = False
    ) -> Outputs:
        check_is_fitted(self)
        with encoding_on(device := resolve_device(self.device), self.verbose):
            return self.model_.predict(X, hypergraph, no_structure, device, embed)

    def _read_one(self, X: Any, hypergraph: Any, no_structure: bool) -> tuple[Any, Any]:
        """Return one new row as the model reads it, and the device."""
        check_is_fitted(self)
        with encoding_on(device := resolve_device(self.device), self.verbose):
            return self.model_.read_one(X, hypergraph, no_structure), device

    def _separate(self, X: Any, hypergraph: Any, no_structure: bool) -> tuple[Model, Any, Any]:
        """Return the model, the context of a separate hypergraph, and the device."""
        check_is_fitted(self)
        check_separable(self.model_, no_structure)
        with encoding_on(device := resolve_device(self.device), self.verbose):
            return self.model_, self.model_.fitted.context.separate(X, hypergraph), device

    def _restore(self, state: dict[str, Any], context: Any, task: Task) -> Fitted:
        """Return the `Fitted` that was saved with this estimator's keywords."""
        raise NotImplementedError

    def _open(self, content: files.Content) -> Self:
        settings = type(self)(**content.model["keywords"])
        self.model_ = Model.from_content(content, settings, settings._restore)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        tags.input_tags.sparse = True
        return tags

    # scikit-learn pickles estimators to send them to its workers, which need none of the caches.
    def __getstate__(self) -> dict[str, Any]:
        model = vars(self).get("model_")
        return {
            "keywords": self.get_params(),
            "files": model and model.content(vars(model.settings)),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        type(self).__init__(self, **state["keywords"])
        if state["files"]:
            self._open(state["files"])


def load(path: str | os.PathLike[str], rows: bool = True) -> Any:
    """Return the model in a file that `save` wrote, or in a folder that ``hyperloom fit`` wrote.

    The second file is read too if it is there, unless ``rows=False``.
    """
    content = files.read(Path(path), rows)
    try:
        kind = content.model["task"] and content.model["task"][0]
        shells = REGRESSORS if kind == Regression.kind else MODELS
        return shells[content.model["model"]](**content.model["keywords"])._open(content)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} holds a model that hyperloom {__version__} cannot restore ({error!r}). "
            f"It was written by version {content.model['written_by']}; try that or a newer one."
        ) from None


def check_named(*arguments: Any) -> None:
    """Refuse a hypergraph in the place of X or y."""
    if any(isinstance(argument, Hypergraph) for argument in arguments):
        raise InputError("Pass the hypergraph by name, as in fit(X, hypergraph=hg).")


def is_new_row(id: Any, X: Any, hypergraph: Any) -> bool:
    """Whether the arguments give a new row, and not the id of a fitted one."""
    if (id is None) == (X is None and hypergraph is None):
        raise InputError("Give either a fitted row's id, or one new row as X= and hypergraph=.")
    return id is None


def _name_of_code(value: Any) -> Any:
    """A file holds no code, so a user's module goes by its name."""
    return getattr(value, "__name__", type(value).__name__) if callable(value) else value
