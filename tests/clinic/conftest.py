import shutil
from contextlib import closing

import pytest

from clinic.archive import Archive
from edge.scoring.model import Model
from rehabnode.demo import ward
from rehabnode.demo.rigs import Demo


@pytest.fixture(scope="session")
def ward_files(tmp_path_factory):
    """The demo's archive of four simulated patients, and the model that scored them."""
    demo = Demo(None, print)
    demo.folder = tmp_path_factory.mktemp("ward")
    model = demo.train("robot", 14, ward.TRAINING_DAYS)
    ward.fill(demo.folder / "archive.sqlite", Model.load(model))
    return demo.folder / "archive.sqlite", model


@pytest.fixture
def archive(ward_files, tmp_path):
    with closing(
        Archive(path := shutil.copy(ward_files[0], tmp_path / "archive.sqlite"))
    ) as opened:
        opened.path = path
        yield opened
