"""Late labels and sampled negatives from Python."""

from datetime import datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import saew


def test_frames_wait_for_their_labels(client):
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"price": random.standard_normal(40_000)})
    frame["town"] = random.choice(["Lyon", "Nice"], len(frame))
    sold = random.random(len(frame)) < expit(-frame.price - 1)
    times = pd.Series(pd.date_range("2024-05-01", periods=len(frame), freq="s"))
    model = client.create("m", loss="logistic", label_wait=86400, default_label=0)

    assert model.observe(frame, frame.index, time=times) == pytest.approx(np.full(len(frame), 0.5))
    assert model.label(frame.index[sold].astype(float), 1, time=times[sold]) == sold.sum()
    assert model.label([], 1, time=datetime(2024, 5, 3, tzinfo=timezone(timedelta(hours=2)))) == 0
    assert model.status()["time"] == pd.Timestamp("2024-05-02 22:00Z").timestamp()
    estimate = model.estimate()
    assert estimate.step == len(frame) and estimate.weights["price"] == pytest.approx(-1, abs=0.05)
    record = {"price": 1.5, "town": "Nice"}
    assert model.observe(record, "one") == model.predict(record)
    assert model.label("one", True) == 1


def test_a_named_producer_sends_rows_and_labels_once(client):
    model = client.create("m", label_wait=60)
    for _ in range(2):
        with model.producer("monday") as producer:
            producer.observe(np.eye(3), ["a", "b", "c"], weight=[1, 2, 3])
            producer.label(["c", "a"], [5.0, 7.0])
        assert producer.acknowledged == 5
    status = model.status()
    assert (status["step"], status["waiting"], status["repeated_rows"]) == (2, 1, 0)


@pytest.mark.parametrize("ids", [[None, 1], [1.5, 2], ["", "a"], [2.0**60, 1], [True, False], [1]])
def test_an_id_that_could_join_wrongly_is_refused(client, ids):
    model = client.create("m", label_wait=60)
    with pytest.raises(ValueError, match="row_id"):
        model.observe(np.eye(2), ids)
    assert model.status()["waiting"] == 0


def test_sampled_rows_are_scored_for_all(client):
    random = np.random.default_rng(0)
    x = random.standard_normal((200_000, 2))
    y = random.random(len(x)) < expit(x[:, 0] - 3)
    kept = y | (np.arange(len(y)) % 20 == 0)
    model = client.create("m", loss="logistic", negative_rate=0.05)
    model.feed(x[kept], y[kept])
    published = next(iter(saew.subscribe("m", client.status()["publish"])))
    assert published.predict(x).mean() == pytest.approx(y.mean(), rel=0.05)
    whole = saew.evaluate(model, x, y)
    sampled = saew.evaluate(model, x[kept], y[kept], negative_rate=0.05)
    assert sampled["loss"] == pytest.approx(whole["loss"], rel=0.02)
    assert sampled["calibration"] == pytest.approx(1, abs=0.03)
