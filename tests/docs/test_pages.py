"""The docs' examples run, and their tables are whole."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from edge.config import load_config
from edge.features import reach
from edge.files.columns import load_map
from edge.kernels.isometric import catalogue
from rehabnode.cli import COMMANDS, application
from tests.support.docs import shown

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_every_reach_feature_is_defined():
    tables = re.findall(r"^\| (`.*?) \|", (ROOT / "docs/reach-features.md").read_text(), re.M)
    assert set(reach.NAMES) <= set(re.findall(r"`(\w+)`", " ".join(tables)))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_files_exist(page):
    text = page.read_text()
    for link, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists()
        titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
    for path in re.findall(
        r"`((?:edge|native|calibration|clinic|systemd|examples|tests)/[\w/.-]*)`", text
    ):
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


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_that_is_shown_has_those_options(page):
    for words in (shlex.split(line, comments=True) for line in shown(page)):
        command = typer.main.get_command(application(COMMANDS))
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("rehabnode", words).params
