"""The manual's examples run as printed."""

import asyncio
import re
from pathlib import Path

import pytest


def test_the_examples_of_the_manual(daemon, monkeypatch):
    monkeypatch.setenv("SAEW_DAEMON", daemon.listen)
    monkeypatch.setenv("SAEW_PUBLISH", daemon.publish)
    manual = (Path(__file__).resolve().parents[2] / "docs/python.md").read_text("utf-8")
    names = {}
    for example in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(example, names)
    for estimate in (asyncio.run(names["follow"]()), names["robust"].estimate()):
        assert (estimate.weights[7], estimate.weights[42]) == pytest.approx((2, -1), abs=0.02)
