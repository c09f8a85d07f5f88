"""saew.evaluate agrees with `saew eval`, and with scikit-learn and SciPy."""

import json
from contextlib import nullcontext
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import log_loss, roc_auc_score

import saew
from test_losses import labelled, trees


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        for name in theirs:
            assert_same(ours[name], theirs[name])
    elif isinstance(theirs, list):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert ours == pytest.approx(theirs, rel=1e-6, abs=1e-12)


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize(
    "loss", ["squared", "logistic", "quantile", "poisson", "gamma", "hinge", "multinomial"]
)
def test_it_agrees_with_the_command(client, run, loss, extras):
    flags = ["--loss", loss, "--target", "y", *["--tau", "0.8"] * (loss == "quantile")]
    if loss == "multinomial":
        x, y, _ = trees(2000)
        y[-12:] = ["elm", "fir", "ASH"] * 4
    else:
        x, y, offset = labelled("logistic" if loss == "hinge" else loss, 2000)
        y = np.where(y, "yes", "no") if loss == "logistic" else y
    frame = x.round(0).assign(y=y)
    if extras:
        random = np.random.default_rng(0)
        frame = frame.assign(w=random.choice([0, 0.5, 3], 2000), n=random.integers(1, 4, 2000))
        flags += ["--weight", "w", "--count", "n"]
        if loss != "multinomial":
            frame, flags = frame.assign(o=offset), [*flags, "--offset", "o"]
    run("feed", "whole", frame[:1500], *flags)
    run("feed", "part", frame[:1500].drop(columns="b"), *flags)
    whole, part, test = client.model("whole"), client.model("part"), frame[1500:]
    with pytest.warns(UserWarning, match="class") if loss == "multinomial" else nullcontext():
        ours = saew.evaluate(part, test, test.y, against=whole)
    assert_same(ours, json.loads(run("eval", "part", test, "--against", "whole", "--json").stdout))
    assert ours["rows"] >= 300 and ours["standard_error"] > 0


def test_it_agrees_with_other_libraries():
    x, y, _ = labelled("logistic", 300)
    one = saew.Estimate({"a": 0.6, "b": -0.4}, link="logit")
    other = replace(one, weights={"a": 0.6, "b": -0.39})
    scores = saew.evaluate(one, x, 2 * y - 1, against=other)
    assert scores["rows"] == 300 and scores["loss_name"] == "logistic"
    assert scores["loss"] == pytest.approx(log_loss(y, one.predict(x)))
    assert scores["constant_loss"] == pytest.approx(log_loss(y, np.full(300, y.mean())))
    assert scores["auc"] == pytest.approx(roc_auc_score(y, one.predict(x)))
    test = ttest_rel(*(-np.log(np.abs(1 - y - e.predict(x))) for e in (one, other)))
    assert scores["p_value"] == pytest.approx(test.pvalue) and not scores["significant"]
    assert scores["better"] == ("second" if test.statistic > 0 else "first")
    twice = saew.evaluate(one, pd.concat([x, x]), [*y, *y], against=other)
    assert_same(saew.evaluate(one, x, y, count=np.full(300, 2), against=other), twice)


def test_rows_without_the_weights_of_training_get_a_warning():
    estimate = saew.Estimate({0: 1.0}, schema={"weight": "visits"})
    with pytest.warns(UserWarning, match='a weight in "visits"'):
        assert saew.evaluate(estimate, [[1.0], [2.0]], [0, 0])["loss"] == 2.5
    with warnings.catch_warnings(action="error"):
        assert saew.evaluate(estimate, [[1.0], [2.0]], [0, 0], [1, 0])["loss"] == 1


def test_two_models_may_differ_in_which_class_is_positive():
    one = saew.Estimate({0: 2.0}, loss="logistic", schema={"negative": "ham", "positive": "spam"})
    other = replace(one, weights={0: -2.0}, schema={"negative": "spam", "positive": "ham"})
    x = np.array([[1.0], [-1.0], [0.5]])
    assert saew.evaluate(one, x, ["spam", "ham", "ham"], against=other)["difference"] == 0


def test_a_difference_in_the_last_digits_is_none():
    one, two = (saew.Estimate({}, intercept) for intercept in (1, 1 + 1e-14))
    said = saew.evaluate(one, np.ones((100, 1)), np.arange(100) / 200, against=two)
    assert (said["difference"], said["better"], said["significant"]) == (0, None, False)


def test_what_the_rows_cannot_tell_is_none():
    estimate = saew.Estimate({0: 1.0}, loss="logistic")
    scores = saew.evaluate(estimate, [[1.0]], [0], against=estimate)
    assert {scores[name] for name in ("auc", "calibration", "standard_error", "better")} == {None}
    assert scores["constant_loss"] == pytest.approx(0) and not scores["significant"]


@pytest.mark.parametrize("given, cause", [
    (dict(y=[0, 2]), r"y\[1\] is 2; logistic labels"),
    (dict(y=[0, np.nan]), r"y\[1\] is nan"),
    (dict(y=[0]), "1 values for 2 rows"),
    (dict(weight=[0, 0]), "no labelled row"),
    (dict(loss="poisson"), "with the model's link"),
    (dict(tau=0.9), "quantile loss only"),
    (dict(against=saew.Estimate({})), "different losses"),
    (dict(against="m"), "a Model or an Estimate"),
])
def test_refusals(given, cause):
    arguments = dict(x=[[1.0], [2.0]], y=[0, 1]) | given
    with pytest.raises(saew.Error, match=cause):
        saew.evaluate(saew.Estimate({0: 1.0}, loss="logistic"), **arguments)
