"""saew fit treats a file as a set of rows, unless it is told that they are in order."""

import os

import numpy as np
import pytest
from tools import saew, saew_json, write


def curved(rows):
    """Lines sorted by their one feature. A line through any stretch of them is wrong for all."""
    random = np.random.default_rng(0)
    size = np.sort(random.lognormal(0, 0.5, rows))
    price = size**2 + 0.1 * random.standard_normal(rows)
    return [f"{y:.4f} 1:{x:.4f}\n" for x, y in zip(size, price)]


def test_any_order_gives_the_same_model_from_a_pipe_too(tmp_path):
    lines = curved(3000)
    rising = saew_json("fit", write(tmp_path / "a.svm", lines))
    assert saew_json("fit", "-", input="".join(reversed(lines))) == rising
    assert rising["warnings"] == []


def test_classes_may_come_in_any_order(tmp_path):
    x = np.random.default_rng(0).standard_normal(600)
    lines = [f"{'abc'[i // 200]},{v + i // 200:.6f}\n" for i, v in enumerate(x)]
    flags = "-", "--target", "y", "--loss", "multinomial"
    first, second = (
        saew_json("fit", *flags, input="y,x\n" + "".join(rows)) for rows in (lines, lines[::-1])
    )
    assert first["weights"]["x"] == pytest.approx(second["weights"]["x"])


def test_in_order_follows_the_later_rows(tmp_path):
    x = np.random.default_rng(0).standard_normal(12_000)
    lines = [f"{v * (1 + 2 * (i > 6000)):.3f} 1:{v:.4f}\n" for i, v in enumerate(x)]
    path = write(tmp_path / "a.svm", lines)
    assert saew_json("fit", path)["weights"]["1"] == pytest.approx(2, abs=0.1)
    assert saew_json("fit", path, "--in-order")["weights"]["1"] == pytest.approx(3, abs=0.1)


@pytest.fixture(scope="module")
def long_file(tmp_path_factory):
    """80 MB of rows, sorted by a shop whose long name is their only feature."""
    shops = np.repeat(range(8), 11_000)
    prices = shops + 0.01 * np.random.default_rng(0).standard_normal(len(shops))
    lines = (f"{price:.4f} |s {'x' * 900}{shop}\n" for shop, price in zip(shops, prices))
    return write(tmp_path_factory.mktemp("order") / "long.vw", lines)


def test_rows_that_outgrow_memory_all_come_back_mixed(long_file):
    result = saew_json("fit", long_file, "--window", 2000)
    assert (result["rows"], result["warnings"]) == (88_000, [])
    for shop in range(8):
        weight = result["weights"].get(f"s^{'x' * 900}{shop}", 0)
        assert result["intercept"] + weight == pytest.approx(shop, abs=0.05)


def test_no_room_to_shuffle_is_explained(long_file, tmp_path):
    environment = {**os.environ, "TMPDIR": str(tmp_path / "absent")}
    assert "$TMPDIR" in saew("fit", long_file, status=1, env=environment).stderr


def test_rates_with_counts_are_the_rows_that_they_stand_for():
    flags = "-", "--target", "y", "--loss", "logistic", "--count", "n"
    rates = "y,x,n\n0.25,1,400\n0.5,2,200\n0.75,3,800\n1,9,10\n"
    rows = "y,x,n\n1,1,100\n0,1,300\n1,2,100\n0,2,100\n1,3,600\n0,3,200\n1,9,10\n"
    first, second = (saew_json("fit", *flags, input=text) for text in (rates, rows))
    assert first["intervals"] == second["intervals"] and first["weights"] == second["weights"]
    assert "rates with --count" in saew("fit", *flags[:-2], input=rates, status=1).stderr


def test_no_exposure_means_no_event(tmp_path):
    flags = "-", "--target", "y", "--loss", "poisson", "--exposure", "t"
    rows = "y,t,x\n" + "0,0,1\n2,1,1\n4,2,2\n" * 20
    export = write(tmp_path / "m.json", saew("fit", *flags, "--json", input=rows).stdout)
    answers = saew("predict", "--export", export, "-", input="t,x\n0,1\n3,1\n").stdout.split()
    assert [float(answer) for answer in answers] == pytest.approx([0, 6], abs=1e-3)
    assert "exposure is 0" in saew("fit", *flags, input=rows + "1,0,1\n", status=1).stderr


@pytest.mark.parametrize("index", [7, 2**32 + 7])
def test_shuffling_keeps_every_kind_of_row_whole(index):
    rows = f"1\n3 {index}:1\n5 {index}:2\n0 cost:0.5 {index}:1 1:1\n-5 1:2\n" * 100
    result = saew_json("fit", "-", input=rows)
    assert result["weights"] == pytest.approx({"1": -3, str(index): 2}, abs=0.05)
