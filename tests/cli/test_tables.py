"""A table is read one way by fit, feed, predict and exports, and doubts about it are told."""

import csv
import gzip
import io
import json

import numpy as np
import pytest
from tools import at, saew, saew_json, start, write


def table(path, header, rows):
    with open(path, "w", newline="") as file:
        csv.writer(file).writerows([header.split(",")] * bool(header) + list(rows))
    return path


def shops(rows, seed=0):
    """zone, pay and size."""
    random = np.random.default_rng(seed)
    pairs = zip(random.choice([11, 47], rows), random.uniform(20, 60, rows))
    return [(zone, size * (1 + (zone == 47)), size) for zone, size in pairs]


OPTIONS = "--target", "pay", "--categorical", "zone", "--cross", "zone,size"


def predictions(*words):
    return [float(line) for line in saew("predict", *words).stdout.split()]


def exported(tmp_path, *words):
    return "--export", write(tmp_path / "m.json", saew(*words, "--json").stdout)


@pytest.mark.parametrize("how, miss", [([], 0.02), (["--gradients"], 0.2)])
def test_later_feeds_and_predictions_follow_the_first_feed(daemon, tmp_path, how, miss):
    first = table(tmp_path / "a.csv", "zone,pay,size", shops(9000))
    saew("feed", "m", first, *OPTIONS, *how, *at(daemon))
    second = table(tmp_path / "b.csv", "Size,pay,zone", (row[::-1] for row in shops(9000, 1)))
    saew("feed", "m", second, *how, *at(daemon))
    features = daemon.ask(op="point", model="m")["name"]
    assert sorted(features) == ["size", "zone=11", "zone=11*size", "zone=47", "zone=47*size"]
    for source in (("m", *at(daemon)), exported(tmp_path, "get", "m", *at(daemon))):
        for text in ("size,zone\n,47\n", "47,40\n", "47,0,40\n"):
            found = predictions(*source, write(tmp_path / "c.csv", text))
            assert found == pytest.approx([80], miss)
        for text, cause in [("size,area\n1,47\n", 'no column "zone"'), ("1,2,3,4\n", "4 columns")]:
            path = write(tmp_path / "c.csv", text)
            assert cause in saew("predict", *source, path, status=1).stderr


@pytest.mark.parametrize("words", [
    ("--categorical", "size"), ("--text", "zone"), ("--ignore", "zone"), ("--target", "size"),
    ("--target", "other"), ("--missing", "x"),
])
def test_options_may_not_contradict_the_schema(daemon, tmp_path, words):
    path = table(tmp_path / "a.csv", "zone,pay,size,other", (row + (1,) for row in shops(50)))
    saew("feed", "m", path, *OPTIONS, "--ignore", "other", *at(daemon))
    assert "start a new model" in saew("feed", "m", path, *words, *at(daemon), status=1).stderr
    assert daemon.ask(op="status", model="m")["step"] == 50


def test_the_same_options_may_be_given_again(daemon, tmp_path):
    path = table(tmp_path / "a.csv", "zone,id,y", ((n % 3, n, "ab"[n % 2]) for n in range(50)))
    options = "--categorical zone --categorical y --ignore id --cross zone,zone".split()
    for command in ("feed", "feed", "predict"):
        saew(command, "m", path, path, *options, *at(daemon))


def test_a_first_feed_that_learns_nothing_leaves_no_schema(daemon, tmp_path):
    path = write(tmp_path / "a.csv", "a,y\nx,1\n1.5,2\n2.5,3\n")
    saew("feed", "m", path, *at(daemon), status=1)
    saew("feed", "m", path, "--categorical", "a", *at(daemon))


def test_first_feeds_at_once_agree(daemon, tmp_path):
    """Whichever comes first, both learn the same column as the label."""
    feeds = [start("saew", "feed", "m", *at(daemon), "--format", "csv") for _ in range(2)]
    for feed, header in zip(feeds, ("a,b", "b,a")):
        feed.stdin.write(header + "\n" + "1,2\n" * 100)
        feed.stdin.flush()
    for feed in feeds:
        message = feed.communicate()[1]
        assert feed.returncode == 0, message
    assert len(daemon.ask(op="point", model="m")["name"]) == 1


