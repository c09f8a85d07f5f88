"""After a crash, another learner goes on from the last estimate, and not from its gradients."""

import numpy as np
import pytest
from steps import await_status, seeded, state, weights, with_fault

TRUTH = np.r_[2.0, -1.0, np.zeros(8)]
NAMES = [f"f{place}" for place in range(len(TRUTH))]


def descend(daemon, random, rounds, model="m", truth=TRUTH):
    for _ in range(rounds):
        point = daemon.ask(op="point", model=model, name=NAMES)
        x = random.standard_normal((8, len(TRUTH)))
        miss = x @ (point["value"] - truth) + point["intercept"] - 1 + random.normal(0, 0.1, 8)
        daemon.ask(op="gradient", model=model, version=point["version"], count=8, name=NAMES,
                   value=2 * miss @ x, intercept=2 * miss.sum())


def descend_classes(daemon, random, rounds):
    version, point = 0, np.zeros((3, 3))
    for _ in range(rounds):
        x = random.standard_normal((8, 3))
        odds = np.exp(x @ point.T)
        miss = odds / odds.sum(axis=1, keepdims=True) - np.eye(3)[x.argmax(axis=1)]
        daemon.ask(op="gradient", model="classes", version=version, count=8, index=[0, 1, 2],
                   classes=list("abc"), value=(miss.T @ x).ravel(), intercepts=miss.sum(axis=0))
        reply = daemon.ask(op="point", model="classes", index=[0, 1, 2])
        version, point = reply["version"], np.reshape(reply["value"], (3, 3))


def summary(daemon, model):
    estimate = daemon.ask(op="estimate", model=model)
    values = [estimate["intercept"], *estimate.get("intercepts", []), *estimate["value"]]
    return estimate["version"], estimate.get("name") or estimate["index"], pytest.approx(values)


def assert_at_the_truth(daemon):
    found = weights(daemon.ask(op="estimate", model="m"))
    assert [found.get(name, 0) for name in NAMES] == pytest.approx(TRUTH, abs=0.05)


@pytest.mark.parametrize("fault", ["steps", "steps,layout"])
def test_a_kill_in_mid_stream_keeps_the_weights(start_daemon, tmp_path, fault):
    daemon, random = start_daemon("--state-dir", tmp_path, "--fsync=no"), seeded()
    daemon.ask(op="create", model="m")
    descend(daemon, random, 1000)
    daemon.kill()
    assert with_fault(daemon, fault).start().wait_log("m: the journal's gradients")
    assert daemon.ask(op="status", model="m")["step"] == 8000
    assert_at_the_truth(daemon)
    descend(daemon, random, 300)
    assert_at_the_truth(daemon)
    before = state(daemon)
    daemon.kill()
    assert state(daemon.start()) == before


def test_quiet_models_copies_and_classes_keep_their_very_estimates(start_daemon, tmp_path):
    daemon, random = start_daemon("--state-dir", tmp_path, "--fsync=no"), seeded()
    daemon.ask(op="create", model="m")
    daemon.ask(op="create", model="classes", loss="multinomial")
    descend(daemon, random, 500)
    daemon.ask(op="copy", model="m", to="copy")
    descend(daemon, random, 20)
    descend_classes(daemon, random, 300)
    uptime = daemon.ask(op="status")["uptime"]
    await_status(daemon, lambda status: status["uptime"] > uptime)
    models = ("m", "copy", "classes")
    before = [summary(daemon, model) for model in models]
    assert all(features for _, features, _ in before)
    daemon.kill()
    with_fault(daemon, "steps,layout").start()
    for model, then in zip(models, before):
        version, features, values = summary(daemon, model)
        assert (version, features, values.expected) == then
