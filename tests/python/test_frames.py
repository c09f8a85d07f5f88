"""Frames of any library, and records, are read by their names and as the command reads a file."""

import io
import json
import pickle
import warnings
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

import saew
from saew.sklearn import Classifier, Regressor

PARIS = ZoneInfo("Europe/Paris")


@pytest.fixture(params=["pandas", "pyarrow", "polars"])
def frame_of(request):
    """A function from a dict of lists to that library's frame."""
    library = pytest.importorskip(request.param)
    return library.table if request.param == "pyarrow" else library.DataFrame


def shops(rows):
    random = np.random.default_rng(rows)
    size, age = random.uniform(20, 60, (2, rows))
    town = random.choice(["Lyon", "Saint-Rémy-de-Provence"], rows)
    columns = dict(size=size.tolist(), age=age.tolist(), town=town.tolist())
    return columns, 2 * size - age + 30 * (town == "Lyon")


def swapped(columns):
    return dict(reversed(columns.items()))


def test_columns_go_by_their_names(client, frame_of):
    (columns, y), model = shops(500), client.create("m")
    model.feed(frame_of(columns), y)
    for predictor in (model, model.estimate()):
        np.testing.assert_allclose(predictor.predict(frame_of(swapped(columns))[7:]), y[7:], atol=1)
    del columns["age"]
    with pytest.raises(ValueError, match='no column "age"'):
        model.estimate().predict(frame_of(columns))


def test_the_name_of_the_labels_is_shown_and_picks_no_column(client, run):
    (columns, y), model = shops(500), client.create("m")
    frame = pd.DataFrame(columns)
    model.feed(frame, pd.Series(y, name="size"))
    model.feed(frame, pd.Series(y, name="another"))
    assert json.loads(run("status", "m", "--json").stdout)["target"] == "size"
    assert json.loads(run("eval", "m", frame.assign(sold=y), "--json").stdout)["rmse"] < 1
    np.testing.assert_allclose(model.estimate().predict(frame), y, atol=1)


@pytest.mark.parametrize("cell, text", [
    (-3, "-3"),
    (0.1, "0.1"),
    (Decimal("-12.25"), "-12.25"),
    (True, "TRUE"),
    ("a long text, past a view's twelve bytes", None),
    (date(1969, 12, 31), "31 Dec 1969"),
    (datetime(1969, 7, 20, 20, 17, 40, 500000), None),
    (datetime(2024, 7, 1, 0, 30, tzinfo=PARIS), "2024-07-01 00:30+02:00"),
    (datetime(2024, 1, 1, 5, tzinfo=timezone.utc), "2024-01-01T05:00Z"),
    (time(13, 30), "1:30 PM"),
    (timedelta(days=-1, hours=6, milliseconds=5), "-1 days +06:00:00.005"),
])
def test_each_type_reads_as_its_text_in_a_file(client, run, export, frame_of, cell, text):
    file = pd.DataFrame(dict(c=[text or str(cell)] * 12 + [None], k=1, y=1))
    run("feed", "file", file, "--no-layer")
    model = client.create("frame", layer=False)
    frame = frame_of(dict(c=[cell] * 12 + [None], k=[1] * 13))
    model.feed(frame, np.ones(13))
    names = client.model("file").point().features
    assert sorted(model.point().features) == sorted(names)
    path, weights = export("get", "file"), {name: 1 + place for place, name in enumerate(names)}
    estimate = saew.Estimate(weights, schema=saew.Estimate.load(path).schema)
    estimate.save(path)
    printed = np.loadtxt(io.StringIO(run("predict", "--export", path, file).stdout))
    np.testing.assert_allclose(estimate.predict(frame), printed, 1e-12)
    records = [dict(c=cell, k=1), dict(c=None, k=1)]
    np.testing.assert_allclose(estimate.predict(records), printed[-2:], 1e-12)


def test_arrow_batches_and_dictionaries(client):
    arrow = pytest.importorskip("pyarrow")
    codes = [arrow.array(part).dictionary_encode() for part in ([11, 47], [47], [11, None])]
    table = arrow.table(dict(zone=arrow.chunked_array(codes), tags=[["a"]] * 5))
    model = client.create("m", start={"zone=47": 1, "zone=?": 2})
    model.set_schema(table.to_reader(), ignore=["tags"])
    assert model.estimate().predict(table).tolist() == [0, 1, 1, 0, 2]


def test_a_first_feed_may_be_records(client):
    (columns, y), model = shops(500), client.create("m")
    records = pd.DataFrame(columns).to_dict("records")
    model.feed(records, y)
    estimate = model.estimate()
    assert estimate.predict(swapped(records[0])) == pytest.approx(y[0], abs=1)
    (added,) = estimate.explain(records[0])
    assert added["size"] == estimate.weights["size"] * records[0]["size"]
    assert sum(added.values()) + estimate.intercept == pytest.approx(estimate.predict(records[0]))
    assert pickle.loads(pickle.dumps(estimate)) == estimate


def test_numbers_among_words_do_not_depend_on_the_decimal_mark():
    schema = dict(decimal="comma", columns=[dict(name="c", type="number", fill=7)])
    frame = pd.DataFrame(dict(c=[1.234, "1.234", "NA", True]))
    assert saew.Estimate({"c": 1}, schema=schema).predict(frame).tolist() == [1.234, 1234, 7, 1]


