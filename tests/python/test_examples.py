"""The manual's examples run as printed."""

import asyncio
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from problems import planted

DOCS = Path(__file__).resolve().parents[2] / "docs"
MANUAL = (DOCS / "python.md").read_text("utf-8")


def block_with(words, page="python.md"):
    blocks = re.findall(r"```\w+\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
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


def run_guide(name):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL):
        exec(example, names)
    names["client"].close()
    return names


def test_the_guide_to_your_own_loss():
    names = run_guide("own-loss.md")
    estimate = names["estimate"]
    assert (estimate.weights[3], estimate.weights[8]) == pytest.approx((20, -10), abs=0.3)
    assert estimate.intercept == pytest.approx(102.7, abs=0.3) and names["status"]["warnings"] == []


def test_the_guide_to_a_forecast(tmp_path):
    names = run_guide("forecast.md")
    assert all(names["low"] <= names["middle"]) and all(names["middle"] <= names["high"])
    assert names["held"] == pytest.approx(0.8, abs=0.03)
    assert names["error"] < 0.8 * names["naive_error"]

    rows = names["hours"].assign(rentals=names["rentals"])
    rows[:-500].to_csv(tmp_path / "earlier.csv", index=False)
    rows[-500:].to_csv(tmp_path / "later.csv", index=False)
    (script,) = re.findall(r"```sh\n(.*?)```", (DOCS / "forecast.md").read_text("utf-8"), re.DOTALL)
    said = subprocess.check_output(["sh", "-ec", f"{script.strip()} --json"], cwd=tmp_path)
    assert json.loads(said)["coverage"] == pytest.approx(0.9, abs=0.06)


def test_parquet(client, monkeypatch, tmp_path):
    pytest.importorskip("pyarrow")
    monkeypatch.chdir(tmp_path)
    sales().to_parquet("sales.parquet", row_group_size=1000)
    exec(block_with("iter_batches"), {"client": client})
    assert_learned(client.model("sales").estimate())


def test_late_labels(client):
    names = {"client": client}
    exec(block_with("observe", "late-labels.md"), names)
    assert list(names["chance"]) == [0.5] and names["model"].status()["matched_labels"] == 1
