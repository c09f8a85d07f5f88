"""Seeded failovers under load. `make failovers` runs hundreds, with partitions between hosts."""

import contextlib
import os
import signal
import threading
import time
from collections import Counter

import numpy as np
import pytest
import saew
from cluster import Network, until
from load import MODELS, REPEATABLE, ROWS, Load, send_batches

FAILOVERS = int(os.environ.get("SAEW_FAILOVERS", 0))
FLAGS = "--min-standbys", 1, "--standby-timeout", 300, "--snapshot-bytes", "1M"


@contextlib.contextmanager
def killed(daemon, *_):
    daemon.kill()
    yield
    daemon.start()


@contextlib.contextmanager
def left_running(*_):
    yield


@contextlib.contextmanager
def frozen(daemon, *_):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def unplugged(_, network, place):
    network.plug(place, False)
    yield
    network.plug(place, True)


@contextlib.contextmanager
def parted(_, network, place):
    network.part(place, True)
    yield
    network.part(place, False)


class Witness(threading.Thread):
    """Writes to one daemon, whatever its duty, each time as a new producer."""

    def __init__(self, daemon, name):
        super().__init__(name=name, daemon=True)
        self.link = daemon.connect()
        self.ending = threading.Event()
        self.sent_at, self.acknowledged = [], []
        self.start()

    def run(self):
        while not self.ending.wait(0.02):
            number = len(self.sent_at)
            self.sent_at.append(time.monotonic())
            write = dict(model="witness", version=0, value=[1], producer=f"{self.name}-{number}")
            self.link.post(op="gradient", id=number, seq=1, **write)
            while self.link.poll(0):
                if (reply := self.link.reply())["ok"]:
                    self.acknowledged.append(reply["id"])


@pytest.fixture
def network(size):
    if not FAILOVERS:
        yield None
        return
    with contextlib.closing(Network(size)) as made:
        yield made


def fail_over(cluster, network, fault, random):
    """Returns when the old primary's reign had ended, and the seconds of the promotion."""
    old, new = cluster.primary, cluster.standbys[random.integers(len(cluster.standbys))]
    if len(cluster.standbys) > 1 and random.random() < 0.5:
        with killed(new):  # so that it is behind
            step = old.ask(op="status", model="witness")["step"]
            until(lambda: old.ask(op="status", model="witness")["step"] > step + 2)
    with fault(old, network, cluster.daemons.index(old)):
        time.sleep(random.uniform(0, 0.1))
        seconds = cluster.promote(new)
        ended_at = time.monotonic()
        time.sleep(random.uniform(0, 0.5))
    cluster.await_standbys()
    return ended_at, seconds


def await_progress(cluster, load):
    def steps():
        load.check()
        return [cluster.primary.ask(op="status", model=model)["step"] for model in MODELS]

    before = steps()
    until(lambda: all(np.greater(steps(), before)))


def await_enough_work(cluster, load):
    """How much the load has done by the last failover depends on the machine's speed."""

    def enough():
        load.check()
        rows, ids = (cluster.primary.ask(op="status", model=model) for model in ("rows", "ids"))
        learned = learned_from_gradients(cluster) == pytest.approx((2, -1), abs=0.1)
        return learned and rows["refits"] and ids["evicted"]

    until(enough)


def learned_from_gradients(cluster):
    estimate = cluster.primary.ask(op="estimate", model="gradients")
    weights = dict(zip(estimate["index"], estimate["value"]))
    return weights.get(0, 0), weights.get(1, 0)


def assert_one_primary(cluster, witnesses, reigns):
    """A write that was sent after a promotion is acknowledged only by that or a later primary."""
    assert any(witness.acknowledged for witness in witnesses)
    for daemon, witness in zip(cluster.daemons, witnesses):
        for number in witness.acknowledged:
            sent_at = witness.sent_at[number]
            now = next(place for place, (_, end) in enumerate(reigns) if sent_at < end)
            assert daemon in [each for each, _ in reigns[now:now + 2]]
            held = dict(model="witness", producer=f"{witness.name}-{number}")
            assert cluster.primary.ask(op="status", **held)["last_seq"] == 1


def assert_like_an_unbroken_run(cluster, rows, unbroken):
    with saew.Client(unbroken.listen) as client:
        for model in REPEATABLE:
            send_batches(client.create(model, **MODELS[model]), range(rows[model] // ROWS))
            own, goal = (at.ask(op="estimate", model=model) for at in (cluster.primary, unbroken))
            assert (own["index"], own["value"]) == (goal["index"], goal["value"])
    assert learned_from_gradients(cluster) == pytest.approx((2, -1), abs=0.2)


@pytest.mark.parametrize("size", [2, 3] if FAILOVERS else [3])
def test_no_acknowledged_row_is_lost_or_doubled(network, start_cluster, start_daemon, size):
    random = np.random.default_rng([size, int(os.environ.get("SAEW_SEED", 0))])
    kinds = [killed, left_running, frozen, *[unplugged, parted] * bool(network)]
    faults = random.permutation(np.resize(kinds, FAILOVERS // 2 or len(kinds)))
    cluster = start_cluster(*FLAGS, size=size, network=network)
    cluster.primary.ask(op="create", model="witness")
    witnesses = [Witness(daemon, f"w{place}") for place, daemon in enumerate(cluster.daemons)]
    reigns, times = [], []
    with contextlib.closing(Load(cluster)) as load:
        try:
            for fault in faults:
                await_progress(cluster, load)
                old = cluster.primary
                ended_at, seconds = fail_over(cluster, network, fault, random)
                reigns.append((old, ended_at))
                times.append(seconds)
            await_progress(cluster, load)
            await_enough_work(cluster, load)
        finally:
            for witness in witnesses:
                witness.ending.set()
                witness.join()
        rows, heard = load.end()

    assert rows == {model: cluster.primary.ask(op="status", model=model)["step"] for model in rows}
    for moments in heard:
        assert all(moments[model] == sorted(moments[model]) for model in moments)
        assert all(np.all(np.diff(np.array(moments[model])[:, 1]) >= 0) for model in MODELS)
    assert_one_primary(cluster, witnesses, [*reigns, (cluster.primary, np.inf)])
    assert_like_an_unbroken_run(cluster, rows, start_daemon("--refit-cpu", 0))
    until(lambda: not cluster.primary.ask(op="status", model="rows")["refitting"])
    cluster.await_level()
    statuses = {status["model"]: status for status in cluster.primary.ask(op="status")["models"]}
    for model in statuses:
        estimates = [daemon.ask(op="estimate", model=model) for daemon in cluster.daemons]
        assert len({(each["version"], *each["value"]) for each in estimates}) == 1
    refits, evicted = statuses["rows"]["refits"], statuses["ids"]["evicted"]
    assert refits and evicted
    diverged = sum(len(list(folder.glob("diverged/*"))) for folder in cluster.folders)
    print(
        f"\n{size} daemons: {dict(Counter(fault.__name__ for fault in faults))}; rows {rows}; "
        f"{refits} refits, {evicted} evictions, {diverged} states set aside; promotions took "
        f"{np.median(times):.3f} s as a rule and {max(times):.3f} s at most"
    )
