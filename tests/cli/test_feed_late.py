"""saew feed with late labels, and saew eval with sampled negatives."""

import re
import time

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from tools import at, saew, saew_json, start, wait_until

ROWS, WAIT = 20_000, 1600
NEW = "--loss", "logistic", "--label-wait", WAIT, "--default-label", 0
REPLAY = "--id", "view", "--time", "at", "--label-value", 1


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--refit-cpu", "0")


@pytest.fixture
def logs(tmp_path, monkeypatch):
    """A view each second, and its purchase up to 2,000 s later: some are too late."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    seen = pd.DataFrame({"view": np.arange(ROWS), "at": 1_700_000_000 + np.arange(ROWS)})
    seen["price"] = random.standard_normal(ROWS).round(3)
    delay = np.minimum(random.geometric(1 / 400, ROWS), 2000)
    buys = random.random(ROWS) < expit(-seen.price - 2)
    bought = seen.assign(at=seen["at"] + delay)[buys].sort_values("at")[["view", "at"]]
    bought = bought[bought["at"] <= seen["at"].max()]
    seen.to_csv("seen.csv", index=False)
    bought.to_csv("bought.csv", index=False)
    return seen, bought, int((delay[bought.view] <= WAIT).sum())


def replay(daemon, model, *words, seen="seen.csv", bought="bought.csv", status=0):
    return saew("feed", model, seen, "--labels", bought, *words, *at(daemon), status=status)


def outcome(daemon, model):
    status = daemon.ask(op="status", model=model)
    used = status["matched_labels"] + status["early_labels"]
    return status["step"] + status["waiting"], used, status["late_labels"], status["unknown_labels"]


def test_two_logs_are_joined_by_id_and_time(daemon, logs):
    seen, bought, in_time = logs
    done = replay(daemon, "m", *REPLAY, *NEW)
    assert done.stdout.startswith(f"fed {ROWS} rows and {len(bought)} labels")
    assert outcome(daemon, "m") == (ROWS, in_time, len(bought) - in_time, 0)
    export = saew_json("get", "m", *at(daemon))
    assert export["weights"] == pytest.approx({"price": -1}, abs=0.06)
    assert export["intercept"] == pytest.approx(-2, abs=0.08)
    assert len(saew("predict", "m", "-", *at(daemon), input="price\n1\n").stdout.split()) == 1


def test_other_spellings_of_the_logs_give_the_same_join(daemon, logs):
    seen, bought, in_time = logs
    dated = pd.to_datetime(seen["at"], unit="s")
    # The labels' column is among the rows too, and must not be learned from.
    seen.assign(at=dated.dt.strftime("%d.%m.%Y %H:%M:%S"), sold=seen.view.isin(bought.view)).rename(
        columns=str.upper
    ).to_csv("seen.txt", sep=";", index=False, decimal=",")
    shuffled = bought.assign(sold="yes", shop="a", order=bought["at"] + bought.view % 90)
    shuffled = shuffled.astype({"view": float})
    shuffled.sort_values("order").to_json("bought.jsonl", orient="records", lines=True)
    words = "--id", "view", "--time", "at", "--target", "sold"
    replay(daemon, "m", *words, *NEW[2:], seen="seen.txt", bought="bought.jsonl")
    assert outcome(daemon, "m") == (ROWS, in_time, len(bought) - in_time, 0)
    export = saew_json("get", "m", *at(daemon))
    assert (export["loss"], list(export["weights"])) == ("logistic", ["PRICE"])


def save_with_times(logs, spell):
    for name, log in zip(("seen.csv", "bought.csv"), logs):
        log.assign(at=spell(log["at"])).to_csv(name, index=False)


@pytest.mark.parametrize(
    "spell, unit",
    [
        (lambda t: t - 1_700_000_000, None),
        (lambda t: t - 1_699_950_000, "seconds"),
        (lambda t: 1000 * t, "milliseconds"),
        (lambda t: (1000 * t).astype(str) + " ms", None),
        (lambda t: t / 86400 + 25569, "spreadsheet-days"),
        (lambda t: pd.to_timedelta(t - 1_699_950_000, unit="s"), None),
    ],
)
def test_times_in_other_units_give_the_same_join(daemon, logs, spell, unit):
    _, bought, in_time = logs
    save_with_times(logs[:2], spell)
    replay(daemon, "m", *REPLAY, *NEW, *["--time-unit", unit] * bool(unit))
    assert outcome(daemon, "m") == (ROWS, in_time, len(bought) - in_time, 0)


def test_times_of_an_unknown_unit_are_refused(daemon, logs):
    logs[0].to_csv("right.csv", index=False)
    for spell, cause in [
        (lambda t: t / 86400 + 25569, "--time-unit spreadsheet-days"),
        (lambda t: pd.to_datetime(t, unit="s").dt.strftime("%Y%m%d"), "looks like a date"),
        (lambda t: (t // 60).astype(str) + " min", "not in min"),
    ]:
        save_with_times(logs[:2], spell)
        for seen in "seen.csv", "right.csv":
            assert cause in replay(daemon, "m", *REPLAY, *NEW, seen=seen, status=1).stderr
            assert outcome(daemon, "m") == (0, 0, 0, 0)


def test_a_stopped_replay_goes_on_where_it_was(daemon, logs):
    seen, bought, in_time = logs
    times = seen["at"].astype(str).mask(seen.view == 9000, "")
    seen.assign(at=times).to_csv("bad.csv", index=False)
    stopped = replay(daemon, "m", *REPLAY, *NEW, seen="bad.csv", status=1).stderr
    assert 'line 9002: the row has no time in "at"' in stopped
    replay(daemon, "m", *REPLAY, "--resume", re.search(r"--resume (\S+)", stopped)[1])
    assert outcome(daemon, "m") == (ROWS, in_time, len(bought) - in_time, 0)
    status = daemon.ask(op="status", model="m")
    assert status["repeated_rows"] == status["repeated_labels"] == 0


def test_labels_that_end_early_are_warned_of(daemon, logs):
    logs[1][:1].to_csv("few.csv", index=False)
    assert "cut short" in replay(daemon, "m", *REPLAY, *NEW, bought="few.csv").stderr
    assert "cut short" not in replay(daemon, "whole", *REPLAY, *NEW).stderr


def test_live_streams_have_a_feed_each(daemon):
    with start("saew", "feed", "m", "--id", "view", "--format", "jsonl", *NEW, *at(daemon)) as rows:
        print('{"view": "NA", "price": 1}\n{"view": 7, "price": 2}', file=rows.stdin, flush=True)
        wait_until(lambda: daemon.request(op="status", model="m").get("waiting") == 2)
        labels = "view,label\nNA,1\n7.0,0\n"
        saew("feed", "m", "--id", "view", "--labels", "-", *at(daemon), input=labels)
        rows.communicate()
    assert rows.returncode == 0 and outcome(daemon, "m") == (2, 2, 0, 0)
    assert daemon.ask(op="status", model="m")["time"] == pytest.approx(time.time(), abs=60)


@pytest.mark.parametrize("first", ["labels", "rows", "examples"])
def test_the_model_keeps_which_word_is_the_label_1(daemon, first):
    def feed(text, *words, **how):
        return saew("feed", "m", "--format", "csv", *words, *at(daemon), input=text, **how)

    daemon.ask(op="create", model="m", loss="logistic", label_wait=WAIT)
    labels, positive = ("--id", "view", "--labels", "-"), ("--positive", "bought")
    if first == "examples":
        feed("price,y\n0,bought\n0,left\n", *positive)
    if first == "rows":
        feed("view,price\nz,0\n", "--id", "view")
    if first != "examples":
        feed("view,y\nx,bought\ny,left\n", *labels, *positive)
    feed("view,price\n" + "".join(f"{view},0\n" for view in range(200)), "--id", "view")
    feed("view,y\n0,bought\n" + "".join(f"{view},left\n" for view in range(1, 200)), *labels)
    assert float(saew("predict", "m", "-", *at(daemon), input="price\n0\n").stdout) < 0.1
    assert "--positive left" in feed("view,y\n", *labels, "--positive", "left", status=1).stderr
    schema = saew_json("get", "m", *at(daemon))["layout"]
    assert (schema["rules"], schema["positive"], schema["negative"]) == (2, "bought", "left")


def test_what_would_join_wrongly_is_refused(daemon, logs):
    seen, bought, _ = logs
    bought.sample(frac=1, random_state=0).to_csv("unsorted.csv", index=False)
    seen.assign(at=1000 * seen["at"]).to_csv("ms.csv", index=False)
    both = "seen.csv", "--labels", "bought.csv"
    for words, cause in [
        (("seen.csv", "--labels", "unsorted.csv", *REPLAY, *NEW), 'sort the file by "at"'),
        (("seen.csv", "--labels", "ms.csv", *REPLAY, *NEW), "not in the future"),
        (("seen.csv", *REPLAY[:4], *NEW), "the rows would get no labels"),
        ((*both, *REPLAY[:2], *NEW), "merged by --time"),
        ((*both, *REPLAY[:4], *NEW), "give theirs with --label-value"),
        ((*both, *REPLAY[2:], *NEW), "need --id"),
        (("seen.csv", *NEW), "need --id"),
        ((*both, "--id", "nothing", *REPLAY[2:], *NEW), "nothing"),
        ((*both, *REPLAY), "--label-wait"),
    ]:
        with start("saew", "feed", "m", *words, *at(daemon)) as feed:
            assert cause in feed.communicate()[1] and feed.returncode
        status = daemon.request(op="status", model="m")
        assert not status.get("step") and not status.get("waiting")
        daemon.request(op="drop", model="m")


def test_sampled_negatives_in_fit_and_eval(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.standard_normal(100_000).round(3)})
    rows["y"] = 1 * (random.random(len(rows)) < expit(rows.x - 3))
    rows.to_csv("all.csv", index=False)
    rows[(rows.y == 1) | (rows.index % 20 == 0)].to_csv("kept.csv", index=False)
    fitted = saew("fit", "kept.csv", "--loss", "logistic", "--negative-rate", 0.05, "--json")
    (tmp_path / "m.json").write_text(fitted.stdout)
    whole = saew_json("eval", "--export", "m.json", "all.csv")
    sampled = saew_json("eval", "--export", "m.json", "kept.csv", "--negative-rate", 0.05)
    assert whole["calibration"] == pytest.approx(1, rel=0.03)
    assert "--negative-rate" in saew("eval", "--export", "m.json", "kept.csv").stderr
    for figure in "loss", "constant_loss", "calibration", "auc":
        assert sampled[figure] == pytest.approx(whole[figure], rel=0.03)
