"""Late labels, sampled negatives, and producers that go by their place in a log."""

import resource
import time

import numpy as np
import pytest
from scipy.special import expit
from steps import MIB, PATIENCE, paused, state, weights

COUNTS = ("waiting unlabelled_rows repeated_rows matched_labels early_labels repeated_labels "
          "late_labels unknown_labels step").split()


def create(daemon, model="m", **options):
    daemon.ask(op="create", model=model, loss="logistic", **options)


def observe(daemon, ids, x=None, model="m", **fields):
    x = np.ones((len(ids), 1)) if x is None else x
    matrix = dict(value=x.ravel(), columns=x.shape[1])
    return daemon.ask(op="observe", model=model, x=matrix, row_id=[*map(str, ids)], **fields)


def label(daemon, ids, y=1, model="m", **fields):
    y = np.full(len(ids), y, float)
    return daemon.ask(op="label", model=model, row_id=[*map(str, ids)], y=y, **fields)


def counts(daemon, model="m"):
    status = daemon.ask(op="status", model=model)
    return {name: status[name] for name in COUNTS if status[name]}


def impressions(rows, seed=0, intercept=-2):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, 4))
    return x, 1.0 * (random.random(rows) < expit(x[:, 0] + intercept))


def replay(daemon, x, y, minutes):
    """100 rows a minute, whose conversions come three minutes later. Returns the predictions."""
    served = []
    for now in minutes:
        rows = np.arange(100 * now, 100 * now + 100)
        served += observe(daemon, rows, x[rows], time=60 * now)["prediction"]
        label(daemon, [row for row in rows - 300 if row >= 0 and y[row]], time=60 * now)
    return served


def test_the_model_is_that_of_the_joined_rows_and_the_loss_that_of_the_served(start_daemon):
    daemon = start_daemon("--refit-cpu", "0")
    create(daemon, label_wait=600, default_label=0)
    x, y = impressions(4000)
    served = np.array(replay(daemon, x, y, range(40)))[:3000]
    assert counts(daemon)["step"] == 3000 and counts(daemon)["waiting"] == 1000

    create(daemon, "joined")
    daemon.ask(op="examples", model="joined", x=dict(value=x[:3000].ravel(), columns=4), y=y[:3000])
    late, joined = (daemon.ask(op="estimate", model=name) for name in ("m", "joined"))
    assert (late["value"], late["intercept"]) == (joined["value"], joined["intercept"])
    loss = -np.log(np.where(y[:3000], served, 1 - served)).mean()
    assert daemon.ask(op="status", model="m")["progressive_loss"] == pytest.approx(loss)
    said = daemon.ask(op="predict", model="m", x=dict(value=x[0], columns=4))["prediction"]
    assert observe(daemon, ["new"], x[:1], time=2340)["prediction"] == said


def test_each_kind_of_label_has_its_count(daemon):
    create(daemon, label_wait=100, default_label=0)
    observe(daemon, "abcda", time=0)
    assert label(daemon, "aaexe", time=10)["matched"] == 1
    observe(daemon, "e", time=20)
    assert counts(daemon) == dict(
        waiting=5, repeated_rows=1, matched_labels=1, early_labels=1, repeated_labels=2
    )
    # The label of c is too late by its own time, though c has not left yet.
    assert label(daemon, "bc", time=[100, 101])["matched"] == 1
    assert label(daemon, "ad", time=150)["matched"] == 0
    assert counts(daemon) == dict(
        step=5, unlabelled_rows=2, repeated_rows=1, matched_labels=2, early_labels=1,
        repeated_labels=3, late_labels=2, unknown_labels=1,
    )


def test_with_no_default_a_row_is_learned_as_its_label_comes(daemon):
    create(daemon, label_wait=100)
    label(daemon, "c", time=0)
    assert observe(daemon, "abc", time=0)["step"] == 1
    assert label(daemon, "bb", 0, time=5)["step"] == 2
    assert counts(daemon)["waiting"] == 1
    label(daemon, [], time=100)
    assert counts(daemon) == dict(
        step=2, unlabelled_rows=1, matched_labels=1, early_labels=1, repeated_labels=1
    )


def test_a_jump_in_time_is_learned_whole_before_the_reply(daemon):
    create(daemon, label_wait=100, default_label=0, layer=False)
    observe(daemon, range(20_000), impressions(20_000)[0], time=0)
    assert label(daemon, [], time=100)["step"] == 20_000


