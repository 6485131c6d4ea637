import os
from pathlib import Path

import pytest

from edge.kernels.binding import use_kernels
from tests.support.broker import Mosquitto

pytest.register_assert_rewrite(
    "tests.support.node",
    "tests.support.delivery",
    "tests.support.updates",
    "tests.support.browser",
    "tests.support.cli",
)


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("REHABNODE_DATA")
    if not folder:
        pytest.skip("REHABNODE_DATA does not name a folder of real recordings (docs/testing.md)")
    return Path(folder).resolve(strict=True)


@pytest.fixture(params=["fastest", "portable"])
def each_kernel_set(request):
    yield use_kernels(request.param)
    use_kernels("fastest")


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as mosquitto:
        yield mosquitto


@pytest.fixture(scope="session")
def clock_cohort(tmp_path_factory):
    from calibration.simulation.cohorts import simulate_cohort
    from edge.protocols import load_protocol

    folder = tmp_path_factory.mktemp("clock")
    return simulate_cohort(folder, load_protocol("clock"), 16, 16, attempts=1)


@pytest.fixture(scope="session")
def clock_model(clock_cohort):
    """Trained on simulated people, for the emulated robot."""
    from tests.support.cli import cli

    out = clock_cohort.parent / "model"
    cli("train", clock_cohort, "--out", out, "--protocol", "clock", "--rig", "robot")
    return out / "model.tflite"


@pytest.fixture(scope="session")
def adl_model(tmp_path_factory):
    """Trained on simulated people, for the emulated platform."""
    from tests.support.cli import cli

    folder = tmp_path_factory.mktemp("adl-model")
    cli(
        "simulate",
        "--protocol",
        "adl",
        "--attempts",
        1,
        "--controls",
        14,
        "--patients",
        14,
        "--out",
        folder,
    )
    cli("train", folder / "cohort.csv", "--out", folder, "--rig", "platform")
    return folder / "model.tflite"


@pytest.fixture(scope="session")
def replay(clock_cohort):
    """The `sources` of a node whose assessments, of any subject, are three quick reaches."""
    files = sorted((clock_cohort.parent / "C001").iterdir())[:3]
    return [{"type": "replay", "files": list(map(str, files))}]


@pytest.fixture
def publisher(tmp_path):
    """A repository whose first release is this tree, as version 1."""
    from tests.support.updates import Publisher

    (tmp_path / "publisher").mkdir()
    publisher = Publisher(tmp_path / "publisher")
    publisher.first = publisher.software("1")
    return publisher
