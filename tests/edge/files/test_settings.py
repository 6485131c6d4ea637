"""YAML as people save it, and past its limits."""

import re
import resource
from pathlib import Path

import pytest

from edge.config import load_config
from edge.files.columns import load_map
from edge.files.settings import load_settings
from tests.support.cli import cli

_TENFOLD = "".join(f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(12))


def test_a_file_from_windows_reads_alike(tmp_path):
    (path := tmp_path / "s.yaml").write_bytes("\ufeff\r\nmodel: models\\Zoë.tflite \r\n".encode())
    assert load_settings(path, dict[str, Path]) == {"model": tmp_path / "models/Zoë.tflite"}


def test_tabs_decimal_commas_and_capitals_read_alike(tmp_path):
    (clean := tmp_path / "a.yaml").write_text("columns: {x_mm: 1,y_mm: 2}\nrate_hz: 119.88")
    (typed := tmp_path / "b.yaml").write_text("columns:\n\tX (mm): 1\n\tY_MM:\t2\nrate_hz: 119,88")
    assert load_map(typed) == load_map(clean)
    example = Path(__file__).parents[3] / "examples/platform.yaml"
    tabs = re.sub(
        "^(  )+", lambda spaces: spaces[0].replace("  ", "\t"), example.read_text(), flags=re.M
    )
    typed.write_text(tabs)
    assert load_config(typed).sources == load_config(example).sources


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 900_000, "32 levels"),
        ("[" * 33 + "]" * 33, "32 levels"),
        ("a0: &a0 [x]\n" + _TENFOLD + "? *a12\n: 1", "over 100,000 values"),
        ("[" + "1," * 400_000 + "]", "over 100,000 values"),
        ("#" * 2**21, "the limit is 1 MiB"),
        ("columns: &a {<<: *a, x: *a}", "s.yaml"),
        ("columns:\n\tx_m: 1\n  y_m: 2", "spaces or with tabs, not both"),
        ("rate_hz: 1,000", "line 1: the comma in 1,000"),
    ],
    ids=range(8),
)
def test_what_is_past_a_limit_is_refused_under_a_cap_on_memory(tmp_path, text, cause):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (500 * 2**20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    (path := tmp_path / "s.yaml").write_text(text)
    assert cause in cli("analyse", "x.csv", "--map", path, status=1, preexec_fn=cap).stderr
