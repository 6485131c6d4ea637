"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something a person gave is wrong. The message names the place and the cause."""


@contextmanager
def naming(place: str | Path) -> Iterator[None]:
    """Puts the file or field in front of any input or file error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None
