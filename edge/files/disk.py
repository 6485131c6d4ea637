"""Reading a file within a limit, and writing one so that a power cut leaves old or new."""

import fcntl
import os
import zlib
from pathlib import Path

from edge.errors import InputError, naming

StrPath = str | os.PathLike[str]

MAX_DATA_BYTES = 256 * 2**20


def read_bytes(path: Path, limit: int = MAX_DATA_BYTES) -> bytes:
    size = path.stat().st_size
    if size > limit:
        raise InputError(f"the file has {size / 2**20:.0f} MiB; the limit is {limit // 2**20} MiB")
    with path.open("rb") as file:
        data = file.read(size or limit + 1)  # a pipe has no size
    if len(data) > limit:
        raise InputError(f"the input goes on past the limit of {limit // 2**20} MiB")
    if not data:
        raise InputError("the file is empty")
    return data


def decode(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def write_durably(path: Path, data: bytes, mode: int | None = None) -> None:
    """`mode` overrides the umask."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            if mode is not None:
                os.fchmod(file.fileno(), mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: Path) -> None:
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def check_writable(folder: Path) -> None:
    """Makes the folder. Call it before the long work, not after it."""
    with naming(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError("it cannot be written")


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def seal_with_crc(data: bytes, head: bytes = b"") -> bytes:
    return head + zlib.crc32(data).to_bytes(4, "little") + data


def unseal(data: bytes | memoryview) -> memoryview:
    body = memoryview(data)[4:]
    if zlib.crc32(body).to_bytes(4, "little") != data[:4]:
        raise InputError("the file is damaged: its checksum does not match")
    return body
