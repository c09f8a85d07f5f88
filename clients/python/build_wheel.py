"""The build backend for pip (PEP 517). It runs the project's own build, and needs nothing from a
package index. The wheel holds the package, the two programs and every library that they load but
the C library, so it runs on any Linux whose glibc is no older than that of the build."""

import base64
import hashlib
import os
import platform
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path
from typing import Any

METADATA = """Metadata-Version: 2.1
Name: saew
Version: {version}
Summary: Sparse online learning: the daemon, its command and its Python client
Requires-Python: >=3.10
Requires-Dist: msgpack>=1.0
Requires-Dist: numpy>=1.22
Requires-Dist: pyzmq>=24
Provides-Extra: sparse
Requires-Dist: scipy>=1.8; extra == "sparse"
Provides-Extra: plot
Requires-Dist: matplotlib>=3.6; extra == "plot"
Requires-Dist: pandas>=1.5; extra == "plot"
Provides-Extra: sklearn
Requires-Dist: scikit-learn>=1.2; extra == "sklearn"
Provides-Extra: dask
Requires-Dist: distributed>=2022.12; extra == "dask"
Provides-Extra: kafka
Requires-Dist: confluent-kafka>=1.7; extra == "kafka"
Provides-Extra: spark
Requires-Dist: pyspark[sql]>=4.0; extra == "spark"
Requires-Dist: pyarrow>=16; extra == "spark"
"""
WHEEL = "Wheel-Version: 1.0\nGenerator: saew\nRoot-Is-Purelib: false\nTag: {tag}\n"
ENTRY_POINTS = "[console_scripts]\nsaew = _saew_run:saew\nsaewd = _saew_run:saewd\n"

SOURCES = ("configure.ac", "Makefile.am", "lib", "common", "daemon", "clients", "systemd", "tests")
BUILT = shutil.ignore_patterns("*.o", "*.lo", "*.la", ".libs", ".deps", "__pycache__")
BUNDLED = ("bin/saew", "bin/saewd", "lib/libsaew-records.so.0")
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|resolv|mvec))\.so")


def _run(*command: Any, cwd: Path) -> None:
    try:
        subprocess.run(command, check=True, cwd=cwd)
    except (OSError, subprocess.CalledProcessError) as cause:
        raise SystemExit(
            f"{cause}\nBuilding saew needs the packages that .ci/packages lists for `build` and "
            "`python`; on Debian, `./quickstart install build python` installs them."
        ) from None


def _install(folder: Path) -> Path:
    """Builds a copy of the tree, so that nothing is written to the checkout. Returns the prefix."""
    for name in SOURCES:
        if os.path.isdir(name):
            shutil.copytree(name, folder / name, ignore=BUILT, copy_function=shutil.copyfile)
        else:
            shutil.copyfile(name, folder / name)
    _run("chmod", "-R", "u+w", ".", cwd=folder)
    prefix, flags = folder / "installed", os.environ.get("CFLAGS", "-O2")
    options = ["--quiet", "--without-systemd", "--disable-dependency-tracking"]
    options += f"--prefix={prefix}", f"--libdir={prefix}/lib", f"CFLAGS={flags}"
    options.append(f"CXXFLAGS={flags}")
    _run("autoreconf", "--install", cwd=folder)
    _run("./configure", *options, cwd=folder)
    _run("make", "-s", f"-j{os.cpu_count()}", "install-strip", cwd=folder)
    return prefix


def _bundle(prefix: Path, bundle: Path) -> None:
    bundle.mkdir()
    for name in BUNDLED:
        shutil.copy(prefix / name, bundle)
        loaded = subprocess.check_output(["ldd", prefix / name], text=True)
        for library, path in re.findall(r"(\S+) => (/\S+)", loaded):
            if not GLIBC.match(library):
                shutil.copyfile(path, bundle / library)
    # An RPATH, unlike a RUNPATH, also holds for what the libraries load in their turn.
    for name in BUNDLED:
        _run("patchelf", "--force-rpath", "--set-rpath", "$ORIGIN", Path(name).name, cwd=bundle)


def _record(root: Path, path: Path) -> str:
    data = path.read_bytes()
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"{path.relative_to(root)},sha256={digest},{len(data)}\n"


def build_wheel(
    wheel_directory: str, config_settings: Any = None, metadata_directory: Any = None
) -> str:
    (version,) = re.findall(r"AC_INIT\(\[saewd\], \[(.*?)\]", Path("configure.ac").read_text())
    glibc = platform.libc_ver()[1].replace(".", "_")
    tag = f"py3-none-manylinux_{glibc}_{platform.machine()}"
    name = f"saew-{version}-{tag}.whl"
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        prefix, root = _install(folder), folder / "wheel"
        shutil.copytree(folder / "clients/python/saew", root / "saew")
        shutil.copy(folder / "clients/python/_saew_run.py", root)
        _bundle(prefix, root / "saew/_bundle")
        about = root / f"saew-{version}.dist-info"
        about.mkdir()
        (about / "METADATA").write_text(METADATA.format(version=version))
        (about / "WHEEL").write_text(WHEEL.format(tag=tag))
        (about / "entry_points.txt").write_text(ENTRY_POINTS)
        files = sorted(path for path in root.rglob("*") if path.is_file())
        records = "".join(_record(root, path) for path in files)
        (about / "RECORD").write_text(f"{records}{about.name}/RECORD,,\n")
        with zipfile.ZipFile(Path(wheel_directory, name), "w", zipfile.ZIP_DEFLATED) as wheel:
            for path in (*files, about / "RECORD"):
                wheel.write(path, path.relative_to(root))
    return name


class UnsupportedOperation(Exception):
    """What PEP 517 has a backend raise for a step that it does not offer."""


def build_sdist(sdist_directory: str, config_settings: Any = None) -> str:
    raise UnsupportedOperation("`make dist` makes the source archive, which pip installs too")
