"""A standby follows its primary, confirms its changes, and takes over from it."""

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
    state,
    until,
    weights,
    with_fault,
)
from test_upgrades import TRUTH, assert_at_the_truth, descend

SYNCHRONOUS = ("--min-standbys", 1, "--standby-timeout", 400)


@pytest.fixture
def new_node(new_daemon, tmp_path):
    def make(name, *flags, **more):
        made = new_daemon("--state-dir", tmp_path / name, "--refit-cpu", 0, *flags, **more)
        made.folder = tmp_path / name
        return made

    return make


@pytest.fixture
def pair(new_node):
    """A function from the flags of each to a primary with the model m, and its standby."""

    def start(flags=(), standby_flags=(), **more):
        primary = new_node("first", *flags).start()
        standby = new_node("second", "--follow", primary.listen, *standby_flags, **more).start()
        await_status(primary, lambda status: status["standbys"])
        primary.ask(op="create", model="m")
        feed(primary, 1, 5)
        catch_up(standby, primary)
        return primary, standby

    return start


def numbered(seq):
    return examples(seeded(seq), producer="p", seq=seq)


def feed(daemon, first, count):
    requests = [numbered(seq) for seq in range(first, first + count)]
    assert all(reply["ok"] for reply in pipeline(daemon.link, requests))


def catch_up(standby, primary):
    def is_level():
        own, goal = standby.ask(op="status"), primary.ask(op="status")
        same = all(own.get(key) == goal.get(key) for key in ("term", "position"))
        return same and own["duty"] == "standby"

    until(is_level)


def shown(daemon):
    """Its state, without the fields in which a standby's replies say that it is one."""
    return {
        model: [{key: value for key, value in part.items() if key != "standby"} for part in parts]
        for model, parts in state(daemon).items()
    }


def step(daemon, model="m"):
    return daemon.ask(op="estimate", model=model)["step"]


def snapshot(daemon):
    taken = daemon.ask(op="status")["snapshots"]
    daemon.ask(op="backup")
    await_status(daemon, lambda status: status["snapshots"] > taken)


def has_logged(daemon, text):
    return any(text in line for line in daemon.log)


def follow_error(standby):
    return await_status(standby, lambda status: "follow_error" in status)["follow_error"]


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
    primary.ask(op="create", model="other")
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
    assert primary.ask(**numbered(6))["step"] == step(standby) == step(third) == 120


def test_promotion_takes_over_all_that_a_live_primary_has_acknowledged(pair):
    primary, standby = pair()
    random, version = seeded(), primary.ask(op="estimate", model="m")["version"]
    primary.ask(op="create", model="dense")
    for _ in range(300):
        primary.link.post(**dense_rows(random, 50, 20, "dense"))
    replies = [primary.link.reply() for _ in range(20)]
    term = standby.ask(op="promote")["term"]
    replies += [primary.link.reply() for _ in range(280)]
    assert {reply.get("error") for reply in replies} <= {None, "standby"}
    assert step(standby, "dense") == 50 * sum(reply["ok"] for reply in replies)
    assert standby.ask(op="promote")["term"] == term > 0
    assert standby.ask(op="estimate", model="m")["version"] > version
    for _ in range(2):
        assert primary.request(**numbered(6))["error"] == "standby"
        assert primary.request(op="estimate", model="m")["error"] == "standby"
        primary.kill()
        primary.start()
    feed(standby, 6, 5)
    primary.stop()
    primary.flags += ["--follow", standby.listen]
    catch_up(primary.start(), standby)
    assert shown(primary) == shown(standby) and not has_logged(primary, "snapshot")


def test_what_the_old_primary_alone_held_is_set_aside(pair, start_daemon):
    primary, standby = pair()
    standby.kill()
    feed(primary, 6, 5)
    lost = primary.ask(op="estimate", model="m")
    primary.kill()
    standby.start().ask(op="promote")
    estimate = standby.ask(op="estimate", model="m")
    assert estimate["step"] == 100 and estimate["version"] > lost["version"]
    assert standby.request(**numbered(11))["last_seq"] == 5
    primary.flags += ["--follow", standby.listen]
    catch_up(primary.start(), standby)
    (folder,) = (primary.folder / "diverged").iterdir()
    assert primary.wait_log(f"set aside in {folder}") and shown(primary) == shown(standby)
    kept = start_daemon("--state-dir", folder, "--refit-cpu", 0).ask(op="estimate", model="m")
    assert (kept["step"], kept["value"]) == (200, lost["value"])


