"""Each message counts once, whatever happens to the connection or the daemon."""

import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest

import saew
from problems import planted, squared
from relay import Relay


def state(model):
    estimate = model.estimate()
    return estimate.step, estimate.weights, estimate.intercept


def send_rows(producer, x, y):
    for batch in saew.batches(x, y, size=4):
        producer.examples(*batch)


@pytest.fixture
def unbroken(client):
    """Rows, and the state that they lead to when nothing goes wrong."""
    x, y, _ = planted(2000)
    model = client.create("unbroken", window=0)
    with model.producer() as producer:
        send_rows(producer, x, y)
    return x, y, state(model)


def test_lost_replies_and_cut_messages(daemon, unbroken):
    x, y, wanted = unbroken
    random = np.random.default_rng(0)
    plan = zip(random.integers(200, 1500, 6).tolist(), random.integers(20_000, 50_000, 6).tolist())
    saew.Client(daemon.listen).create("m", window=0)
    with Relay(daemon.listen, plan) as relay:
        model = saew.Client(relay.listen).model("m")
        with model.producer() as producer:
            send_rows(producer, x, y)
        assert (relay.cuts, producer.acknowledged, state(model)) == (6, 2000, wanted)
        status = model.status()
    assert status["duplicates"] > 0
    assert status["producers"] == 1, "a late first copy must still be known as a duplicate"


def test_kills_in_the_middle_of_a_pipeline(start_daemon, tmp_path, unbroken):
    x, y, wanted = unbroken
    daemon = start_daemon("--state-dir", tmp_path / "state")
    model = saew.Client(daemon.listen).create("m", window=0)
    with model.producer() as producer:
        for part in saew.batches(x, y, size=500):
            send_rows(producer, *part)
            daemon.kill()
            daemon.start()
    assert state(model) == wanted


def test_learning_goes_on_across_a_kill(start_daemon, tmp_path):
    def interrupted():
        for number, batch in enumerate(saew.batches(x, y, size=10)):
            if number == 50:
                daemon.kill()
                daemon.start()
            yield batch

    x, y, _ = planted(1000)
    daemon = start_daemon("--state-dir", tmp_path / "state")
    broken, whole = map(saew.Client(daemon.listen).create, ["broken", "whole"])
    broken.learn(squared, interrupted())
    whole.learn(squared, saew.batches(x, y, size=10))
    assert state(broken) == state(whole)


def test_a_refusal_ends_the_stream_where_it_happened(client):
    model = client.create("m", loss="logistic")
    with pytest.raises(saew.Error) as refusal, model.producer() as producer:
        for label in [0, 1, 0, 7, 1, 0, 1]:
            producer.examples([[1.0], [2.0]], [label, label])
    error = pickle.loads(pickle.dumps(refusal.value))
    assert (error.code, error.acknowledged, model.estimate().step) == ("invalid", 6, 6)
    assert "7" in error.message and error.message in str(error)
    with pytest.raises(saew.Error):
        producer.examples([[1.0]], [1])
    assert model.feed([[1.0]], [1]) == 1
    assert (model.status()["step"], model.status()["producers"]) == (7, 0)


@pytest.mark.parametrize("made_again, code", [(False, "no_model"), (True, "sequence")])
def test_a_daemon_that_lost_its_state_is_an_error(daemon, made_again, code):
    model = saew.Client(daemon.listen).create("m")
    with pytest.raises(saew.Error) as refusal, model.producer() as producer:
        producer.examples([[1.0]], [1])
        producer.flush()
        daemon.kill()
        daemon.start()
        if made_again:
            model.client.create("m")
        producer.examples([[1.0]], [1])
    assert refusal.value.code == code


def test_a_paused_daemon_times_out_and_its_late_replies_do_no_harm(daemon):
    saew.Client(daemon.listen).create("m")
    client = saew.Client(daemon.listen)
    model = client.model("m")
    with model.producer() as producer:
        producer.examples([[1.0]], [1])
        producer.flush()
        client._link().timeout = 0.05
        daemon.process.send_signal(signal.SIGSTOP)
        for _ in range(3):
            producer.examples([[1.0]], [1])
            with pytest.raises(saew.Timeout, match=daemon.listen) as silence:
                producer.flush()
            assert silence.value.acknowledged == 1
        client._link().timeout = 30
        daemon.process.send_signal(signal.SIGCONT)
    assert producer.acknowledged == model.estimate().step == 4


def test_what_timed_out_does_not_reach_a_later_daemon(daemon):
    daemon.stop()
    client = saew.Client(daemon.listen, timeout=0.05)
    with pytest.raises(saew.Timeout):
        client.create("late")
    with pytest.raises(saew.Timeout):
        next(iter(saew.subscribe("m", daemon.publish, timeout=0.05)))
    daemon.start()
    client._link().timeout = 30
    assert client.status()["models"] == []


