"""saew eval, held against scikit-learn and SciPy."""

import json
import os

import numpy as np
import pytest
from tools import PATIENCE, at, saew, saew_json, start, svmlight_lines, write

metrics = pytest.importorskip("sklearn.metrics")
optimize = pytest.importorskip("scipy.optimize")
signal = pytest.importorskip("scipy.signal")
stats = pytest.importorskip("scipy.stats")

ROWS = 3000


def sigmoid(margin):
    return 1 / (1 + np.exp(-margin))


def table(path, **columns):
    rows = (",".join(map(str, row)) + "\n" for row in zip(*columns.values()))
    return write(path, [",".join(columns) + "\n", *rows])


def export(path, loss="squared", intercept=0, **fields):
    return write(path, json.dumps(dict(loss=loss, intercept=intercept, **fields)))


def evaluate(model, *words, **how):
    return saew_json("eval", "--export", model, *words, **how)


LABELS = dict(
    squared=lambda random, margin: 1e6 + random.normal(margin),
    quantile=lambda random, margin: random.normal(margin),
    logistic=lambda random, margin: random.binomial(1, sigmoid(margin)),
    hinge=lambda random, margin: 2 * random.binomial(1, sigmoid(margin)) - 1,
    poisson=lambda random, margin: random.poisson(np.exp(margin)),
    gamma=lambda random, margin: random.gamma(2, np.exp(margin) / 2),
)
LOSSES = dict(
    squared=metrics.mean_squared_error,
    quantile=lambda y, margin, **how: metrics.mean_pinball_loss(y, margin, alpha=0.8, **how),
    logistic=lambda y, margin, **how: metrics.log_loss(y, sigmoid(margin), **how),
    hinge=metrics.hinge_loss,
    poisson=lambda y, margin, **how: metrics.mean_poisson_deviance(y, np.exp(margin), **how),
    gamma=lambda y, margin, **how: metrics.mean_gamma_deviance(y, np.exp(margin), **how),
)


