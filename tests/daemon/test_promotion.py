"""A standby takes over from its primary, and no older state takes over from a newer."""

import resource

import pytest
from nodes import SYNCHRONOUS, catch_up, feed, has_logged, numbered, shown, step
from steps import (
    await_status,
    dense_rows,
    noise,
    paused,
    pipeline,
    seeded,
    state,
    until,
    weights,
    with_fault,
)
from test_upgrades import TRUTH, assert_at_the_truth, descend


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
    primary, standby = pair(SYNCHRONOUS[:2])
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
