"""Each loss, offsets, counts and weights, from Python and from files, against planted truths."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax

import saew

TRUTH = np.array([0.6, -0.4, 0, 0])
NAMES = list("abcd")
SPECIES = np.array(["ash", "birch", "cedar", "dogwood"])
BY_SPECIES = 1.5 * np.array([[1, 0, 0, 0], [-1, 1, 0, 0], [0, -1, 0, 0], [0, 0, 0, 0]])


def features(rows, seed=0):
    random = np.random.default_rng(seed)
    return random, pd.DataFrame(random.standard_normal((rows, 4)), columns=NAMES)


def weights_of(estimate):
    return np.array([estimate.weights.get(name, 0) for name in NAMES])


def labelled(loss, rows, level=0.0):
    random, x = features(rows)
    offset = random.uniform(-1.5, 1.5, rows)
    margin = level + offset + x.to_numpy() @ TRUTH
    draw = {
        "squared": lambda: random.normal(margin, 0.5),
        "quantile": lambda: random.normal(margin, 0.5),
        "logistic": lambda: 1 * (random.random(rows) < expit(margin)),
        "poisson": lambda: random.poisson(np.exp(margin)),
        "gamma": lambda: random.gamma(3, np.exp(margin) / 3),
    }
    return x, draw[loss](), offset


def trees(rows, seed=0):
    random, x = features(rows, seed)
    chance = softmax(x.to_numpy() @ BY_SPECIES.T, axis=1)
    y = SPECIES[(chance.cumsum(1) < random.random((rows, 1))).sum(1)]
    return x, y, chance


def miss(probabilities, chance):
    return np.abs(np.column_stack([probabilities[name] for name in SPECIES]) - chance).mean()


LEVELS = [("squared", 100), ("quantile", 1), ("logistic", 0.5)]
LEVELS += [("poisson", -1), ("poisson", 9), ("gamma", -8), ("gamma", 12)]


@pytest.mark.parametrize("loss, level", LEVELS)
def test_a_loss_with_offsets(client, loss, level):
    x, y, offset = labelled(loss, 10_000, level)
    model = client.create("m", loss=loss)
    with model.producer() as producer:
        producer.examples(x, y, offset=offset)
    mean = np.exp if loss in ("poisson", "gamma") else expit if loss == "logistic" else np.asarray
    scale = np.log if mean is np.exp else np.asarray
    truth = scale(mean(level + offset + x.to_numpy() @ TRUTH))
    assert np.abs(scale(model.predict(x, offset=offset)) - truth).mean() < 0.15
    model.tune()
    estimate = model.estimate()
    assert model.status()["refits"] == 1
    np.testing.assert_allclose(weights_of(estimate), TRUTH, atol=0.08)
    assert estimate.intercept == pytest.approx(level, abs=0.08)
    assert np.abs(scale(estimate.predict(x, offset=offset)) - truth).mean() < 0.05


def test_hinge_separates(client):
    x = features(5000)[1]
    y = np.sign(x.to_numpy() @ TRUTH + 0.2)
    model = client.create("m", loss="hinge")
    model.feed(x, y)
    model.tune()
    for predictor in (model, model.estimate()):
        assert np.mean(np.sign(predictor.predict(x)) == y) > 0.97
        assert predictor.predict(x).max() > 1


@pytest.mark.parametrize("how", ["fit", "lasso", "ridge", "feed", "gradients"])
def test_exposure_from_a_file(run, export, how):
    x, y, offset = labelled("poisson", 12_000)
    frame = x.assign(y=y, years=np.exp(offset))
    flags = frame, "--loss", "poisson", "--exposure", "years"
    if how in ("feed", "gradients"):
        run("feed", "m", *flags, *["--gradients"] * (how == "gradients"))
        path = export("get", "m")
    else:
        path = export("fit", *flags) if how == "fit" else export("tune", how, *flags)
    np.testing.assert_allclose(weights_of(saew.Estimate.load(path)), TRUTH, atol=0.04)
    new = pd.DataFrame({"years": [1, 10], **dict.fromkeys(NAMES, 0)})
    for source in [("--export", path), ("m",)][: 1 + (how in ("feed", "gradients"))]:
        one, ten = map(float, run("predict", *source, new).stdout.split())
        assert one == pytest.approx(1, abs=0.15) and ten == pytest.approx(10 * one)
        assert "years" in run("predict", *source, new[NAMES], status=1).stderr


@pytest.mark.parametrize(
    "how", ["fit", "fit --no-layer", "tune lasso", "feed m", "feed m --gradients"]
)
def test_counted_rows_teach_what_the_rows_would(run, export, how):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.integers(2, size=(60_000, 4)), columns=NAMES)
    rows = x.assign(y=1 * (random.random(len(x)) < expit(x @ TRUTH - 1)))
    words = *how.split(), rows.value_counts().sort_index().reset_index(name="n")
    words += "--loss", "logistic", "--count", "n"
    if "feed" in how:
        run(*words)
        words = "get", "m"
    np.testing.assert_allclose(weights_of(saew.Estimate.load(export(*words))), TRUTH, atol=0.08)


def test_whole_weights_get_a_pointer_to_count(run):
    frame = pd.DataFrame(dict(y=[1, 2, 4, 3], x=[1, 2, 3, 4], n=[10, 200, 30, 1]))
    assert "--count" in run("fit", frame, "--weight", "n").stderr
    assert "--count" not in run("fit", frame.assign(n=frame.n / 7), "--weight", "n").stderr


@pytest.mark.parametrize("layer", [True, False])
@pytest.mark.parametrize("place", [0, 5, 3000])
def test_one_heavy_row_does_no_lasting_harm(client, layer, place):
    x, y, offset = labelled("squared", 20_000)
    weight = np.ones(len(y))
    weight[place] = 1e9
    model = client.create("m", layer=layer)
    model.feed(x, y - offset, weight)
    if layer:
        model.tune()
    np.testing.assert_allclose(weights_of(model.estimate()), TRUTH, atol=0.04)
    assert model.status()["progressive_loss"] == pytest.approx(0.25, abs=0.1)


def test_many_classes(client, tmp_path):
    x, y, chance = trees(6000)
    model = client.create("m", loss="multinomial")
    model.feed(x, y)
    assert miss(model.probabilities(x), chance) < 0.04
    model.tune()
    model.estimate().save(tmp_path / "m.json")
    for predictor in (model, model.estimate(), saew.Estimate.load(tmp_path / "m.json")):
        assert miss(predictor.probabilities(x), chance) < 0.015
        assert np.mean(predictor.predict(x) == SPECIES[chance.argmax(1)]) > 0.95
    assert (model.status()["features"], model.status()["class_count"]) == (4, 4)


def test_a_late_class_is_learned_and_numbers_stay_numbers(client):
    x, y, chance = trees(12_000)
    y = 10 * SPECIES.searchsorted(y)
    model = client.create("m", loss="multinomial", max_nonzero=2)
    model.feed(x[:1000][y[:1000] < 30], y[:1000][y[:1000] < 30])
    model.tune()
    assert sorted(model.estimate().classes) == [0, 10, 20]
    model.feed(x, y)
    assert model.probabilities(x)[30].mean() == pytest.approx(chance[:, 3].mean(), abs=0.05)
    model.tune()
    assert np.mean(model.predict(x) == 10 * chance.argmax(1)) > 0.9
    assert max(len(own.weights) for own in model.estimate().classes.values()) == 2


@pytest.mark.parametrize("how", ["fit", "sorted", "feed", "gradients"])
def test_many_classes_from_files(run, export, how):
    x, y, chance = trees(12_000)
    frame = x.assign(y=y).sort_values("y") if how == "sorted" else x.assign(y=y)
    first, second = frame[::2], frame[1::2]
    if how in ("fit", "sorted"):
        sources = [("--export", export("fit", frame, "--loss", "multinomial"))]
    else:
        mode = ["--gradients"] * (how == "gradients")
        run("feed", "m", first, "--loss", "multinomial", *mode)
        run("feed", "m", second.assign(y=second.y.str.upper()), *mode)
        sources = [("m",), ("--export", export("get", "m"))]
        assert "4 classes" in run("get", "m").stdout
        assert run("get", "m", "--csv").stdout.startswith("feature,class,weight\n(intercept),")
    for source in sources:
        lines = run("predict", *source, x[:2000], "--json").stdout.splitlines()
        answers = pd.DataFrame(map(json.loads, lines))
        probabilities = pd.DataFrame(list(answers.probabilities))
        assert sorted(probabilities) == list(SPECIES)
        assert miss(probabilities, chance[:2000]) < (0.04 if how == "gradients" else 0.02)
        assert list(answers.prediction) == list(probabilities.idxmax(axis=1))
        assert run("predict", *source, x[:9]).stdout.split() == list(answers.prediction[:9])


def test_recovery_is_exact(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", str(tmp_path / "state"), "--refit-cpu", "0")
    x, y, offset = labelled("poisson", 600)
    with saew.Client(daemon.listen) as client:
        rates = client.create("rates", loss="poisson")
        kinds = client.create("kinds", loss="multinomial")
        for _ in range(2):
            rates.feed(x, y, offset=offset, count=1 + np.arange(600) % 3)
            kinds.feed(x, trees(600)[1])
            rates.tune(), kinds.tune()
        before = rates.estimate(), kinds.estimate()
        for end in (daemon.kill, daemon.stop):
            end()
            daemon.start()
            assert (rates.estimate(), kinds.estimate()) == before


@pytest.mark.parametrize(
    "loss, fields, words",
    [
        ("poisson", dict(y=[-1]), "0 or more"),
        ("gamma", dict(y=[0]), "above 0"),
        ("hinge", dict(y=[2]), "0/1"),
        ("squared", dict(y=[1], offset=[float("nan")]), "offset"),
        ("squared", dict(y=[1], offset=[1, 2]), "2 items"),
        ("squared", dict(y=[1], count=[1.5]), "whole number"),
        ("squared", dict(y=[0], classes=["a"]), "multinomial loss only"),
        ("multinomial", dict(y=[0.5]), "whole numbers"),
        ("multinomial", dict(y=[1], classes=["a"]), "place in classes"),
        ("multinomial", dict(y=[1], offset=[1]), "offset"),
        ("multinomial", dict(y=[1], x=dict(value=[float("inf")], columns=1)), "finite"),
        ("multinomial", dict(y=np.arange(1025.0), x=dict(value=np.ones(1025), columns=1)), "1024"),
    ],
)
def test_a_refusal_names_its_cause_and_changes_nothing(client, loss, fields, words):
    model = client.create("m", loss=loss)
    with pytest.raises(saew.Error, match=words):
        client.request("examples", model="m", **{"x": dict(value=[1], columns=1), **fields})
    assert (model.status()["step"], model.status().get("class_count", 0)) == (0, 0)


@pytest.mark.parametrize(
    "text, flags, words",
    [
        ("y,x,t\n1,2,0\n", "--loss poisson --exposure t", "line 2: the exposure is 0"),
        ("y,x,t\n1,2,1\n1,2,\n", "--offset t", "the offset is missing"),
        ('{"y":1,"x":2,"t":1}\n{"y":1,"x":2}\n', "--offset t", "line 2: the offset is missing"),
        ("y,x,t\n1,2,1\n", "--exposure t", "--loss poisson"),
        ("y,x,t\n1,2,0.5\n", "--count t", "--weight"),
        ("y,x\n-1,2\n", "--loss poisson", "line 2"),
        ("y,x\na,1\nb,2\nc,3\nd,4\n", "", "--loss multinomial"),
    ],
)
def test_a_bad_file_is_explained(run, tmp_path, text, flags, words):
    (tmp_path / "rows").write_text(text)
    assert words in run("fit", tmp_path / "rows", *flags.split(), status=1).stderr
