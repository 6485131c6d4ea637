"""YAML as people save it, and past its limits."""

import resource
from pathlib import Path

import pytest

from edge.files.settings import load_settings
from tests.support.cli import cli

_TENFOLD = "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(12))


def test_a_file_from_windows_reads_alike(tmp_path):
    (path := tmp_path / "s.yaml").write_bytes("\ufeff\r\nmodel: models\\Zoë.tflite \r\n".encode())
    assert load_settings(path, dict[str, Path]) == {"model": tmp_path / "models/Zoë.tflite"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 900_000, "32 levels"),
        ("[" * 33 + "]" * 33, "32 levels"),
        ("a0: &a0 [x]\n" + _TENFOLD + "? *a12\n: 1", "over 100,000 values"),
        ("[" + "1," * 400_000 + "]", "over 100,000 values"),
        ("#" * 2**21, "the limit is 1 MiB"),
        ("columns: &a {<<: *a, x: *a}", "s.yaml"),
        ("columns:\n\tx_m: 1", "spaces, not tabs"),
    ],
    ids=range(7),
)
def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path, text, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    (path := tmp_path / "s.yaml").write_text(text)
    assert cause in cli("analyse", "x.csv", "--map", path, status=1, preexec_fn=cap).stderr
