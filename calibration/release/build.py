"""Builds a software bundle: rehabnode's wheel and all that a node needs, for one platform."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from email import message_from_bytes
from pathlib import Path
from runpy import run_path
from zipfile import ZipFile

from packaging.requirements import Requirement

from edge.errors import InputError, naming
from edge.update.bundle import LABEL

_GLIBC_MINOR = 36  # of Bookworm
_NOT_SOURCE = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "*.so", "__pycache__")


def _pip(what: str, *arguments: object, **environment: str) -> None:
    command = [sys.executable, "-m", "pip", "--disable-pip-version-check", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)
    if done.returncode:
        raise InputError(f"{what} failed:\n{(done.stdout + done.stderr).strip()[-1500:]}")


def _own_wheel(source: Path, arch: str, folder: Path) -> Path:
    if not (source / "native/build.py").exists():
        raise InputError(f"{source} is not rehabnode's source; give --source")
    compiler = {}
    if arch != platform.machine():
        if not shutil.which(gcc := f"{arch}-linux-gnu-gcc"):
            raise InputError(f"building for {arch} needs {gcc}")
        compiler = {"CC": gcc, "LDSHARED": f"{gcc} -shared"}
    # A copy, so that no object file of an earlier build gets in.
    copy = shutil.copytree(source, folder / "source", ignore=_NOT_SOURCE)
    tag = f"--config-settings=--build-option=--plat-name=linux_{arch}"
    _pip("building the wheel", "wheel", "--no-deps", tag, "-w", folder, copy, **compiler)
    return next(folder.glob("rehabnode-*.whl"))


def _requirements(wheel: Path, python: str) -> list[str]:
    """pip would judge their markers by the Python that it runs on."""
    with ZipFile(wheel) as archive:
        name = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        every = map(
            Requirement, message_from_bytes(archive.read(name)).get_all("Requires-Dist", [])
        )
    there = {"python_version": python, "extra": ""}
    return [f"{r.name}{r.specifier}" for r in every if not r.marker or r.marker.evaluate(there)]


def pack(own: Path, others: Iterable[Path], platform_name: str, out: Path) -> None:
    with ZipFile(own) as wheel, tempfile.TemporaryDirectory() as folder:
        about = run_path(wheel.extract("edge/__init__.py", folder))
    label = {"name": about["__version__"], "platform": platform_name, "formats": about["WRITES"]}
    with naming(out), ZipFile(out, "w") as bundle:
        bundle.writestr(LABEL, json.dumps(label))
        for path in [own, *others]:
            bundle.write(path, f"wheels/{path.name}")


def build(source: Path, arch: str, python: str, out: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        own = _own_wheel(source, arch, folder)
        tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _GLIBC_MINOR + 1))]
        there = [f"--python-version={python}", *(f"--platform={tag}_{arch}" for tag in tags)]
        wanted = "--only-binary=:all:", *there, *_requirements(own, python)
        _pip("fetching the wheels", "download", "-d", folder / "others", *wanted)
        pack(own, sorted((folder / "others").iterdir()), f"{arch}-python{python}", out)
