"""saew feed: what it teaches, and that each row counts once however it stops."""

import gzip
import io
import json
import re
import signal

import msgpack
import numpy as np
import pytest
from tools import (
    PATIENCE,
    Relay,
    Terminal,
    at,
    data_file,
    saew,
    saew_json,
    start,
    step,
    svmlight_lines,
    wait_until,
    write,
)

LINES = svmlight_lines(4000)
MODES = pytest.mark.parametrize("mode", [[], ["--gradients"]], ids=["examples", "gradients"])


def token(message):
    return re.search(r"--resume (\S+)", message)[1]


def give(process, lines):
    process.stdin.write("".join(lines))
    process.stdin.flush()


@MODES
def test_files_gzip_and_standard_input(daemon, tmp_path, mode):
    plain = write(tmp_path / "a.svm", LINES[:1000])
    packed = tmp_path / "b.svm.gz"
    packed.write_bytes(gzip.compress("".join(LINES[1000:2000]).encode()))
    assert "fed 2000 rows" in saew("feed", "m", plain, packed, *mode, *at(daemon)).stdout
    saew("feed", "m", *mode, *at(daemon), input="".join(LINES[2000:]))
    model = saew_json("get", "m", *at(daemon))
    assert model["step"] == 4000
    assert (model["intercept"], model["weights"]["1"], model["weights"]["3"]) == pytest.approx(
        (1, 2, -1), abs=0.05
    )
    wait_until(lambda: daemon.ask(op="status", model="m")["producers"] == 0)


def test_a_short_file_is_refitted_when_the_feed_ends(start_daemon):
    daemon = start_daemon("--refit-cpu", 0)
    saew("feed", "m", *at(daemon), input="".join(LINES[:50]))
    weights = saew_json("get", "m", *at(daemon))["weights"]
    assert (weights["1"], weights["3"]) == pytest.approx((2, -1), abs=0.05)
    saew("feed", "m", *at(daemon), input="".join(LINES[50:52]))
    assert daemon.ask(op="status", model="m")["refits"] == 1


def test_a_long_file_that_saew_has_learned_needs_no_refit(start_daemon):
    daemon = start_daemon("--refit-cpu", 0)
    x = np.random.default_rng(0).standard_normal((25_000, 10))
    lines = (
        f"{row[0] + row[9]:.3f} " + " ".join(f"{j}:{v:.3f}" for j, v in enumerate(row[:9])) + "\n"
        for row in x
    )
    saew("feed", "m", "--window", 5000, *at(daemon), input="".join(lines))
    assert daemon.ask(op="status", model="m")["refits"] == 0
    assert saew_json("get", "m", *at(daemon))["weights"]["0"] == pytest.approx(1, abs=0.03)


@MODES
def test_a9a_gives_a_subscriber_a_good_estimate(daemon, mode):
    saew("feed", "m", data_file("a9a.svm.gz"), "--loss", "logistic", *mode, *at(daemon))
    estimate = saew_json("watch", "m", "--count", 1, "--publish", daemon.publish, *at(daemon))
    assert estimate["step"] == 32561
    losses = []
    for line in gzip.open(data_file("a9a.t.svm.gz"), "rt"):
        label, *pairs = line.split()
        margin = sum(
            estimate["weights"].get(j, 0) * float(v) for j, v in (pair.split(":") for pair in pairs)
        )
        losses.append(np.logaddexp(0, -float(label) * (margin + estimate["intercept"])))
    assert np.mean(losses) < 0.34


@MODES
@pytest.mark.parametrize("form, row", [("svmlight", "1 4:1\n"), ("vw", "1 | a\n")])
def test_rows_with_no_features(daemon, mode, form, row):
    bare = "2\n" if form == "svmlight" else "2 |\n"
    for text in (bare, row + bare, bare):
        saew("feed", "m", "--format", form, *mode, *at(daemon), input=4 * text)
    assert step(daemon) == 16


def test_gradients_by_name_with_weights_and_no_row_on_the_wire(daemon, tmp_path):
    x = np.random.default_rng(0).standard_normal(3000)
    rows = [
        f"{3 * v:.4f},{v:.4f},1\n" if i % 2 else f"{-3 * v:.4f},{v:.4f},0.001\n"
        for i, v in enumerate(x)
    ]
    path = write(tmp_path / "a.csv", ["y,size,w\n", *rows])
    with Relay(daemon) as relay:
        saew("feed", "m", path, "--gradients", "--target", "y", "--weight", "w", *at(relay))
        assert b"gradient" in relay.requests and b"examples" not in relay.requests
    assert saew_json("get", "m", *at(daemon))["weights"]["size"] == pytest.approx(3, abs=0.1)


