"""`saew tune wavelet`, held against PyWavelets."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pywt

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def attempt(*words):
    command = ["saew", "tune", "wavelet", *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True)


def tune(*words):
    done = attempt(*words, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def table(signals):
    return pd.DataFrame(signals).add_prefix("t")


def saved(frame, name="rows.csv"):
    frame.to_csv(name, index=False)
    return name


def wavelet(taps):
    return pywt.Wavelet(filter_bank=pywt.orthogonal_filter_bank(taps))


def needed(signals, basis, levels, error):
    bands = pywt.wavedec(signals, basis, "periodization", levels)
    dropped = np.cumsum(np.sort(np.hstack(bands) ** 2, None))
    return np.sum(dropped > error**2 * signals.var(1).sum() * signals.shape[1]) / len(signals)


def planted(name, rows=40):
    random = np.random.default_rng(0)
    sparse = random.standard_normal((rows, 64)) * (random.random((rows, 64)) < 0.1)
    signals = pywt.waverec(np.split(sparse, [8, 16, 32], 1), name, "periodization")
    return signals + 0.005 * random.standard_normal(signals.shape)


@pytest.mark.parametrize("name", ["haar", "db2", "coif1", "coif2"])
def test_a_planted_filter_is_found(name):
    truth = pywt.Wavelet(name).rec_lo
    fit = tune(saved(table(planted(name))), "--taps", len(truth), "--levels", 3)
    assert fit["filter"] == pytest.approx(truth, abs=0.01)


@pytest.mark.parametrize("length, taps, levels", [(24, 4, 1), (24, 10, 3), (64, 6, 4)])
def test_the_counts_are_those_of_pywavelets(length, taps, levels):
    train, later = np.random.default_rng(0).standard_normal((2, 30, length)).cumsum(2)
    flags = ["--taps", taps, "--levels", levels, "--error", 0.2]
    fit = tune(saved(table(train)), "--validation", saved(table(later), "later.csv"), *flags)
    basis = wavelet(fit["filter"])
    assert fit["validation_loss"] == pytest.approx(needed(later, basis, levels, 0.2), abs=1 / 30)
    assert fit["baseline_loss"] == pytest.approx(needed(later, "haar", levels, 0.2), abs=1 / 30)
    bands = pywt.wavedec(train, basis, "periodization", levels)
    kept = [pywt.threshold(band, fit["penalty"], "hard") for band in bands]
    miss = pywt.waverec(kept, basis, "periodization") - train
    assert np.sqrt(np.mean(miss**2) / train.var(1).mean()) == pytest.approx(0.2, abs=0.005)


def test_the_filter_does_not_depend_on_how_the_file_is_saved():
    signals = planted("db2").round(2)
    signals[0, :5] = signals[:, 9] = 0
    fit = tune(saved(table(signals)), "--taps", 4)
    assert (fit["length"], fit["levels"], fit["folds"]) == (64, 4, 1)
    np.savetxt("bare.csv", signals, "%.2f", ";")
    Path("lists.jsonl").write_text("\n".join(json.dumps({"x": list(row)}) for row in signals))
    dated = saved(table(signals).assign(day="2024-03-01"), "dated.csv")
    for words in (["bare.csv"], ["lists.jsonl"], [dated, "--ignore", "day"]):
        assert tune(*words, "--taps", 4) == fit
    in_other_units = tune(saved(table(signals * 1e9)), "--taps", 4)
    assert in_other_units["filter"] == pytest.approx(fit["filter"], abs=1e-4)


def test_no_error_needs_every_coefficient():
    fit = tune(saved(table(planted("db2"))), "--taps", 4, "--error", 1e-300)
    assert fit["validation_loss"] == pytest.approx(64)


def test_the_table_has_the_whole_filter():
    path = saved(table(planted("db2")))
    lines = attempt(path, "--taps", 4).stdout.splitlines()
    assert "of 64 coefficients keep the error to 10% at 4 levels" in lines[1]
    assert [*map(float, lines[-4:])] == pytest.approx(tune(path, "--taps", 4)["filter"], abs=1e-15)


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("rows.csv --taps 5", 2, "--taps must be even"),
        ("rows.csv --taps 34", 2, "from 2 to 32"),
        ("rows.csv --error 1", 2, "--error must be above 0 and below 1"),
        ("rows.csv --target t0", 2, "--target is for tune lasso, ridge, groups and tasks only"),
        ("rows.csv --levels 3", 1, "12 values, and 3 levels need a multiple of 2^3"),
        ("rows.csv --ignore t0", 1, "11 values, and each level halves them"),
        ("rows.csv --validation short.csv", 1, '"t11"'),
        ("short.csv --validation rows.csv", 1, 'this row has "t11"'),
        ("short.csv rows.csv", 1, 'this row has "t11"'),
        ("gap.csv", 1, "line 3: a signal has one number in each of 12 columns"),
        ("ragged.csv", 1, "line 10"),
        ("ragged.jsonl", 1, "line 2: the row has 2 values, and a signal has 4"),
        ("named.csv", 1, 'the column "shop" has none; leave it out with --ignore'),
        ("rows.svm", 1, "rows of numbers in CSV or JSON Lines"),
        ("flat.csv", 1, "no signal varies"),
        ("one.csv", 1, "another to validate on"),
    ],
)
def test_refusals_name_their_cause(words, status, message):
    rows = table(np.random.default_rng(0).standard_normal((8, 12)))
    Path("ragged.csv").write_text(Path(saved(rows)).read_text() + "1,2,3,4\n")
    saved(rows.iloc[:, :11], "short.csv")
    saved(rows.mask(rows == rows.t3[1]), "gap.csv")
    saved(rows.assign(shop="north"), "named.csv")
    saved(rows * 0 + 0.1, "flat.csv")
    saved(rows[:1], "one.csv")
    Path("ragged.jsonl").write_text('{"x": [1, 2, 3, 0]}\n{"x": [1, 2]}\n')
    Path("rows.svm").write_text("1 1:2 2:3\n")
    done = attempt(*words.split())
    assert (done.returncode, done.stdout) == (status, "") and message in done.stderr