def test_waits_end_by_the_daemons_clock_with_no_request(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path)
    create(daemon, label_wait=0.5, default_label=0)
    subscriber = daemon.subscribe("m/")
    began = time.monotonic()
    observe(daemon, "abc")
    assert label(daemon, "a")["matched"] == 1
    while subscriber.reply()["step"] < 3:
        assert time.monotonic() - began < PATIENCE
    assert time.monotonic() - began > 0.5
    before = state(daemon)
    daemon.kill()
    assert state(daemon.start())["m"][1:] == before["m"][1:]


def test_live_rows_may_follow_a_replayed_log(daemon):
    create(daemon, label_wait=3600, default_label=0)
    observe(daemon, "a", time=1000)
    assert label(daemon, "x")["step"] == 0
    observe(daemon, "b")
    assert label(daemon, "ab")["matched"] == 2


def test_kills_and_copies_keep_the_waiting_rows(start_daemon, tmp_path):
    x, y = impressions(3000)
    steady = start_daemon("--refit-cpu", "0")
    daemon = start_daemon("--refit-cpu", "0", "--state-dir", tmp_path)
    for each in steady, daemon:
        create(each, label_wait=600, default_label=0)
    served = replay(daemon, x, y, range(12))
    daemon.kill()
    served += replay(daemon.start(), x, y, range(12, 18))
    daemon.stop()
    served += replay(daemon.start(), x, y, range(18, 24))
    daemon.ask(op="copy", model="m", to="copy")
    daemon.ask(op="copy", model="copy", to="m", replace=True)
    served += replay(daemon, x, y, range(24, 30))
    assert served == replay(steady, x, y, range(30))
    assert counts(daemon) == counts(steady)


def test_a_failed_commit_loses_and_repeats_no_row(start_daemon, tmp_path):
    daemon = start_daemon("--refit-cpu", "0", "--state-dir", tmp_path)
    create(daemon, label_wait=3, default_label=0)
    x = dict(value=impressions(500)[0].ravel(), columns=4)
    unlimited = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (MIB, unlimited[1]))
    with paused(daemon):
        for now in range(100):
            ids = [f"{now}.{row}" for row in range(500)]
            daemon.link.post(op="observe", model="m", x=x, row_id=ids, time=now)
    taken = sum(daemon.link.reply()["ok"] for _ in range(100))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, unlimited)
    daemon.kill()
    assert 0 < taken < 100 and label(daemon.start(), [], time=200)["step"] == 500 * taken
    assert "repeated_rows" not in counts(daemon)


def test_a_full_room_refuses_rows_but_never_labels(daemon):
    create(daemon, label_wait=100, default_label=0, max_memory=MIB)
    x = impressions(500)[0]
    with pytest.raises(daemon.Refused, match="limit: .* rows wait .* memory budget"):
        for held in range(0, 10_000, 500):
            observe(daemon, range(held, held + 500), x, time=0)
    assert counts(daemon) == dict(waiting=held) and held * (x[0].nbytes + 64) > MIB / 3
    label(daemon, range(10**6, 10**6 + 20_000), time=1)
    assert label(daemon, range(held), time=1)["matched"] == held
    assert counts(daemon)["unknown_labels"] > 15_000
    assert observe(daemon, range(held, held + 500), x, time=100)["step"] == held


def test_a_repeated_message_counts_once_and_still_gets_predictions(daemon):
    create(daemon, label_wait=100)
    first, again = (observe(daemon, "ab", producer="p", seq=1) for _ in range(2))
    assert again["duplicate"] and again["prediction"] == first["prediction"]
    assert [label(daemon, "a", producer="p", seq=2).get("matched") for _ in range(2)] == [1, None]
    assert counts(daemon) == dict(step=1, waiting=1, matched_labels=1)


def test_slips_are_warned_of(daemon):
    create(daemon, label_wait=100, default_label=0)
    observe(daemon, [*range(20)] * 2, time=0)
    label(daemon, range(100, 120), time=100)
    label(daemon, range(20), time=150)
    label(daemon, [], time=300)
    observe(daemon, "a", time=50)
    warnings = " ".join(daemon.ask(op="status", model="m")["warnings"])
    for words in "had ended", "found no row", "id of its own", "never goes back":
        assert words in warnings


