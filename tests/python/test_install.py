"""pip installs the package, with no network, from its folder and from a git URL."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parents[2]

USE = """
import sys
sys.modules.update(scipy=None, pandas=None, sklearn=None, dask=None)
import saew
assert saew.__file__.startswith(sys.argv[1])
model = saew.Client(sys.argv[2]).create("m")
assert model.feed([{"a": 1}, {"b": 2}], [1, 2]) == len(model.estimate().predict([{}, {"a": 1}]))
"""


@pytest.mark.parametrize("source", ["folder", "git"])
def test_it_installs_and_works_without_the_optional_libraries(daemon, tmp_path, source):
    def run(*command, **more):
        subprocess.run(command, check=True, cwd=checkout, **more)

    # pip builds inside the folder, which may be read-only here.
    checkout, target = tmp_path / "checkout", tmp_path / "installed"
    shutil.copytree(TOP / "clients/python", checkout / "clients/python")
    run("chmod", "-R", "u+w", ".")
    what = "./clients/python"
    if source == "git":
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