@pytest.mark.parametrize("extras", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
def test_the_figures_are_scikit_learns(tmp_path, loss, extras):
    """With no offsets, many margins are tied."""
    random = np.random.default_rng(0)
    x = random.normal(size=ROWS).round(1)
    o = extras * random.normal(size=ROWS) / 2
    w, n = random.exponential(size=ROWS) ** extras, random.integers(1, 4, ROWS) ** extras
    y = LABELS[loss](random, x + o - 0.3)
    base = 1e6 if loss == "squared" else 0
    model = export(tmp_path / "m.json", loss, base + 0.05, weights=dict(x=0.8), tau=0.8)
    flags = "--weight w --count n --offset o".split() if extras else []
    said = evaluate(model, table(tmp_path / "a.csv", x=x, o=o, w=w, n=n, y=y), *flags)

    margin, how = base + 0.05 + 0.8 * x + o, dict(sample_weight=w * n)
    constant = optimize.minimize_scalar(
        lambda c: LOSSES[loss](y, base + c + o, **how), bounds=(-3, 3), method="bounded"
    )
    wanted = dict(rows=n.sum(), loss=LOSSES[loss](y, margin, **how), constant_loss=constant.fun)
    mean = np.exp(margin) if loss in ("poisson", "gamma") else margin
    if loss in ("squared", "poisson", "gamma"):
        wanted["rmse"] = metrics.mean_squared_error(y, mean, **how) ** 0.5
    if loss in ("poisson", "gamma"):
        wanted.update(deviance=wanted["loss"], calibration=(w * n) @ mean / ((w * n) @ y))
    if loss in ("logistic", "hinge"):
        wanted["auc"] = metrics.roc_auc_score(y, margin, **how)
        wanted["accuracy"] = metrics.accuracy_score(y > 0, margin > 0, **how)
    if loss == "logistic":
        wanted["calibration"] = (w * n) @ sigmoid(margin) / ((w * n) @ y)
    if loss == "quantile":
        wanted["coverage"] = np.average(y <= margin, weights=w * n)
    names = "rows loss constant_loss rmse deviance calibration auc accuracy coverage".split()
    assert {name: said[name] for name in names if name in said} == pytest.approx(wanted, rel=1e-5)


def test_the_reliability_table_is_scikit_learns(tmp_path):
    calibration = pytest.importorskip("sklearn.calibration")
    random = np.random.default_rng(0)
    x = random.normal(size=1000)
    y = LABELS["logistic"](random, x)
    model = export(tmp_path / "m.json", "logistic", weights=dict(x=2))
    words = model, table(tmp_path / "a.csv", x=x, y=y)
    bins = evaluate(*words)["reliability"]
    curve = calibration.calibration_curve(y, sigmoid(2 * x), n_bins=10, strategy="quantile")
    for field, wanted in zip(("observed", "predicted"), curve):
        assert [each[field] for each in bins] == pytest.approx(wanted)
    screen = [line.split() for line in saew("eval", "--export", *words).stdout.splitlines()]
    assert screen[2] == ["loss", "auc", "accuracy", "calibration", "model"]
    assert float(screen[3][1]) == pytest.approx(metrics.roc_auc_score(y, x), abs=1e-4)
    assert float(screen[-1][1]) == pytest.approx(curve[1][-1], abs=1e-3)


def test_many_classes_and_one_that_the_model_lacks(tmp_path):
    random = np.random.default_rng(0)
    x, y = random.normal(size=500), random.choice(list("abcd"), 500, p=[0.5, 0.3, 0.19, 0.01])
    classes = dict(c=0, a=1, b=0.5)
    model = export(tmp_path / "m.json", "multinomial", classes, weights=dict(x=dict(a=-1, c=2)))
    done = saew("eval", "--export", model, table(tmp_path / "a", x=x, y=np.char.upper(y)), "--json")
    odds = np.c_[np.exp(1 - x), np.exp(0.5 + 0 * x), np.exp(2 * x), 0 * x]
    shares = np.unique(y, return_counts=True)[1] / 500
    chance = np.maximum(odds / odds.sum(axis=1, keepdims=True), np.finfo(float).eps)
    wanted = dict(
        loss=-np.log(chance[np.arange(500), np.searchsorted(list("abcd"), y)]).mean(),
        constant_loss=stats.entropy(shares),
        accuracy=metrics.accuracy_score(y, np.array(list("abcd"))[odds.argmax(axis=1)]),
        constant_accuracy=shares.max(),
        unseen_rows=sum(y == "d"),
    )
    assert {name: json.loads(done.stdout)[name] for name in wanted} == pytest.approx(wanted)
    assert 'such as "D"' in done.stderr


def test_rows_are_read_as_predict_reads_them(tmp_path):
    """The model has found a cross, its labels are words, and the rows come in two files."""
    random = np.random.default_rng(0)
    a, b, town = *random.normal(size=(2, ROWS)), random.choice(["Lyon", "Nice", "?"], ROWS)
    up = random.random(ROWS) < sigmoid(3 * a * b + (town == "Nice"))
    train = table(tmp_path / "a.csv", sold=np.where(up, "up", "down"), a=a, b=b, town=town)
    fitted = saew("fit", train, *"--target sold --positive down --cross auto --json".split()).stdout
    assert json.loads(fitted)["factors"]
    model = write(tmp_path / "m.json", fitted)
    town[:50] = "Pau"
    town = np.char.upper(town)
    files = [
        table(tmp_path / f"{word}.csv", Town=town[own], b=b[own], a=a[own], sold=[word] * ROWS)
        for word, own in (("UP", up), ("down", ~up))
    ]
    chance = np.array(saew("predict", "--export", model, *files).stdout.split(), float)
    done = saew("eval", "--export", model, *files, "--json")
    assert json.loads(done.stdout)["loss"] == pytest.approx(metrics.log_loss(np.sort(~up), chance))
    assert 'never saw "PAU"' in done.stderr


def test_each_task_is_scored_by_its_own_model(tmp_path):
    tasks = {task: dict(intercept=0, weights=dict(x=w)) for task, w in dict(a=1, b=2).items()}
    model = export(tmp_path / "m.json", task="t", tasks=tasks)
    rows = table(tmp_path / "a.csv", t="acb", x=[1, 1, 1], y=[2, 0, 5])
    assert "'c' is unknown" in saew("eval", "--export", model, rows, status=1).stderr
    assert evaluate(model, rows, "--skip-bad-rows")["loss"] == 5


@pytest.mark.parametrize("rows, slope", [(3, 1.5), (30, 1.02), (30, 3), (ROWS, 1.01), (ROWS, 1.3)])
def test_the_comparison_is_students_paired_test(tmp_path, rows, slope):
    random = np.random.default_rng(0)
    x, n = random.normal(size=rows), random.integers(1, 4, rows)
    y = random.normal(x)
    models = [export(tmp_path / f"{w}.json", weights=dict(x=w)) for w in (slope, 1)]
    words = table(tmp_path / "a.csv", x=x, n=n, w=[7] * rows, y=y), "--against-export", models[1]
    words += "--count", "n", "--weight", "w"
    said = evaluate(models[0], *words)
    losses = [np.repeat((y - w * x) ** 2, n) for w in (slope, 1)]
    test = stats.ttest_rel(*losses)
    assert said["p_value"] == pytest.approx(test.pvalue, rel=1e-6, abs=0)
    assert said["difference"] / said["standard_error"] == pytest.approx(test.statistic)
    assert [said["loss"], said["against"]["loss"]] == pytest.approx(np.mean(losses, axis=1))
    better = str(models[int(test.statistic > 0)])
    assert (said["better"], said["significant"]) == (better, test.pvalue < 0.05)
    screen = saew("eval", "--export", models[0], *words).stdout
    assert f"{better} is better" in screen
    assert ("could be chance" in screen) == (test.pvalue >= 0.05)


def test_rows_in_time_order_do_not_make_chance_significant(tmp_path):
    """The two constants are equally good, and the labels wander between them."""
    one, two = (export(tmp_path / f"{c}.json", intercept=c, weights={}) for c in (-1, 1))
    random, ours, students = np.random.default_rng(0), [], []
    for _ in range(40):
        y = signal.lfilter([1], [1, -0.95], random.normal(size=2000))
        rows = table(tmp_path / "a.csv", w=[1] * len(y), y=y)
        ours.append(evaluate(one, rows, "--against-export", two)["significant"])
        students.append(stats.ttest_1samp(y, 0).pvalue < 0.05)
    assert sum(ours) <= 5 and sum(students) >= 25
    assert "err alike" in saew("eval", "--export", one, rows, "--against-export", two).stdout
    rows = table(tmp_path / "a.csv", w=[1] * len(y), y=y + 3)
    assert evaluate(one, rows, "--against-export", two)["significant"]


@pytest.mark.parametrize("role", ["weight", "count"])
def test_an_absent_column_of_weights_is_named(tmp_path, role):
    x = np.arange(50)
    rows = table(tmp_path / "a.csv", x=x, visits=1 + x % 3, y=2 * x)
    model = write(tmp_path / "m.json", saew("fit", rows, f"--{role}", "visits", "--json").stdout)
    assert "visits" not in saew("eval", "--export", model, rows).stderr
    bare = table(tmp_path / "b.csv", x=x, y=2 * x)
    assert f'a {role} in "visits"' in saew("eval", "--export", model, bare).stderr


def test_a_difference_in_the_last_digits_is_none(tmp_path):
    one, two = (export(tmp_path / f"{c}.json", intercept=c, weights={}) for c in (1, 1 + 1e-14))
    rows = table(tmp_path / "a.csv", w=[1] * 100, y=np.arange(100) / 200)
    said = evaluate(one, rows, "--against-export", two)
    assert (said["difference"], said["better"], said["significant"]) == (0, None, False)


def test_one_heavy_row_is_no_evidence(tmp_path):
    one, two = (export(tmp_path / f"{c}.json", intercept=c, weights={}) for c in (0, 1))
    rows = table(tmp_path / "a.csv", w=[1e6] + [1] * 99, y=[0] * 100)
    said = evaluate(one, rows, "--weight", "w", "--against-export", two)
    assert (said["better"], said["significant"]) == (str(one), False)
    assert evaluate(one, rows, "--against-export", one)["better"] is None


def test_two_schemas_share_the_rows_of_a_pipe(daemon, tmp_path):
    """The models differ in their columns and their positive label, and only one minds line 2."""
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, ROWS))
    y = np.where(random.random(ROWS) < sigmoid(a + b), "yes", "no")
    rows = table(tmp_path / "a.csv", a=a, b=b, y=y)
    saew("feed", "m", rows, "--ignore", "b", "--positive", "no", *at(daemon))
    model = write(tmp_path / "m.json", saew("fit", rows, "--json").stdout)
    spoilt = rows.read_text().replace("\n", "\n1,word,no\n", 1)
    words = "eval", "m", "--against-export", model, *at(daemon)
    assert f"for {model}: standard input: line 2" in saew(*words, input=spoilt, status=1).stderr
    said = saew_json(*words, "--skip-bad-rows", input=spoilt)
    assert (said["rows"], said["better"], said["significant"]) == (ROWS, str(model), True)
    assert said["loss"] == saew_json("eval", "m", rows, *at(daemon))["loss"]
    assert said["against"]["auc"] == evaluate(model, rows)["auc"]
    assert evaluate(model, rows, "--against", "m", *at(daemon))["difference"] == -said["difference"]


