"""The docs' examples run, and their tables are whole."""

import re
from pathlib import Path

import pytest

from edge.features import reach
from edge.files.columns import load_map
from edge.kernels.isometric import catalogue
from edge.node.config import load_config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_every_reach_feature_is_defined():
    tables = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reach-features.md").read_text(), re.M)
    assert set(reach.NAMES) <= set(re.findall(r"`(\w+)`", " ".join(tables)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_files_exist(page):
    text = page.read_text()
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists()
    for path in re.findall(r"`((?:edge|native|calibration|clinic|tests)/[\w/.]*)`", text):
        assert (ROOT / path).exists()


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), names := {})
    assert names["reach"].valid


def test_every_part_of_an_isometric_name_is_defined():
    words = set(re.findall(r"\w+", (ROOT / "docs/isometric-features.md").read_text()))
    assert set(re.findall(r"\w+", " ".join(catalogue()))) <= words


def test_the_yaml_examples_load(tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(blocks("node.md", "yaml")[0])
    assert load_config(path).rig == "inmotion2"
    for text in blocks("files.md", "yaml"):
        path.write_text(text)
        assert load_map(path).columns


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.yaml")), ids=lambda path: path.name)
def test_the_example_configurations_load(path):
    assert load_config(path).sources
