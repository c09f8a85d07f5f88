"""`saew tune`, from files to a running model."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest

NAMES = [f"x{j}" for j in range(12)]


def saew(*words, **more):
    return subprocess.run(["saew", *map(str, words)], capture_output=True, text=True, **more)


def tune(*words):
    done = saew("tune", *words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def write(path, header, rows):
    path.write_text("\n".join(",".join(map(str, row)) for row in [header, *rows]) + "\n")


def regression(seed, rows=300):
    random = np.random.default_rng(seed)
    x = random.standard_normal((rows, len(NAMES)))
    return x, 5 + 2 * x[:, 0] - x[:, 1] + 0.5 * random.standard_normal(rows)


def shops(seed, count=90, rows=9):
    """Each shop's sales depend on one of three groups of features."""
    weights = np.random.default_rng(0).standard_normal((count, 12))
    weights *= np.arange(12) % 3 == np.arange(count)[:, None] % 3
    random = np.random.default_rng(seed)
    for shop in random.permutation(np.repeat(np.arange(count), rows)):
        x = random.standard_normal(12)
        yield [f"shop {shop}", *x, x @ weights[shop] + 0.2 * random.standard_normal()]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["train", "later"], 1):
        write(Path(f"{name}.csv"), [*NAMES, "y"], np.column_stack(regression(seed)))
        write(Path(f"{name}-shops.csv"), ["shop", *NAMES, "y"], shops(seed))


def predict(fit, x):
    return x @ [fit["weights"].get(name, 0) for name in NAMES] + fit["intercept"]


@pytest.mark.parametrize("method", [["lasso"], ["lasso", "--weighted"], ["ridge"]])
def test_the_validation_loss_is_that_of_the_printed_model(method):
    fit = tune(*method, "train.csv", "--validation", "later.csv", "--target", "y")
    x, y = regression(2)
    assert fit["validation_loss"] == pytest.approx(np.mean((predict(fit, x) - y) ** 2))
    assert fit["validation_loss"] < 0.3
    assert set(fit.get("penalties", [])) == (set() if method == ["lasso"] else set(NAMES))


def test_validation_columns_may_come_in_another_order():
    table = np.column_stack(regression(2))
    write(Path("turned.csv"), [*NAMES, "y"][::-1], table[:, ::-1])
    words = ["lasso", "train.csv", "--target", "y", "--validation"]
    assert tune(*words, "turned.csv") == tune(*words, "later.csv")


@pytest.mark.parametrize("folds", [1, 4])
def test_own_splits_repeat_and_follow_the_seed(folds):
    words = ["lasso", "train.csv", "later.csv", "--target", "y", "--folds", folds]
    fit = tune(*words)
    assert (fit["rows"], fit["folds"]) == (600, folds)
    assert fit["weights"]["x0"] == pytest.approx(2, abs=0.1)
    assert fit == tune(*words) != tune(*words, "--seed", 1)


def test_a_cap_and_features_to_keep():
    fit = tune("lasso", "train.csv", "--target", "y", "--max-nonzero", 1, "--keep", "x7")
    assert set(fit["weights"]) == {"x0", "x7"}


def test_svmlight_sorted_by_label_keeps_its_indices():
    x, y = regression(1)
    rows = sorted(f"{int(v > 5)} 0:{a} 5000000000:{b} 9:{c}" for v, (a, b, c) in zip(y, x[:, :3]))
    Path("rows.svm").write_text("\n".join(rows))
    fit = tune("lasso", "rows.svm", "--loss", "logistic", "--keep", 9)
    assert fit["coordinates"] == "index" and fit["validation_loss"] < 0.3
    assert fit["weights"]["0"] > 0 > fit["weights"]["5000000000"] and "9" in fit["weights"]


def test_text_labels_mean_the_logistic_loss():
    x, y = regression(1)
    write(Path("words.csv"), ["a", "bought"], zip(x[:, 0], np.where(y > 5, "yes", "no")))
    fit = tune("ridge", "words.csv", "--target", "bought", "--validation", "words.csv")
    assert fit["loss"] == "logistic" and fit["weights"]["a"] > 1


