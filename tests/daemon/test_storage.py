"""Snapshots, backups, a disk that fails, and stores that must not be opened."""

import contextlib
import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from collections import namedtuple
from pathlib import Path

import numpy as np
import pytest
from steps import (
    await_status,
    examples,
    files,
    noise,
    paused,
    pipeline,
    refusal_to_start,
    seeded,
    state,
    unnumbered,
    until,
)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def stored(start_daemon, folder):
    """A daemon with one model, some of it in a snapshot and some in the journal."""
    daemon = start_daemon("--state-dir", folder)
    daemon.ask(op="create", model="m")
    feed(daemon, 1, 20)
    daemon.stop()
    daemon.start()
    for seq in range(21, 41):
        feed(daemon, seq, 1)
    return daemon


def numbered(first, count, size=300):
    seqs = range(first, first + count)
    return [noise(seeded(seq), size=size, producer="p", seq=seq) for seq in seqs]


def feed(daemon, first, count):
    assert all(reply["ok"] for reply in pipeline(daemon.link, numbered(first, count)))


def unbroken(start_daemon, count):
    daemon = start_daemon()
    daemon.ask(op="create", model="m")
    feed(daemon, 1, count)
    return state(daemon)


def test_a_clean_stop_leaves_a_private_snapshot_and_no_journal(stored, folder):
    before = state(stored)
    assert not any(path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()])
    stored.stop()
    assert set(files(folder)) == {"snapshot.db", "mark"}
    assert state(stored.start()) == before and stored.wait_log("replaying 0 requests")


@pytest.mark.parametrize("flags", [("--snapshot-bytes", "200k"), ("--snapshot-interval", 1)])
def test_snapshots_keep_the_journal_short(start_daemon, folder, flags):
    daemon = start_daemon("--state-dir", folder, *flags)
    daemon.ask(op="create", model="m")
    for first in (1, 1001):
        feed(daemon, first, 1000)

    def allowed():
        return max(200 << 10, (folder / "snapshot.db").stat().st_size)

    await_status(daemon, lambda status: status["snapshots"] and status["journal_bytes"] < allowed())
    before = state(daemon)
    daemon.kill()
    most = allowed() / (300 * 12)  # a request has 300 indices and values
    assert int(daemon.start().wait_log("replaying").split()[-2]) <= most
    assert state(daemon) == before


def stop_a_snapshot(daemon):
    """Asks for one, and returns whether its process was stopped before it could finish."""
    daemon.ask(op="backup")
    pid = daemon.process.pid
    with paused(daemon):  # so that it cannot reap the child
        until(lambda: process_state(pid) == "T")
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(child), signal.SIGSTOP)
            until(lambda: process_state(child) in "TZ")
            return process_state(child) == "T"


def process_state(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2]


def test_a_stuck_snapshot_is_ended_and_the_next_one_is_written(start_daemon, folder):
    daemon = start_daemon("--state-dir", folder)
    daemon.ask(op="create", model="m")
    daemon.ask(op="gradient", model="m", version=0, value=np.ones(500_000))
    until(lambda: stop_a_snapshot(daemon))
    daemon.wait_log("ending a snapshot that has written nothing")
    daemon.wait_log("cannot write a snapshot")
    taken = daemon.ask(op="status")["snapshots"]
    daemon.ask(op="backup")
    await_status(daemon, lambda status: status["snapshots"] > taken)


def fetch_backup(daemon, backup):
    data = b""
    while True:
        request = dict(op="backup", backup=backup, offset=len(data))
        piece = until(lambda: (reply := daemon.ask(**request))["ready"] and reply)
        data += piece["data"]
        if len(data) == piece["size"]:
            return data


