"""The start and the end of the ``hyperloom`` process, which are most of a small job's time."""

import atexit
import gc
import os
from typing import Any

from typer.core import TyperCommand

from hyperloom.cli import app, launch
from hyperloom.cli.terminal import reporting, say, surviving_output_failures
from hyperloom.cli.usage import check_usage


class _CheckedCommand(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        rank, shared = launch.rank(), ctx.info_name == "fit"
        # Of the processes that torchrun starts, only the first reads and writes.
        if rank and shared:
            return launch.run_follower()
        if rank:
            return say(f"Note: RANK is {rank}, and only rank 0 runs {ctx.info_name}.", error=True)
        # A leader finds the same faults once it has joined the others, who would else wait for it.
        if rank is None or not shared:
            with reporting():
                check_usage(ctx.info_name, ctx.params)
        return super().invoke(ctx)


def main() -> None:
    """Run the command line."""
    # The libraries make a million objects that never become garbage. The collector would search
    # them again and again while they are imported, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # By default torch's idle threads spin so long that two fits at once take fifty times as long.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "2500")
    for command in app.app.registered_commands:
        command.cls = _CheckedCommand
    with surviving_output_failures():
        app.main()