@pytest.mark.parametrize("method", [["groups", "--steps", 2], ["tasks", "--groups", 1]])
def test_predictions_use_the_task_of_each_row(method):
    files = ["train-shops.csv", "--validation", "later-shops.csv"]
    fit = tune(*method, *files, "--task", "shop", "--target", "y")
    Path("tasks.json").write_text(json.dumps(fit))
    rows = list(shops(2))
    write(Path("loud.csv"), ["Shop", *NAMES], [[shop.upper(), *x] for shop, *x, _ in rows])
    done = saew("predict", "--export", "tasks.json", "loud.csv")
    misses = np.array(done.stdout.split(), float) - [row[-1] for row in rows]
    assert np.mean(misses**2) == pytest.approx(fit["validation_loss"]) and not done.stderr

    write(Path("new.csv"), ["shop", *NAMES, "y"], [rows[0], ["new", *range(13)], rows[1]])
    stopped = saew("predict", "--export", "tasks.json", "new.csv")
    skipped = saew("predict", "--export", "tasks.json", "new.csv", "--skip-bad-rows")
    for run, status, count in ((stopped, 1, 1), (skipped, 0, 2)):
        assert (run.returncode, run.stdout.split()) == (status, done.stdout.split()[:count])
        assert "line 3: the task 'new' is unknown" in run.stderr
    assert '"shop"' in saew("predict", "--export", "tasks.json", "train.csv").stderr
    assert "--export-task" in saew("fit", "train.csv", "--start", "tasks.json").stderr


def test_tasks_are_grouped_under_their_names_whatever_their_rows():
    odd = [["lone", *range(13)], *(["flat", *np.eye(12)[k], 7] for k in range(3))]
    write(Path("some.csv"), ["shop", *NAMES, "y"], [*shops(1, 18, 24), *odd])
    words = ["tasks", "some.csv", "--task", "shop", "--target", "y", "--groups", 4]
    fit = tune(*words)
    found = [fit["groups"][f"shop {shop}"] for shop in range(18)]
    assert found == found[:3] * 6 and set(fit["groups"].values()) == {1, 2, 3}
    for task, label in (("lone", 12), ("flat", 7)):
        assert predict(fit["tasks"][task], np.ones(12)) == pytest.approx(label)
    assert "\ngroup: tasks\n1: shop " in saew("tune", *words[:-1], 1).stdout


@pytest.mark.parametrize(
    "words",
    [
        ["lasso", "train.csv"],
        ["ridge", "train.csv"],
        ["groups", "train-shops.csv", "--task", "shop", "--export-task", "shop 4", "--steps", 5],
    ],
)
def test_a_result_starts_a_model(daemon, words):
    fit = tune(*words, "--target", "y")
    Path("start.json").write_text(json.dumps(fit))
    done = saew("create", "m", "--start", "start.json", "--daemon", daemon.listen)
    assert done.returncode == 0, done.stderr
    row = dict(indptr=[0, 12], name=NAMES, value=[1.0] * 12)
    served = daemon.ask(op="predict", model="m", x=row)["prediction"]
    assert fit["weights"] and served == pytest.approx([predict(fit, np.ones(12))])


def test_groups_are_found_and_can_be_given_back():
    words = ["groups", "train-shops.csv", "--validation", "later-shops.csv", "--target", "y"]
    found = tune(*words, "--task", "shop")
    assert [found["groups"][name] for name in NAMES] == [1, 2, 3] * 4
    misses = [predict(found["tasks"][shop], np.array(x)) - y for shop, *x, y in shops(2)]
    assert found["validation_loss"] == pytest.approx(np.mean(np.square(misses)))
    Path("found.json").write_text(json.dumps(found))
    again = saew("tune", *words, "--task", "shop", "--given-groups", "found.json")
    assert "\n2: x1, x4, x7, x10\n" in again.stdout


def test_given_groups_enter_or_leave_whole():
    given = {"x0": "near", "x5": "near", "x2": "far", "x3": "far", "x99": "far"}
    Path("groups.json").write_text(json.dumps(given))
    done = saew(
        "tune", "groups", "train.csv", "--target", "y", "--given-groups", "groups.json", "--json"
    )
    fit = json.loads(done.stdout)
    assert "such as 'x99'" in done.stderr
    assert (fit["groups"]["x5"], fit["groups"]["x1"]) == ("near", None)
    assert {"x0", "x5", "x1"} <= set(fit["weights"])
    assert ("x2" in fit["weights"]) == ("x3" in fit["weights"])


