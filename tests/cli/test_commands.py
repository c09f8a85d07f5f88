"""The other commands that talk to a daemon."""

import csv
import io
import json
import os
import signal
from itertools import dropwhile

import numpy as np
import pytest
from tools import PATIENCE, Terminal, at, saew, saew_json, start, step, svmlight_lines, write


def create_with(daemon, weights, model="m"):
    daemon.ask(
        op="create", model=model, start=dict(name=list(weights), value=list(weights.values()))
    )


@pytest.mark.parametrize(
    "command", ["demo", "create m", "feed m", "predict m", "get m", "watch", "status", "drop m"]
)
def test_no_daemon_is_an_error(command, free_port):
    endpoint = f"tcp://127.0.0.1:{free_port()}"
    done = saew(
        *command.split(),
        "--timeout",
        0.05,
        status=1,
        input="",
        env={**os.environ, "SAEW_DAEMON": endpoint},
    )
    assert f"no answer from the daemon at {endpoint}" in done.stderr


def test_no_publisher_is_an_error(free_port):
    assert (
        "no answer"
        in saew(
            "watch", "--publish", f"tcp://127.0.0.1:{free_port()}", "--timeout", 0.05, status=1
        ).stderr
    )


@pytest.mark.parametrize("pace", [(), ("--seconds", 1)])
def test_demo_closes_on_the_truth_and_leaves_nothing(daemon, pace):
    create_with(daemon, {"a": 1}, "demo")
    lines = saew("demo", *pace, *at(daemon)).stdout.splitlines()
    errors = [float(line.split()[2]) for line in lines if line.endswith("#")]
    assert errors[-1] < 0.01 < errors[0]
    assert [(model["model"], model["step"]) for model in daemon.ask(op="status")["models"]] == [
        ("demo", 0)
    ]


def test_create_status_and_drop(daemon):
    options = "--schedule fixed --dimension 20 --max-nonzero 2 --radius 2 --alpha 1 --keep 3"
    for _ in range(2):
        saew("create", "m", *options.split(), "--no-layer", *at(daemon))
    saew("create", "m", *at(daemon), status=1)
    status = saew_json("status", "m", *at(daemon))
    assert (status["schedule"], status["radius"], status["layer"]) == ("fixed", 2, False)
    listing = saew("status", *at(daemon)).stdout
    assert status["kernel"] in listing and listing.endswith("  m\n")
    saew("drop", "m", *at(daemon))
    assert "'m'" in saew("drop", "m", *at(daemon), status=1).stderr


@pytest.mark.parametrize("maker", [["fit"], ["tune", "lasso"]])
def test_a_result_starts_a_model_that_predicts_the_same(daemon, tmp_path, maker):
    path = write(tmp_path / "a.svm", svmlight_lines(300))
    export = write(tmp_path / "m.json", saew(*maker, path, "--json").stdout)
    saew("create", "m", "--start", export, *at(daemon))
    assert saew_json("get", "m", *at(daemon))["weights"] == pytest.approx(
        json.loads(export.read_text())["weights"]
    )
    served = np.loadtxt(io.StringIO(saew("predict", "m", path, *at(daemon)).stdout))
    assert served == pytest.approx(
        np.loadtxt(io.StringIO(saew("predict", "--export", export, path).stdout))
    )
    assert step(daemon) == 0


def test_text_labels_map_the_same_way_everywhere(daemon, tmp_path):
    x = np.random.default_rng(0).standard_normal((600, 2))
    rows = [f"{v:.3f},{'spam' if v > noise else 'ham'}\n" for v, noise in x]
    files = [
        write(tmp_path / f"{first}.csv", ["x,kind\n", f"{v},{first}\n", *rows])
        for first, v in (("spam", 1), ("ham", -1))
    ]
    new = write(tmp_path / "new.csv", "x\n2\n")
    answers = []
    for i, path in enumerate(files):
        for mode in ([], ["--gradients"]):
            model = f"m{i}{len(mode)}"
            saew("feed", model, path, "--target", "kind", *mode, *at(daemon))
            answers.append(saew("predict", model, new, *at(daemon)).stdout)
        for maker in (["fit", path, "--target", "kind"], ["get", model, *at(daemon)]):
            export = write(tmp_path / "m.json", saew(*maker, "--json").stdout)
            answers.append(saew("predict", "--export", export, new).stdout)
    assert min(map(float, answers)) > 0.5, answers


def test_csv_names_stay_text(daemon):
    formulas = ["=cmd()", "+1", "-1", "@a", "\t=a", " =a", "'a"]
    create_with(daemon, {name: 0.5 for name in [*formulas, 'a,"b"\nc']})
    rows = list(csv.reader(io.StringIO(saew("get", "m", "--csv", *at(daemon)).stdout)))
    assert rows[:2] == [["feature", "weight"], ["(intercept)", "0"]]
    assert dict(rows[2:]) == {
        name: "0.5" for name in [*("'" + name for name in formulas), 'a,"b"\nc']
    }