def gradients_through(relay):
    """In a request, `op` is the first field, after the bytes that open the map."""
    opening = rb"(?:[\x80-\x8f]|\xde..|\xdf....)\xa2op\xa8gradient"
    for found in re.finditer(opening, relay.requests, re.DOTALL):
        yield next(msgpack.Unpacker(io.BytesIO(relay.requests[found.start():])))


@pytest.mark.parametrize("rows", [4, 7, 1025, 2051])
def test_gradients_are_sorted_sums_of_several_rows_however_the_input_ends(daemon, tmp_path, rows):
    path = write(tmp_path / "a.svm", [f"1 {9000 - row}:1 9001:2\n" for row in range(rows)])
    with Relay(daemon) as relay:
        saew("feed", "m", path, "--gradients", *at(relay))
    sums = list(gradients_through(relay))
    counts = [gradient["count"] for gradient in sums]
    assert min(counts) >= 4 and sum(counts) == step(daemon) == rows
    first, count = sums[0], counts[0]
    assert np.frombuffer(first["index"].data, "<u4").tolist() == [*range(9001 - count, 9002)]
    assert np.frombuffer(first["value"].data, "<f4").tolist() == [-2] * count + [-4 * count]
    assert (first["intercept"], first["loss_sum"]) == (-2 * count, count)


def test_too_few_rows_for_a_sum_are_not_sent(daemon):
    command = ["feed", "m", "--gradients", *at(daemon)]
    assert "at least 4 rows" in saew(*command, input="".join(LINES[:3]), status=1).stderr
    assert "line 2" in saew(*command, input=LINES[0] + "1 2:oops\n", status=1).stderr
    assert step(daemon) == 0


def test_an_interrupted_feed_of_gradients_sends_the_rows_that_it_held(daemon):
    command = ["feed", "m", "--gradients", *at(daemon)]
    feed = start("saew", *command)
    give(feed, LINES[:100])
    wait_until(lambda: step(daemon) >= 93)
    give(feed, LINES[100:104])
    wait_until(lambda: step(daemon) == 100)
    feed.send_signal(signal.SIGINT)
    feed.wait(PATIENCE)
    message = feed.communicate()[1]
    assert "104 rows were acknowledged, and no other" in message
    saew(*command, "--resume", token(message), input="".join(LINES[:200]))
    assert step(daemon) == 200


@pytest.mark.parametrize("form, word", [("svmlight", "{}:1"), ("vw", "| feature{}")])
def test_gradients_and_predictions_fit_a_small_limit(start_daemon, tmp_path, form, word):
    daemon = start_daemon("--max-message", 2048)
    rows = [
        f"{row % 7} " + " ".join(word.format(j) for j in (row % 7, *range(9 * row, 9 * row + 9)))
        for row in range(9000)
    ]
    path = write(tmp_path / f"a.{form}", "\n".join(rows))
    saew("feed", "m", path, "--gradients", *at(daemon))
    assert step(daemon) == 9000
    export = write(tmp_path / "m.json", saew("get", "m", "--json", *at(daemon)).stdout)
    served, local = (
        np.array(saew("predict", *source, path).stdout.split(), float)
        for source in (["m", *at(daemon)], ["--export", export])
    )
    assert served == pytest.approx(local) and local.std() > 1
    wide = "1 " + " ".join(map(word.format, range(400))) + "\n"
    for command in (["predict", "m"], ["feed", "m", "--gradients"]):
        refusal = saew(*command, "--format", form, *at(daemon), input=4 * wide, status=1)
        assert "over the limit of 2048" in refusal.stderr


@MODES
def test_a_bad_row_stops_the_feed_exactly_there(daemon, tmp_path, mode):
    path = write(tmp_path / "a.svm", [*LINES[:1500], "1 2:oops\n", *LINES[1500:2000]])
    message = saew("feed", "m", path, *mode, *at(daemon), status=1).stderr
    assert "1501" in message and "1500 rows were acknowledged, and no other" in message
    assert step(daemon) == 1500
    again = ["feed", "m", path, *mode, "--skip-bad-rows", "--resume", token(message), *at(daemon)]
    assert "skipped 1 bad row" in saew(*again).stderr
    assert step(daemon) == 2000
    wait_until(lambda: daemon.ask(op="status", model="m")["producers"] == 0)
    assert "does not know this feed" in saew(*again, status=1).stderr
    assert step(daemon) == 2000


