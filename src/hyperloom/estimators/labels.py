"""Read a user's labels as the task that they pose to an estimator."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

from hyperloom.data import Data, as_weights
from hyperloom.errors import InputError
from hyperloom.tasks import Classification, Regression, Tagging, Task
from hyperloom.tasks.tagging import holds_tags


def read_labels(
    estimator: Any, data: Data, sample_weight: Any = None
) -> tuple[Task, np.ndarray, np.ndarray | None]:
    """Return the task, each row's target, and the sample weights if there are any."""
    if data.y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    kind: Any = (
        Regression if is_regressor(estimator) else Tagging if holds_tags(data.y) else Classification
    )
    if estimator.recipe.classes_only and kind is not Classification:
        raise InputError(f"The model {estimator.model_name} learns one class a row, and no tags.")
    reading = (estimator.unlabeled, data.label_name, estimator.scoring, estimator.class_weight)
    task, targets = kind.read(data.y, *reading)
    weights = None
    if sample_weight is not None:
        weights = as_weights(sample_weight, data.ids, task.labelled(targets))
        targets[weights == 0] = task.missing
    return task, targets, weights