def test_a_lone_column_of_text_is_one_row_a_line(tmp_path):
    rows = [("win it, now", "spam"), ("see you", "ham")] * 100
    source = exported(tmp_path, "fit", table(tmp_path / "a.csv", "text,y", rows), "--text", "text")
    later = table(tmp_path / "b.csv", "text", [["WIN it"], [""], ["see you"], ["total"]])
    found = predictions(*source, later)
    assert len(found) == 4 and found[0] > 0.5 > found[2]


def test_namespaces_are_crossed(daemon, tmp_path):
    path = write(tmp_path / "a.vw", ["1 |a p q:2 |b r |c s\n"] * 3)
    assert 'no row has "d"' in saew("fit", path, "--cross", "a,d", status=1).stderr
    saew("feed", "m", path, "--cross", "a,b", "--ignore", "c", *at(daemon))
    saew("feed", "m", write(tmp_path / "b.vw", "1 |b t |a p |c u\n"), *at(daemon))
    features = daemon.ask(op="point", model="m")["name"]
    assert features == ["a^p", "a^q", "b^r", "a^p*b^r", "a^q*b^r", "b^t", "a^p*b^t"]


def test_an_export_holds_no_free_text(tmp_path):
    rows = [
        (f"call Ann on {n}", f"ann{n}@example.org", "none" if n else "Ann", "Ann is at home", n % 3)
        for n in range(60)
    ]
    path = table(tmp_path / "a.csv", "note,mail,rare,long,y", rows)
    for words in ([], ["--text", "note"]):
        assert "ann" not in json.dumps(saew_json("fit", path, *words)["layout"]).lower()


@pytest.mark.parametrize("header, cell, warning", [
    ("c,y", lambda n: f"we met {n} times", "--text"),
    ("c,y", lambda n: f"user{n}", "like ids"),
    ("shopId,y", lambda n: n % 7, "looks like ids"),
    ("c,y", lambda n: 10**8 + n * n, "looks like ids"),
    ("c,y", lambda n: n * 7 % 60, "only numbers the rows"),
    ("c,y", lambda n: ["NA", "DE", "FR"][n % 3], '"NA" in "c" is taken for a missing value'),
    ("c,y", lambda n: n % 7, "--loss logistic --positive 4"),
    ("c,y", lambda n: 0, "no feature has a weight"),
    ("red,y", lambda n: ["red", "blue"][n % 2], "--header-line 0"),
    ("2020,y", lambda n: n % 7, "--header-line 0"),
])
def test_doubts_are_told_with_their_remedy(tmp_path, header, cell, warning):
    path = table(tmp_path / "a.csv", header, ((cell(n), 2 + n % 2 * 2) for n in range(60)))
    assert warning in saew("fit", path).stderr


def test_only_an_unseen_category_is_warned_of(tmp_path):
    path = table(tmp_path / "a.csv", "zone,pay,size", [*shops(500), (5, 40, 40), (5, 41, 41)])
    assert "warning" not in saew("fit", path, *OPTIONS).stderr
    source = exported(tmp_path, "fit", path, *OPTIONS)
    assert saew("predict", *source, path, path).stderr == ""
    later = write(tmp_path / "b.csv", "zone,size\n11,1\n74,1\n")
    assert 'line 3: training never saw "74"' in saew("predict", *source, later).stderr


def test_a_schema_tells_nothing_of_a_category_that_came_once(tmp_path):
    def layout(once):
        rows = [(once if n == 7 else "ab"[n % 2], n % 2) for n in range(60)]
        return saew_json("fit", table(tmp_path / "a.csv", "illness,y", rows))["layout"]

    assert layout("measles") == layout("mumps")


