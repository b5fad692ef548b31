"""What `y` means. Everything that trains, blends, scores or explains asks a `Task`."""

from typing import Any

from hyperloom.tasks.classification import Classification
from hyperloom.tasks.regression import Regression
from hyperloom.tasks.split import Split
from hyperloom.tasks.tagging import Tagging
from hyperloom.tasks.task import Task

TASKS: dict[str, Any] = {task.kind: task for task in (Classification, Regression, Tagging)}
"""Each kind of task, by the name that model files use."""

__all__ = ["TASKS", "Classification", "Regression", "Split", "Tagging", "Task"]
