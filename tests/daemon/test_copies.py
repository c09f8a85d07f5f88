"""copy, save and load."""

import subprocess
import tarfile
from pathlib import Path

import pytest
from steps import PATIENCE, await_status, examples, gradient, seeded, state, unnumbered

ON_REQUEST = ("--refit-cpu", 0)


def feed(daemon, seed, model="m", **fields):
    return daemon.ask(**examples(seeded(seed), model, rows=300, **fields))


def refit(daemon, model):
    daemon.ask(op="tune", model=model)
    await_status(daemon, lambda status: not status["refitting"], model=model)


def learned(daemon, model):
    """What does not depend on the model's name or history of names."""
    parts = unnumbered(state(daemon))[model]
    return [{k: v for k, v in part.items() if k != "model"} for part in parts]


def saew(daemon, *words, status=0):
    command = ["saew", *map(str, words), "--daemon", daemon.listen, "--timeout", str(PATIENCE)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == status, done.stderr
    return done.stderr


@pytest.fixture
def fed(start_daemon, tmp_path):
    daemon = start_daemon(*ON_REQUEST, "--state-dir", tmp_path / "state")
    daemon.ask(op="create", model="m")
    daemon.ask(op="set_schema", model="m", schema="{}")
    feed(daemon, 1, producer="p", seq=1)
    refit(daemon, "m")
    return daemon


def test_a_copy_goes_on_as_its_original_does(fed):
    saew(fed, "copy", "m", "n")
    for model in "mn":
        assert feed(fed, 1, model, producer="p", seq=1)["duplicate"]
        feed(fed, 2, model, producer="p", seq=2)
        refit(fed, model)
    assert learned(fed, "n") == learned(fed, "m")
    assert "already" in saew(fed, "copy", "m", "n", status=1)
    assert "itself" in saew(fed, "copy", "m", "m", "--replace", status=1)
    assert "does not match" in saew(fed, "copy", "m", "../n", status=1)


@pytest.mark.parametrize("end", ["kill", "stop"])
@pytest.mark.parametrize("seq, rows", [(2, 600), (4, 1200)])
def test_after_a_rollback_a_producer_goes_on_from_either_model(fed, end, seq, rows):
    fed.ask(op="copy", model="m", to="good")
    for number in (2, 3):
        feed(fed, number, producer="p", seq=number)
    feed(fed, 4, producer="later", seq=1)
    subscriber = fed.subscribe("m/")
    version = subscriber.reply()["version"]
    fed.ask(op="copy", model="good", to="m", replace=True)
    while (told := subscriber.reply())["step"] != 300:
        assert "dropped" not in told
    assert told["version"] > version and learned(fed, "m")[2] == learned(fed, "good")[2]
    before = state(fed)
    getattr(fed, end)()
    assert state(fed.start()) == before
    assert feed(fed, 3, producer="p", seq=3)["duplicate"]
    assert fed.request(**examples(seeded(), producer="p", seq=5))["error"] == "sequence"
    reply = feed(fed, 5, producer="p", seq=seq)
    assert (reply["step"], reply.get("replaced", False)) == (600, seq == 4)
    status = fed.ask(op="status", model="m", producer="p")
    assert status["producer_step"] == status["step"] == rows - status.get("gap_size", 0)
    assert "replaced" not in feed(fed, 6, producer="p", seq=seq + 1)
    assert feed(fed, 7, producer="later", seq=2)["replaced"]


def test_a_gradient_from_before_a_rollback_is_ignored(daemon):
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient())
    daemon.ask(op="copy", model="m", to="good")
    point = daemon.ask(**gradient(next=True))["point"]
    daemon.ask(op="copy", model="good", to="m", replace=True)
    daemon.ask(**gradient(version=point["version"]))
    assert daemon.ask(op="status", model="m")["ignored"] == 1


@pytest.mark.parametrize("command", [("save", "m"), ("backup",)])
def test_a_model_moves_whole_and_survives_a_kill(fed, start_daemon, tmp_path, command):
    fed.ask(op="copy", model="m", to="a")
    fed.ask(**examples(seeded(), rows=15_000))  # several pieces
    saew(fed, *command, tmp_path / "file")
    assert (tmp_path / "file").stat().st_mode & 0o077 == 0
    other = start_daemon(*ON_REQUEST, "--state-dir", tmp_path / "other", "--max-message", "100k")
    saew(other, "load", "m", tmp_path / "file")
    assert "already" in saew(other, "load", "m", tmp_path / "file", status=1)
    saew(other, "load", "m", tmp_path / "file", "--replace")
    other.kill()
    other.start()
    for daemon in (fed, other):
        feed(daemon, 2, producer="p", seq=2)
        refit(daemon, "m")
    assert learned(other, "m") == learned(fed, "m")


def test_a_model_comes_out_of_the_first_releases_snapshot(start_daemon, tmp_path):
    with tarfile.open(Path(__file__).parent / "fixtures/store-0.1.0.tar.xz") as archive:
        archive.extractall(tmp_path)
    snapshot = next(tmp_path.rglob("snapshot.db")).rename(tmp_path / "old.db")
    (tmp_path / "whole").mkdir()
    (tmp_path / "whole/snapshot.db").write_bytes(snapshot.read_bytes())
    whole, picked = start_daemon("--state-dir", tmp_path / "whole"), start_daemon()
    assert state(whole)
    for model in state(whole):
        saew(picked, "load", "picked", snapshot, "--from", model, "--replace")
        assert learned(picked, "picked") == learned(whole, model)


def test_a_bad_file_is_named_and_changes_nothing(fed, tmp_path):
    saew(fed, "save", "m", tmp_path / "saved")
    saew(fed, "backup", tmp_path / "backup")
    saved, backup = ((tmp_path / name).read_bytes() for name in ("saved", "backup"))
    before = state(fed)
    for content, cause in [
        (saved[:-1], "damaged or cut short"),
        (saved[:99] + bytes([saved[99] ^ 1]) + saved[100:], "damaged"),
        (backup[: len(backup) // 2], "damaged"),
        (b"", "not a file of saewd"),
        (b'{"weights": {}}', "--start"),
    ]:
        (tmp_path / "bad").write_bytes(content)
        assert cause in saew(fed, "load", "m", tmp_path / "bad", "--replace", status=1)
    assert "no model 'n'" in saew(fed, "load", "n", tmp_path / "backup", status=1)
    assert "no 'n'" in saew(fed, "save", "n", tmp_path / "saved", status=1)
    assert (tmp_path / "saved").read_bytes() == saved
    piece = dict(op="load", model="n", size=len(saved), data=saved[:10])
    assert fed.request(**piece, transfer=1)["error"] == "conflict"
    assert fed.request(**piece, transfer=fed.ask(**piece)["transfer"], offset=11)["ok"] is False
    assert fed.request(**{**piece, "size": 1 << 30})["error"] == "limit"
    assert state(fed) == before
