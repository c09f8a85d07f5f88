"""A standby follows its primary and confirms its changes."""

import os
import resource
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import msgpack
import pytest
import zmq
import zmq.auth
from nodes import (
    SYNCHRONOUS,
    catch_up,
    confirm,
    feed,
    follow_error,
    has_logged,
    numbered,
    shown,
    step,
)
from steps import (
    MIB,
    PATIENCE,
    await_status,
    dense_rows,
    examples,
    grew_less_than,
    noise,
    paused,
    pipeline,
    refusal_to_start,
    resident_bytes,
    seeded,
    until,
    with_fault,
)


def snapshot(daemon):
    taken = daemon.ask(op="status")["snapshots"]
    daemon.ask(op="backup")
    await_status(daemon, lambda status: status["snapshots"] > taken)


def test_a_standby_has_every_kind_of_change_to_the_bit(pair):
    primary, standby = pair()
    subscriber, random = standby.subscribe("gone/"), seeded()
    for model in ("gradients", "gone"):
        primary.ask(op="create", model=model)
    assert "dropped" not in subscriber.reply()
    pipeline(primary.link, [noise(random, "gradients") for _ in range(50)])
    primary.ask(op="set_schema", model="m", schema="{}")
    primary.ask(op="tune", model="m")
    await_status(primary, lambda status: status["refits"], model="m")
    primary.ask(op="copy", model="m", to="copy")
    primary.ask(op="load", model="loaded", data=primary.ask(op="save", model="gradients")["data"])
    primary.ask(op="forget", model="copy", producer="p")
    primary.ask(op="drop", model="gone")
    until(lambda: subscriber.reply().get("dropped"))
    catch_up(standby, primary)
    assert shown(standby) == shown(primary) and len(shown(standby)) == 4
    assert standby.ask(op="save", model="m")["data"] == primary.ask(op="save", model="m")["data"]
    for write in (numbered(6), dict(op="create", model="x"), dict(op="tune", model="m")):
        assert standby.request(**write)["error"] == "standby"
    before = shown(standby)
    primary.kill()
    standby.kill()
    assert shown(standby.start()) == before


def test_after_a_break_it_goes_on_from_the_journal_or_else_from_a_snapshot(pair):
    primary, standby = pair()
    standby.kill()
    for first in (6, 11):
        feed(primary, first, 5)
        snapshot(primary)
    catch_up(standby.start(), primary)
    assert shown(standby) == shown(primary) and not has_logged(standby, "snapshot")

    primary.ask(op="copy", model="m", to="gone")
    catch_up(standby, primary)
    standby.stop()
    primary.ask(op="drop", model="gone")
    feed(primary, 16, 5)
    primary.stop()
    subscriber = standby.start().subscribe("gone/")
    subscriber.reply()
    catch_up(standby, primary.start())
    assert standby.wait_log("took the primary's snapshot")
    until(lambda: subscriber.reply().get("dropped"))
    feed(primary, 21, 5)
    catch_up(standby, primary)
    standby.kill()
    assert shown(standby.start()) == shown(primary) and not (standby.folder / "diverged").exists()


def deleted_bytes(daemon):
    """The size of the files that it holds open, though they have no name."""
    size = 0
    for file in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):  # closed meanwhile
            size += file.stat().st_size * str(file.readlink()).endswith("(deleted)")
    return size


def test_a_stuck_standby_costs_bounded_memory_and_disk(pair):
    primary, standby = pair(("--snapshot-bytes", "4M", "--fsync=no"))
    primary.ask(op="create", model="wide")
    # The journal keeps a request whole, so a long id makes it grow with little learning.
    request = noise(seeded(), "wide", id=bytes(MIB))
    with paused(standby):
        before = resident_bytes(primary)
        for _ in range(100):
            primary.ask(**request)
        assert grew_less_than(40 * MIB, primary, before)
        snapshot(primary)
        assert deleted_bytes(primary) <= 16 * MIB
        assert primary.ask(op="status")["standby_lag"] > 0
    catch_up(standby, primary)
    assert shown(standby) == shown(primary) and has_logged(standby, "took the primary's snapshot")
    await_status(primary, lambda status: status["standby_lag"] == 0)
    assert deleted_bytes(primary) == 0


def test_nothing_is_shown_until_the_standby_holds_it(pair):
    primary, standby = pair((*SYNCHRONOUS, "--publish-interval", 1))
    confirm(primary, dict(op="create", model="other"))
    subscriber = primary.subscribe("m/")
    assert subscriber.reply()["step"] == 100
    with paused(standby):
        refusal = primary.request(**numbered(6), id=7)
        assert (refusal["id"], refusal["error"]) == (7, "unconfirmed")
        assert primary.request(op="estimate", model="m")["error"] == "unconfirmed"
        assert primary.request(op="status", model="m", producer="p")["error"] == "unconfirmed"
        assert step(primary, "other") == 0 and not subscriber.poll(0)
    assert subscriber.reply()["step"] == 120
    await_status(primary, lambda status: status["standbys"])
    assert primary.ask(**numbered(6))["duplicate"] and step(standby) == 120


