"""A model with its own loss names its link."""

import json

import numpy as np
import pytest
from tools import at, saew, saew_json, write

INVERSE = dict(identity=lambda margin: margin, logit=lambda m: 1 / (1 + np.exp(-m)), log=np.exp)


@pytest.mark.parametrize("link", INVERSE)
def test_every_prediction_obeys_the_link(daemon, tmp_path, link):
    daemon.ask(op="create", model="m", link=link, start=[0, 2], start_intercept=-1)
    rows = write(tmp_path / "a.svm", ["0 1:1\n", "0 1:-0.25\n"])
    export = write(tmp_path / "m.json", saew("get", "m", "--json", *at(daemon)).stdout)
    saew("save", "m", tmp_path / "saved", *at(daemon))
    saew("load", "loaded", tmp_path / "saved", *at(daemon))
    saew("create", "started", "--start", export, *at(daemon))
    for model in (["m"], ["loaded"], ["started"], ["--export", export]):
        printed = saew("predict", *model, rows, *at(daemon)).stdout.split()
        assert np.array(printed, float) == pytest.approx(INVERSE[link](np.array([1, -1.5])))
    published = json.loads(saew("watch", "m", "--count", 1, *at(daemon)).stdout)
    assert published["link"] == saew_json("status", "m", *at(daemon))["link"] == link


def test_a_link_is_carried_only_when_set(daemon):
    saew("create", "m", "--loss", "logistic", *at(daemon))
    assert "link" not in daemon.ask(op="estimate", model="m")
    assert "link" not in saew_json("get", "m", *at(daemon))


def test_a_built_in_loss_takes_only_its_own_link(daemon):
    own = dict(logistic="logit", poisson="log", gamma="log", hinge="identity", quantile="identity")
    for loss in [*own, "multinomial"]:
        for link in INVERSE:
            reply = daemon.request(op="create", model=f"{loss}.{link}", loss=loss, link=link)
            assert reply.get("error") == (None if own.get(loss) == link else "invalid")
    daemon.ask(op="examples", model="logistic.logit", x=dict(value=[1], columns=1), y=[1])


def test_rows_are_not_learned_with_the_squared_loss_under_another_link(daemon, tmp_path):
    saew("create", "m", "--link", "logit", *at(daemon))
    reply = daemon.request(op="examples", model="m", x=dict(value=[1], columns=1), y=[1])
    assert reply["error"] == "conflict"
    rows = write(tmp_path / "a.svm", ["1 1:1\n"] * 8)
    assert "logit link" in saew("feed", "m", rows, "--gradients", *at(daemon), status=1).stderr
    assert saew("get", "m", *at(daemon)).stdout.startswith("0 examples, logit link\n")
    export = write(tmp_path / "m.json", saew("get", "m", "--json", *at(daemon)).stdout)
    assert "logit link" in saew("fit", rows, "--start", export, status=1).stderr
    assert saew_json("fit", rows, "--start", export, "--loss", "logistic")["loss"] == "logistic"