def test_gradients_on_their_way_count_if_the_new_primary_knows_their_point(pair, start_daemon):
    primary, standby = pair(SYNCHRONOUS)
    unbroken = start_daemon()
    for daemon in (primary, unbroken):
        daemon.ask(op="create", model="g")
        pipeline(daemon.link, [noise(seeded(n), "g", version=n) for n in range(30)])
    primary.kill()
    standby.ask(op="promote")
    standby.stop()
    for daemon in (standby.start(), unbroken):
        pipeline(daemon.link, [noise(seeded(n), "g", version=n) for n in range(25, 31)])
    assert state(standby)["g"][1]["value"] == state(unbroken)["g"][1]["value"]
    standby.ask(**noise(seeded(), "g", version=31))
    assert standby.ask(op="status", model="g")["ignored"] == 1


def test_a_standby_that_has_seen_a_later_term_leaves_the_old_primary(pair, new_node):
    primary, standby = pair(SYNCHRONOUS, SYNCHRONOUS)
    third = new_node("third", "--follow", f"{primary.listen}, {standby.listen}").start()
    catch_up(third, primary)
    primary.kill()
    standby.ask(op="promote")
    assert step(standby) == 100
    await_status(standby, lambda status: status["standbys"])
    feed(standby, 6, 1)
    standby.kill()
    third.kill()
    third.start()
    assert primary.start().wait_log("replaced by the primary of term")
    assert primary.request(**numbered(6))["error"] == "standby" and step(third) == 120


@pytest.fixture
def trio(new_node):
    """A primary and two standbys that all know each other, with five messages on each."""
    nodes = [new_node(name, *SYNCHRONOUS) for name in ("first", "second", "third")]
    nodes[0].start()
    for node in nodes:
        node.flags += ["--follow", ",".join(other.listen for other in nodes)]
    nodes[1].start(), nodes[2].start()
    await_status(nodes[0], lambda status: status["standbys"] == 2)
    nodes[0].ask(op="create", model="m")
    feed(nodes[0], 1, 5)
    catch_up(nodes[1], nodes[0]), catch_up(nodes[2], nodes[0])
    return nodes


def test_what_daemons_tell_each_other_is_not_counted_as_requests(trio):
    assert [node.ask(op="status")["refused"] for node in trio[1:]] == [0, 0]
    before = trio[0].ask(op="status")["requests"]
    feed(trio[0], 6, 1)
    assert trio[0].ask(op="status")["requests"] == before + 2


def test_a_standby_that_is_behind_takes_the_rest_from_another(trio):
    primary, behind, ahead = trio
    behind.kill()
    feed(primary, 6, 5)
    primary.kill()
    behind.start()
    with paused(ahead):
        until(lambda: "do not answer" in behind.request(op="promote")["message"])
    until(lambda: behind.request(op="promote")["ok"])
    await_status(behind, lambda status: status["standbys"])
    feed(behind, 11, 1)
    assert step(behind) == step(ahead) == 220 and not (ahead.folder / "diverged").exists()


def test_a_standby_that_has_missed_a_term_is_not_promoted(trio):
    primary, behind, ahead = trio
    behind.kill()
    primary.kill()
    primary.start()
    ahead.ask(op="promote")
    await_status(ahead, lambda status: status["standbys"])
    feed(ahead, 6, 5)
    ahead.kill()
    assert f"{primary.listen}: it holds more" in behind.start().request(op="promote")["message"]
    primary.ask(op="promote")
    catch_up(behind, primary)
    assert step(behind) == 200


