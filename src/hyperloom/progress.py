"""The progress bar."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

_Item = TypeVar("_Item")


@contextmanager
def progress_bar(title: str | None, total: int, done: int = 0) -> Iterator[Callable[[str], None]]:
    """Yield a function that counts one step and shows a status. Without a title it does nothing."""
    if title is None:
        yield lambda status: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (title, BarColumn(), MofNCompleteColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task("", total=total, completed=done)
        yield lambda status: bar.update(task, advance=1, description=status)


def tracked(items: Collection[_Item], title: str | None) -> Iterator[_Item]:
    """Yield `items`, counting each on a progress bar once the next is asked for."""
    with progress_bar(title, len(items)) as advance:
        for item in items:
            yield item
            advance("")
