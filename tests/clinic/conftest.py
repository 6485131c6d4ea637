import shutil
from contextlib import closing

import pytest

from clinic.archive import Archive
from tests.support.delivery import ward_archive


@pytest.fixture(scope="session")
def ward_files(tmp_path_factory):
    return ward_archive(tmp_path_factory.mktemp("ward"))


@pytest.fixture
def archive(ward_files, tmp_path):
    with closing(
        Archive(path := shutil.copy(ward_files[0], tmp_path / "archive.sqlite"))
    ) as opened:
        opened.path = path
        yield opened
