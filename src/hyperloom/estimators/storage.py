"""What every estimator has: checked keywords, a fit that is all or nothing, and a model file."""

import difflib
import os
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import TransformerTags
from sklearn.utils.validation import check_is_fitted

from hyperloom import __version__
from hyperloom.errors import InputError
from hyperloom.estimators.memory import explaining_exhaustion
from hyperloom.estimators.settings import NONE, check_settings, setting, settings, whole
from hyperloom.hypergraph import Hypergraph
from hyperloom.io.model_file import MODEL_FILE, read_model, write_model
from hyperloom.training.checkpoints import current_checkpointer

MODELS: dict[str, type["StoredEstimator"]] = {}
"""Every model by the name that `--model` and model files use."""


@settings
class StoredEstimator(BaseEstimator):
    """An estimator that goes into a model file. ``class X(..., name="x")`` registers it.

    Parameters
    ----------
    device : "auto", "cpu" or "cuda"
    random_state : int or None
        No global random state is read or changed.
    verbose : bool
        Whether to draw a progress bar.
    """

    device: Any = "auto"
    random_state: int | None = setting(0, whole(0) | NONE)
    verbose: bool = False

    model_name: ClassVar[str]
    shares_training: ClassVar[bool] = False
    """Whether the processes that torchrun starts can share the work."""

    def __init_subclass__(cls, name: str | None = None, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if name is not None:
            cls.model_name = name
            MODELS[name] = cls

    def set_params(self, **keywords: Any) -> Self:
        """Set keywords, as in scikit-learn."""
        known = self.get_params()
        for name in keywords.keys() - known.keys():
            near = difflib.get_close_matches(name, known, n=1)
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(known)}."
            hint = "Only auto takes a time limit." if name == "time_limit" else hint
            raise InputError(f"The model {self.model_name} has no keyword {name!r}. {hint}")
        return super().set_params(**keywords)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one safetensors file, all or nothing."""
        check_is_fitted(self)
        # The machine that opens the file may have no GPU.
        keywords = self._keywords() | {"device": "cpu" if str(self.device) == "cpu" else "auto"}
        content = {"model": self.model_name, "keywords": keywords, "state": self._state()}
        write_model(content | {"written_by": __version__}, Path(path))

    def _fit_afresh(self, *arguments: Any) -> Self:
        """Run `_fit` on a copy, so that an error or Ctrl-C leaves an earlier fit as it was."""
        check_settings(self)
        fresh: Any = type(self)(**self.get_params())
        fresh.seed_ = int(np.random.default_rng(self.random_state).integers(2**62))
        fresh._fitted_with = self.get_params()
        fresh.source_ = {}  # The command line notes here how it read the input.
        current_checkpointer().open(
            partial(fresh._identity, arguments) if self._repeatable() else None
        )
        with explaining_exhaustion():
            fresh._fit(*arguments)
        self.__dict__.pop("feature_names_in_", None)
        self.__dict__.update(vars(fresh))
        return self

    def _repeatable(self) -> bool:
        """Whether the keywords and the data alone decide the course of a fit."""
        return True

    def _identity(self, arguments: tuple[Any, ...]) -> dict[str, Any]:
        """Return what tells this fit from any other, once it has read its `arguments`."""
        keywords = self.get_params() | {"device": None, "verbose": None}
        fitted = ("nodes_", "labels_", "texts_", "_held_out")
        read = [getattr(self, name, None) for name in fitted]
        views = self.views_.matrices if hasattr(self, "views_") else None
        given = [argument for argument in arguments if isinstance(argument, Hypergraph)]
        structure = [(g.incidence(), g.edge_weights, g.groups, g.node_ids) for g in given]
        options = [self.model_name, self.seed_, keywords]
        return {"data": [read, views, structure], "options": options, "code": __version__}

    def _keywords(self) -> dict[str, Any]:
        """Return the keywords that the fitted state belongs to, whatever was set since."""
        fitted = getattr(self, "_fitted_with", {})
        return self.get_params() | {k: v for k, v in fitted.items() if not callable(v)}

    def _state(self) -> dict[str, Any]:
        """Return all that was fitted, as plain values, arrays and hypergraphs."""
        return {name: value for name, value in vars(self).items() if name.endswith("_")}

    def _restore(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags = TransformerTags(preserves_dtype=[])
        return tags

    # scikit-learn pickles estimators to send them to its workers, which need no cached tensors.
    def __getstate__(self) -> dict[str, Any]:
        fitted = any(name.endswith("_") for name in vars(self))
        return {"keywords": self.get_params(), "state": self._state() if fitted else None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state["keywords"])
        if state["state"] is not None:
            self._restore(state["state"])


def load(path: str | os.PathLike[str]) -> Any:
    """Return the model in a file that `save` wrote, or in a folder that ``hyperloom fit`` wrote."""
    path = Path(path) / MODEL_FILE if Path(path).is_dir() else Path(path)
    content = read_model(path)
    try:
        model: Any = MODELS[content["model"]](**content["keywords"])
        model._restore(content["state"])
        model._fitted_with = content["keywords"]
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{path} holds a model that hyperloom {__version__} cannot restore ({error!r}). "
            f"It was written by version {content.get('written_by')}; try that or a newer one."
        ) from None
    return model