def test_a_replaced_primary_is_not_promoted_over_its_successor(pair):
    primary, standby = pair()
    primary.kill()
    standby.ask(op="promote")
    feed(standby, 6, 5)
    primary.start().wait_log("replaced by")
    assert "changes of a later term" in primary.request(op="promote")["message"]
    feed(standby, 11, 5)
    standby.kill()
    until(lambda: primary.request(op="promote")["ok"])
    assert step(primary) == 100


def test_a_standby_that_awaits_a_snapshot_does_not_depose_its_primary(pair):
    primary, standby = pair()
    standby.stop()
    feed(primary, 6, 5)
    primary.stop()
    feed(primary.start(), 11, 5)
    (primary.folder / "snapshot.tmp").mkdir()  # so that none can be written
    standby.start()
    primary.wait_log("gets a snapshot")
    await_status(standby, lambda status: status["standby_lag"] > 0.3)
    assert "still catching up" in standby.request(op="promote")["message"]
    feed(primary, 16, 5)


def test_a_standby_enters_a_term_only_when_it_has_caught_up_with_its_start(trio):
    primary, behind, ahead = trio
    behind.kill()
    feed(primary, 6, 5)
    primary.kill()
    with paused(ahead):
        behind.start()
        limit = resource.prlimit(behind.process.pid, resource.RLIMIT_FSIZE)[1]
        # It can write its terms, but no piece.
        resource.prlimit(behind.process.pid, resource.RLIMIT_FSIZE, (512, limit))
    until(lambda: ahead.request(op="promote")["ok"])
    await_status(behind, lambda status: "File too large" in status.get("follow_error", ""))
    ahead.kill()
    behind.kill()
    primary.start(), behind.start()
    until(lambda: "it holds more" in behind.request(op="promote")["message"])
    until(lambda: primary.request(op="promote")["ok"])
    catch_up(behind, primary)
    assert step(behind) == 200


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


def test_a_primary_that_knows_of_lost_commits_waits_for_a_decision(pair):
    primary, standby = pair()
    primary.kill()
    (primary.folder / "mark").unlink()
    for _ in range(2):
        assert primary.start().wait_log("may have lost commits")
        assert primary.request(**numbered(6))["error"] == "standby"
        primary.stop()
    primary.start().ask(op="promote")
    feed(primary, 6, 5)
    catch_up(standby, primary)
    assert shown(standby) == shown(primary)


def test_versions_rise_each_time_that_a_backup_is_restored(new_node):
    first = new_node("first").start()
    first.ask(op="create", model="m")
    first.stop()
    daemon, version, term = first.start(), 0, 0
    backup = (first.folder / "snapshot.db").read_bytes()
    for name in ("second", "third"):
        feed(daemon, 1, 5)
        daemon.ask(op="create", model="later")
        version = daemon.ask(op="estimate", model="m")["version"]
        daemon = new_node(name)
        daemon.folder.mkdir()
        (daemon.folder / "snapshot.db").write_bytes(backup)
        estimate = daemon.start().subscribe("m/").reply()
        assert estimate["step"] == 0 and estimate["version"] > version
        assert daemon.ask(op="status")["term"] > term
        term = daemon.ask(op="status")["term"]
    daemon.stop()
    assert daemon.start().ask(op="estimate", model="m")["version"] == estimate["version"]
    assert daemon.ask(op="create", model="later")["version"] > version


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


def test_another_learner_goes_by_checkpoints_until_it_is_promoted(new_node):
    primary, random = new_node("first", "--fsync=no").start(), seeded()
    standby = new_node("second", "--follow", primary.listen, "--fsync=no")
    with_fault(standby, "steps,layout").start().wait_log("follows the primary")
    primary.ask(op="create", model="m")
    descend(primary, random, 1000)
    standby.ask(op="promote")
    assert step(standby) == 8000
    assert_at_the_truth(standby)
    descend(standby, random, 600, truth=2 * TRUTH)
    after = shown(standby)
    assert weights(after["m"][2])["f0"] == pytest.approx(4, abs=0.2)
    standby.kill()
    assert standby.start().ask(op="point", model="m") and shown(standby) == after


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