def test_the_daemons_refusals_are_exceptions(client):
    model = client.create("m", loss="quantile", tau=0.9)
    for call, code, word in [
        (lambda: client.create("m"), "conflict", "quantile"),
        (lambda: client.create("n", los="squared"), "invalid", "los"),
        (client.model("absent").estimate, "no_model", "absent"),
        (lambda: saew.Client("localhost:1").status(), "invalid", "tcp://"),
        (lambda: saew.Client(key="only.key"), "invalid", "together"),
    ]:
        with pytest.raises(saew.Error, match=word) as refusal:
            call()
        assert refusal.value.code == code
    model.drop()
    assert client.status()["models"] == []


def test_curve_with_the_files_of_saew_keygen(start_daemon, tmp_path):
    from zmq.auth import load_certificate

    def keys(name, server="server"):
        return dict(key=tmp_path / f"{name}.key", server_key=tmp_path / f"{server}.pub")

    for name in ("server", "writer", "read-only", "stranger"):
        subprocess.run(["saew", "keygen", tmp_path / name], check=True, capture_output=True)
    (tmp_path / "clients").write_text("".join(
        f"{role} {load_certificate(tmp_path / f'{role}.pub')[0].decode()}\n"
        for role in ("writer", "read-only")))
    daemon = start_daemon("--key", tmp_path / "server.key", "--clients", tmp_path / "clients")

    writer = saew.Client(daemon.listen, **keys("writer"))
    assert b"secret" not in pickle.dumps(writer)
    assert pickle.loads(pickle.dumps(writer)).create("m").feed([[1.0]], [1]) == 1
    assert next(iter(saew.subscribe("m", daemon.publish, **keys("read-only")))).step == 1
    for call in [
        lambda: saew.Client(daemon.listen, **keys("read-only")).model("m").feed([[1.0]], [1]),
        saew.Client(daemon.listen, **keys("stranger")).status,
        lambda: next(iter(saew.subscribe("m", daemon.publish, **keys("stranger")))),
    ]:
        with pytest.raises(saew.Error) as refusal:
            call()
        assert refusal.value.code == "denied"
    for wrong in ({}, keys("writer", server="stranger")):
        with pytest.raises(saew.Error) as refusal:
            saew.Client(daemon.listen, timeout=0.3, **wrong).status()
        assert refusal.value.code in ("denied", "timeout")
    with pytest.raises(ValueError, match="holds no secret key"):
        saew.Client(daemon.listen, key=tmp_path / "writer.pub", server_key="unread").status()


def test_a_producer_goes_on_through_a_rollback_and_warns(daemon, tmp_path):
    client = saew.Client(daemon.listen)
    model = client.create("m")
    with model.producer() as producer:
        producer.examples(np.eye(3), [1, 2, 3])
        producer.flush()
        good = model.copy("good")
        producer.examples(np.eye(3), [9, 9, 9])
        producer.flush()
        good.copy("m", replace=True)
        with pytest.warns(UserWarning, match="was replaced"):
            producer.examples(np.eye(3), [1, 2, 3])
            producer.flush()
    with good.producer() as producer:
        producer.examples(np.eye(3), [1, 2, 3])
    model.save(tmp_path / "m.saew")
    moved = client.load("moved", tmp_path / "m.saew")
    assert list(moved.predict(np.eye(3))) == list(good.predict(np.eye(3)))


MANY_CONNECTIONS = """
import resource, sys, saew
resource.setrlimit(resource.RLIMIT_NOFILE, (int(sys.argv[2]),) * 2)
clients = []
try:
    while len(clients) < 400:
        clients.append(saew.Client(sys.argv[1]))
        clients[-1].status()
except saew.Error as error:
    print(error)
assert clients[0].status()
print(len(clients))
"""


@pytest.mark.parametrize("descriptors", [100, 101, 102, 103, 2000])
def test_connections_are_limited_only_by_descriptors(daemon, descriptors):
    command = [sys.executable, "-c", MANY_CONNECTIONS, daemon.listen, str(descriptors)]
    said = subprocess.run(command, text=True, capture_output=True)
    if descriptors == 2000:
        assert said.stdout == "400\n", said.stderr
    else:
        assert "raise `ulimit -n` (limit)" in said.stdout, said.stderr
        assert said.returncode == 0, said.stderr


def test_a_client_waits_for_a_daemon_that_is_at_work_on_its_rows(daemon):
    with saew.Client(daemon.listen, timeout=1) as client:
        model = client.create("m", schedule="grid")
        model.feed(np.random.default_rng(0).standard_normal((100, 2000)), np.ones(100))
        assert model.status()["step"] == 100