def test_an_interrupted_feed_ends_like_an_unbroken_one(start_daemon):
    daemon = start_daemon("--refit-cpu", 0)
    feed = start("saew", "feed", "m", *at(daemon))
    give(feed, LINES[:1234])
    wait_until(lambda: step(daemon) == 1234)
    feed.send_signal(signal.SIGINT)
    assert feed.wait(PATIENCE) == 1
    message = feed.communicate()[1]
    assert "1234 rows were acknowledged" in message
    saew("feed", "m", "--resume", token(message), *at(daemon), input="".join(LINES))
    saew("feed", "whole", *at(daemon), input="".join(LINES))
    assert (
        saew_json("get", "m", *at(daemon))["weights"]
        == saew_json("get", "whole", *at(daemon))["weights"]
    )


def test_a_named_feed_survives_its_own_kill_and_never_repeats(daemon):
    command = ["feed", "m", "--resume", "nightly", *at(daemon)]
    feed = start("saew", *command)
    give(feed, LINES[:1100])
    wait_until(lambda: step(daemon) == 1100)
    feed.kill()
    feed.communicate()
    assert "fed 2900 rows" in saew(*command, input="".join(LINES)).stdout
    assert "fed 0 rows" in saew(*command, input="".join(LINES)).stdout
    assert "ends 3990 rows before" in saew(*command, input="".join(LINES[:10]), status=1).stderr
    assert step(daemon) == 4000


def test_rows_whose_replies_were_lost_are_not_fed_again(daemon):
    with Relay(daemon, last_heard=b"examples") as relay:
        feed = start("saew", "feed", "m", *at(relay))
        give(feed, LINES[:1100])
        wait_until(lambda: step(daemon) > 0)
        wait_until(lambda: feed.send_signal(signal.SIGINT) or feed.poll())
    message = feed.communicate()[1]
    assert "some more may have been learned" in message
    saew("feed", "m", "--resume", token(message), *at(daemon), input="".join(LINES))
    assert step(daemon) == 4000


@MODES
def test_feed_rides_out_restarts(start_daemon, tmp_path, mode):
    daemon = start_daemon("--state-dir", tmp_path / "state")
    feed = start("saew", "feed", "m", *mode, *at(daemon))
    for first in range(0, 4000, 1000):
        give(feed, LINES[first:][:1000])
        wait_until(lambda: step(daemon) > first)
        daemon.kill()
        daemon.start()
    assert "fed 4000 rows" in feed.communicate(timeout=PATIENCE)[0]
    assert step(daemon) == 4000


def test_a_restart_without_state_stops_the_feed(daemon):
    feed = start("saew", "feed", "m", *at(daemon))
    give(feed, LINES[:1100])
    wait_until(lambda: step(daemon) == 1100)
    daemon.kill()
    daemon.start()
    message = feed.communicate("".join(LINES[1100:1200]), timeout=PATIENCE)[1]
    assert (
        feed.returncode == 1
        and "restarted without its state" in message
        and "--resume" not in message
    )


def test_a_feed_goes_on_from_an_older_state(start_daemon, tmp_path):
    state, older = tmp_path / "state", tmp_path / "older"
    older.mkdir(mode=0o700)
    daemon = start_daemon("--state-dir", state)
    feed = start("saew", "feed", "m", *at(daemon))
    give(feed, LINES[:1100])
    wait_until(lambda: step(daemon) == 1100)
    saew("backup", older / "snapshot.db", *at(daemon))
    for end in (1110, 1120):
        give(feed, LINES[:end][-10:])
        wait_until(lambda: step(daemon) == end)
    daemon.kill()
    daemon.flags = ["--state-dir", str(older)]
    daemon.start()
    message = feed.communicate("".join(LINES[1120:1200]), timeout=PATIENCE)[1]
    assert "has lost the last of them" in message
    saew("feed", "m", "--resume", token(message), *at(daemon), input="".join(LINES))
    assert step(daemon) == 4000


def test_feed_follows_the_model_and_the_daemons_limit(start_daemon, tmp_path):
    daemon = start_daemon("--max-message", 4096)
    path = write(tmp_path / "a.svm", LINES[:500])
    saew("create", "m", "--loss", "quantile", "--tau", 0.9, "--max-nonzero", 1, *at(daemon))
    assert (
        "has the quantile loss"
        in saew("feed", "m", path, "--loss", "squared", *at(daemon), status=1).stderr
    )
    assert "tau" in saew("feed", "m", path, "--tau", 0.5, *at(daemon), status=1).stderr
    assert (
        "missing.svm"
        in saew("feed", "m", path, tmp_path / "missing.svm", *at(daemon), status=1).stderr
    )
    saew("feed", "m", path, "--skip", 100, *at(daemon))
    assert (
        "no row was learned" in saew("feed", "m", path, "--gradients", *at(daemon), status=1).stderr
    )
    named = write(tmp_path / "a.csv", "x,y\n1,2\n")
    assert "by index" in saew("feed", "m", named, *at(daemon), status=1).stderr
    assert step(daemon) == 400


