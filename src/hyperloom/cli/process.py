"""The start and the end of the ``hyperloom`` process, which are most of a small job's time."""

import atexit
import gc
from typing import Any

from typer.core import TyperCommand

from hyperloom.cli import app, launch
from hyperloom.cli.terminal import reporting
from hyperloom.cli.usage import check_usage


class _CheckedCommand(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        if launch.rank():
            # Of the processes that torchrun starts, only the first reads and writes.
            return launch.run_follower() if ctx.info_name == "fit" else None
        with reporting():
            check_usage(ctx.info_name, ctx.params)
        return super().invoke(ctx)


def main() -> None:
    """Run the command line."""
    # The libraries make a million objects that never become garbage. The collector would search
    # them again and again while they are imported, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for command in app.app.registered_commands:
        command.cls = _CheckedCommand
    app.main()
