"""The contract of every estimator that learns from labels, on nodes or on texts."""

import math
import time
import warnings
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier, is_regressor
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hyperloom.data import Data, align, align_values, position_of
from hyperloom.devices import resolve_device
from hyperloom.errors import InputError, Notice, counted, notify
from hyperloom.estimators.attributes import ClassAttributes, NodeAttributes
from hyperloom.estimators.base import Attribute, Estimator, is_new_row
from hyperloom.estimators.labels import read_labels
from hyperloom.estimators.separate import separate_prediction
from hyperloom.explanation.evidence import NodeExplanation
from hyperloom.explanation.nodes import explain_row
from hyperloom.explanation.texts import explain_text
from hyperloom.features import Views
from hyperloom.hypergraph import Hypergraph
from hyperloom.learners.contexts import report_gaps
from hyperloom.learners.interface import Contexts, Fitted, Outputs, Run, Validation
from hyperloom.learners.recipes import RECIPES, Recipe
from hyperloom.learners.unreached import held_out_with_prior
from hyperloom.memory import check_memory, explaining_exhaustion
from hyperloom.model import FittedRows, Labels, Model
from hyperloom.pretrained.vectors import encoding_on
from hyperloom.settings.common import LabelSettings, ViewSettings
from hyperloom.settings.texts import TextSettings
from hyperloom.tasks import Split, Task
from hyperloom.tasks.choose_split import choose_split
from hyperloom.tasks.scores import calibrate
from hyperloom.text.context import TextContext, as_texts
from hyperloom.text.explanation import Explanation
from hyperloom.training.checkpoints import Checkpointer, using_checkpointer


