"""What reaches the terminal: results on standard output, notices and errors on standard error."""

import os
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

import typer

from hyperloom.display import aligned, spelt_out
from hyperloom.errors import InputError, Notice


def say(line: str = "", *, error: bool = False) -> None:
    """Print one line. Control codes in users' text are spelt out rather than obeyed."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    encoded = spelt_out(line).encode(encoding, "backslashreplace")
    print(encoded.decode(encoding), file=stream, flush=True)


def say_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    """Print rows in aligned columns."""
    for line in aligned(rows, indent):
        say(line)


class _Outlet:
    """A standard stream that notes a failure to write, and discards what follows."""

    def __init__(self, stream: TextIO | None) -> None:
        # There is none if the shell has closed it.
        self._stream = stream or open(os.devnull, "w")  # noqa: PTH123, SIM115
        self.failure: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with self._noting_failure():
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with self._noting_failure():
            self._stream.flush()

    @contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.failure = error
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())


@contextmanager
def surviving_output_failures() -> Iterator[None]:
    """Let a command finish although its output goes to a closed pipe or a full disk.

    A reader such as ``head`` has left on purpose. Other lost output ends in the exit status 2.
    """
    sys.stdout, sys.stderr = (output := _Outlet(sys.stdout)), _Outlet(sys.stderr)
    try:
        yield
    finally:
        output.flush()
        if output.failure and not isinstance(output.failure, BrokenPipeError):
            say(f"Error: Cannot write to standard output: {output.failure.strerror}.", error=True)
            raise SystemExit(2) from None


@contextmanager
def reporting(quiet: bool = False) -> Iterator[None]:
    """Print each notice once, and turn bad input into a message and the exit status 2."""
    seen: set[str] = set()

    def show(message: Any, *details: Any, **more: Any) -> None:
        if not quiet and str(message) not in seen:
            seen.add(str(message))
            say(f"Note: {message}", error=True)

    with warnings.catch_warnings():
        warnings.simplefilter("always", Notice)
        warnings.showwarning = show
        try:
            yield
        except InputError as error:
            say(f"Error: {error}", error=True)
            raise typer.Exit(2) from None
        except KeyboardInterrupt:
            say("Interrupted. Earlier results are as they were.", error=True)
            raise typer.Exit(130) from None
