"""The same record gets the same features from the file readers and from Python."""

import io
import json
import subprocess
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import saew

FEBRUARY_FIRST = {"c": 19754, "c.month=February": 1, "c.weekday=Thursday": 1}
NUMBERS, TOWNS = ["1", "2.5", "5.5"] * 4, ["Köln", "Le Mans", "Köln", "Le Mans"]

# The column c in training, the options, a later cell, and its features. The column k is always 2.
CASES = [
    (NUMBERS, [], "", {"c": 3, "c=?": 1}),
    (NUMBERS, [], "-", {"c": 3, "c=?": 1}),
    (NUMBERS, [], "(1,234.5)", {"c": -1234.5}),
    (["1,5", "2,5"], [], "1.234,5", {"c": 1234.5}),
    (["$5", "$7"], [], "$1200", {"c": 1200}),
    (["1", "-99", "3"] * 5, ["--missing", "-99"], "-99", {"c": 2, "c=?": 1}),
    (TOWNS, [], "KO\u0308LN", {"c=Köln": 1}),
    (TOWNS, [], "le\u00a0mans\u00a0", {"c=Le Mans": 1}),
    (TOWNS, [], "N/A", {"c=?": 1}),
    (["True", "False"], [], "TRUE", {"c=true": 1}),
    (["11", "47"], ["--categorical", "c"], "47.0", {"c=47": 1}),
    (["02134", "10001"], [], "2134", {"c=02134": 1}),
    (["1", "2", "3+"] * 3, [], "2", {"c=2": 1}),
    (["2024-01-31", "2024-02-02"] * 5, [], "", {"c": 19754, "c=?": 1}),
    (["13/01/2024"], [], "01/02/2024", FEBRUARY_FIRST),
    (["2024-01-31"], [], "2024-02-01T03:00:00+03:00", FEBRUARY_FIRST | {"c.hour=3": 1}),
    (["2024-01-31"], [], "9999-12-31",
     {"c": 2932896, "c.month=December": 1, "c.weekday=Friday": 1}),
    (["a"], ["--text", "c"], "Don't, DON'T!", {"c:don't": 2, "c:don't don't": 1}),
    (["a"], ["--text", "c"], "Straße £3.50", dict.fromkeys(
        ["c:strasse", "c:£", "c:3.50", "c:strasse £", "c:£ 3.50"], 1)),
    (["a"], ["--text", "c"], "东京", {"c:东": 1, "c:京": 1, "c:东 京": 1}),
    (TOWNS, ["--cross", "C,k", "--cross", "k,c"], "Köln", {"c=Köln": 1, "c=Köln*k": 2}),
    (NUMBERS, ["--cross", "c,c"], "", {"c": 3, "c=?": 1, "c*c": 9, "c*c=?": 3, "c=?*c=?": 1}),
    (["a"], ["--text", "c", "--cross", "k,c"], "x", {"c:x": 1, "k*c:x": 2}),
]


def run(*words):
    return subprocess.check_output(["saew", *map(str, words)], text=True)


def saved(path, **columns):
    pd.DataFrame(columns).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("training, options, cell, features", CASES)
def test_a_lone_record_has_the_same_features_everywhere(
    client, tmp_path, training, options, cell, features
):
    first = saved(tmp_path / "a.csv", c=training, k=2, y=1)
    export = json.loads(run("fit", first, *options, "--json"))
    weights = {name: 1 / (3 + place) for place, name in enumerate([*features, "k"])}
    expected = sum(weights[name] * value for name, value in (features | {"k": 2}).items())
    (tmp_path / "m.json").write_text(json.dumps(export | {"weights": weights, "intercept": 0}))
    estimate = saew.Estimate.load(tmp_path / "m.json")
    model = client.create("m", start=estimate)
    later = saved(tmp_path / "b.csv", k=[2], c=[cell])
    record = {"K": 2, "c": cell}
    (tmp_path / "b.jsonl").write_text(json.dumps(record))
    endpoint = client._address.endpoint
    answers = [
        run("predict", *source, path)
        for source in (["m", "--daemon", endpoint], ["--export", tmp_path / "m.json"])
        for path in (later, tmp_path / "b.jsonl")
    ]
    for x in (pd.read_csv(later), pd.read_csv(later, dtype=str, na_filter=False), record):
        answers += [*model.predict(x), *model.estimate().predict(x)]
    np.testing.assert_allclose(np.array(answers, float), expected, 1e-12)


def shops(rows):
    random = np.random.default_rng(rows)
    x = pd.DataFrame(dict(
        size=random.uniform(20, 60, rows), zone=random.choice([11, 47], rows),
        note=random.choice(["good view", "bad road"], rows)))
    return x, x["size"] * (1 + (x.zone == 47)) + 9 * (x.note == "good view")


