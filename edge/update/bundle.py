"""A software bundle is a zip of wheels. Installing one only unpacks them."""

import compileall
import json
import os
import platform
import shutil
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import BadZipFile, ZipFile

from edge.errors import InputError
from edge.files.disk import sync_folder

LABEL = "bundle.json"
MAX_UNPACKED_BYTES = 2**30
SPARE_BYTES = 50 * 2**20  # left for the node's own data
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)


def this_platform() -> str:
    # A 64-bit Pi kernel also runs a 32-bit system.
    machine = platform.machine() + ("" if sys.maxsize > 2**32 else "-32bit")
    return f"{machine}-python{sys.version_info.major}.{sys.version_info.minor}"


def read_label(bundle: Path) -> dict[str, Any]:
    try:
        with ZipFile(bundle) as archive, archive.open(LABEL) as file:
            label: dict[str, Any] = json.loads(file.read(2**16))
    except (*ZIP_ERRORS, KeyError, ValueError) as error:
        raise InputError(f"it is not a software bundle: {error}") from None
    return label


def require_room(folder: Path, size: int) -> None:
    if (free := shutil.disk_usage(folder).free) < size + SPARE_BYTES:
        raise InputError(
            f"the disk is too full: {free // 2**20} MiB are free, and "
            f"{(size + SPARE_BYTES) // 2**20} are needed"
        )


def _checked_size(archive: ZipFile) -> int:
    for name in archive.namelist():
        if name.startswith("/") or ".." in PurePosixPath(name).parts:
            raise InputError(f"the archive has a path outside its folder: {name[:80]!r}")
    return sum(member.file_size for member in archive.infolist())


def unpack(bundle: Path, site: Path, final_site: Path) -> None:
    if (wanted := read_label(bundle).get("platform")) != this_platform():
        raise InputError(f"it is for {wanted}, and this node is {this_platform()}")
    total = 0
    try:
        with ZipFile(bundle) as archive:
            _checked_size(archive)
            for name in (name for name in archive.namelist() if name.endswith(".whl")):
                with archive.open(name) as file, ZipFile(file) as wheel:
                    total += (size := _checked_size(wheel))
                    if total > MAX_UNPACKED_BYTES:
                        raise InputError(f"it unpacks to over {MAX_UNPACKED_BYTES // 2**20} MiB")
                    require_room(site.parent, size)
                    wheel.extractall(site)
    except ZIP_ERRORS as error:
        raise InputError(f"the archive is damaged: {error}") from None
    for library in [*site.glob("*.data/purelib"), *site.glob("*.data/platlib")]:
        shutil.copytree(library, site, dirs_exist_ok=True)
    # The node cannot write here, and would compile every module at each start.
    compileall.compile_dir(site, ddir=final_site, quiet=2)


@contextmanager
def becoming(release: Path) -> Iterator[Path]:
    """A folder that is given its name only once all that is in it is on disk."""
    draft = release.with_name("draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        os.sync()
        shutil.rmtree(release, ignore_errors=True)
        draft.rename(release)
        sync_folder(release.parent)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
