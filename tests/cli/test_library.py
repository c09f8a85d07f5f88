"""libsaew-client against the real daemon, over connections that fail."""

import signal
import subprocess

import pytest
from tools import BUILD, PATIENCE, Relay, start, step, wait_until

OK, INVALID, NO_MODEL, CONFLICT, SEQUENCE, LIMIT, TIMEOUT = 0, 2, 3, 4, 5, 6, 10


class Client:
    def __init__(self, endpoint, **options):
        words = [
            word for option in {"connect_timeout": PATIENCE, **options}.items() for word in option
        ]
        self.process = start(BUILD / "tests/cli/driver", endpoint, "m", *words, stderr=None)

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)

    def answer(self):
        code, acknowledged, self.message = self.process.stdout.readline().split(" ", 2)
        return int(code), int(acknowledged)

    def call(self, *lines):
        for line in lines:
            self.send(line)
            answer = self.answer()
        return answer

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate(timeout=PATIENCE)
        assert self.process.returncode == 0


def status(daemon):
    return daemon.ask(op="status", model="m")


def test_rows_are_batched_and_learned_and_the_producer_is_forgotten(daemon):
    with Client(daemon.listen, batch=10, pipeline=4) as client:
        before = daemon.ask(op="status")["requests"]
        assert client.call("create", "examples 2000", "flush") == (OK, 2000)
        assert 200 <= daemon.ask(op="status")["requests"] - before <= 203
        client.call("predict")
        prediction, label = map(float, client.message.split())
        assert prediction == pytest.approx(label, abs=0.05)
        assert status(daemon)["producers"] == 1
    wait_until(lambda: status(daemon)["producers"] == 0)


def test_many_classes_over_several_messages(daemon):
    with Client(daemon.listen, batch=300) as client:
        assert client.call("classes 2000") == (OK, 2000)
        assert int(client.message) > 1600


def test_the_deepest_pipeline(daemon):
    with Client(daemon.listen, pipeline=1000) as client:
        assert client.call("create", "gradients 5000", "flush") == (OK, 5000)
    assert (step(daemon), status(daemon)["duplicates"]) == (5000, 0)


def test_small_messages_go_far_ahead_and_count_once(daemon):
    with Relay(daemon) as relay, Client(relay.listen) as client:
        client.call("create")
        relay.lose_replies()
        assert client.call(*["examples 1"] * 900) == (OK, 0)
        wait_until(lambda: step(daemon) == 900)
        relay.cut()
        assert client.call("flush") == (OK, 900)
    assert step(daemon) == 900


def test_no_daemon_is_an_error(free_port):
    with Client(f"tcp://127.0.0.1:{free_port()}", connect_timeout=0.1) as client:
        assert client.call("create") == (TIMEOUT, 0)
        assert "is saewd running" in client.message


@pytest.mark.parametrize(
    "option", [("pipeline", 1001), ("batch", 0), ("timeout", -1), ("colour", 1)]
)
def test_bad_options_are_named(option):
    driver = start(BUILD / "tests/cli/driver", "ipc://unused", "m", *option)
    assert option[0] in driver.communicate()[1]
    assert driver.returncode == 1


def test_a_refusal_discards_what_follows_and_the_client_goes_on(daemon):
    with Client(daemon.listen) as client:
        assert client.call(
            "create", "examples 5", "bad 7", "examples 11", "examples 13", "flush"
        ) == (INVALID, 5)
        assert client.call("short 4") == (INVALID, 5)
        assert client.call("examples 100", "flush") == (OK, 105)
    assert step(daemon) == 105


def test_lost_replies_count_once(daemon):
    with Relay(daemon) as relay, Client(relay.listen, batch=10) as client:
        client.call("create")
        relay.lose_replies()
        client.call("examples 50")
        wait_until(lambda: step(daemon) == 50)
        relay.cut()
        assert client.call("examples 50", "flush") == (OK, 100)
    assert step(daemon) == 100
    assert status(daemon)["duplicates"] >= 5


def test_requests_lost_while_the_client_was_idle_are_sent_again_in_order(daemon):
    with Relay(daemon) as relay, Client(relay.listen, batch=10) as client:
        client.call("create")
        relay.lose_requests()
        client.call("examples 50")
        relay.cut()
        wait_until(lambda: relay.sockets)
        assert client.call("examples 30", "flush") == (OK, 80)
    assert step(daemon) == 80


def test_a_connection_that_dies_in_silence_is_replaced(daemon):
    with Relay(daemon) as relay, Client(relay.listen, timeout=1) as client:
        client.call("create")
        wait_until(lambda: client.call("flush")[0] == OK)
        relay.lose_replies()
        client.call("examples 50")
        wait_until(lambda: client.call("flush") == (OK, 50))
    assert step(daemon) == 50


def test_late_replies_after_a_time_out_count_once(daemon):
    with Client(daemon.listen, timeout=0.2, batch=10) as client:
        client.call("create")
        wait_until(lambda: client.call("flush")[0] == OK)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            assert client.call("examples 50", "flush") == (TIMEOUT, 0)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        client.call("examples 20")
        wait_until(lambda: client.call("flush") == (OK, 70))
    assert step(daemon) == 70


