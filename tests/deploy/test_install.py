"""What `make install` leaves behind: the libraries, the unit and the configuration."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["SAEW_BUILD"])
SANITIZE = ["-fsanitize=address,undefined"] if os.environ.get("SAEW_SANITIZE") else []
LIBRARIES = ["saew", "saew-client", "saew-records"]


def run(*command, **environment):
    # The outer make's job server is closed to its tests.
    environment = {**os.environ, "MAKEFLAGS": "", **environment}
    result = subprocess.run(command, env=environment, text=True, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def make(target, stage, *variables):
    run("make", "-C", BUILD, target, f"DESTDIR={stage}", *variables)


def installed(stage, pattern):
    (path,) = [path for path in stage.rglob(pattern) if path.is_file()]
    return path


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    path = tmp_path_factory.mktemp("stage")
    make("install", path)
    return path


@pytest.fixture
def unit(stage):
    if "#define HAVE_SYSTEMD" not in (BUILD / "config.h").read_text():
        pytest.skip("built without libsystemd")
    return installed(stage, "saewd.service")


def compile_against(stage, library, source, program):
    flags = run(
        "pkg-config", "--cflags", "--libs", library,
        PKG_CONFIG_PATH=str(installed(stage, f"{library}.pc").parent),
        PKG_CONFIG_SYSROOT_DIR=str(stage),
        PKG_CONFIG_ALLOW_SYSTEM_CFLAGS="1",
        PKG_CONFIG_ALLOW_SYSTEM_LIBS="1",
    )
    run("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", *SANITIZE,
        source, "-o", program, *flags.split(), "-lm")


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_library_exports_exactly_what_its_header_declares(stage, library):
    header = installed(stage, f"{library}.h").read_text()
    declared = set(re.findall(r"^SAEW_API\b[^(]*?(\w+)\(", header, re.MULTILINE))
    symbols = run("nm", "--dynamic", "--defined-only", installed(stage, f"lib{library}.so"))
    assert declared
    assert {line.split()[-1] for line in symbols.splitlines()} == declared


@pytest.mark.parametrize("library, kind, arguments", [
    ("saew", "model", "NULL, 0"),
    ("saew-client", "client", '"inproc://nobody", "model", NULL, 0'),
])
def test_a_program_builds_against_the_installed_pc_file(stage, tmp_path, library, kind, arguments):
    source = tmp_path / "program.c"
    source.write_text(f"""
        #include <{library}.h>
        #include <stdio.h>
        int main(void)
        {{
            saew_{kind} *object = NULL;
            printf("%d", saew_{kind}_new(&object, {arguments}, NULL));
            saew_{kind}_free(object);
            return 0;
        }}
    """)
    compile_against(stage, library, source, tmp_path / "program")
    libdir = installed(stage, f"lib{library}.so").parent
    assert run(tmp_path / "program", LD_LIBRARY_PATH=str(libdir)) == "0"


@pytest.mark.parametrize("binary", ["bin/saewd", "bin/saew", "libsaew.so"])
def test_no_threaded_blas_is_loaded(stage, binary):
    if "blis-serial" not in (BUILD / "Makefile").read_text():
        pytest.skip("configured with another BLAS")
    libraries = run("ldd", installed(stage, binary))
    assert "blis-serial/libblas" in libraries
    assert "openblas" not in libraries


def test_the_unit_names_the_installed_files(stage, unit):
    program, _, config = re.search(r"^ExecStart=(.*)", unit.read_text(), re.M)[1].split()[:3]
    run(f"{stage}{program}", "--config", f"{stage}{config}", "--check-config")
    assert not re.search(r"@\w+@", unit.read_text() + installed(stage, "saewd.1").read_text())


def test_the_unit_follows_a_prefix_given_to_make(unit, tmp_path):
    make("install-unit", tmp_path, "bindir=/opt/x/bin", "sysconfdir=/opt/x/etc")
    assert ("ExecStart=/opt/x/bin/saewd --config /opt/x/etc/saewd/saewd.conf "
            in installed(tmp_path, "saewd.service").read_text())


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_the_units_exposure_is_at_most_2(unit):
    report = run("systemd-analyze", "security", "--offline=true", unit)
    assert float(re.search(r"Overall exposure level for .*: (\d+\.\d)", report)[1]) <= 2.0


def test_an_edited_configuration_is_never_replaced_or_removed(tmp_path):
    make("install-config", tmp_path)
    config = installed(tmp_path, "saewd.conf")
    config.write_text("fsync = true\n")
    make("install", tmp_path)
    make("uninstall", tmp_path)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == [config]
    assert config.read_text() == "fsync = true\n"


def test_the_man_page_has_every_flag_of_the_daemon_with_its_default(stage):
    page = installed(stage, "saewd.1").read_text().replace("\\-", "-")
    usage = run(installed(stage, "bin/saewd"), "--help")
    flag = r"--[a-z][a-z-]*"
    entries = dict(re.findall(rf"^\.B[IR]? ({flag})(.*?)^\.[TPS][PSH]", page, re.M | re.S))
    defaults = dict(re.findall(rf"^  ({flag}) .*\((\S+)\)$", usage, re.M))
    assert defaults["--fsync"] == "yes"
    assert set(entries) == set(re.findall(flag, usage))
    for name, default in defaults.items():
        assert re.search(rf"\({re.escape(default)}[,)]", entries[name]), name


def test_the_debian_source_depends_on_every_library_that_quickstart_installs():
    lines = (SOURCE / ".ci/packages").read_text().splitlines()
    libraries = {word for line in lines if line.startswith("build ")
                 for word in line.split() if word.endswith("-dev")} - {"libc6-dev"}
    control = (SOURCE / "debian/control").read_text()
    assert libraries == set(re.findall(r"^ (\S+-dev),$", control, re.MULTILINE))