def test_watch_prints_json_lines_through_a_restart(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path / "state", "--heartbeat", 3600000)
    saew("feed", "m", *at(daemon), input="".join(svmlight_lines(50)))
    daemon.ask(op="create", model="m2")
    watch = start("saew", "watch", "m", *at(daemon))
    estimates = map(json.loads, watch.stdout)
    assert next(estimates)["step"] == 50
    daemon.kill()
    daemon.start()
    assert next(estimates)["step"] == 50
    daemon.ask(op="drop", model="m")
    assert next(estimate for estimate in estimates if estimate.get("dropped"))["model"] == "m"
    watch.send_signal(signal.SIGTERM)
    assert watch.wait(PATIENCE) == 0


def test_a_line_of_watch_is_a_whole_export(daemon, tmp_path):
    daemon.ask(op="create", model="m", loss="quantile", tau=0.9, start=dict(name=["7"], value=[2]))
    export = write(tmp_path / "m.json", saew("watch", "m", "--count", 1, *at(daemon)).stdout)
    saew("create", "copy", "--start", export, *at(daemon))
    copy = saew_json("get", "copy", *at(daemon))
    assert (copy["tau"], copy["coordinates"], copy["weights"]) == (0.9, "name", {"7": 2})


def test_watch_draws_the_largest_weights_on_a_terminal(daemon):
    create_with(daemon, {"\x1b]0;x\x07": -100, **{f"f{i:02}": i + 1 for i in range(30)}})
    with Terminal("watch", *at(daemon), lines=12) as terminal:
        terminal.expect(" more")
        frame = terminal.seen.decode().split(" more")[0].split("\x1b[H")[-1]
        terminal.seen = b""
        daemon.kill()
        terminal.expect("Waiting for the daemon")
    assert frame.index("\\x1b]0;x\\x07") < frame.index("f29") < frame.index("f28")
    assert "f00" not in frame and "\x07" not in frame and frame.count("\n") < 12
    assert "radius" in frame and "a second" in frame


def test_backup_restores(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path / "state")
    saew("feed", "m", *at(daemon), input="".join(svmlight_lines(20000)))
    restored = tmp_path / "restored"
    restored.mkdir(mode=0o700)
    saew("backup", restored / "snapshot.db", *at(daemon))
    assert [(path.name, path.stat().st_mode & 0o777) for path in restored.iterdir()] == [
        ("snapshot.db", 0o600)
    ]
    assert step(start_daemon("--state-dir", restored)) == 20000


def test_a_failed_backup_keeps_the_earlier_one(daemon, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    earlier = write(folder / "b.db", "earlier")
    assert "--in-memory" in saew("backup", earlier, *at(daemon), status=1).stderr
    assert list(folder.iterdir()) == [earlier] and earlier.read_text() == "earlier"


def test_keys(free_port, tmp_path):
    keys = {
        name: saew("keygen", tmp_path / name).stdout.strip()
        for name in ("server", "writer", "stranger")
    }
    clients = write(tmp_path / "clients", f"writer {keys['writer']}\n")
    listen, publish = (f"tcp://127.0.0.1:{free_port()}" for _ in range(2))
    daemon = start(
        "saewd",
        "--in-memory",
        "--listen",
        listen,
        "--publish",
        publish,
        "--key",
        tmp_path / "server.key",
        "--clients",
        clients,
    )

    def using(key, server="server.pub"):
        return (
            "--daemon",
            listen,
            "--timeout",
            PATIENCE,
            "--key",
            tmp_path / key,
            "--server-key",
            tmp_path / server,
        )

    try:
        saew("feed", "m", *using("writer.key"), input="1 1:1\n")
        assert saew_json("watch", "m", "--count", 1, *using("writer.key"))["step"] == 1
        assert "admin" in saew("drop", "m", *using("writer.key"), status=1).stderr
        assert "does not admit" in saew("status", *using("stranger.key"), status=1).stderr
        assert (
            "does not admit"
            in saew("watch", "--publish", publish, *using("stranger.key"), status=1).stderr
        )
        assert "holds no secret-key" in saew("status", *using("writer.pub"), status=1).stderr
        saew("status", *using("writer.key", "stranger.pub"), "--timeout", 0.3, status=1)
        saew("status", "--daemon", listen, "--timeout", 0.3, status=1)
    finally:
        daemon.kill()
        daemon.communicate()


def test_a_slow_watcher_skips_to_the_newest_of_each_model(start_daemon):
    daemon = start_daemon("--publish-interval", 1)
    wide = dict(start=dict(value=[1.5] * 8000), keep=list(range(8000)))  # a line fills the pipe
    for model in "ab":
        daemon.ask(op="create", model=model, **wide)
    with start("saew", "watch", *at(daemon)) as watcher:
        try:
            watcher.stdout.readline()
            prompt = daemon.subscribe("b/")
            for count in range(1, 101):
                for model in "ab":
                    daemon.ask(op="gradient", model=model, version=0, value=[1.0])
                while prompt.reply()["step"] < count:
                    pass
            daemon.ask(op="drop", model="a")
            daemon.ask(op="create", model="a")
            seen = []
            while ("b", 100) not in seen or ("a", 0) not in dropwhile(("a", 100).__ne__, seen):
                estimate = json.loads(watcher.stdout.readline())
                seen.append((estimate["model"], estimate["step"]))
            assert len(seen) < 30
        finally:
            watcher.kill()
