"""What reaches the terminal: results on standard output, notices and errors on standard error."""

import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer

from hyperloom.display import spelt_out
from hyperloom.errors import InputError, Notice


def say(line: str = "", *, error: bool = False) -> None:
    """Print one line. Control codes in users' text are spelt out rather than obeyed."""
    stream = sys.stderr if error else sys.stdout
    encoding = stream.encoding or "utf-8"
    encoded = spelt_out(line).encode(encoding, "backslashreplace")
    print(encoded.decode(encoding), file=stream, flush=True)


def say_table(rows: Sequence[Sequence[str]], indent: str = "  ") -> None:
    """Print rows in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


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
