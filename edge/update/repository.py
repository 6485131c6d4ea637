"""A TUF repository, over HTTP(S) or in a folder. python-tuf decides what is trusted.

It keeps its cache without fsync, and trusts an older repository once that cache is empty. So each
run starts with none, and what must be remembered is kept durably: the newest root, and the version.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from tuf.api import exceptions
from tuf.api.metadata import Metadata, Targets
from tuf.ngclient import FetcherInterface, Updater

from edge.errors import InputError
from edge.files.disk import write_durably
from edge.update.bundle import require_room
from edge.update.release import MAX_BYTES, Release


class _FolderFetcher(FetcherInterface):
    def _fetch(self, url: str) -> Iterator[bytes]:
        path = Path(unquote(urlsplit(url).path))
        if not path.is_file():
            raise exceptions.DownloadHTTPError(f"{path.name} is not there", 404)
        return self._pieces(path)

    @staticmethod
    def _pieces(path: Path) -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(2**18), b"")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except exceptions.ExpiredMetadataError as error:
        now = f"{datetime.now(UTC):%Y-%m-%d}"
        raise InputError(f"the repository has expired: {error}; the node's date is {now}") from None
    except exceptions.UnsignedMetadataError as error:
        raise InputError(f"the repository is not signed by this site's keys: {error}") from None
    except (exceptions.LengthOrHashMismatchError, exceptions.DownloadLengthMismatchError) as error:
        raise InputError(f"a file is altered or cut short: {error}") from None
    except exceptions.RepositoryError as error:
        raise InputError(f"the repository is damaged: {error}") from None
    except exceptions.DownloadError as error:
        raise InputError(f"the repository cannot be read: {error}") from None


class Repository:
    def __init__(self, source: str, scratch: Path, trusted_root: Path) -> None:
        """Verifies its metadata, and moves `trusted_root` on to its newest root."""
        remote = source.startswith(("http://", "https://"))
        url = source.rstrip("/") if remote else Path(source).absolute().as_uri()
        self._scratch, root = scratch, trusted_root.read_bytes()
        with _explained():
            self._tuf = Updater(
                str(scratch),
                f"{url}/metadata",
                target_base_url=f"{url}/targets",
                fetcher=None if remote else _FolderFetcher(),
                bootstrap=root,
            )
            try:
                self._tuf.refresh()
            finally:  # a retired key stays retired, whatever else is wrong
                if (newest := (scratch / "root.json").read_bytes()) != root:
                    write_durably(trusted_root, newest)
            self._targets = Metadata[Targets].from_file(str(scratch / "targets.json")).signed
        self.version = self._targets.version

    def releases(self) -> Iterator[Release]:
        for target in self._targets.targets.values():
            try:
                yield msgspec.convert(target.custom, Release)
            except msgspec.ValidationError:
                continue  # a kind that a later release knows

    def fetch(self, release: Release) -> Path:
        """Returns a verified copy. A stick could change after it was checked."""
        target = self._targets.targets.get(release.target)
        if target is None:
            raise InputError("the repository lists it under another name")
        if target.length > (limit := MAX_BYTES[release.kind]):
            raise InputError(f"it has {target.length // 2**20} MiB; the limit is {limit // 2**20}")
        require_room(self._scratch, 2 * target.length)
        with _explained():
            return Path(self._tuf.download_target(target, str(self._scratch / release.target)))
