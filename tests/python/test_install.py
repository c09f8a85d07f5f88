"""pip installs the whole product with no network: from a git URL, and from a wheel."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]
PARTS = ["configure.ac", "Makefile.am", "pyproject.toml", "quickstart", ".ci", "lib", "common",
         "daemon", "clients", "systemd", "tests"]

USE = """
import importlib.metadata, subprocess, sys
sys.modules.update(scipy=None, pandas=None, sklearn=None, dask=None, matplotlib=None)
import saew
assert saew.__file__.startswith(sys.prefix)
client = saew.local()
assert saew.__version__ == client.status()["release"] == importlib.metadata.version("saew")
model = client.create("m")
assert model.feed([{"town": "Lyon"}, {"town": "Nice"}] * 50, [1, 5] * 50) == 100
assert round(model.estimate().predict({"town": "nice"})[0]) == 5
rows = "x,y\\n" + "".join(f"{x},{2 * x}\\n" for x in range(50))
subprocess.run([sys.prefix + "/bin/saew", "fit", "-"], input=rows, text=True, check=True)
subprocess.run([sys.prefix + "/bin/saewd", "--version"], check=True)
"""


def run(*command, **more):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **more).stdout


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs the README's commands, with a git URL for the checkout. Gives the folder of all."""
    folder = tmp_path_factory.mktemp("install")
    checkout = folder / "my checkout"
    checkout.mkdir()
    run("cp", "-R", *PARTS, checkout, cwd=TOP)
    run("chmod", "-R", "u+w", checkout)
    run("git", "init", "-q", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
        "-c", "commit.gpgsign=false", "commit", "-qm", "Package", cwd=checkout)
    url = f"git+{checkout.as_uri()}@{run('git', 'rev-parse', 'HEAD', cwd=checkout).strip()}"
    (commands,) = re.findall(r"```sh\n([^`]*pip install[^`]*)```", (TOP / "README.md").read_text())
    # A missing package fails the test, which must not change the machine.
    for installer in ("sudo", "apt-get"):
        (folder / installer).symlink_to(shutil.which("false"))
    plain = dict(PATH=f"{folder}:{os.defpath}", HOME=str(folder), PIP_NO_INDEX="1", CFLAGS="-O0")
    commands = commands.replace("install .", f"install {url}").replace(".venv", "../from-git")
    run("bash", "-ec", commands, cwd=checkout, env=plain)
    shutil.rmtree(checkout)
    return folder


def test_it_installs_from_git_and_works_without_the_optional_libraries(installed):
    run(installed / "from-git/bin/python", "-c", USE, env={"PATH": "/nowhere"}, cwd=installed)


def test_the_wheel_carries_all_but_the_c_library(installed):
    (wheel,) = installed.glob(".cache/pip/wheels/**/*.whl")
    venv = installed / "from-wheel"
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", venv)
    run(venv / "bin/python", "-m", "pip", "install", "--no-index", wheel, env={})
    run(venv / "bin/python", "-c", USE, env={"PATH": "/nowhere"}, cwd=installed)
    (bundle,) = venv.glob("lib/*/site-packages/saew/_bundle")
    assert (bundle.parent / "py.typed").exists()
    for program in ("saew", "saewd", "libsaew-records.so.0"):
        loaded = re.findall(r"(\S+) => (\S+)", run("ldd", bundle / program))
        outside = {name.split(".")[0] for name, path in loaded if Path(path).parent != bundle}
        assert loaded and outside <= {"libc", "libm", "libpthread", "libresolv", "libmvec"}
