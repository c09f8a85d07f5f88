"""The manual's script, as printed, promotes a standby when the primary's lease in etcd runs out."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
import saew
from cluster import PATIENCE, until

MANUAL = Path(__file__).resolve().parents[2] / "docs/standbys.md"

pytestmark = pytest.mark.skipif(
    not (shutil.which("etcd") and shutil.which("etcdctl")), reason="etcd is not installed"
)


@contextlib.contextmanager
def running(*command, **how):
    """Gives a function that kills it with its children, as the loss of a host would."""
    quiet = dict(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with subprocess.Popen(command, start_new_session=True, **quiet, **how) as process:
        try:
            yield lambda: os.killpg(process.pid, signal.SIGKILL)
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def test_the_next_holder_of_the_lock_is_promoted(start_cluster, free_port, tmp_path):
    (script,) = re.findall(r"```sh\n([^`]*etcdctl[^`]*)```", MANUAL.read_text("utf-8"))
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    environment = dict(os.environ, ETCDCTL_ENDPOINTS=clients)
    cluster = start_cluster("--min-standbys", 1, size=3)

    def contenders():
        asked = ["etcdctl", "get", "--prefix", "--keys-only", "saewd"]
        return len(subprocess.run(asked, env=environment, capture_output=True).stdout.split())

    with contextlib.ExitStack() as stack:
        stack.enter_context(running(
            "etcd", "--data-dir", tmp_path / "etcd", "--listen-client-urls", clients,
            "--advertise-client-urls", clients, "--listen-peer-urls", peers,
            "--initial-advertise-peer-urls", peers, "--initial-cluster", f"default={peers}",
        ))
        kills = []
        for daemon in cluster.daemons:
            own = dict(environment, SAEW_DAEMON=daemon.listen)
            kills.append(stack.enter_context(running("sh", "-c", script, env=own)))
            until(lambda: contenders() == len(kills))
        with saew.Client(cluster.listen, timeout=PATIENCE).create("m").producer() as producer:
            producer.examples([[1.0]], [1.0])
            producer.flush()
            assert cluster.primary.ask(op="status")["duty"] == "primary"
            kills[0]()
            cluster.primary.kill()
            producer.examples([[1.0]], [1.0])
        statuses = [daemon.ask(op="status", model="m") for daemon in cluster.standbys]
        found = [(status["duty"], status["step"]) for status in statuses]
        assert found == [("primary", 2), ("standby", 2)]
