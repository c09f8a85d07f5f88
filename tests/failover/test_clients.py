"""How the command, and so the C client, and the Python client treat a list of endpoints."""

import json
import subprocess

import numpy as np
import pytest
import saew
from cluster import PATIENCE, until


def command(*words, status=0, **how):
    done = subprocess.run(
        ["saew", *map(str, words)], capture_output=True, text=True, timeout=PATIENCE, **how
    )
    assert done.returncode == status, done.stderr
    return done


def one_row(daemon, model="m"):
    return daemon.ask(op="examples", model=model, x=dict(value=[1.0], columns=1), y=[1.0])


@pytest.fixture
def cluster(start_cluster):
    cluster = start_cluster("--publish-interval", 1, "--heartbeat", 20)
    cluster.primary.ask(op="create", model="m")
    cluster.await_level()
    return cluster


def duties(endpoints):
    with saew.Client(endpoints) as client:
        of_command = json.loads(command("status", "--json", "--daemon", endpoints).stdout)
        return {client.status()["duty"], of_command["duty"]}


def test_reads_go_to_the_primary_and_else_to_a_standby(cluster, free_port):
    (standby,) = cluster.standbys
    endpoints = f"tcp://127.0.0.1:{free_port()} , {standby.listen},{cluster.primary.listen}"
    assert duties(endpoints) == {"primary"}
    cluster.primary.kill()
    assert duties(endpoints) == {"standby"}


def test_a_write_with_no_primary_names_the_cause(cluster):
    (standby,) = cluster.standbys
    cluster.primary.kill()
    for endpoints, code in ((standby.listen, "standby"), (cluster.listen, "timeout")):
        with pytest.raises(saew.Error, match="is a standby") as refusal:
            saew.Client(endpoints, timeout=0.3).create("x")
        assert refusal.value.code == code
        done = command("create", "x", "--daemon", endpoints, "--timeout", 0.3, status=1)
        assert "is a standby" in done.stderr
    with pytest.raises(saew.Timeout, match="is a standby"):
        saew.Client(cluster.listen, timeout=0.3).request("status", model="m", producer="p")
    assert "not a list" in command("promote", "--daemon", cluster.listen, status=2).stderr
    assert "is the primary of term" in command("promote", "--daemon", standby.listen).stderr


def test_a_misspelt_endpoint_shows_at_once(daemon):
    endpoints = f"{daemon.listen},localhost:7617"
    assert "'localhost:7617'" in command("status", "--daemon", endpoints, status=1).stderr
    with pytest.raises(saew.Error, match="'localhost:7617'"):
        saew.Client(endpoints)


def test_a_path_may_hold_a_comma(start_daemon, home):
    daemon = start_daemon(listen=f"ipc://{home}/a,b")
    assert duties(daemon.listen) == duties(f"ipc://{home}/c,d,{daemon.listen}") == {"primary"}


def test_an_unconfirmed_write_is_kept_and_counts_once(start_cluster):
    cluster = start_cluster("--min-standbys", 1, "--standby-timeout", 50)
    (standby,), alone = cluster.standbys, cluster.primary.listen
    client = saew.Client(alone)
    with client.create("m").producer() as producer:
        standby.kill()
        patience, client._link().timeout = client._link().timeout, 0.3
        producer.examples(np.ones((5, 1)), np.ones(5))
        with pytest.raises(saew.Timeout, match="min-standbys"):
            producer.flush()
        done = command("create", "x", "--daemon", alone, "--timeout", 0.3, status=1)
        assert "min-standbys" in done.stderr
        standby.start()
        cluster.await_standbys()
        client._link().timeout = patience
    assert producer.acknowledged == standby.ask(op="status", model="m")["step"] == 5


def split(cluster):
    """Promotes the standby behind the back of the old primary, which is dead and follows nobody."""
    old, (new,) = cluster.primary, cluster.standbys
    new.stop()
    one_row(old)
    old.stop()
    for daemon in (old, new):
        del daemon.flags[-2:]
    cluster.promote(new.start())
    return old, new


def test_a_client_that_has_seen_a_term_refuses_the_old_primary(cluster):
    old, new = split(cluster)
    client = saew.Client(cluster.listen)
    words = "feed", "m", "-", "--format", "svmlight", "--daemon", cluster.listen, "--timeout", "1"
    pipes = dict(stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(["saew", *words], **pipes) as feed:
        print("1 0:1", file=feed.stdin, flush=True)
        until(lambda: client.model("m").status()["step"])
        new.kill()
        assert old.start().ask(op="create", model="split")
        assert "has seen term" in feed.communicate("1 0:1\n")[1] and feed.returncode == 1
    client._link().timeout = 0.5
    with pytest.raises(saew.Timeout, match="has seen term"):
        client.create("x")


def test_subscribers_skip_what_the_old_primary_publishes(cluster):
    old, new = split(cluster)
    words = "saew", "watch", "m", "--json", "--publish", cluster.publish
    with subprocess.Popen(words, stdout=subprocess.PIPE) as watch:
        try:
            ours = (each.version for each in saew.subscribe("m", cluster.publish))
            streams = ours, (json.loads(line)["version"] for line in watch.stdout)
            (first,) = {next(stream) for stream in streams}
            old.start()
            until(lambda: old.ask(op="status")["published"] > 15)
            one_row(new)
            for stream in streams:
                assert next(version for version in stream if version != first) == first + 1
        finally:
            watch.terminate()
