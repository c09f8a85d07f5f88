"""Found crosses: which are found, and that every way of predicting multiplies them alike."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest

import saew

PLANTED = {"a*size*b": ("a*size", "b"), "c*town=Oslo": ("c", "town=Oslo")}


def attempt(*words):
    return subprocess.run(["saew", *map(str, words)], capture_output=True, text=True)


def run(*words):
    done = attempt(*words)
    assert done.returncode == 0, done.stderr
    return done.stdout


def table(rows, seed=0, strength=1.0):
    """A name has the sign of a cross in it, and `b` is far from 0. Gives the true margins too."""
    random = np.random.default_rng(seed)
    x = pd.DataFrame(random.standard_normal((rows, 5)), columns=["a*size", "b", "c", "d", "e"])
    x["town"] = random.choice(["Oslo", "Bern", "Riga", "Graz", "Pisa"], rows)
    crossed = x["a*size"] * x.b + 2 * x.c * (x.town == "Oslo")
    margin = x["a*size"] - x.b + x.c + (x.town == "Bern") + strength * crossed
    return x.assign(b=x.b + 10, y=margin + 0.5 * random.standard_normal(rows)), margin


def saved(path, frame):
    frame.to_csv(path, index=False)
    return path


def fitted(tmp_path, frame, *options):
    path = tmp_path / "model.json"
    path.write_text(run("fit", saved(tmp_path / "train.csv", frame), *options, "--json"))
    return saew.Estimate.load(path)


def predictions(*words):
    return np.array(run("predict", *words).split(), float)


def test_planted_crosses_are_found_and_multiplied_everywhere(client, tmp_path):
    estimate = fitted(tmp_path, table(2000)[0], "--cross", "auto")
    assert estimate.factors == PLANTED
    later, margin = table(200, seed=1)
    later = later.drop(columns="y")
    expected = estimate.predict(later)
    assert np.mean((expected - margin) ** 2) < 0.02

    rows, daemon = saved(tmp_path / "later.csv", later), ["--daemon", client._address.endpoint]
    estimate.save(tmp_path / "again.json")
    run("create", "command", "--start", tmp_path / "model.json", *daemon)
    for answer in [
        predictions("--export", tmp_path / "model.json", rows),
        predictions("--export", tmp_path / "again.json", rows),
        predictions("command", rows, *daemon),
        client.create("python", start=estimate).predict(later),
    ]:
        assert answer == pytest.approx(expected, abs=1e-4)
    assert json.loads(run("get", "python", "--json", *daemon))["factors"] == {
        name: list(pair) for name, pair in PLANTED.items()
    }


@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson"])
def test_none_is_found_where_there_is_none(tmp_path, loss):
    frame, margin = table(1500, strength=0)
    random = np.random.default_rng(1)
    frame["y"] = {
        "squared": margin + random.standard_t(3, 1500) * (1 + frame.d.abs()),
        "logistic": (margin - 3 > random.logistic(size=1500)) + 0,
        "poisson": random.poisson(np.exp(margin / 2)),
    }[loss]
    frame["shop"] = [f"shop {k}" for k in random.integers(60, size=1500)]
    assert not fitted(tmp_path, frame, "--target", "y", "--loss", loss, "--cross", "auto").factors


@pytest.mark.parametrize("named", ["c,town", "town,c"])
def test_a_named_cross_is_not_found_again(tmp_path, named):
    estimate = fitted(tmp_path, table(2000)[0], "--cross", "auto", "--cross", named)
    assert list(estimate.factors) == ["a*size*b"]


def test_a_start_keeps_its_crosses_and_more_are_found(tmp_path):
    fitted(tmp_path, table(2000)[0], "--cross", "auto")
    start = (tmp_path / "model.json").rename(tmp_path / "start.json")
    frame, margin = table(2000, seed=1)
    frame["y"] += frame.d * frame.e
    estimate = fitted(tmp_path, frame, "--start", start, "--cross", "auto")
    assert estimate.factors == PLANTED | {"d*e": ("d", "e")}
    assert np.mean((estimate.predict(frame) - margin - frame.d * frame.e) ** 2) < 0.02


def test_a_row_that_gives_a_cross_keeps_its_own_value(client, tmp_path):
    estimate = saew.Estimate({"u*v": 2.0}, factors={"u*v": ("u", "v")})
    rows = [{"u": 3, "v": 5}, {"u": 3, "v": 5, "u*v": 1}, {"u": 3}]
    estimate.save(tmp_path / "m.json")
    (tmp_path / "rows.vw").write_text("| u:3 v:5\n| u:3 v:5 u*v:1\n| u:3\n")
    for answer in [
        estimate.predict(rows),
        client.create("m", start=estimate).predict(rows),
        predictions("--export", tmp_path / "m.json", tmp_path / "rows.vw"),
    ]:
        assert answer == pytest.approx([30, 2, 0])


def feed_product(model, seed, left, right):
    random = np.random.default_rng(seed)
    x = random.standard_normal((1000, 6))
    model.feed(x, x[:, 0] + x[:, left] * x[:, right] + 0.1 * random.standard_normal(1000))
    return x


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_crosses_follow_a_stream_exactly_across_restarts(start_daemon, client, tmp_path, end):
    daemon = start_daemon("--state-dir", tmp_path / "state", "--refit-cpu", "0")
    steady = client.create("m", cross="auto", window=1000)
    with saew.Client(daemon.listen) as other:
        other.create("m", cross="auto", window=1000)
    for seed, pair in enumerate([(1, 2), (3, 3), (1, 2)]):
        with saew.Client(daemon.listen) as other:
            for model in (steady, other.model("m")):
                x = feed_product(model, seed, *pair)
                model.tune()
        getattr(daemon, end)()
        daemon.start()
        with saew.Client(daemon.listen) as other:
            estimate = other.model("m").estimate()
            assert other.model("m").predict(x).tolist() == steady.predict(x).tolist()
        assert estimate.weights == steady.estimate().weights
        assert estimate.factors == {2**62 + 2**31 * pair[0] + pair[1]: pair}
        truth = x[:, 0] + x[:, pair[0]] * x[:, pair[1]]
        assert np.mean((estimate.predict(x) - truth) ** 2) < 0.01


def test_a_model_at_its_budget_finds_and_keeps_them(client):
    model = client.create("m", cross="auto", max_memory=2**20)
    random = np.random.default_rng(0)
    for turn in range(6):
        u, v = random.standard_normal((2, 2000))
        rows = [{"u": u[i], "v": v[i], f"id {turn} {i // 2}": 1} for i in range(2000)]
        model.feed(rows, u + u * v * (turn > 1) + 0.1 * random.standard_normal(2000))
        model.tune()
    assert model.status()["evicted"] > 0
    assert model.estimate().factors["u*v"] == ("u", "v")
    assert model.predict([{"u": 1, "v": 2}]) == pytest.approx([3], abs=0.3)


def test_a_cross_of_indices_is_readable_and_predicts(tmp_path):
    x = np.random.default_rng(0).standard_normal((500, 2))
    rows = tmp_path / "rows.svm"
    rows.write_text("".join(f"{u * v} 1:{u} 2:{v}\n" for u, v in x))
    assert "1*2" in run("fit", rows, "--cross", "auto").split()
    (tmp_path / "m.json").write_text(run("fit", rows, "--cross", "auto", "--json"))
    estimate = saew.Estimate.load(tmp_path / "m.json").zero_based()
    for answer in [estimate.predict(x), predictions("--export", tmp_path / "m.json", rows)]:
        assert answer == pytest.approx(x[:, 0] * x[:, 1], abs=0.05)
    with pytest.raises(saew.Error, match="found crosses"):
        estimate.dense(2)


def test_feed_finds_them(client, tmp_path):
    rows, daemon = saved(tmp_path / "a.csv", table(2000)[0]), ["--daemon", client._address.endpoint]
    run("feed", "m", rows, "--cross", "auto", *daemon)
    estimate = client.model("m").estimate()
    assert estimate.factors == PLANTED
    assert "crosses" not in estimate.schema


@pytest.mark.parametrize(
    "words, remedy",
    [
        (["feed", "m", "ROWS", "--gradients"], "without --gradients"),
        (["fit", "ROWS", "--no-layer"], "leave the layer on"),
        (["fit", "ROWS", "--window", "0"], "window above 0"),
        (["fit", "ROWS", "--loss", "multinomial", "--target", "town"], "--cross A,B"),
        (["tune", "lasso", "ROWS"], "--cross A,B"),
    ],
)
def test_what_cannot_search_names_the_remedy(client, tmp_path, words, remedy):
    rows = saved(tmp_path / "a.csv", table(50)[0])
    daemon = ["--daemon", client._address.endpoint] if words[0] == "feed" else []
    done = attempt(*(rows if word == "ROWS" else word for word in words), "--cross=auto", *daemon)
    assert done.returncode and remedy in done.stderr
    assert client.status()["models"] == []


def test_bad_input_is_refused(client):
    with pytest.raises(saew.Error, match="send examples"):
        client.create("m", cross="auto").learn(lambda point, x: np.ones(2), [np.ones((1, 2))])
    for listed, cause in [
        (["a*b", "a"], "three features"),
        (["x", "a", "b", "x", "a", "c"], "twice"),
        (["x", "a", "b", "y", "x", "c"], "itself a cross"),
    ]:
        with pytest.raises(saew.Error, match=cause):
            client.create("other", factors={"name": listed})