def test_a_live_model_is_scored_as_it_was_at_the_start(daemon, tmp_path):
    lines = svmlight_lines(300)
    daemon.ask(op="create", model="m", start=[0, 1])
    before = saew_json("eval", "m", *at(daemon), input="".join(lines))
    os.mkfifo(tmp_path / "pipe")
    running = start("saew", "eval", "m", tmp_path / "pipe", "--json", *at(daemon))
    with open(tmp_path / "pipe", "w") as pipe:
        saew("feed", "m", *at(daemon), input="".join(lines))
        pipe.writelines(lines)
    assert json.loads(running.communicate(timeout=PATIENCE)[0]) == before
    assert saew_json("eval", "m", *at(daemon), input="".join(lines))["loss"] < before["loss"] / 10


def test_a_link_chooses_the_loss(tmp_path):
    model = export(tmp_path / "m.json", link="log", intercept=1, weights={})
    for words, loss in (([], "poisson"), (["--loss", "gamma"], "gamma")):
        said = evaluate(model, *words, input="2 1:1\n")
        assert said["loss"] == pytest.approx(LOSSES[loss]([2], [1]))


@pytest.mark.parametrize("loss, label", [("logistic", 0), ("logistic", 1), ("poisson", 0)])
def test_labels_that_are_all_the_same(tmp_path, loss, label):
    model = export(tmp_path / "m.json", loss, weights={"1": 1})
    said = evaluate(model, input=f"{label} 1:1\n{label} 1:2\n")
    assert (said["constant_loss"], said.get("auc")) == (0, None) and said["loss"] > 0


@pytest.mark.parametrize(
    "rows, other, words, cause",
    [
        ("", {}, [], "no labelled row"),
        ("x,y\n1,\n", {}, [], "no labelled row"),
        ("z,y\n1,2\n", {}, [], '"x"'),
        ("1 1:1\n", {}, [], "by name"),
        ("x,y\n1,2\n", {}, ["--loss", "poisson"], "another link"),
        ("x,y\n1,2\n", dict(loss="quantile"), [], "--loss"),
        ("x,y\n1,2\n", dict(loss="quantile", tau=0.9), ["--loss", "quantile"], "--tau"),
        ("x,z,y\n1,3,2\n", dict(layout=dict(target="z")), [], "line 2: the two models read"),
        ("x,y\n1,2\n", dict(intercept=1e300), [], "too large"),
    ],
)
def test_what_cannot_be_scored(tmp_path, rows, other, words, cause):
    model = export(tmp_path / "m.json", weights=dict(x=1))
    if other:
        words = [*words, "--against-export", export(tmp_path / "b.json", weights={}, **other)]
    assert cause in saew("eval", "--export", model, *words, input=rows, status=1).stderr
