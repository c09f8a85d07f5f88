"""Intervals and importance, in exports and in the tables of get, fit and watch."""

import math
import re

import numpy as np
import pytest
from tools import Terminal, at, saew, saew_json, write

ROW = re.compile(r"^ *(\S+) +(\S+) to (\S+) +([\d.]+)%  (?:[-+]+ +)?(\S+?)(?:\x1b\[K)?\r?$", re.M)


@pytest.fixture
def houses(tmp_path):
    """The smaller weight matters more."""
    random = np.random.default_rng(0)
    area, lift = random.normal(0, 5000, 3000), random.normal(0, 1, 3000)
    price = 0.002 * area - 3 * lift + random.normal(0, 1, 3000)
    rows = (f"{a:.1f},{b:.3f},{y:.3f}\n" for a, b, y in zip(area, lift, price))
    return write(tmp_path / "houses.csv", ["area,lift,price\n", *rows])


def check_table(table, export):
    rows = ROW.findall(table)
    assert [row[-1] for row in rows] == ["area", "lift"], table
    for weight, low, high, share, name in rows:
        ends = export["intervals"][name]
        assert float(weight) == pytest.approx(export["weights"][name], rel=1e-5)
        digit = 10 ** (math.floor(math.log10(ends[1] - ends[0])) - 1)
        assert 0 <= ends[0] - float(low) < digit and 0 <= float(high) - ends[1] < digit
        assert float(share) == pytest.approx(100 * export["importance"][name], abs=0.051)


def test_every_table_has_the_most_important_first(daemon, houses):
    fit = "fit", houses, "--window", 0
    check_table(saew(*fit, "--detail").stdout, saew_json(*fit))
    saew("feed", "m", houses, "--window", 0, *at(daemon))
    export = saew_json("get", "m", *at(daemon))
    check_table(saew("get", "m", "--detail", *at(daemon)).stdout, export)
    with Terminal("get", "m", *at(daemon)) as terminal:
        terminal.expect("lift\r\n")
        check_table(terminal.seen.decode(), export)
    with Terminal("watch", *at(daemon)) as terminal:
        terminal.expect("lift\x1b[K")
        check_table(terminal.seen.decode().split("\x1b[H")[-1], export)


def test_a_pipe_gets_two_columns_and_the_largest_first(daemon, houses):
    saew("feed", "m", houses, "--window", 0, *at(daemon))
    for words in (("get", "m", *at(daemon)), ("fit", houses, "--window", 0)):
        weights = saew_json(*words)["weights"]
        rows = [f"{weights[name]:13.6g}  {name}" for name in ("lift", "area")]
        assert saew(*words).stdout.splitlines()[3:] == ["       weight  feature", *rows]


def test_an_export_of_many_classes_has_the_detail_of_each(daemon, tmp_path):
    x = np.random.default_rng(0).standard_normal((1500, 3))
    rows = (f"{row[0]:.3f},{row[1]:.3f},{'abc'[row.argmax()]}\n" for row in x)
    path = write(tmp_path / "a.csv", ["u,v,kind\n", *rows])
    saew("feed", "m", path, "--loss", "multinomial", "--window", 0, *at(daemon))
    export = saew_json("get", "m", *at(daemon))
    sent = daemon.ask(op="estimate", model="m", detail=True)
    classes = np.repeat(sent["classes"], sent["sizes"])
    assert len(set(classes)) > 1
    for place, (name, own) in enumerate(zip(sent["name"], classes)):
        ends = [sent["low"][place], sent["high"][place]]
        assert export["intervals"][name][own] == [e if math.isfinite(e) else None for e in ends]
        assert export["importance"][name][own] == sent["importance"][place]
    first = np.argmax(sent["importance"])
    table = saew("get", "m", "--detail", *at(daemon)).stdout.splitlines()
    assert table[4].endswith(f"  {classes[first]}: {sent['name'][first]}")


def test_an_unknown_interval_is_null(daemon):
    daemon.ask(op="create", model="m", start=[2])
    assert saew_json("get", "m", *at(daemon))["intervals"] == {"0": [None, None]}
    assert "unknown" in saew("get", "m", "--detail", *at(daemon)).stdout


@pytest.mark.parametrize("columns", [40, 80])
def test_long_names_are_drawn_whole_and_within_the_screen(daemon, columns):
    names = [f"customer_billing_address_country_of_residence={town}" for town in ("Ys", "東京" * 9)]
    daemon.ask(op="create", model="m", start=dict(name=names, value=[2, 1]))
    with Terminal("watch", *at(daemon), columns=columns) as terminal:
        terminal.expect("Ctrl-C")
    table = terminal.seen.decode().split("importance")[1].split("Ctrl-C")[0]
    lines = table.replace("\x1b[K", "").split("\r\n")
    assert all(len(line) + len(re.findall("[東京]", line)) <= columns + 1 for line in lines)
    assert all(name in "".join("".join(lines).split()) for name in names)


def test_watch_asks_no_other_daemon_than_the_one_it_hears(start_daemon, monkeypatch):
    heard, other = start_daemon(), start_daemon()
    for daemon, name in ((heard, "heard"), (other, "other")):
        daemon.ask(op="create", model="m", start=dict(name=[name], value=[2]))
    monkeypatch.setenv("SAEW_DAEMON", other.listen)
    with Terminal("watch", "--publish", heard.publish) as terminal:
        terminal.expect("heard")
    assert b"other" not in terminal.seen