def test_edited_weights_are_used():
    estimate = saew.Estimate({"a": 1.0})
    assert estimate.predict({"a": 1}) == 1
    estimate.weights["a"] = 2.0
    assert estimate.predict({"a": 1}) == 2


def test_estimators_take_frames_with_categories(client, frame_of):
    columns, y = shops(600)
    regressor = Regressor(client).fit(frame_of(columns), y)
    assert dict(zip(regressor.features_, regressor.coef_))["size"] == pytest.approx(2, 0.01)
    copy = pickle.loads(pickle.dumps(regressor)).partial_fit(frame_of(swapped(columns)), y)
    for fitted in (regressor, copy):
        np.testing.assert_allclose(fitted.predict(frame_of(swapped(columns))), y, atol=2)
    for edges in ([55], [40, 70]):
        labels = np.digitize(y, edges)
        classifier = Classifier(client).fit(frame_of(columns), labels)
        assert classifier.score(frame_of(swapped(columns)), labels) > 0.9
    del columns["town"]
    numbers = Regressor(client).fit(frame_of(columns), np.multiply(columns["age"], 3))
    np.testing.assert_allclose(numbers.coef_, [0, 3], atol=0.01)
    ages = numbers.predict(frame_of(swapped(columns))) / 3
    np.testing.assert_allclose(ages, columns["age"], 0.01)


@pytest.mark.parametrize("class_weight, share", [("balanced", 0.5), ({"no": 1, "yes": 3}, 0.25)])
def test_class_weight(client, class_weight, share):
    x, y = np.random.default_rng(0).standard_normal((3000, 2)), (["no"] * 9 + ["yes"]) * 300
    classifier = Classifier(client, class_weight=class_weight).fit(x, y)
    assert classifier.predict_proba(x)[:, 1].mean() == pytest.approx(share, abs=0.03)


def test_class_weight_may_name_a_class_that_the_rows_lack(client):
    x, y = np.zeros((400, 1)), [0, 1] * 200
    classifier = Classifier(client, class_weight={0: 1, 1: 3, 2: 9}).fit(x, y)
    assert classifier.predict_proba(x)[0, 1] == pytest.approx(0.75, abs=0.03)
    with pytest.raises(ValueError, match="the classes are"):
        Classifier(client, class_weight={"1": 3}).fit(x, y)


def test_a_classifier_pickled_with_no_class_weight_has_none():
    classifier = Classifier()
    del vars(classifier)["class_weight"]
    assert pickle.loads(pickle.dumps(classifier)).get_params()["class_weight"] is None


@pytest.mark.parametrize("column, name", [
    (pd.cut([1, 7], [0, 5, 10]), "(5, 10]"),
    (pd.Categorical(pd.period_range("2024-01", periods=2, freq="M")), "2024-02"),
    (pd.Series([(1, 2), (3, 4)], dtype="category"), "(3, 4)"),
])
def test_any_category_is_named_as_it_prints(client, column, name):
    model, frame = client.create("m", start={f"c={name}": 1}), pd.DataFrame(dict(c=column))
    model.set_schema(frame)
    assert model.estimate().predict(frame).tolist() == [0, 1]


def test_rows_with_no_columns_lack_those_of_training():
    schema = dict(columns=[dict(name="c", type="number", required=True)])
    estimate = saew.Estimate({"c": 1}, schema=schema)
    for rows in ([{}], pd.DataFrame(index=[0])):
        with pytest.raises(saew.Error, match='no column "c"'):
            estimate.predict(rows)


def test_a_series_is_not_a_frame(client):
    with pytest.raises(saew.Error, match="shape"):
        saew.Estimate({0: 1}).predict(pd.Series([1.0, 2.0]))
    with pytest.raises(ValueError, match="2.?(D|-dimensional)"):
        Regressor(client).fit(pd.Series([1.0, 2.0]), [1, 2])


def test_the_index_that_arrow_stores_is_no_feature(client, frame_of):
    x = np.random.default_rng(0).standard_normal(300)
    columns = dict(a=x.tolist(), __index_level_0__=list(range(300)))
    model = client.create("m")
    model.feed(frame_of(columns), x + np.arange(300) / 300)
    assert list(model.estimate().weights) == ["a"]
    assert len(model.estimate().predict(frame_of(dict(a=[1.0])))) == 1


def test_estimators_read_an_arrow_table_as_its_pandas_frame(client):
    arrow = pytest.importorskip("pyarrow")
    indexed = arrow.table(pd.DataFrame(dict(a=[1.0, 2.0, 4.0]), index=[7, 0, 3]))
    assert Regressor(client).fit(indexed, [1, 2, 4]).feature_names_in_.tolist() == ["a"]
    table = arrow.table(dict(zone=arrow.array([1, 2, 3] * 100).dictionary_encode()))
    assert Regressor(client).fit(table, [0, 5, 0] * 100).score(table, [0, 5, 0] * 100) > 0.99


def test_a_misspelled_key_is_warned_of_every_time(recwarn):
    estimate = saew.Estimate({"c": 1}, schema=dict(columns=[dict(name="c", type="number")]))
    for record in [dict(c=1, k=2), dict(c=1, k=None), dict(c=1), dict(c=1, k=["a"])]:
        warnings.simplefilter("always")
        recwarn.clear()
        estimate.predict([record])
        assert ['"k"' in str(one.message) for one in recwarn] == [True] * ("k" in record)
