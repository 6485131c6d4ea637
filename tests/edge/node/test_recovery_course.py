import numpy as np

from edge.emulator.people import Person
from tests.support.cli import cli, cli_json
from tests.support.node import RunningNode, emulator
from tests.support.sizes import sized

DAYS = sized([0, 7, 21, 42], [0, 2, 4, 7, 14, 21, 28, 35, 42])


def test_six_weeks_of_therapy_show_in_the_published_factors(tmp_path, broker):
    sizes = "--controls", 12, "--patients", 12, "--attempts", 1
    cli("simulate", *sizes, "--days", "0,2,7,14,28,42", "--out", tmp_path)
    options = "--out", tmp_path, "--protocol", "clock", "--rig", "robot"
    summary = cli_json("train", tmp_path / "cohort.csv", *options)
    assert summary["courses"]["inefficiency"]["by_group"]["stroke"]["form"] != "line"
    assert "expected band (shaded)" in (tmp_path / "report.html").read_text()

    visits = [word for day in DAYS for word in ("--person", f"0.7@{day}")]
    with (
        emulator(tmp_path / "port", *visits, speed=40) as robot,
        RunningNode(tmp_path, broker, robot.sources, model="model.tflite") as node,
    ):
        factors = [node.assess(attempts=2)["factors"] for _ in DAYS]
    planted = [Person(0.7, 0, day).impairments[0] for day in DAYS]
    print(factors)
    assert np.corrcoef([each["inefficiency"] for each in factors], planted)[0, 1] > 0.9
    for name in ("inefficiency", "inaccuracy"):
        assert factors[0][name] > factors[-1][name] + 2 > 2