def test_the_table_prints_names_as_text():
    write(Path("odd.csv"), ["a\x1b[2J", *NAMES[1:], "y"], np.column_stack(regression(1)))
    done = saew("tune", "lasso", "odd.csv", "--target", "y")
    assert "300 rows, validated on 5 folds" in done.stdout
    assert "a\\x1b[2J" in done.stdout and "\x1b" not in done.stdout + done.stderr


def test_progress_shows_on_a_terminal_only():
    words = ["saew", "tune", "groups", "train-shops.csv", "--target", "y", "--task", "shop"]
    screen, terminal = pty.openpty()
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        with pytest.raises(OSError):
            while True:
                shown += os.read(screen, 4096)
    os.close(screen)
    assert process.returncode == 0 and b"tuning" in shown
    assert "tuning" not in saew(*words[1:], "--steps", 2).stderr


def test_noise_gets_a_warning():
    write(Path("noise.csv"), [*NAMES, "y"], np.column_stack([regression(1)[0], regression(2)[1]]))
    done = saew("tune", "lasso", "noise.csv", "--target", "y")
    assert done.returncode == 0 and "little or nothing to learn from" in done.stderr


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("elastic train.csv", 2, "lasso, ridge, groups, tasks or wavelet, not 'elastic'"),
        ("ridge train.csv --weighted", 2, "--weighted is for tune lasso only"),
        ("lasso train.csv --task x0", 2, "--task is for tune groups and tasks only"),
        ("tasks train.csv", 2, "tune tasks needs --task"),
        ("tasks train.csv --task x0 --steps 3", 2, "--steps is for tune groups only"),
        ("tasks wide.csv --task a", 1, "at most 256 features, and there are 257"),
        ("lasso train.csv --folds 0", 2, "--folds must be from 1"),
        ("lasso train.csv --folds 3 --validation later.csv", 2, "not both"),
        ("lasso train.csv --loss quantile", 2, "squared"),
        ("groups train.csv", 2, "needs --task"),
        ("groups train.csv --task x0 --loss logistic", 2, "squared loss only"),
        ("lasso train.csv --validation absent.csv", 1, "absent.csv"),
        ("lasso train.csv --keep x99", 1, "no row has the feature 'x99'"),
        ("lasso train.csv --folds 301", 1, "301 folds are too many for 300 rows"),
        ("lasso train.csv --memory 0.01", 1, "too large for memory after"),
        ("lasso train.csv --memory 0.1", 1, "too large for memory: tuning needs"),
        ("lasso same.csv", 1, "nothing to learn from: every row has the same label"),
        ("lasso flat.csv", 1, "nothing to learn from: no feature varies"),
        ("groups flat.csv --task a", 1, "nothing to learn from"),
        ("groups train-shops.csv --task shop --validation new.csv", 1, "line 2: task 'new'"),
        ("groups train-shops.csv --task shop --export-task new", 1, "no row has the task 'new'"),
        ("groups train.csv --given-groups train.csv", 1, "train.csv: line 1"),
        ("groups train.csv --given-groups list.json", 1, "must be an object"),
    ],
)
def test_refusals_name_their_cause(words, status, message):
    write(Path("same.csv"), ["a", "y"], [[k, 2] for k in range(9)])
    write(Path("flat.csv"), ["a", "b", "y"], [[1, 2, k] for k in range(9)])
    write(Path("new.csv"), ["shop", *NAMES, "y"], [["new", *range(13)]])
    write(Path("wide.csv"), ["a", *map("x{}".format, range(257)), "y"], np.tri(5, 259, 255) + 1)
    Path("list.json").write_text('[["x0", "x1"]]')
    done = saew("tune", *words.split(), "--target", "y")
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr


def test_a9a_reaches_the_batch_lasso():
    data = Path(os.environ.get("SAEW_DATA", "absent"))
    if not (data / "a9a.svm.gz").exists():
        pytest.skip("a9a is not in $SAEW_DATA")
    fit = tune(
        "lasso", data / "a9a.svm.gz", "--validation", data / "a9a.t.svm.gz", "--loss", "logistic"
    )
    assert fit["validation_loss"] < 0.3245 and len(fit["weights"]) <= 110


@pytest.mark.parametrize(("rows", "words"), [(9, "5 folds"), (10, "that tuning left aside")])
def test_the_summary_says_whether_rows_were_left_aside(rows, words):
    write(Path("few.csv"), [*NAMES, "y"], np.column_stack(regression(1, rows)))
    assert saew("tune", "ridge", "few.csv").stdout.splitlines()[0].endswith(words)
