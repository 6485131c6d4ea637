"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something a person gave is wrong. The message names the place and the cause."""


def field_error(error: Exception) -> InputError:
    """msgspec's message, with a field named as people write it: `side`, not `$.side`."""
    return InputError(str(error).replace("`$.", "`"))


@contextmanager
def naming(place: str | Path) -> Iterator[None]:
    """Puts the file or field in front of any input or file error raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    except OSError as error:
        raise InputError(f"{place}: {error.strerror or error}") from None