def test_a_backup_of_a_live_daemon_restores(stored, start_daemon, tmp_path):
    stored.ask(op="create", model="long")
    names = [f"{number:01000}" for number in range(1500)]
    stored.ask(op="gradient", model="long", version=0, name=names, value=[1] * 1500)
    before, backup = state(stored), stored.ask(op="backup")["backup"]
    data = fetch_backup(stored, backup)
    feed(stored, 41, 5)
    assert len(data) > 1 << 20 and fetch_backup(stored, backup) == data
    assert stored.request(op="backup", backup=backup, offset=1 << 40)["error"] == "invalid"
    assert stored.request(op="backup", backup=backup + 9)["error"] == "conflict"
    (tmp_path / "new").mkdir()
    (tmp_path / "new/snapshot.db").write_bytes(data)
    restored = start_daemon("--state-dir", tmp_path / "new")
    assert unnumbered(state(restored)) == unnumbered(before)
    feed(restored, 41, 5)
    assert unnumbered(state(restored)) == unnumbered(state(stored))


def test_a_second_daemon_is_refused(stored, new_daemon, folder):
    with paused(stored):  # or it may journal a checkpoint
        until(lambda: process_state(stored.process.pid) == "T")
        before = files(folder)
        assert "in use by another saewd" in refusal_to_start(new_daemon("--state-dir", folder))
        assert files(folder) == before
    feed(stored, 41, 1)


def overwrite(path, fraction, text=b"\xa5" * 4096):
    data = bytearray(path.read_bytes())
    at = int(len(data) * fraction)
    data[at:at + len(text)] = text
    path.write_bytes(data)


def execute(path, sql):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(sql)


def cut(path, fraction):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * fraction)])


Harm = namedtuple("Harm", "file action cause")
SNAPSHOT, JOURNAL, WAL = "snapshot.db", "journal-2.db", "journal-2.db-wal"
HARMS = [
    Harm(SNAPSHOT, lambda path: overwrite(path, 0), cause="damaged"),
    Harm(SNAPSHOT, lambda path: overwrite(path, 0.7), cause="damaged"),
    Harm(SNAPSHOT, lambda path: cut(path, 0.6), cause="damaged"),
    Harm(SNAPSHOT, lambda path: cut(path, 0), cause="damaged"),
    Harm(SNAPSHOT, lambda path: path.unlink(), cause="missing"),
    Harm(SNAPSHOT, lambda path: execute(path, "DELETE FROM piece"), cause="damaged"),
    Harm(SNAPSHOT, lambda path: execute(path, "PRAGMA user_version = 99"), cause="newer saewd"),
    Harm(JOURNAL, lambda path: cut(path, 0), cause="damaged"),
    Harm(JOURNAL, lambda path: path.unlink(), cause=JOURNAL),
    Harm(JOURNAL, lambda path: execute(path, "PRAGMA user_version = 99"), cause="newer saewd"),
    Harm(JOURNAL, lambda path: execute(path, "UPDATE piece SET checksum = 1"), cause="checksum"),
    Harm(JOURNAL, lambda path: execute(path, "DELETE FROM piece WHERE number % 5 = 0"),
         cause="damaged"),
    Harm(WAL, lambda path: overwrite(path, 0), cause="lacks its last {} commits"),
    Harm(WAL, lambda path: overwrite(path, 0.5), cause="lacks its last"),
    Harm(WAL, lambda path: cut(path, 0.9), cause="lacks its last"),
    Harm(WAL, lambda path: path.unlink(), cause="lacks its last {} commits"),
]


def test_a_damaged_or_newer_store_is_reported_and_left_untouched(stored, new_daemon, folder):
    commits = stored.ask(op="status")["commits"]
    stored.kill()
    counts = commits, commits + 1  # a last checkpoint may have come in between
    for number, (name, harm, cause) in enumerate(HARMS):
        copy = shutil.copytree(folder, folder.with_name(f"copy{number}"))
        harm(copy / name)
        before = files(copy)
        message = refusal_to_start(new_daemon("--state-dir", copy))
        assert any(cause.format(count) in message for count in counts), number
        assert "untouched" in message, number
        assert files(copy) == before, number


