"""What `y` means. Everything that trains, blends, scores or explains asks a `Task`."""

from hyperloom.tasks.classification import Classification
from hyperloom.tasks.split import Split
from hyperloom.tasks.task import Task

TASKS: dict[str, type[Task]] = {task.kind: task for task in (Classification,)}
"""Each kind of task, by the name that model files use."""

__all__ = ["TASKS", "Classification", "Split", "Task"]