def test_learn_has_more_than_one_sum_in_flight_only_if_they_are_wide_and_the_model_old(daemon):
    with Client(daemon.listen) as client:
        assert client.call("create", *["learn 4000"] * 5, "flush") == (OK, 20000)
        assert status(daemon)["largest_lag"] == 0
        client.call("predict")
        prediction, label = map(float, client.message.split())
        assert prediction == pytest.approx(label, abs=0.01)
    daemon.ask(op="gradient", model="m", version=status(daemon)["version"], value=[0], count=10**6)
    with Client(daemon.listen) as client:
        assert client.call(*["learn 4000"] * 5, "flush") == (OK, 20000)
        assert status(daemon)["largest_lag"] == 0
        assert client.call(*["spread-learn 4000"] * 5, "flush") == (OK, 40000)
    assert status(daemon)["largest_lag"] == 3 * 512


def test_learn_keeps_the_rows_of_a_call_that_timed_out_half_way(daemon):
    with Client(daemon.listen, timeout=0.2) as client:
        wait_until(lambda: client.call("create")[0] == OK)
        wait_until(lambda: client.call("learn 4")[0] == OK)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            assert client.call("learn 900") == (OK, 0)
            assert client.call("learn 1000") == client.call("learn 2000") == (TIMEOUT, 0)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        wait_until(lambda: client.call("flush") == (OK, 904))
    assert step(daemon) == 904


def test_learn_refuses_bad_rows_whole_and_stops_at_a_bad_gradient(daemon):
    with Client(daemon.listen) as client:
        assert client.call("create", "learn 20", "bad-learn 9")[0] == INVALID
        assert "row 0: nan cannot be a label" in client.message
        assert client.call("wild-learn 4", "learn 1000") == (INVALID, 20)
        assert client.call("flush") == (OK, 20)
        assert client.call("learn 7", "flush") == (OK, 27)
    assert step(daemon) == 27


def test_a_refused_question_costs_learn_no_rows(daemon):
    with Client(daemon.listen) as client:
        assert client.call("create", "learn 100", "conflict")[0] == CONFLICT
        assert client.call("flush") == (OK, 100)


def test_a_drop_whose_reply_was_lost_succeeds(daemon):
    with Relay(daemon) as relay, Client(relay.listen) as client:
        client.call("create", "examples 5", "flush")
        relay.lose_replies()
        client.send("drop")
        wait_until(lambda: step(daemon) < 0)
        relay.cut()
        assert client.answer()[0] == OK
        assert client.call("drop")[0] == NO_MODEL
        assert client.call("create", "examples 3", "flush") == (OK, 8)


@pytest.mark.parametrize("call", ["examples", "learn"])
def test_kills_in_mid_stream_lose_and_repeat_nothing(start_daemon, tmp_path, call):
    daemon = start_daemon("--state-dir", tmp_path / "state")
    with Client(daemon.listen, batch=4, timeout=PATIENCE) as client:
        client.call("create")
        for turn in range(5):
            client.send(f"{call} 4000")
            client.send("flush")
            wait_until(lambda: step(daemon) > 4000 * turn)
            daemon.kill()
            daemon.start()
            assert (client.answer()[0], client.answer()) == (OK, (OK, 4000 * (turn + 1)))
    assert step(daemon) == 20000


@pytest.mark.parametrize("recreated", [False, True])
def test_a_daemon_that_lost_its_state_is_reported(daemon, recreated):
    with Client(daemon.listen) as client:
        client.call("create", "examples 5", "flush")
        daemon.kill()
        daemon.start()
        if recreated:
            daemon.ask(op="create", model="m")
        assert client.call("examples 5", "flush") == (SEQUENCE if recreated else NO_MODEL, 5)
        assert "restarted without its state" in client.message
        assert client.call("create", "examples 7", "flush") == (OK, 12)
    assert step(daemon) == 7


def test_sizes_are_checked_before_sending(start_daemon):
    daemon = start_daemon("--max-message", 4096)
    with Client(daemon.listen, max_message=4096) as client:
        assert client.call("create", "wide 1000") == (LIMIT, 0)
        assert "max_message" in client.message
        assert client.call("examples 2000", "flush") == (OK, 2000)
    with Client(daemon.listen) as uninformed:
        assert uninformed.call("examples 1000", "flush") == (LIMIT, 0)
        assert "hanging up" in uninformed.message
        assert uninformed.call("examples 10", "flush") == (OK, 10)


def test_the_example_programs(daemon):
    subscriber = start(BUILD / "clients/examples/subscriber", daemon.publish, "robust")
    subprocess.run(
        [BUILD / "clients/examples/producer", daemon.listen, "robust"], check=True, timeout=PATIENCE
    )
    last = next(line for line in subscriber.stdout if line.startswith("step 5000:"))
    weights = {int(j): float(w) for j, w in (pair.split("=") for pair in last.split()[2:])}
    assert (weights.pop(3), weights.pop(42)) == pytest.approx((2, -1), abs=0.15)
    assert sum(map(abs, weights.values())) < 0.2
    daemon.ask(op="drop", model="robust")
    assert subscriber.wait(PATIENCE) == 0


def test_the_library_exports_only_its_own_functions():
    listing = subprocess.check_output(
        ["nm", "-D", "--defined-only", BUILD / "clients/.libs/libsaew-client.so"], text=True
    )
    names = [line.split()[2] for line in listing.splitlines() if line.split()[1] == "T"]
    assert "saew_client_new" in names
    assert all(name.startswith(("saew_client_", "saew_subscriber_", "_")) for name in names)


def test_rows_wait_for_their_labels(daemon):
    with Client(daemon.listen, batch=300) as client:
        assert client.call("late 4000") == (OK, 10_000)
        assert client.message.split() == ["2000", "4000"]
    assert (status(daemon)["step"], status(daemon)["early_labels"]) == (4000, 2000)
