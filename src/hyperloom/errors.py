"""How the library tells users about their input."""

import warnings


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and the cure."""


class Notice(UserWarning):
    """Something that was repaired, clamped or ignored, which the user may want to know."""


def notify(message: str) -> None:
    """Issue a `Notice`. The command line prints it to standard error."""
    warnings.warn(message, Notice, stacklevel=2)


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Return ``'1 row'`` or ``'2,000 rows'``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
