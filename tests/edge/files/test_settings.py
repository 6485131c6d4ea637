"""YAML as people save it."""

import re
from pathlib import Path

from edge.config import load_config
from edge.files.columns import load_map
from edge.files.settings import load_settings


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
