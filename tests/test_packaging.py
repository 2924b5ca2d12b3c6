"""The distributions, installed outside the checkout."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import metadata
from itertools import chain

import pytest

from tests.office import write_docx
from tests.support import ROOT, environment

PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
DECLARED = PROJECT["dependencies"] + [*chain(*PROJECT["optional-dependencies"].values())]


def names(requirements):
    return {
        re.split(r"[<>=\[]", requirement)[0].lower().replace("_", "-")
        for requirement in requirements
    }


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def install(folder, requirement):
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, "--constraint", ROOT / "constraints.txt", requirement)
    return folder / "bin"


def test_constraints_pin_every_dependency_by_name_and_version_alone():
    pins = (ROOT / "constraints.txt").read_text().splitlines()
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+", pin) for pin in pins)
    assert names(DECLARED + PYPROJECT["dependency-groups"]["dev"]) <= names(pins)
    # They would clash with every build of torch but the ordinary one.
    assert not [pin for pin in pins if pin.startswith(("nvidia-", "cuda-"))]
    client = tomllib.loads((ROOT / "client/pyproject.toml").read_text())["project"]
    assert set(client["dependencies"]) <= set(DECLARED)
    assert client["version"] == PROJECT["version"]


def test_whatever_the_product_imports_is_declared():
    packages = [
        ROOT / path for path in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    ]
    sources = [path.read_text() for package in packages for path in package.rglob("*.py")]
    nodes = [node for source in sources for node in ast.walk(ast.parse(source))]
    imported = {a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
    imported |= {n.module for n in nodes if isinstance(n, ast.ImportFrom) and not n.level}
    outside = {name.partition(".")[0] for name in imported} - sys.stdlib_module_names
    outside -= {package.name for package in packages} | {"triton_python_backend_utils"}
    providers, declared = metadata.packages_distributions(), names(DECLARED)
    # What is not installed here belongs to an extra, which the slow tests install.
    assert {m for m in outside & providers.keys() if not names(providers[m]) & declared} == set()
    assert not declared & {"pytest", "ruff", "mypy", "playwright"}


@pytest.mark.slow
@pytest.mark.parametrize("python", ["3.11.0", "3.12", "3.13", "3.14"])
@pytest.mark.parametrize(
    "platform", ["x86_64-manylinux_2_34", "aarch64-manylinux_2_28", "aarch64-apple-darwin"]
)
def test_the_pins_have_wheels_wherever_the_readme_says(platform, python, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    compiled = ["--no-binary", "pytrec-eval-terrier"] * (platform == "aarch64-manylinux_2_28")
    target = "--python-platform", platform, "--python-version", python, "--only-binary", ":all:"
    uv(
        "pip",
        "compile",
        *target,
        *compiled,
        "-c",
        ROOT / "constraints.txt",
        ROOT / "pyproject.toml",
    )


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
    (tmp_path / "reports").mkdir()
    write_docx(tmp_path / "reports/policy.docx", "Ada Quill approves expenses.")
    subprocess.run([command[0], "index", "reports"], cwd=tmp_path, env=env, check=True)
    ask = [command[0], "ask", "Who approves expenses?"]
    shown = subprocess.check_output(ask, cwd=tmp_path, env=env, text=True)
    assert ("«Ada Quill»" in shown, "reports/policy.docx" in shown) == (True, True)
