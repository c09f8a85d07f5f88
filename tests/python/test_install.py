"""pip installs the package, with no network: as the manual says, and from a git URL."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]

USE = """
import sys
sys.modules.update(scipy=None, pandas=None, sklearn=None, dask=None, matplotlib=None)
import saew
assert saew.__file__.startswith(sys.argv[1])
model = (saew.Client(sys.argv[2]) if sys.argv[2:] else saew.local()).create("m")
assert model.feed([{"a": 1}, {"b": 2}], [1, 2]) == len(model.estimate().predict([{}, {"a": 1}]))
"""


def copy_checkout(checkout):
    """pip builds inside the folder, which may be read-only here."""
    for folder in ("clients/python", ".ci"):
        shutil.copytree(TOP / folder, checkout / folder)
    shutil.copy(TOP / "quickstart", checkout)
    subprocess.run(["chmod", "-R", "u+w", checkout], check=True)
    return checkout


def test_the_commands_of_the_manual_install_it_with_a_daemon(tmp_path):
    readme = (TOP / "README.md").read_text("utf-8")
    (commands,) = re.findall(r"```sh\n([^`]*pip install[^`]*)```", readme)
    checkout = copy_checkout(tmp_path / "my checkout")
    (checkout / "build/daemon").mkdir(parents=True)
    (checkout / "build/daemon/saewd").symlink_to(shutil.which("saewd"))
    # A missing package fails the test, which must not change the machine.
    for installer in ("sudo", "apt-get"):
        (tmp_path / installer).symlink_to(shutil.which("false"))
    plain = {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path), "PIP_NO_INDEX": "1"}
    subprocess.run(["bash", "-ec", commands], check=True, cwd=checkout, env=plain)
    venv = checkout / ".venv"
    subprocess.run([venv / "bin/python", "-c", USE, venv], check=True, env=plain)


def test_it_installs_from_git_and_works_without_the_optional_libraries(daemon, tmp_path):
    def run(*command, **more):
        subprocess.run(command, check=True, cwd=checkout, **more)

    checkout, target = copy_checkout(tmp_path / "checkout"), tmp_path / "installed"
    run("git", "init", "-q")
    run("git", "add", ".")
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid",
        "-c", "commit.gpgsign=false", "commit", "-qm", "Package")
    what = f"git+file://{checkout}#subdirectory=clients/python"
    run(sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation",
        "--no-deps", "--no-cache-dir", "--disable-pip-version-check", "--target", target, what)
    run(sys.executable, "-c", USE, target, daemon.listen, env={"PYTHONPATH": str(target)})

    assert (target / "saew/py.typed").exists()
    (metadata,) = target.glob("saew-*.dist-info")
    release = metadata.name.removeprefix("saew-").removesuffix(".dist-info")
    assert release == daemon.ask(op="status")["release"]