def test_while_the_standby_is_away_writes_wait_and_then_fail_and_reads_go_on(pair):
    primary, standby = pair(SYNCHRONOUS)
    standby.kill()
    await_status(primary, lambda status: not status["standbys"])
    refusal = primary.request(**numbered(6))
    assert refusal["error"] == "unconfirmed" and "min-standbys" in refusal["message"]
    assert step(primary) == 100
    primary.kill()
    primary.flags[-1] = str(PATIENCE * 1000)
    writer = primary.start().connect()
    writer.post(**numbered(6))
    assert writer.request(op="ping")["working"]
    standby.start()
    assert writer.reply()["step"] == step(standby) == 120


def test_a_crowd_of_waiting_writes_does_not_shut_the_standby_out(pair):
    primary, standby = pair(("--min-standbys", 1, "--standby-timeout", 10 * PATIENCE * 1000))
    standby.kill()
    await_status(primary, lambda status: not status["standbys"])
    links = [primary.connect() for _ in range(10)]
    for link in links:
        for _ in range(1000):
            link.post(op="create", model="m")
    await_status(primary, lambda status: status["refused"])
    standby.start()
    replies = [link.reply() for link in links for _ in range(1000)]
    assert {reply.get("error") for reply in replies} == {None, "unconfirmed"}


def test_a_standby_counts_once_towards_two(pair, new_node):
    primary, standby = pair()
    primary.stop()
    primary.flags += ["--min-standbys", "2", "--standby-timeout", "200"]
    await_status(primary.start(), lambda status: status["standbys"] == 1)
    standby.kill()
    standby.start().wait_log("follows the primary")
    assert primary.request(**numbered(6))["error"] == "unconfirmed"
    third = new_node("third", "--follow", primary.listen).start()
    await_status(primary, lambda status: status["standbys"] == 2)
    feed(primary, 6, 1)
    assert step(primary) == step(standby) == step(third) == 120


def test_what_daemons_tell_each_other_is_not_counted_as_requests(trio):
    assert [node.ask(op="status")["refused"] for node in trio[1:]] == [0, 0]
    before = trio[0].ask(op="status")["requests"]
    feed(trio[0], 6, 1)
    assert trio[0].ask(op="status")["requests"] == before + 2


@pytest.mark.parametrize("loss", ["all", "the end"])
def test_a_standby_keeps_what_its_primary_has_lost(pair, loss):
    primary, standby = pair()
    primary.stop()
    older = shutil.copytree(primary.folder, primary.folder.with_name("older"))
    feed(primary.start(), 6, 5)
    catch_up(standby, primary)
    primary.stop()
    shutil.rmtree(primary.folder)
    if loss == "the end":
        older.rename(primary.folder)
    primary.start()
    assert "Promote this standby" in follow_error(standby) and step(standby) == 200