def test_a_schema_from_python_is_followed_by_the_command_line(client, tmp_path):
    (x, y), model = shops(3000), client.create("m")
    model.set_schema(x, categorical=["zone"], text=["note"], cross=[("size", "zone")])
    model.feed(x, y)
    daemon = "--daemon", client._address.endpoint
    run("feed", "m", saved(tmp_path / "a.csv", price=y, **x.iloc[:, ::-1]), *daemon)
    model.estimate().save(tmp_path / "m.json")
    new, truth = shops(5)
    np.testing.assert_allclose(model.predict(new), truth, 0.03)
    new.loc[0, "size"] = np.nan
    printed = run("predict", "--export", tmp_path / "m.json", saved(tmp_path / "b.csv", **new))
    estimate = saew.Estimate.load(tmp_path / "m.json")
    np.testing.assert_allclose(np.loadtxt(io.StringIO(printed)), estimate.predict(new))

    with pytest.warns(UserWarning, match='never saw "74" in "zone"'):
        model.predict(new.assign(zone=74))
    with pytest.raises(saew.Error, match='names "size", which the model reads as'):
        model.set_schema(x, categorical=["size"])
    for call in (model.predict, estimate.predict, lambda x: model.feed(x, truth)):
        renamed = new.rename(columns={"zone": "area"})
        for misnamed in (renamed, renamed.to_dict("records")):
            with pytest.raises(saew.Error, match='no column "zone"'):
                call(misnamed)


def test_labels_and_exposures_follow_the_schema(client, tmp_path):
    frame = pd.DataFrame(dict(x=[0, 1] * 200, years=[1, 2, 3, 4] * 100, sold=["no", "yes"] * 200))
    path, daemon = saved(tmp_path / "a.csv", **frame), ("--daemon", client._address.endpoint)
    run("feed", "m", path, "--positive", "no", *daemon)
    client.model("m").feed(pd.concat([frame] * 5), np.tile(frame.sold, 5))
    assert client.model("m").predict(frame[:2]).round().tolist() == [1, 0]
    run("feed", "n", path, "--target", "x", "--loss", "poisson", "--exposure", "years", *daemon)
    one, four = client.model("n").predict([{"sold": "yes", "years": years} for years in (1, 4)])
    assert four == pytest.approx(4 * one)


def test_features_given_by_name_are_crossed():
    schema = {"crosses": [["a", "b"]]}
    spaces = saew.Estimate({"a^p*b^q": 1.0}, schema=schema)
    assert spaces.predict([{"b^q": 2, "a^p": 3, "c^r": 1}, {"a^p": 1}]).tolist() == [6, 0]
    assert spaces.predict({"b^q": 2, "a^p": 3, "a^p*b^q": 6}).tolist() == [6]
    columns = [{"name": "a", "type": "category"}, {"name": "b", "type": "number"}]
    table = saew.Estimate({"a=p*b": 1.0}, schema=schema | {"columns": columns})
    assert table.predict({"a=p": 1, "b": 5}) == table.predict({"a": "p", "b": 5}) == 5


def test_a_frame_leaves_no_free_text_in_the_schema(client):
    notes = [f"please call Ann {number} today" for number in range(50)]
    model = client.create("m")
    with pytest.warns(UserWarning, match="looks like free text"):
        model.feed(pd.DataFrame(dict(note=notes, tag=["none"] * 49 + ["Ann"])), np.ones(50))
    assert "Ann" not in json.dumps(model.estimate().schema)


def test_far_dates_are_read():
    days = saew.Estimate({"c": 1.0})
    for cells, expected in [
        ([date(1500, 1, 1), datetime(9999, 12, 31, 12)], [-171664, 2932896.5]),
        (pd.to_datetime(["1677-09-22", "2262-04-11"]), [-106751, 106751]),
    ]:
        assert days.predict(pd.DataFrame({"c": cells})).tolist() == expected


def test_arrow_columns_are_read():
    arrow = pytest.importorskip("pyarrow")
    table = arrow.table(dict(
        c=arrow.array(["a", None, "b"]).dictionary_encode(), d=[date(1970, 1, 2)] * 3,
        t=[datetime(1970, 1, 1, 12)] * 3))
    estimate = saew.Estimate({"c=a": 1.0, "c=?": 2.0, "d": 10.0, "t": 1.0})
    frame = table.to_pandas(types_mapper=pd.ArrowDtype)
    assert estimate.predict(frame).tolist() == [11.5, 12.5, 10.5]


def test_indices_that_count_from_one_can_be_lowered():
    estimate, x = saew.Estimate({1: 2.0, 2: 3.0}), np.eye(2)
    with pytest.warns(UserWarning, match="zero_based"):
        estimate.predict(x)
    assert estimate.zero_based().predict(x).tolist() == [2, 3]
    with pytest.raises(ValueError, match="count from 1"):
        estimate.zero_based().zero_based()