class Predictor(Estimator, LabelSettings):
    """Learns from the labelled rows, answers for all of them, and later for new ones.

    Attributes
    ----------
    transduction_ : array
        The answers for the fitted rows.
    validation_rows_, validation_scores_
        The rows that were held out, and their scores from before any of them was trained on.
    hold_out_ : str
        How those rows were chosen, and why.
    refitted_ : bool
        Whether the final model learnt from the labels of `validation_rows_` too.
    n_epochs_ : int
        The epochs that were run before the refit.
    """

    transduction_ = Attribute(lambda model: model.task.decide(model.rows.outputs.prediction))
    validation_rows_ = Attribute(lambda model: model.labels.validation.rows)
    validation_scores_ = Attribute(lambda model: model.validation_scores)
    hold_out_ = Attribute(lambda model: model.labels.validation.reason)
    refitted_ = Attribute(lambda model: model.labels.refitted)
    n_epochs_ = Attribute(lambda model: model.fitted.summary.n_epochs)

    fit: Callable[..., Self]
    # The groups that scikit-learn splits by should stay together inside a fit too.
    __metadata_request__fit: ClassVar = {"groups": True}

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.model_name]

    def fit_predict(self, X: Any, y: Any, *arguments: Any, **keywords: Any) -> np.ndarray:
        """Fit, and return `transduction_`."""
        return self.fit(X, y, *arguments, **keywords).transduction_

    def fit_transform(self, X: Any, y: Any, *arguments: Any, **keywords: Any) -> np.ndarray:
        """Fit, and return `embedding_`."""
        return self.fit(X, y, *arguments, **keywords).embedding_

    def predict(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> np.ndarray:
        """Return the answers for new rows. The arguments are those of `transform`."""
        task, prediction = self._predicted(X, hypergraph, no_structure, separate)
        return task.decide(prediction)

    def predict_table(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> Any:
        """Return the columns of ``predictions.csv`` that follow the id, for new rows."""
        task, prediction = self._predicted(X, hypergraph, no_structure, separate)
        return task.table(prediction)

    @available_if(is_classifier)
    def predict_proba(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> Any:
        """Return the probabilities of new rows' classes or tags. See `transform`."""
        return self._predicted(X, hypergraph, no_structure, separate)[1]

    @available_if(is_regressor)
    def predict_interval(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> Any:
        """Return the low and the high end of new rows' 90% intervals. See `transform`."""
        task, prediction = self._predicted(X, hypergraph, no_structure, separate)
        return task.decisions(prediction)[:, 1:]

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        hypergraph: Any = None,
        no_structure: bool = False,
        separate: bool = False,
    ) -> float:
        """Return the metric of what `predict` gives, on the rows that have a label.

        That is the accuracy, R² or macro average precision, unless `scoring` names another. A
        metric for which lower is better is negated.
        """
        task, prediction = self._predicted(X, hypergraph, no_structure, separate)
        ids = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        targets = task.encode(align_values(y, ids, len(prediction)), self.unlabeled, "y")
        if not (known := task.labelled(targets)).any():
            raise InputError("y has no label to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return task.score(targets[known], prediction[known], weights)

    def _predicted(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, separate: bool = False
    ) -> tuple[Task, np.ndarray]:
        """Return the task that reads the prediction for new rows, and that prediction."""
        if separate:
            return separate_prediction(*self._separate(X, hypergraph, no_structure))
        prediction = self._outputs(X, hypergraph, no_structure).prediction
        return self.model_.task, prediction

    def _split(self, data: Data, validation: Any, sample_weight: Any, run: Run) -> Split:
        """Read the labels, and divide the labelled rows."""
        if isinstance(validation, pd.Series) and validation.dtype == bool:
            validation = pd.Series(align_values(validation, data.ids, len(validation))).eq(True)
        task, targets, weights = read_labels(self, data, sample_weight)
        return Split.of(task, targets, validation, run.seed)._replace(weights=weights)

    def _fit(self, data: Data, split: Split, groups: Any, time: Any, run: Run) -> Model:
        """Choose the rows to hold out, and train."""
        inputs = self._encode(data, run)
        split = choose_split(split, data, inputs, groups, time, run.seed)
        if time is None or not len(split.validation):
            return self._train(data, inputs, split, run)
        # The latest rows must not reach the model that answers them, so that one is fitted apart.
        rows, earlier = split.earlier(run.seed)
        past, new = data.take(rows), data.take(split.validation, as_new=True)
        with (
            using_checkpointer(Checkpointer(None)),
            warnings.catch_warnings(action="ignore", category=Notice),
        ):
            first = self._train(past, self._encode(past, run), earlier, run.halved())
            found = first.predict(self._as_request(new), new.hypergraph, False, run.device)
        return self._train(data, inputs, split, run, (first.task, found.prediction))

    def _train(
        self,
        data: Data,
        inputs: Any,
        split: Split,
        run: Run,
        as_new: tuple[Task, np.ndarray] | None = None,
    ) -> Model:
        """Train and validate as the recipe says, and answer for the fitted rows.

        `as_new` is another model's task and prediction for the validation rows, to score instead.
        """
        contexts, matrices = self._contexts(data, inputs, split, run)
        labels = [split.targets, split.validation, split.weights, split.refit]
        identity = [data.row_ids, data.hypergraph, labels, matrices]
        repeatable = run.deadline == math.inf and self.recipe.repeatable
        with self._training(run, identity.copy if repeatable else None), self.recipe.guard(run):
            fitted, validation = self.recipe.trainer(self).train(contexts, split, run)
            outputs = fitted.outputs(run.device)
        if as_new is None:
            if not len(matrices):
                validation = held_out_with_prior(fitted.context, split, validation)
            truth, parts = split.targets[validation.rows], split.parts(validation.rows)
            task, prediction, scores = calibrate(split.task, truth, validation.prediction, parts)
        else:
            (task, prediction), validation = as_new, validation._replace(folds=[split.validation])
            scores = task.scores(split.targets[split.validation], prediction)
        validation = Validation(
            validation.folds,
            prediction,
            validation.ablation,
            split.reason,
            split.units,
            split.times,
        )
        outputs = outputs._replace(prediction=task.adjust(outputs.prediction))
        rows = FittedRows(
            data.row_ids, outputs, Labels(split.targets, validation, split.refit, split.weights)
        )
        model = Model(self.model_name, self, task, fitted, rows, scores)
        return model if len(matrices) else model.with_prior()

    def _encode(self, data: Data, run: Run) -> Any:
        """Return the encoded views, or the texts."""
        raise NotImplementedError

    def _contexts(self, data: Data, inputs: Any, split: Split, run: Run) -> tuple[Contexts, Any]:
        """Return what gives the contexts, and the arrays by which a checkpoint knows them."""
        raise NotImplementedError

    def _as_request(self, data: Data) -> Any:
        """Return the X that `predict` takes for these rows."""
        return data.views or None

    def _start(self) -> tuple[Self, Run]:
        settings, run = super()._start()
        limit = self.get_params().get("time_limit") or math.inf
        return settings, run._replace(deadline=time.monotonic() + limit)

    def _restore(self, state: dict[str, Any], context: Any, task: Task) -> Fitted:
        return self.recipe.trainer(self).restore(state, context, task)


class NodePredictor(Predictor, NodeAttributes, ViewSettings):
    """A `Predictor` whose rows are the nodes of a hypergraph."""

    __metadata_request__predict: ClassVar = {"hypergraph": True}
    __metadata_request__score: ClassVar = {"hypergraph": True}

    def fit(
        self,
        X: Any,
        y: Any,
        hypergraph: Hypergraph | None = None,
        validation: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Fit on all rows, labelled or not. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : array, sparse matrix, tensor, DataFrame, dict of those by view name, or None
            A DataFrame is joined to named nodes by its index; an array is taken in their order.
        y : one label per row, with None or NaN for a row without
            A classifier also takes tags: a list for each row, or a matrix of 0 and 1.
        hypergraph : Hypergraph, optional
            By default, hyperedges are built from the features. It may name more nodes than X has,
            as in cross-validation. Those take no part in the fit, and `predict` finds their
            memberships by the index of its X.
        validation : row positions or a mask, optional
            These rows pick epochs and weights, and are never trained on. By default a fifth of the
            labelled rows do that, and the final model then learns from every label.
        sample_weight : one number per row, optional
            A label with the weight 0 counts as none.
        groups : one value per row, or the name of a column of X, optional
            Rows with the same value are held out together, such as one patient's.
        time : one date or number per row, or the name of a column of X, optional
            The latest rows are held out, and scored by a model that is fitted without them.
            Without `groups` and `time`, the held-out rows resemble the unlabelled ones.
        """
        settings, run = self._start()
        data = align(X, y, hypergraph, more_nodes=True)
        split = settings._split(data, validation, sample_weight, run)
        model = settings._fit(data, split, groups, time, run)
        report_gaps(model.context)
        self.model_ = model.knowing(data.whole)
        return self

    def explain(
        self, id: Any = None, *, X: Any = None, hypergraph: Any = None, no_structure: bool = False
    ) -> NodeExplanation:
        """Return one row's answer, with the hyperedges, members and features that drove it.

        The members are those whose labels the model was trained on.

        Parameters
        ----------
        id : one of `nodes_`
        X, hypergraph, no_structure
            One new row in place of `id`, as for `predict`.
        """
        if is_new_row(id, X, hypergraph):
            new, device = self._read_one(X, hypergraph, no_structure)
            return explain_row(self.model_, new, device)
        row = position_of(id, self.nodes_)
        return explain_row(self.model_, row, resolve_device(self.device))

    def _encode(self, data: Data, run: Run) -> Views:
        with explaining_exhaustion(), encoding_on(run.device, run.verbose):
            return Views.fit(data.views, self.scale, self.columns, self.encoders)

    def _contexts(self, data: Data, inputs: Views, split: Split, run: Run) -> tuple[Contexts, Any]:
        check_memory(vars(self), data.n_rows, inputs.width, split.task.n_outputs, run.device)
        with explaining_exhaustion():
            return self.recipe.contexts(data, inputs, self, run.seed), inputs.matrices


class TextPredictor(Predictor, TextSettings):
    """A `Predictor` whose rows are texts. `texts_` has the fitted ones."""

    texts_ = Attribute(lambda model: model.context.texts)

    def fit(
        self,
        X: Any,
        y: Any,
        validation: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        time: Any = None,
    ) -> Self:
        """Fit on the labelled texts. An error or Ctrl-C leaves an earlier fit as it was.

        Parameters
        ----------
        X : list, array, Series or one-column table of str
            None and NaN are empty texts.
        y : one label per text, with None or NaN for a text without
        validation, sample_weight, groups, time
            As for nodes. With ``validation=[]``, no text is held out.
        """
        settings, run = self._start()
        texts = as_texts(X)
        has_ids = isinstance(X, pd.Series | pd.DataFrame)
        data = align(pd.DataFrame(X) if has_ids else texts[:, None], y, None)
        data = data._replace(views={Views.SINGLE: texts})
        split = settings._split(data, validation, sample_weight, run)
        model = settings._fit(data, split, groups, time, run)
        # Going through its state drops the tokens and n-grams of the fitted texts.
        self._open(model.content(self.get_params()))
        self._count_blanks(model.rows.outputs)
        return self

    def explain(self, text: str) -> Explanation:
        """Return the answer for one text, with the words, sentences and topics that drove it."""
        if not isinstance(text, str):
            raise InputError(f"explain takes one text, not a value of type {type(text).__name__}.")
        check_is_fitted(self)
        return explain_text(self.model_, text, resolve_device(self.device))

    def _encode(self, data: Data, run: Run) -> np.ndarray:
        return self._as_request(data)

    def _as_request(self, data: Data) -> np.ndarray:
        return data.views[Views.SINGLE]

    def _contexts(self, data: Data, inputs: Any, split: Split, run: Run) -> tuple[Contexts, Any]:
        context = TextContext(inputs, self.stemmer)
        return lambda _: context, inputs

    def _outputs(
        self, X: Any, hypergraph: Any = None, no_structure: bool = False, embed: bool = False
    ) -> Outputs:
        return self._count_blanks(super()._outputs(X, hypergraph, no_structure, embed))

    def _count_blanks(self, outputs: Outputs) -> Outputs:
        default = self.model_.predict([""], None, False, resolve_device(self.device)).prediction
        if blank := int((abs(outputs.prediction - default).max(axis=1) < 1e-6).sum()):
            notify(f"{counted(blank, 'text')} without a known word got one default answer.")
        return outputs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.input_tags.sparse = False
        return tags


class NodeClassifier(NodePredictor, ClassAttributes):
    """A classifier of nodes."""

    __metadata_request__predict_proba: ClassVar = {"hypergraph": True}


class TextClassifier(TextPredictor, ClassAttributes):
    """A classifier of texts."""


class NodeRegressor(NodePredictor, RegressorMixin, BaseEstimator):
    """A regressor of nodes."""


class TextRegressor(TextPredictor, RegressorMixin, BaseEstimator):
    """A regressor of texts."""
