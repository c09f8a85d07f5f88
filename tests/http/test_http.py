"""/healthz, /metrics, and what the server refuses."""

import base64
import contextlib
import resource
import shutil
import socket
import subprocess

import pytest
import zmq
from web import PATIENCE, Web


@pytest.fixture
def web(start_daemon, free_port):
    return Web(start_daemon, free_port(), "--http-hosts", "saewd.test, other.test:80,[fd00::1]")


def test_answers_get_and_head_and_nothing_else(web):
    assert web.get("/healthz").text == "ok\n"
    head = web.get("/metrics", "HEAD")
    assert (head.status, head.text) == (200, "")
    assert web.get("/../etc/passwd").status == 404
    assert [web.get("/", method).status for method in ("POST", "PUT", "DELETE")] == [405] * 3
    assert web.get("/", Cookie="x" * 40_000).status == 431
    assert "default-src 'none'" in web.get("/").getheader("Content-Security-Policy")


def test_refuses_foreign_hosts(web):
    listed = ("saewd.test", "Other.test:443", "[fd00::1]:80")
    for host in ("localhost", "LOCALHOST:8080", "127.0.0.1:1", "[::1]:80", *listed):
        assert web.get("/healthz", Host=host).status == 200, host
    foreign = ("a.test", "localhost.a.test", "127.0.0.1.a.test", "localhost:80@a.test", "192.0.2.1",
               "saewd.test.a.test", "saewd", "[::1", "", "x" * 300)
    for host in foreign:
        for path in ("/", "/metrics", "/page.json", "/healthz"):
            assert web.get(path, Host=host).status == 403, host


@pytest.mark.parametrize("address, flags, fault", [
    ("7619", [], None),
    ("localhost:7619", [], None),
    ("[::1]:7619", [], None),
    ("0.0.0.0:7619", [], "beyond loopback"),
    ("[::]:7619", [], "beyond loopback"),
    ("0.0.0.0:7619", ["--allow-unauthenticated"], None),
    ("127.0.0.1", [], "is not HOST:PORT"),
    ("127.0.0.1:65536", [], "is not HOST:PORT"),
    ("a.test:80", [], "is not HOST:PORT"),
])
def test_checks_its_address(address, flags, fault):
    command = ["saewd", "--check-config", "--http", address, *flags]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == (1 if fault else 0), result.stderr
    assert fault in result.stderr if fault else result.stderr == ""


def test_says_that_its_port_is_taken(web, new_daemon):
    command = new_daemon("--http", web.address[1]).command
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1
    assert "http: cannot listen" in result.stderr and "in use" in result.stderr


def test_metrics_agree_with_status(web):
    web.teach("m", {"a": 3, "b": 0, "c": -2})
    web.daemon.ask(op="create", model="new")
    web.daemon.request(op="estimate", model="absent")
    status = web.daemon.ask(op="status", model="m")
    metrics = web.metrics()
    assert metrics["saewd_models"] == 2 and metrics["saewd_refused_requests_total"] == 1
    assert metrics['saewd_model_examples_total{model="m"}'] == 2000
    for name in ("radius", "session", "features", "recent_loss", "progressive_loss"):
        assert metrics[f'saewd_model_{name}{{model="m"}}'] == status[name]
    support = len(web.daemon.ask(op="estimate", model="m")["value"])
    assert metrics['saewd_model_support{model="m"}'] == support >= 2
    assert 'saewd_model_recent_loss{model="new"}' not in metrics


@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics(web):
    before = web.get("/metrics").text
    web.teach("m", {"a": 3})
    web.create_many(3)
    for text in (before, web.get("/metrics").text):
        result = subprocess.run(
            ["promtool", "check", "metrics"], input=text, capture_output=True, text=True
        )
        assert (result.returncode, result.stdout + result.stderr) == (0, "")


def test_is_unhealthy_while_storage_refuses_writes(start_daemon, free_port, tmp_path):
    web = Web(start_daemon, free_port(), "--state-dir", tmp_path / "state")
    pid = web.daemon.process.pid
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert web.daemon.request(op="create", model="m")["error"] == "storage"
    assert web.get("/healthz").status == 503
    assert web.metrics()["saewd_storage_failing"] == 1
    resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
    web.daemon.wait_log("can be written again")  # with no client writing
    assert web.get("/healthz").status == 200
    web.daemon.ask(op="create", model="m")
    web.daemon.kill()
    assert web.daemon.start().ask(op="status", model="m")["step"] == 0


def test_clients_that_stall_hold_nothing_up(web):
    web.create_many(1024)
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(socket.socket()) for _ in range(100)]
        for number, client in enumerate(clients):
            client.settimeout(PATIENCE)
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect(web.address)
            unread = b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n"
            client.sendall(unread if number % 25 == 24 else unread[:number % 30])
        web.daemon.ask(op="drop", model="m0500")
        metrics = web.metrics()
        assert sum(name.startswith("saewd_model_examples_total") for name in metrics) == 1023
        assert clients[0].recv(1) == b""
        web.daemon.stop()


def test_looking_changes_nothing(start_daemon, free_port):
    estimates = []
    for paths in ([], ["/metrics", "/page.json", "/page.json?model=m"]):
        web = Web(start_daemon, free_port())
        for _ in range(3):
            web.teach("m", {"a": 3, "b": 0, "c": -2}, rows=150)
            assert all(web.get(path).status == 200 for path in paths)
        estimates.append(web.daemon.ask(op="estimate", model="m"))
    assert estimates[0] == estimates[1]


PASSWORD = "a rather long password"


@pytest.mark.parametrize("keys, password", [(True, True), (True, False), (False, True)])
def test_keys_or_a_password_keep_visitors_out(start_daemon, free_port, tmp_path, keys, password):
    (server, secret), (public, own) = zmq.curve_keypair(), zmq.curve_keypair()
    texts = {"http-password": PASSWORD + "\r\n"} if password else {}
    if keys:
        texts |= dict(key=f'secret-key = "{secret.decode()}"', clients=f"admin {public.decode()}")
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o600)
    options = dict(curve_serverkey=server, curve_publickey=public, curve_secretkey=own)
    flags = [f"--{name}={tmp_path / name}" for name in texts]
    web = Web(start_daemon, free_port(), *flags, options=options if keys else {})
    web.teach("hidden", {"a": 3})

    def basic(text):
        return dict(Authorization="Basic " + base64.b64encode(text.encode()).decode())

    assert web.get("/healthz").status == 200
    wrong = [{}, basic("me:"), basic("me"), basic(f"me:{PASSWORD}s"), basic(f"me:{PASSWORD[:-1]}")]
    for path in ("/metrics", "/page.json", "/page.json?model=hidden"):
        for headers in wrong:
            refused = web.get(path, **headers)
            assert refused.status == 401 and "hidden" not in refused.text
            assert refused.headers["WWW-Authenticate"].startswith("Basic")
        assert ("hidden" in web.get(path, **basic(f"me:{PASSWORD}")).text) == password


@pytest.mark.parametrize(
    "text, mode, fault",
    [("short", 0o600, "16 to"), ("", 0o600, "16 to"), (PASSWORD, 0o644, "chmod")],
)
def test_checks_its_password(tmp_path, text, mode, fault):
    (file := tmp_path / "password").write_text(text)
    file.chmod(mode)
    command = ["saewd", "--check-config", "--http", "7619", "--http-password", file]
    result = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and fault in result.stderr