def test_after_a_power_cut_an_earlier_whole_state_is_left(stored, start_daemon, folder):
    """The log loses its end while a later journal survives; with no mark, nothing forbids that."""
    stored.kill()
    kept = files(folder)
    await_status(stored.start(), lambda status: status["snapshots"] == 1)
    feed(stored, 41, 5)
    stored.kill()
    for name in (SNAPSHOT, JOURNAL, WAL):
        (folder / name).write_bytes(kept[name])
    cut(folder / WAL, 0.5)
    assert "journal-3.db: it is damaged" in refusal_to_start(stored)
    (folder / "mark").unlink()
    step = stored.start().ask(op="status", model="m")["step"]
    assert 20 < step < 40 and unnumbered(state(stored)) == unnumbered(unbroken(start_daemon, step))
    feed(stored, step + 1, 50 - step)
    stored.kill()
    assert unnumbered(state(stored.start())) == unnumbered(unbroken(start_daemon, 50))


def assert_writes_are_refused(daemon, step, cause):
    before = state(daemon)
    writes = [
        *numbered(step + 1, 1),
        dict(op="create", model="other"),
        dict(op="forget", model="m", producer="p"),
        dict(op="drop", model="m"),
        noise(seeded(), size=2000, producer="new", seq=1),
    ]
    *refusals, reading = pipeline(daemon.link, [*writes, dict(op="estimate", model="m")])
    assert all(reply["error"] == "storage" and cause in reply["message"] for reply in refusals)
    assert reading == before["m"][2] and state(daemon) == before
    assert cause in daemon.ask(op="status")["storage_error"]


def test_a_failed_group_is_undone_in_memory(stored, start_daemon):
    subscriber = stored.subscribe("m/")
    subscriber.reply()
    unlimited = resource.prlimit(stored.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(stored.process.pid, resource.RLIMIT_FSIZE, (1, unlimited[1]))
    assert_writes_are_refused(stored, 40, "File too large")
    resource.prlimit(stored.process.pid, resource.RLIMIT_FSIZE, unlimited)
    feed(stored, 41, 10)
    assert "storage_error" not in stored.ask(op="status")
    while (estimate := subscriber.reply())["step"] < 50:
        assert "dropped" not in estimate
    expected = unbroken(start_daemon, 50)
    assert state(stored) == expected
    stored.kill()
    assert state(stored.start()) == expected


def test_a_failure_amid_a_stream_keeps_exactly_what_was_acknowledged(stored, start_daemon):
    """The failing commit is one of several in a turn, and later requests are already applied."""
    room = stored.ask(op="status")["journal_bytes"] + (1 << 20)
    resource.prlimit(stored.process.pid, resource.RLIMIT_FSIZE, (room, room))
    with paused(stored):
        for seq in range(41, 641):
            stored.link.post(**noise(seeded(seq), size=300))
    kept = [seq for seq in range(41, 641) if stored.link.reply()["ok"]]
    assert 0 < len(kept) < 600
    reference = start_daemon()
    reference.ask(op="create", model="m")
    feed(reference, 1, 40)
    pipeline(reference.link, [noise(seeded(seq), size=300) for seq in kept])
    assert state(stored) == state(reference)
    stored.kill()
    assert state(stored.start()) == state(reference)


@pytest.fixture
def small_disk(request, new_daemon, folder):
    """A daemon on a file system of a few MiB that only it has mounted, and the way to that."""
    folder.mkdir()
    mount = f'mount -t tmpfs -o size={request.param} none {folder} && exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run([*wrapper, "true"], capture_output=True).returncode:
        pytest.skip("cannot mount a small file system here")
    daemon = new_daemon("--state-dir", folder)
    daemon.wrapper = wrapper
    daemon.start().ask(op="create", model="m")
    return daemon, Path(f"/proc/{daemon.process.pid}/root{folder}")


@pytest.mark.parametrize("small_disk", ["4m"], indirect=True)
def test_a_full_disk_refuses_writes_until_there_is_room(small_disk, start_daemon, tmp_path):
    daemon, disk = small_disk
    feed(daemon, 1, 10)
    with pytest.raises(OSError):
        (disk / "filler").write_bytes(bytes(5 << 20))
    assert_writes_are_refused(daemon, 10, "the disk is full")
    (disk / "filler").unlink()
    until(lambda: daemon.request(**numbered(11, 1)[0])["ok"])
    for request in numbered(12, 400):  # several times what the disk holds
        until(lambda: daemon.request(**request)["ok"])
    assert state(daemon) == unbroken(start_daemon, 411)


@pytest.mark.parametrize("small_disk", ["4m"], indirect=True)
def test_the_journal_leaves_room_for_a_late_snapshot_of_a_growing_model(small_disk):
    daemon, disk = small_disk
    (disk / "snapshot.tmp").mkdir()  # holds snapshots up
    refused = next(request for request in numbered(1, 400) if not daemon.request(**request)["ok"])
    (disk / "snapshot.tmp").rmdir()
    until(lambda: daemon.request(**refused)["ok"])


@pytest.mark.parametrize("small_disk", ["11m"], indirect=True)
def test_a_failed_group_does_not_repeat_a_request_committed_singly(small_disk):
    """There is room to group the small requests, but not the large one before them."""
    daemon, _ = small_disk
    room = daemon.ask(op="status")["journal_bytes"] + (1100 << 10)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (room, room))
    with paused(daemon):
        for padding in [1_000_000, *[20_000] * 10]:
            daemon.link.post(**noise(seeded(), id=bytes(padding)))
    kept = [daemon.link.reply()["ok"] for _ in range(11)]
    assert kept[0] and not kept[-1]
    assert daemon.ask(op="status", model="m")["step"] == sum(kept)


