"""The manual's examples run as printed."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import saew
from problems import planted

MANUAL = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text("utf-8")
WAIT_SECONDS = 60


def block_with(words):
    blocks = re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL)
    (block,) = [text for text in blocks if words in text]
    return block


def sales():
    x = planted(3000)[0]
    town = np.where(x[:, 1] > 0, "Paris", "Lyon")
    return pd.DataFrame({"price": x[:, 0], "town": town, "sold": 5 - 2 * x[:, 0] + x[:, 2] / 10})


def assert_learned(estimate):
    assert estimate.step == 3000 and estimate.weights["price"] == pytest.approx(-2, abs=0.05)


def test_the_examples_of_the_manual():
    names = {}
    for example in re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL):
        exec(example, names)
    for estimate in (asyncio.run(names["follow"]()), names["robust"].estimate()):
        assert (estimate.weights[7], estimate.weights[42]) == pytest.approx((2, -1), abs=0.02)
    names["client"].close()


def test_parquet(client, monkeypatch, tmp_path):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    sales().to_parquet("sales.parquet", row_group_size=1000)
    exec(block_with("iter_batches"), {"client": client})
    assert_learned(client.model("sales").estimate())


@pytest.fixture
def broker(monkeypatch):
    """librdkafka's mock cluster, on loopback, with the topic `sales`."""
    kafka = pytest.importorskip("confluent_kafka")
    producer = kafka.Producer({"test.mock.num.brokers": 1})
    for record in sales().to_json(orient="records", lines=True).splitlines():
        producer.produce("sales", record)
    assert producer.flush(WAIT_SECONDS) == 0
    (node,) = producer.list_topics(timeout=WAIT_SECONDS).brokers.values()
    monkeypatch.setenv("BROKER", f"{node.host}:{node.port}")
    yield kafka


def test_kafka_through_kcat(broker, daemon, monkeypatch):
    if not shutil.which("kcat"):
        pytest.skip("kcat is not installed")
    monkeypatch.setenv("SAEW_DAEMON", daemon.listen)
    with subprocess.Popen(["bash", "-c", block_with("kcat")], start_new_session=True) as shell:
        try:
            estimates = saew.subscribe("sales", daemon.publish, timeout=WAIT_SECONDS)
            assert_learned(next(e for e in islice(estimates, 100) if e.step >= 3000))
        finally:
            os.killpg(shell.pid, signal.SIGKILL)


def test_kafka_through_a_consumer(broker, client, monkeypatch):
    class Consumer(broker.Consumer):
        def commit(self, **how):
            super().commit(**how)
            if client.model("sales").status()["step"] >= 3000:
                self.close()
                raise EOFError

    monkeypatch.setattr(broker, "Consumer", Consumer)
    with pytest.raises(EOFError):
        exec(block_with("confluent_kafka"), {"client": client})
    assert_learned(client.model("sales").estimate())