def test_a_standby_whose_disk_fails_confirms_nothing_and_recovers(pair):
    primary, standby = pair(SYNCHRONOUS)
    unlimited = resource.prlimit(standby.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(standby.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    assert primary.request(**numbered(6))["error"] == "unconfirmed"
    assert "File too large" in follow_error(standby) and step(standby) == 100
    resource.prlimit(standby.process.pid, resource.RLIMIT_FSIZE, unlimited)
    catch_up(standby, primary)
    assert shown(standby) == shown(primary) and step(standby) == 120


def test_a_model_that_the_primary_sets_aside_leaves_the_standby_too(pair):
    primary, standby = pair()
    feed(primary, 6, 60)
    catch_up(standby, primary)
    primary.kill()
    with_fault(primary, "crash")
    for _ in range(2):
        assert subprocess.run(primary.wrapper + primary.command, capture_output=True).returncode < 0
    primary.start().wait_log("model m is set aside")
    await_status(standby, lambda status: not status["models"])


def test_another_vector_path_is_brought_back_to_the_bit(pair):
    portable = {**os.environ, "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2"}
    primary, standby = pair(SYNCHRONOUS[:2], ("--snapshot-interval", 1), env=portable)
    if standby.ask(op="status")["kernel"] == primary.ask(op="status")["kernel"]:
        pytest.skip("this processor has only one vector path")
    random = seeded()
    primary.ask(op="create", model="dense")

    def parted():
        """They are level again if a snapshot comes just after the last row."""
        pipeline(primary.link, [dense_rows(random, 100, 40, "dense") for _ in range(20)])
        own, goal = (each.ask(op="estimate", model="dense")["value"] for each in (standby, primary))
        return own != goal and (own, goal)

    own, goal = until(parted)
    assert own == pytest.approx(goal, abs=1e-3)
    # Only a change calls for the snapshot, and this one leaves the other model alone.
    until(lambda: primary.ask(**examples(random, rows=1))
          and standby.ask(op="estimate", model="dense")["value"] == goal)


@pytest.mark.parametrize(
    "answer, cause",
    [
        (dict(ok=False, error="invalid", message="op: there is no 'follow'"), "has no standbys"),
        (dict(release="99.0.0", format=4), "upgrade this standby"),
        (dict(release="0.0.9", format=3), "upgrade the primary in place"),
    ],
)
def test_a_release_that_cannot_be_followed_is_named(new_node, free_port, answer, cause):
    with zmq.Context.instance().socket(zmq.ROUTER) as other:
        other.linger = 0
        other.bind(endpoint := f"tcp://127.0.0.1:{free_port()}")
        standby = new_node("second", "--follow", endpoint).start()
        other.send_multipart([other.recv_multipart()[0], msgpack.packb(answer)])
        assert cause in follow_error(standby)
    assert "holds nothing" in standby.request(op="promote")["message"]
    for read in (dict(op="estimate", model="m"), dict(op="status", model="m"), dict(op="backup")):
        assert standby.request(**read)["error"] == "standby"


def test_following_needs_a_key_of_its_own_role(new_node, tmp_path):
    keys = {}
    for name in ("server", "standby", "writer"):
        subprocess.run(["saew", "keygen", tmp_path / name], check=True, capture_output=True)
        keys[name] = zmq.auth.load_certificate(tmp_path / f"{name}.key")
    listed = tmp_path / "clients"
    listed.write_text(f"standby {keys['standby'][0].decode()}\nwriter {keys['writer'][0].decode()}")

    def options(role):
        (public, secret), server = keys[role], keys["server"][0]
        return dict(curve_publickey=public, curve_secretkey=secret, curve_serverkey=server)

    def follow(role):
        return new_node(f"as-{role}", "--follow", primary.listen, "--primary-key",
                        tmp_path / "server.pub", "--follow-key", tmp_path / f"{role}.key").start()

    flags = ("--key", tmp_path / "server.key", "--clients", listed)
    primary = new_node("first", *flags, options=options("writer")).start()
    primary.ask(op="create", model="m")
    assert "needs the role standby" in follow_error(follow("writer"))
    catch_up(follow("standby"), primary)
    assert primary.request(op="promote")["error"] == "denied"
    as_standby = primary.connect(**options("standby"))
    assert as_standby.request(op="create", model="x")["error"] == "denied"


def test_settings_that_cannot_work_are_refused(new_daemon, new_node, daemon):
    assert "needs a journal" in refusal_to_start(new_daemon("--follow", daemon.listen))
    assert "needs a journal" in refusal_to_start(new_daemon("--min-standbys", 1))
    assert "follow: b:1" in refusal_to_start(new_node("a", "--follow", f"{daemon.listen},b:1"))
    assert "together" in refusal_to_start(new_node("a", "--follow-key", "standby.key"))
    assert "--in-memory" in follow_error(new_node("a", "--follow", daemon.listen).start())


def test_a_standby_has_the_waiting_rows_and_their_clock(pair):
    primary, standby = pair()
    rows = dict(op="observe", x=examples(seeded())["x"], row_id=[f"r{k}" for k in range(20)])
    for model, wait, time in ("log", 100, {"time": 0}), ("live", 0.5, {}), ("slow", 3600, {}):
        primary.ask(op="create", model=model, label_wait=wait, default_label=0)
        primary.ask(**rows, model=model, producer="topic/0", after=0, seq=70, **time)
        primary.ask(op="label", model=model, row_id=["r1", "later"], y=[5, 6], **time)
    primary.ask(**rows | {"row_id": [f"s{k}" for k in range(20)]}, model="log", time=100)
    await_status(primary, lambda status: status["step"] == 20, model="live")
    catch_up(standby, primary)
    for model in "log", "slow":
        assert shown(standby)[model] == shown(primary)[model]
    assert shown(standby)["live"][1:] == shown(primary)["live"][1:]

    primary.kill()
    standby.ask(op="promote")
    assert standby.ask(op="status", model="slow", producer="topic/0")["last_seq"] == 70
    assert standby.ask(op="label", model="slow", row_id=["r1", "r2"], y=[5, 5])["matched"] == 1
    assert standby.ask(op="label", model="log", row_id=["s3"], y=[5], time=200)["step"] == 40
