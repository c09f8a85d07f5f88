"""Settings, endpoints, logs, and what systemd is told."""

import os
import re
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from steps import PATIENCE, gradient, refusal_to_start

ROOT = Path(__file__).parents[2]


def saewd(*flags, **options):
    return subprocess.run(["saewd", *flags], capture_output=True, text=True, **options)


def test_flags_override_the_file(start_daemon, tmp_path):
    path = tmp_path / "saewd.conf"
    path.write_bytes(
        b"\xef\xbb\xbf# note\r\n[Saewd]\r\nmax-memory = 1G\r\n\r\n  Max_Message=2 MiB ; why\r\n"
    )
    status = start_daemon("--max-memory", "3g", "--config", path).ask(op="status")
    assert (status["max_memory"], status["max_message"]) == (3 << 30, 2 << 20)


def test_a_comment_after_a_path_is_no_part_of_it(start_daemon, tmp_path):
    (tmp_path / "conf").write_text("state-dir = here#1\t# on the fast disk\n")
    start_daemon("--config", "conf", "--in-memory=no", cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["conf", "here#1"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("fsync = no\nlisen = x\n", ":2: there is no setting 'lisen'"),
        ("\n\nnonsense\n", ":3: expected NAME = VALUE"),
        ("[limits]\nmax-models = 5\n", ":2: settings belong in [saewd]"),
        ("max-models = -1", ":1: max-models: must be a whole number"),
        ("max-memory = 1.5G", "max-memory: must be a whole number of bytes"),
        ("max-message = 99999999999999999999T", "max-message: must be from"),
        ("fsync = maybe", "fsync: must be yes or no"),
        ('state-dir = "/var/lib/saewd"', "without quotes"),
        ("state-dir = " + "x" * 70000, ":1: the line is not text"),
        ("in-memory = yes\nstate-dir = here", "takes no state-dir"),
        ("listen = 127.0.0.1:7617", "expected tcp://"),
        ("publish = tcp://127.0.0.1:99999", "expected tcp://"),
        ("listen = ipc://a\npublish = ipc://a", "must differ"),
        ("key = /nonexistent", "must be set together"),
        ("[saewd]\rstate-dir = here\r", ":1: lines must end in LF"),
        ("[saewd] state-dir = here", ":1: a section's name must stand alone"),
    ],
    ids=range(16),
)
def test_check_config_names_the_fault(tmp_path, text, cause):
    (tmp_path / "conf").write_text(text)
    done = saewd("--check-config", "--config", tmp_path / "conf")
    assert done.returncode == 1 and cause in done.stderr


def test_bad_flags_are_usage_errors():
    for flags in (["--nonsense"], ["--max-models", "x"], ["stray"], ["--listen"]):
        assert saewd("--check-config", *flags).returncode == 2


def test_the_installed_file_and_the_manual_have_every_setting(tmp_path):
    settings = saewd("--help").stdout.split("Settings")[1]
    defaults = dict(re.findall(r"^  --(\S+) .*?(?:\((\S+)\))?$", settings, re.MULTILINE))
    installed = (ROOT / "systemd/saewd.conf").read_text()
    manual = (ROOT / "docs/configuration.md").read_text()
    assert len(defaults) == settings.count("\n  --") > 0
    for name, default in defaults.items():
        assert f"\n#{name} = {default}" in installed
        assert f"| `{name}` | " + (f"`{default}`" if default else "") in manual
    assert saewd("--check-config", "--config", ROOT / "systemd/saewd.conf").returncode == 0


def test_beyond_loopback_needs_keys_or_consent():
    for flag in ("--listen", "--publish"):
        for host in ("*", "0.0.0.0", "[::]", "eth0", "127.0.0.1.example"):
            flags = ("--check-config", flag, f"tcp://{host}:9")
            assert "beyond loopback" in saewd(*flags).stderr
            assert saewd(*flags, "--allow-unauthenticated").returncode == 0


def test_in_memory_it_says_that_nothing_is_kept(daemon):
    assert daemon.wait_log("nothing is kept") and daemon.ask(op="status")["storage"] == "none"


def test_a_port_in_use_is_refused(daemon, new_daemon):
    assert "in use" in refusal_to_start(new_daemon(listen=daemon.listen))


def test_an_ipc_path_is_taken_only_from_the_dead(start_daemon, new_daemon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ipc")
    first = start_daemon(listen=f"ipc://{folder}/socket")
    first.ask(op="create", model="m")
    assert "in use" in refusal_to_start(new_daemon(listen=first.listen))
    assert "in use" in refusal_to_start(new_daemon(publish=first.listen))
    assert first.connect().ask(**gradient())["step"] == 1
    assert (folder / "socket").stat().st_mode & 0o777 == 0o660
    first.kill()
    assert first.start().ask(op="status")["models"] == []

    (folder / "file").write_text("precious")
    assert "not a socket" in refusal_to_start(new_daemon(listen=f"ipc://{folder}/file"))
    assert (folder / "file").read_text() == "precious"


def test_lines_for_the_journal_carry_their_priority(new_daemon):
    reading, writing = os.pipe()
    stream = os.fstat(writing)
    environment = {**os.environ, "JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
    with subprocess.Popen(new_daemon().command, stderr=writing, env=environment) as process:
        os.close(writing)
        with open(reading) as log:
            lines = [log.readline(), log.readline()]
            process.terminate()
    assert lines[0].startswith("<4>--in-memory") and lines[1].startswith("<6>ready")
    assert process.returncode == 0


@pytest.fixture
def manager(tmp_path_factory):
    """A stand-in for systemd: its socket, and the environment that points to it."""
    if "HAVE_SYSTEMD 1" not in (Path(os.environ["SAEW_BUILD"]) / "config.h").read_text():
        pytest.skip("built without libsystemd")
    path = str(tmp_path_factory.mktemp("notify") / "socket")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(path)
        listener.settimeout(PATIENCE)
        yield listener, {**os.environ, "NOTIFY_SOCKET": path, "WATCHDOG_USEC": "150000"}


def test_systemd_hears_of_readiness_life_and_the_stop(start_daemon, manager):
    listener, environment = manager
    daemon = start_daemon(env=environment)
    assert [listener.recv(99) for _ in range(3)] == [b"READY=1", b"WATCHDOG=1", b"WATCHDOG=1"]
    daemon.process.send_signal(signal.SIGTERM)
    while (message := listener.recv(99)) == b"WATCHDOG=1":
        pass
    assert message == b"STOPPING=1" and daemon.process.wait(PATIENCE) == 0


def test_a_failed_recovery_is_never_ready(new_daemon, manager, tmp_path):
    listener, environment = manager
    (tmp_path / "snapshot.db").write_text("damaged")
    command = new_daemon("--state-dir", tmp_path).command
    assert subprocess.run(command, env=environment, timeout=PATIENCE).returncode == 1
    assert listener.recv(99) == b"STOPPING=1"