def test_refusals_change_nothing(daemon):
    create(daemon, label_wait=100, default_label=0)
    create(daemon, "plain")
    create(daemon, "sampled", label_wait=100, negative_rate=0.1)
    observe(daemon, "a", time=0)
    before = state(daemon)
    row = dict(op="observe", model="m", x=dict(value=[1.0], columns=1), row_id=["b"], time=1)
    named = dict(indptr=[0, 1], name=["f"], value=[1.0])
    answer = dict(op="label", model="m", row_id=["a"], y=[1], time=1)
    new = dict(op="create", model="new")
    for request, words in [
        (row | dict(model="plain"), "create one with label_wait"),
        (row | dict(row_id=["b", "c"]), "row_id: has 2 items"),
        (row | dict(row_id=[""]), "must have 1 to 1024"),
        (row | dict(row_id=[7]), "row_id"),
        (dict(op="observe", model="m", x=row["x"], row_id=[""]), "must have 1 to 1024"),
        (row | dict(time=1000 * time.time()), "not in the future"),
        (row | dict(time=[float("nan")]), "time[0] is nan"),
        (row | dict(weight=[-1]), "must not be negative"),
        (row | dict(x=named), "coordinates have indices"),
        (dict(op="examples", model="m", x=named, y=[1]), "coordinates have indices"),
        (dict(op="gradient", model="m", version=0, value=[1.0]), "rows only"),
        (answer | dict(row_id=["a", "b"], y=[1, 7]), "y[1] is 7"),
        (answer | dict(time=[1, 2]), "time: has 2 items"),
        (new | dict(default_label=0), "needs label_wait"),
        (new | dict(label_wait=1, loss="gamma", default_label=0), "not a label of the loss"),
        (new | dict(label_wait=1, loss="multinomial"), "not for the multinomial"),
        (new | dict(negative_rate=0.1), "logistic and hinge"),
        (new | dict(model="m", loss="logistic", label_wait=100), "exists with default_label 0"),
    ]:
        assert words in daemon.request(**request)["message"]
    assert state(daemon) == before
    with pytest.raises(daemon.Refused, match="cannot have been sampled"):
        observe(daemon, "a", model="sampled")


def test_sampled_negatives_give_predictions_for_all_rows(start_daemon):
    daemon = start_daemon("--refit-cpu", "0")
    x, y = impressions(300_000, intercept=-4)
    kept = (y > 0) | (np.arange(len(y)) % 50 == 0)
    create(daemon, negative_rate=0.02)
    daemon.ask(op="examples", model="m", x=dict(value=x[kept].ravel(), columns=4), y=y[kept])
    estimate = daemon.ask(op="estimate", model="m")
    assert (weights(estimate)[0], estimate["intercept"]) == pytest.approx((1, -4), abs=0.08)
    said = daemon.ask(op="predict", model="m", x=dict(value=x[:20_000].ravel(), columns=4))
    assert np.mean(said["prediction"]) == pytest.approx(y.mean(), rel=0.08)
    truth = np.logaddexp(0, (1 - 2 * y) * (x[:, 0] - 4)).mean()
    assert daemon.ask(op="status", model="m")["progressive_loss"] == pytest.approx(truth, rel=0.1)
    create(daemon, "other", negative_rate=0.02)
    refusal = daemon.request(op="gradient", model="other", version=0, value=[1.0])
    assert "needs the rows' labels" in refusal["message"]


def test_a_place_in_a_log_moves_only_from_where_it_is(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path)
    create(daemon)
    rows = dict(op="examples", model="m", x=dict(value=[1.0], columns=1), y=[1], producer="log/0")
    assert daemon.ask(**rows, after=0, seq=40)["last_seq"] == 40
    daemon.ask(op="copy", model="m", to="good")
    daemon.ask(op="advance", model="m", producer="log/0", after=40, seq=55)
    daemon.kill()
    daemon.start()
    for after, seq in (0, 40), (40, 60), (60, 70):
        refusal = daemon.request(**rows, after=after, seq=seq)
        assert (refusal["error"], refusal["last_seq"]) == ("sequence", 55)
    assert "above after" in daemon.request(**rows, after=55, seq=55)["message"]
    daemon.ask(op="copy", model="good", to="m", replace=True)
    assert daemon.request(**rows, after=55, seq=70)["last_seq"] == 40
    assert daemon.ask(**rows, after=40, seq=70)["step"] == 2
    assert "gap_size" not in daemon.ask(op="status", model="m", producer="log/0")
