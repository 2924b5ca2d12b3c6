"""The distributions, installed outside the checkout."""

import re
import subprocess
import sys
import tomllib
from itertools import chain

import pytest

from tests.support import ROOT, environment


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def install(folder, requirement):
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, "--constraint", ROOT / "constraints.txt", requirement)
    return folder / "bin"


def test_constraints_pin_every_dependency_by_name_and_version_alone():
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", pin) for pin in pins)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + [*chain(*project["optional-dependencies"].values())]
    assert {re.split(r"[<>=\[]", each)[0] for each in wanted} <= {
        pin.split("==")[0] for pin in pins
    }
    client = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]
    assert set(client["dependencies"]) <= set(wanted)
    assert client["version"] == project["version"]


@pytest.mark.slow
def test_the_client_installs_alone_and_works(tmp_path, mesh):
    scripts = install(tmp_path / "env", ROOT / "client")
    assert not list(tmp_path.glob("env/lib/*/site-packages/torch*"))
    command = [scripts / "python", ROOT / "examples/ask.py", mesh.addresses["gateway"]]
    assert subprocess.check_output(command, cwd=tmp_path, text=True).startswith("28")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_runs_once_installed(tmp_path, source):
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, ROOT)
        (requirement,) = tmp_path.glob("*.whl")
    command = [install(tmp_path / "env", requirement) / "wikkg", "demo"]
    env = environment(home=tmp_path / "home")
    shown = subprocess.check_output(command, cwd=tmp_path, env=env, text=True)
    assert all(part in shown for part in ("Q35694", "Q30055", "«William Lyons»", "«Motihari"))
