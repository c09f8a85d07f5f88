"""Stores that each release wrote, which every later one must open. `make daemon-fixture` adds this
release's. Such a store was killed: it has a snapshot, and a journal with every kind of record."""

import json
import os
import tarfile
from pathlib import Path

import pytest
from steps import await_status, examples, files, noise, refusal_to_start, seeded, weights

FIXTURES = Path(__file__).with_name("fixtures")
WITHOUT_CHECKPOINTS = [FIXTURES / f"store-0.{minor}.0.tar.xz" for minor in (1, 2, 3)]
FLAGS = ("--refit-cpu", 0)
KEPT = ("model", "loss", "schedule", "step", "version", "features", "producers", "last_seq")


def describe(daemon):
    models = [status["model"] for status in daemon.ask(op="status")["models"]]
    described = {}
    for model in models:
        status = daemon.ask(op="status", model=model, producer="p")
        point = daemon.ask(op="point", model=model)
        described[model] = dict(
            status={key: status[key] for key in KEPT},
            coordinates=point.get("name") or point["index"],
            estimate=daemon.ask(op="estimate", model=model),
        )
    return described


def fill(daemon, prefix):
    random = seeded()
    for model in ("rows", "gradients", "gone"):
        daemon.ask(op="create", model=prefix + model, window=100)
    for seq in range(1, 11):
        daemon.ask(**examples(random, prefix + "rows", rows=40, producer="p", seq=seq))
        daemon.ask(**noise(random, prefix + "gradients", size=5, producer="p", seq=seq))
    daemon.ask(**noise(random, prefix + "gradients", size=5, producer="q", seq=1))
    daemon.ask(op="forget", model=prefix + "gradients", producer="q")
    daemon.ask(op="drop", model=prefix + "gone")
    daemon.ask(op="tune", model=prefix + "rows")
    await_status(daemon, lambda status: status["refits"] == 1, model=prefix + "rows")


def write_store(daemon, folder, archive):
    fill(daemon, "saved-")
    daemon.stop()
    fill(daemon.start(), "journalled-")
    (folder / "expected.json").write_text(json.dumps(describe(daemon)))
    daemon.kill()
    pack(folder, archive)


def pack(folder, archive):
    with tarfile.open(archive, "w:xz") as tar:
        for path in sorted(folder.iterdir()):
            member = tarfile.TarInfo(path.name)
            member.size = path.stat().st_size
            with path.open("rb") as file:
                tar.addfile(member, file)


def unpack(archive, folder):
    folder.mkdir()
    with tarfile.open(archive) as tar:
        for member in tar:
            (folder / Path(member.name).name).write_bytes(tar.extractfile(member).read())


def check_store(start_daemon, archive, folder):
    unpack(archive, folder)
    flags = ["--discard-old-gradients"] * (archive in WITHOUT_CHECKPOINTS)
    daemon = start_daemon("--state-dir", folder, *FLAGS, *flags)
    expected, found = json.loads((folder / "expected.json").read_text()), describe(daemon)
    assert len(found) == len(expected) == 4
    for model, then in expected.items():
        now = found[model]
        assert (now["status"], now["coordinates"]) == (then["status"], then["coordinates"])
        if model.startswith("saved-"):
            assert weights(now["estimate"]) == pytest.approx(weights(then["estimate"]))
            assert now["estimate"]["intercept"] == pytest.approx(then["estimate"]["intercept"])
    # A later learner may make something slightly different of the same journal.
    assert weights(found["journalled-rows"]["estimate"])["f0"] == pytest.approx(2, abs=0.1)
    assert daemon.ask(**examples(seeded(), "saved-rows", producer="p", seq=11))["step"] == 420


def test_this_release_opens_its_own_store(start_daemon, tmp_path):
    archive = os.environ.get("SAEW_WRITE_FIXTURE", tmp_path / "store.tar.xz")
    write_store(start_daemon("--state-dir", tmp_path / "old", *FLAGS), tmp_path / "old", archive)
    check_store(start_daemon, archive, tmp_path / "new")


def test_every_releases_store_opens(start_daemon, tmp_path):
    archives = sorted(FIXTURES.glob("store-*.tar.xz"))
    assert archives
    for archive in archives:
        check_store(start_daemon, archive, tmp_path / archive.name)


def write_waiting_rows(daemon, folder, archive):
    """Rows a and b are in the snapshot. The journal has c and d, and the label of a."""
    x = dict(value=[1.0, 2.0], columns=1)
    daemon.ask(op="create", model="m", loss="logistic", label_wait=100, default_label=0)
    daemon.ask(op="observe", model="m", x=x, row_id=["a", "b"], time=0)
    daemon.stop()
    daemon.start().ask(op="observe", model="m", x=x, row_id=["c", "d"], time=10)
    daemon.ask(op="label", model="m", row_id=["a"], y=[1.0], time=20)
    daemon.kill()
    pack(folder, archive)


def test_every_releases_waiting_rows_get_their_labels(start_daemon, tmp_path):
    own = Path(os.environ.get("SAEW_WRITE_FIXTURE", tmp_path / "store.tar.xz"))
    own = own.with_name(own.name.replace("store", "waiting"))
    write_waiting_rows(start_daemon("--state-dir", tmp_path / "old"), tmp_path / "old", own)
    for number, archive in enumerate([own, *sorted(FIXTURES.glob("waiting-*.tar.xz"))]):
        unpack(archive, folder := tmp_path / str(number))
        daemon = start_daemon("--state-dir", folder)
        assert daemon.ask(op="status", model="m")["waiting"] == 4
        daemon.ask(op="label", model="m", row_id=["c"], y=[1.0], time=30)
        daemon.ask(op="observe", model="m", x=dict(value=[1.0], columns=1), row_id=["e"], time=200)
        status = daemon.ask(op="status", model="m")
        assert (status["step"], status["matched_labels"], status["unlabelled_rows"]) == (4, 2, 2)


@pytest.mark.parametrize("archive", WITHOUT_CHECKPOINTS, ids=lambda archive: archive.name)
def test_old_gradients_are_left_for_their_own_release(new_daemon, tmp_path, archive):
    unpack(archive, folder := tmp_path / "state")
    before = files(folder)
    message = refusal_to_start(new_daemon("--state-dir", folder))
    assert "'journalled-gradients'" in message and "stop it cleanly" in message
    assert "--discard-old-gradients" in message and files(folder) == before


def test_old_producers_outlast_any_silence(start_daemon, tmp_path):
    """Neither a snapshot nor a journal of theirs says which feeds may be resumed by name."""
    unpack(FIXTURES / "store-0.3.0.tar.xz", folder := tmp_path / "state")
    daemon = start_daemon("--state-dir", folder, "--discard-old-gradients", "--producer-idle", 1)
    daemon.ask(**examples(seeded(), "saved-rows", producer="p", seq=11))
    for model in ("saved-rows", "journalled-rows"):
        daemon.ask(**examples(seeded(), model, producer="passing", seq=1))
        await_status(daemon, lambda status: not status["last_seq"], model=model, producer="passing")
        assert daemon.ask(op="status", model=model, producer="p")["last_seq"] >= 10