def test_a_rare_category_with_a_weight_is_known_in_any_case(daemon, tmp_path):
    daemon.ask(op="create", model="m", keep=["c=Rare"], start=dict(name=["c=Rare"], value=[5]))
    rows = [*(("ab"[n % 2], n % 2) for n in range(60)), ("Rare", 5)]
    saew("feed", "m", table(tmp_path / "a.csv", "c,y", rows), *at(daemon))
    done = saew("predict", "m", write(tmp_path / "b.csv", "c\nRare\nRARE\n"), *at(daemon))
    first, second = map(float, done.stdout.split())
    assert first == second > 2 and done.stderr == ""


def test_other_encodings_and_padded_gzip_are_read(tmp_path):
    text = "größe,y\n" + "".join(f"{n % 9},{n % 9 * 2}\n" for n in range(30_000))
    clean = saew_json("fit", write(tmp_path / "a.csv", text))
    path = tmp_path / "b.csv"
    for encoding in ("utf-16", "windows-1252"):
        for data in (text.encode(encoding), gzip.compress(text.encode(encoding)) + bytes(70_000)):
            path.write_bytes(data)
            assert saew_json("fit", path, "--encoding", encoding) == clean
            assert "--encoding" in saew("fit", path, status=1).stderr
    for data, encoding, cause in [
        (b"a,y\n1,2\n\x81,3\n", "windows-1252", "line 3 is not windows-1252"),
        (text.encode("utf-16")[:-1], "utf-16", "line 30001 is not utf-16"),
        (b"", "klingon", "not known"),
    ]:
        path.write_bytes(data)
        assert cause in saew("fit", path, "--encoding", encoding, status=1).stderr


def test_odd_names_stay_whole_and_apart_from_the_intercept(daemon):
    names = ["(intercept)", "a\0b", "a\0c", 'p,"q"\nr']
    daemon.ask(op="create", model="m", start=dict(name=names, value=[1, 2, 3, 4]))
    rows = list(csv.reader(io.StringIO(saew("get", "m", "--csv", *at(daemon)).stdout)))
    assert {name: float(weight) for name, weight in rows[1:]} == {
        "(intercept)": 0, "'(intercept)": 1, **dict(zip(names[1:], (2, 3, 4)))}


def test_keep_takes_columns_in_any_case_and_names_what_it_misses(daemon, tmp_path):
    random = np.random.default_rng(0)
    lines = [f"{x:.3f},{noise:.3f},{'fm'[row >= 150]},{x + random.normal():.3f}\n"
             for row, (x, noise) in enumerate(random.standard_normal((300, 2)))]
    text = "x,Noise,sex,y\n" + "".join(lines)
    path, keep = write(tmp_path / "a.csv", text), ("--keep", "SEX", "--keep", "noise")
    piped = saew("fit", "-", *keep, "--keep", "agee", "--json", input=text)
    assert '"agee"' in piped.stderr and json.loads(piped.stdout)["rows"] == 300
    saew("feed", "m", path, *keep, *at(daemon))
    saew("feed", "m", write(tmp_path / "b.csv", "x,Noise,sex,y\n" + lines[0]), *keep, *at(daemon))
    for export in (json.loads(piped.stdout), saew_json("tune", "lasso", path, *keep),
                   saew_json("get", "m", *at(daemon))):
        assert "Noise" in export["weights"] and {"sex=f", "sex=m"} & export["weights"].keys()


def test_repeated_cells_of_csv_give_the_features_that_json_does():
    cells = ["a", "A", "ab", "NA", "x" * 15, "x" * 16, "x" * 17, "x" * 15 + "y", "é", "É"]
    names = ["y", "u", "v", "w" * 30]
    picks = np.random.default_rng(0).integers(len(cells), size=(500, 3))
    rows = [[int(pick @ [1, 2, 3]), *(cells[k] for k in pick)] for pick in picks]
    table = "".join(",".join(map(str, row)) + "\n" for row in [names, *rows])
    lines = "".join(json.dumps(dict(zip(names, row))) + "\n" for row in rows)
    first, second = (
        saew_json("fit", "-", "--target", "y", "--format", kind, "--in-order", input=text)
        for kind, text in (("csv", table), ("jsonl", lines))
    )
    assert len(first["weights"]) > 15 and first["weights"] == second["weights"]
