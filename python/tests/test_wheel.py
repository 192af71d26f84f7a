"""The installed wheel, with nothing else to rely on."""

import inspect
import os
import pydoc
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib import metadata, resources
from pathlib import Path

import pytest

import pihorn

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = [
    pytest.param(code, id=f"{page}-{number}")
    for page in ("README.md", "docs/python.md")
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    )
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_prints_what_its_comments_say(code):
    # Only the example for C finds any command, and only that for Z3 can import it.
    path = os.environ["PATH"] if "verify_c" in code else ""
    prelude = "" if "z3" in code else "import sys; sys.modules['z3'] = None\n"
    Path("benchmarks").symlink_to(ROOT / "benchmarks")
    command = [sys.executable, "-I", "-c", prelude + code]
    ran = subprocess.run(command, env={"PATH": path}, capture_output=True, text=True, check=False)
    expected = re.findall(r"^print\(.*\)  # (.*)", code, re.M)
    assert expected
    assert (ran.stdout.splitlines(), ran.stderr) == (expected, "")


def test_the_command_has_the_version_of_the_wheel():
    command = Path(sysconfig.get_path("scripts"), "pihorn")
    printed = subprocess.check_output([command, "--version"], env={}, text=True)
    assert printed.split() == ["pihorn", pihorn.__version__]


def test_the_layout_of_pip_install_target():
    wheel = metadata.distribution("pihorn")
    for folder in ("pihorn", f"pihorn-{wheel.version}.dist-info"):
        shutil.copytree(wheel.locate_file(folder), Path("target", folder))
    Path("target/bin").mkdir()
    Path("target/bin/pihorn").symlink_to(Path(sysconfig.get_path("scripts"), "pihorn"))
    command = [sys.executable, "-S", "-c", "import pihorn; print(pihorn.solve('p(0).').verdict)"]
    assert subprocess.check_output(command, env={"PYTHONPATH": "target"}) == b"sat\n"


def test_help_explains_every_field_and_option():
    classes = [item for item in map(vars(pihorn).get, pihorn.__all__) if isinstance(item, type)]
    explained = {
        item: re.findall(r"^ \|\s+(\w+): \S", pydoc.plain(pydoc.render_doc(item)), re.M)
        for item in classes
    }
    assert "never_fails" in explained[pihorn.Regions]
    for item in classes:
        inherited = explained[pihorn.Options] if item is pihorn.COptions else []
        assert set(inspect.get_annotations(item)) <= {*explained[item], *inherited}


def test_it_is_typed_and_requires_nothing():
    assert resources.files("pihorn").joinpath("py.typed").is_file()
    assert metadata.requires("pihorn") is None