def test_progress_shows_only_on_a_terminal(daemon, tmp_path):
    path = write(tmp_path / "a.svm", LINES)
    for command in (["feed", "m", path, *at(daemon)], ["fit", path]):
        assert "\r" not in saew(*command).stderr
        with Terminal(*command) as terminal:
            terminal.expect("%  ")


@MODES
def test_a_slow_pipes_first_row_is_not_published(daemon, mode):
    feed = start("saew", "feed", "m", "--format", "jsonl", "--target", "y", *mode, *at(daemon))

    def column():
        text = daemon.request(op="schema", model="m").get("schema")
        return text and json.loads(text)["columns"][0]

    give(feed, ['{"pay": 83417, "y": 1}\n'])
    wait_until(column)
    assert "fill" not in column()
    feed.communicate('{"pay": 30000, "y": 0}\n' * 100, timeout=PATIENCE)
    assert column()["fill"] == pytest.approx((83417 + 9 * 30000) / 10)


def test_a_named_feed_is_remembered_however_long_it_is_idle(start_daemon, tmp_path):
    daemon = start_daemon("--producer-idle", 1, "--state-dir", tmp_path)
    command = ["feed", "m", "--resume", "nightly", *at(daemon)]
    saew(*command, input="".join(LINES[:1000]))
    daemon.stop()
    daemon.start().ask(op="examples", model="m", x=dict(value=[1.0], columns=1), y=[1.0],
                       producer="passing", seq=1)
    wait_until(lambda: not daemon.ask(op="status", model="m", producer="passing")["last_seq"])
    assert "fed 500 rows" in saew(*command, input="".join(LINES[:1500])).stdout
    forgotten = saew("feed", "m", "--resume", "passing:0", *at(daemon), input=LINES[0], status=1)
    assert "does not know this feed" in forgotten.stderr and step(daemon) == 1501


@pytest.mark.parametrize("rollbacks", [1, 2])
def test_rows_that_a_rollback_took_from_a_running_feed_are_sent_again(daemon, rollbacks):
    lines = [f"1 {place // 100}:1\n" for place in range(4000)]
    command = ["feed", "m", "--resume", "nightly", *at(daemon)]
    feed, sent = start("saew", *command), 0

    def advance(rows):
        nonlocal sent
        wanted = max(step(daemon), 0) + rows
        give(feed, lines[sent:][:rows])
        wait_until(lambda: step(daemon) == wanted)
        sent += rows

    for _ in range(rollbacks):
        advance(600)
        daemon.ask(op="copy", model="m", to="good", replace=True)
        advance(900)
        daemon.ask(op="copy", model="good", to="m", replace=True)
    advance(400)
    feed.communicate(timeout=PATIENCE)
    assert daemon.ask(op="status", model="m", producer="nightly")["producer_step"] == step(daemon)
    if rollbacks == 2:
        assert "took 1800" in saew(*command, input="".join(lines), status=1).stderr
        return
    assert "after the 1000 rows" in saew(*command, input="".join(lines[:1000]), status=1).stderr
    assert daemon.ask(op="point", model="m")["index"][10:] == [6, 7, 8, 9]
    assert "fed 2600 rows" in saew(*command, input="".join(lines)).stdout
    assert daemon.ask(op="point", model="m")["index"][14:] == [*range(10, 15), *range(19, 40)]
    assert "fed 0 rows" in saew(*command, input="".join(lines)).stdout and step(daemon) == 4000


def test_a_feed_waits_for_a_daemon_that_is_at_work_on_its_rows(start_daemon):
    daemon = start_daemon("--refit-cpu", 0)
    daemon.ask(op="create", model="m", schedule="grid")
    lines = "".join(f"1 {2 * row}:1 {2 * row + 1}:1\n" for row in range(1, 1001))
    saew("feed", "m", "--daemon", daemon.listen, "--timeout", 1, input=lines)
    status = daemon.ask(op="status", model="m")
    assert (status["step"], status["duplicates"]) == (1000, 0)
