"""Each limit refuses by name, and no client's habits cost the others much."""

import resource

import msgpack
import numpy as np
import pytest
import zmq
from steps import (
    MIB,
    SANITIZED,
    await_status,
    dense_rows,
    gradient,
    grew_less_than,
    paused,
    pipeline,
    resident_bytes,
    seeded,
    state,
)


def wide(size, start=0, **fields):
    index = np.arange(start, start + size, dtype="<u4")
    return gradient(index=index, value=np.ones(size, "<f4"), **fields)


@pytest.fixture
def capped(start_daemon):
    """Starts a daemon with one model, in an address space of 2 GiB."""

    def start(*flags):
        daemon = start_daemon(*flags)
        if not SANITIZED:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (2048 * MIB, 2048 * MIB))
        daemon.ask(op="create", model="m")
        return daemon

    return start


def named(name):
    return dict(op="gradient", model="m", version=0, name=[name], value=[1])


def create(model):
    return dict(op="create", model=model)


LIMITS = {
    "max-message": dict(value="4k", within=wide(300), beyond=wide(520), cause="max-message"),
    "max-items": dict(
        value=100,
        within=wide(999),
        beyond=gradient(index=[1] * 50, value=[1] * 50),
        cause="max-items",
    ),
    "max-name": dict(value=8, within=named("x" * 8), beyond=named("y" * 9), cause="feature name"),
    "max-models": dict(value=2, within=create("two"), beyond=create("three"), cause="max-models"),
    "max-coordinates": dict(
        value=100, within=wide(100), beyond=wide(100, start=1), cause="100 coordinates"
    ),
    "max-producers": dict(
        value=1,
        within=gradient(producer="p", seq=1),
        beyond=gradient(producer="q", seq=1),
        cause="max-producers",
    ),
    "max-memory": dict(value="8M", within=wide(100), beyond=wide(500_000), cause="memory budget"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_limit_refuses_by_name_and_changes_nothing(capped, limit):
    case = LIMITS[limit]
    daemon = capped(f"--{limit}", case["value"])
    daemon.ask(**case["within"])
    before = state(daemon)
    reply = daemon.request(**case["beyond"])
    assert reply["error"] == "limit" and case["cause"] in reply["message"]
    assert state(daemon) == before
    daemon.ask(**case["within"])


def test_the_memory_budget_is_shared_and_a_drop_frees_it(capped):
    daemon = capped("--max-memory", "1M", "--max-models", 10**6)
    replies = pipeline(daemon.link, [create(f"m{number}") for number in range(1000)])
    assert replies[0]["ok"] and replies[-1]["error"] == "limit"
    assert daemon.ask(op="status")["total_memory"] <= MIB
    daemon.ask(op="drop", model="m0")
    daemon.ask(**create("again"))


def test_windows_stop_growing_at_the_memory_budget_and_learning_goes_on(capped, tmp_path):
    daemon = capped("--max-memory", "16M", "--refit-cpu", 0, "--state-dir", tmp_path)
    random = seeded()
    others = {"full": dict(window=4000), "none": dict(window=0), "off": dict(layer=False)}
    for model, options in others.items():
        daemon.ask(op="create", model=model, **options)
        pipeline(daemon.link, [dense_rows(random, 100, 50, model) for _ in range(45)])
    assert pipeline(daemon.link, [dense_rows(random, 100, 50) for _ in range(300)])[-1]["ok"]
    status = daemon.ask(op="status", model="m")
    assert 8 * MIB < status["total_memory"] < 16 * MIB and 5000 < status["window_rows"] < 20_000
    daemon.flags += ["--max-memory", "1M"]
    for end in (daemon.kill, daemon.stop):
        before = state(daemon)
        end()
        assert state(daemon.start()) == before
        for model in [*others, "m"] * 20:
            daemon.ask(**dense_rows(random, 100, 50, model))
    assert daemon.ask(op="status", model="m")["window_rows"] == pytest.approx(
        status["window_rows"], rel=0.05
    )


def test_large_reads_do_not_spend_the_memory_budget(capped):
    daemon, index = capped("--max-memory", "4M"), np.arange(400_000, dtype="<u4")
    daemon.ask(**gradient())
    daemon.ask(op="point", model="m", index=index, packed=True)
    daemon.ask(op="predict", model="m", x=dict(index=index, value=index, indptr=[0, index.size]))
    assert daemon.ask(op="status")["total_memory"] <= 4 * MIB
    daemon.ask(**wide(1000))


def test_memory_that_the_system_refuses_is_a_refusal(capped):
    if SANITIZED:
        pytest.skip("the sanitizers cannot run in a small address space")
    daemon = capped()
    daemon.ask(**wide(100_000))
    with open(f"/proc/{daemon.process.pid}/statm") as statm:
        room = int(statm.read().split()[0]) * resource.getpagesize() + 32 * MIB
    resource.prlimit(daemon.process.pid, resource.RLIMIT_AS, (room, room))
    step = 1
    while (reply := daemon.request(**wide(20_000, start=20_000 * step)))["ok"]:
        step = reply["step"]
    assert reply["error"] == "limit" and "memory" in reply["message"]
    assert daemon.ask(op="status", model="m")["step"] == step


def test_a_point_too_large_for_a_message_is_refused_before_learning(capped):
    daemon = capped("--max-message", "4k")
    daemon.ask(**wide(400))
    assert "max-message" in daemon.request(**gradient(next=True))["message"]
    assert daemon.ask(**gradient(next={"index": [1]}))["step"] == 2


def test_an_oversized_frame_costs_only_its_sender_the_connection(capped):
    daemon = capped("--max-message", "4k")
    sender = daemon.connect()
    with sender.get_monitor_socket(zmq.EVENT_DISCONNECTED) as monitor:
        sender.post(**wide(9000))
        assert monitor.poll(sender.rcvtimeo)
        sender.disable_monitor()
    assert daemon.ask(op="status", model="m")["step"] == 0


def test_clients_may_outnumber_the_soft_limit_on_descriptors(start_daemon):
    limits = (40, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    daemon = start_daemon(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, limits))
    assert all(daemon.connect().ask(op="status") for _ in range(50))


def test_a_long_envelope_is_refused(capped):
    daemon = capped()
    for envelope in ([b""] * 5000, [b"x" * 5000]):
        daemon.link.send_multipart([*envelope, msgpack.packb(gradient())])
        assert daemon.link.reply()["error"] == "limit"
    assert daemon.ask(op="status", model="m")["step"] == 0


def test_a_client_that_never_reads_large_replies_holds_little(capped):
    daemon = capped("--max-unread", "4M")
    daemon.ask(**wide(40_000))
    before, deaf = resident_bytes(daemon), daemon.connect(rcvhwm=1, rcvbuf=4096)
    for _ in range(1000):
        deaf.post(op="point", model="m", packed=True)
    await_status(daemon, lambda status: status["refused"] > 800)
    assert grew_less_than(16 * MIB, daemon, before)
    assert len(daemon.ask(op="point", model="m")["value"]) == 40_000
    replies = [deaf.reply() for _ in range(1000)]
    assert replies[0]["ok"] and "max-unread" in replies[500]["message"]
    assert deaf.ask(op="point", model="m")["ok"]


def test_a_flood_of_tiny_messages_starves_nobody(capped):
    daemon = capped()
    before, flood = resident_bytes(daemon), daemon.connect(rcvhwm=1, rcvbuf=4096)
    for _ in range(15):
        for _ in range(10_000):
            flood.send(b"?")
        assert daemon.ask(**gradient())["ok"]
    status = await_status(daemon, lambda status: status["refused"] == 150_000)
    assert status["dropped_replies"] > 0 and grew_less_than(8 * MIB, daemon, before)


def test_clients_take_turns(capped):
    daemon = capped()
    busy, work = daemon.connect(sndhwm=0), wide(5000)
    busy.ask(**work)
    with paused(daemon):
        for _ in range(1000):
            busy.post(**work)
        daemon.link.post(**gradient())
    assert daemon.link.reply()["step"] < 100


def test_a_stuck_subscriber_holds_little_and_delays_nobody(capped):
    daemon = capped("--heartbeat", 1, "--publish-queue", 4)
    start = dict(value=np.ones(8000))
    daemon.ask(op="create", model="big", start=start, keep=np.arange(8000, dtype="<u4"))
    stuck = daemon.subscribe(rcvhwm=1, rcvbuf=4096)
    stuck.recv_multipart()
    before, sent = resident_bytes(daemon), daemon.ask(op="status")["published"]
    await_status(daemon, lambda status: status["published"] > sent + 800)
    assert grew_less_than(5 * MIB, daemon, before)
    assert len(daemon.subscribe("big/").reply()["value"]) == 8000
