"""The attributes that several kinds of fitted estimator share."""

from typing import ClassVar

from sklearn.base import BaseEstimator, ClassifierMixin

from hyperloom.estimators.base import Attribute


class NodeAttributes:
    """What a fitted estimator on nodes tells of its views and its structure.

    Attributes
    ----------
    hypergraph_ : Hypergraph
        All hyperedges, given and built, with their final weights.
    group_weights_, view_weights_ : dict
        The share of each group of hyperedges, and of each view's features.
    n_isolated_ : int
        The nodes in no hyperedge, which were answered from their own features.
    """

    # With scikit-learn's metadata routing, a hypergraph arrives without `set_fit_request`.
    __metadata_request__fit: ClassVar = {"hypergraph": True}
    __metadata_request__transform: ClassVar = {"hypergraph": True}

    hypergraph_ = Attribute(lambda model: model.context.structure.hypergraph)
    group_weights_ = Attribute(lambda model: model.group_weights)
    view_weights_ = Attribute(lambda model: model.fitted.context.view_weights)
    n_isolated_ = Attribute(lambda model: model.context.n_isolated)
    n_features_in_ = Attribute(lambda model: model.fitted.context.views.n_inputs)
    feature_names_in_ = Attribute(lambda model: model.fitted.context.views.column_names)


class ClassAttributes(ClassifierMixin, BaseEstimator):
    """What a fitted classifier tells of its classes.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    label_distributions_ : array of shape (n_rows, n_classes)
        The fitted rows' probabilities.
    labels_, validation_answers_ : arrays of positions in `classes_`
        The fitted rows' labels, with -1 for none, and the answers for `validation_rows_`.
    """

    classes_ = Attribute(lambda model: model.task.classes)
    label_distributions_ = Attribute(lambda model: model.rows.outputs.prediction)
    labels_ = Attribute(lambda model: model.labels.targets)
    validation_answers_ = Attribute(lambda model: model.labels.validation.prediction.argmax(axis=1))