@pytest.fixture
def traced(new_daemon, folder, tmp_path):
    """Starts a daemon with --fsync under strace. LeakSanitizer cannot stop one: it is killed."""
    trace = tmp_path / "trace"
    if not shutil.which("strace") or subprocess.run(["strace", "-o", trace, "true"]).returncode:
        pytest.skip("strace is missing or forbidden")
    daemon = new_daemon("--state-dir", folder, "--fsync")

    def start(*options):
        daemon.wrapper = ["strace", "-D", "-f", "-y", "-s", "80", "-o", str(trace), *options]
        daemon.start().ask(op="create", model="m")
        daemon.wrapper = []
        return daemon, trace

    yield start
    if daemon.process.returncode is None:
        daemon.kill()


def test_with_fsync_no_reply_leaves_before_its_group_is_on_disk(traced):
    """With gradients, the writing of a checkpoint could overlap the sending of a reply."""
    daemon, trace = traced("-e", "trace=pwrite64,fsync,fdatasync,sendto")
    for seq in range(1, 11):
        daemon.ask(**examples(seeded(seq), rows=1, producer="p", seq=seq))
    daemon.kill()
    unsynced, synced, replies = False, 0, 0
    for line in trace.read_text().splitlines():
        if "pwrite64(" in line and "-wal>" in line:
            unsynced = True
        elif "sync" in line and line.endswith("= 0") and unsynced:
            unsynced, synced = False, synced + 1
        elif "sendto(" in line and "last_seq" in line:
            replies += 1
            assert not unsynced and synced > replies
    assert replies == 10


def test_with_fsync_requests_share_commits(start_daemon, folder):
    daemon = start_daemon("--state-dir", folder, "--fsync")
    daemon.ask(op="create", model="m")
    with paused(daemon):
        for request in numbered(1, 500, size=5):
            daemon.link.post(**request)
    assert all(daemon.link.reply()["ok"] for _ in range(500))
    status = daemon.ask(op="status")
    assert status["storage"] == "fsync" and status["commits"] < 100


def test_a_request_whose_fsync_fails_counts_once(traced, start_daemon):
    daemon, trace = traced("-e", "trace=fdatasync", "-e", "inject=fdatasync:error=EIO:when=9")
    for request in numbered(1, 20):
        del request["producer"], request["seq"]
        daemon.ask(**request)
    assert daemon.wait_log("Input/output error") and daemon.wait_log("written again")
    before = state(daemon)
    daemon.kill()
    assert before["m"][0]["step"] == 20 and state(daemon.start()) == before
