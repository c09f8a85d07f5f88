"""When learning is not working, `status` says why, and the log says so once."""

import numpy as np
import pytest
from steps import gradient, seeded

TRUTH = np.array([5.0, -2.0, 0.5, 0.0, 0.0])
INDEX = list(range(TRUTH.size))
ROWS = 700


def produce(daemon, model, reads=True, responds=True):
    """Gradients of a squared loss, whose first feature is constant."""
    random = seeded()
    daemon.ask(op="create", model=model)
    point = daemon.ask(op="point", model=model, index=INDEX)
    for _ in range(ROWS):
        x = np.append(1, random.standard_normal(TRUTH.size - 1))
        y = TRUTH @ x + 0.5 * random.standard_normal()
        slope = 2 * (responds * (x @ point["value"]) - y)
        fields = dict(version=point["version"], index=INDEX, value=slope * x, next=True)
        reply = daemon.ask(**gradient(model, **fields))
        point = reply["point"] if reads else point
    return daemon.ask(op="status", model=model)["warnings"]


def logged(daemon, model):
    """A stop publishes once more, and so looks at the warnings a last time."""
    daemon.stop()
    return [line.split(f"{model}: ", 1)[1] for line in daemon.log if f"warning: {model}: " in line]


@pytest.fixture
def daemon(start_daemon):
    return start_daemon("--publish-interval", 1)


@pytest.mark.parametrize("fault, words", [
    (dict(reads=False), "too old"),
    (dict(responds=False), "no progress"),
])
def test_a_fault_is_in_the_status_and_once_in_the_log(daemon, fault, words):
    (warning,) = produce(daemon, "faulty", **fault)
    assert words in warning
    daemon.wait_log(f"faulty: {warning}")
    assert logged(daemon, "faulty").count(warning) == 1


def test_a_healthy_stream_has_no_warning(daemon):
    assert produce(daemon, "healthy") == []
    assert logged(daemon, "healthy") == []
