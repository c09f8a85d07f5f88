"""Every kind of table and vector reaches the daemon as it is, or is refused with the cause."""

import json
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse

import saew
from problems import planted

NAMES = ["a", "größe", "<c>"]
WEIGHTS = np.array([0.1, -2.0, 1 / 3])
TABLE = np.array([[1, 0, 3], [0, 0, 0], [-4, 5, 0]])


def dicts(x, keys):
    return [{key: value for key, value in zip(keys, row) if value} for row in x]


@pytest.mark.parametrize("keys, forms", [
    (range(3), [
        TABLE, TABLE.tolist(), TABLE.astype(np.float32), TABLE.astype(">f8"),
        np.asfortranarray(TABLE), np.repeat(TABLE, 2, 1)[:, ::2], sparse.csr_matrix(TABLE),
        sparse.csc_array(TABLE), sparse.coo_matrix(TABLE), sparse.lil_matrix(TABLE),
        dicts(TABLE, range(3)), dicts(TABLE, np.arange(3))]),
    (NAMES, [
        pd.DataFrame(TABLE, columns=NAMES), pd.DataFrame(TABLE, [7, 7, 1], NAMES).iloc[:, ::-1],
        pd.DataFrame(TABLE, columns=NAMES).astype("Int64"),
        pd.DataFrame(TABLE, columns=NAMES).astype(object), dicts(TABLE, NAMES)]),
])
def test_all_forms_predict_alike_here_and_on_the_daemon(client, keys, forms):
    model = client.create("m", start=dict(zip(keys, WEIGHTS)), start_intercept=0.5)
    estimate = model.estimate()
    for x in forms:
        np.testing.assert_allclose(model.predict(x), TABLE @ WEIGHTS + 0.5, 1e-12)
        np.testing.assert_allclose(estimate.predict(x), TABLE @ WEIGHTS + 0.5, 1e-12)


def test_large_indices_and_every_digit_arrive(client):
    weights = {2**32 - 1: 1.0, 2**32: 2.0, 2**53 + 1: 4.0, 2**63 - 1: 8.0}
    model = client.create("m", start=weights)
    assert model.estimate().weights == weights
    rows = [{2**53: 1}, {2**53 + 1: 1 + 2**-52}, {2**63 - 1: 1, 0: 1}]
    wide = sparse.csr_matrix(([1.0], [2**32], [0, 1]), (1, 2**33))
    for predictor in (model, model.estimate()):
        assert predictor.predict(rows).tolist() == [0, 4 + 2**-50, 8]
        assert predictor.predict(wide).tolist() == [2]


def test_vectors_of_every_form_are_the_same_gradient(client):
    points = []
    gradient = np.array([0.0, 2.0, 0.0, -1.0])
    forms = [gradient, list(gradient), {1: 2, 3: -1}, pd.Series([-1, 2], [3, 1]),
             sparse.csr_matrix(gradient), sparse.csc_matrix(gradient[:, None])]
    for number, form in enumerate(forms):
        model = client.create(f"m{number}", schedule="fixed", dimension=4, max_nonzero=2, radius=1,
                              alpha=1)
        with model.producer() as producer:
            producer.gradient(form, model.point().version, count=np.int64(3))
        assert producer.acknowledged == model.estimate().step == 3
        points.append(model.point(4).value)
    assert points[0][1] < 0 < points[0][3]
    np.testing.assert_allclose(points, [points[0]] * len(forms), atol=1e-15)


def test_a_frame_means_what_its_csv_file_means(client, tmp_path):
    random = np.random.default_rng(0)
    times = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 9000, 300), "h")
    frame = pd.DataFrame({
        "size": random.standard_normal(300),
        "town": random.choice(["Köln", "Le Mans", " Le Mans", "NA", None], 300),
        "kind": pd.Categorical(random.choice(["new", "used"], 300)),
        "sold": random.random(300) < 0.5,
        "day": times.date,
        "time": times.tz_localize("UTC").tz_convert("Etc/GMT-5"),
    })
    frame.assign(y=1).to_csv(tmp_path / "rows.csv", index=False)
    client.create("file", layer=False)
    subprocess.run(["saew", "feed", "file", tmp_path / "rows.csv", "--target", "y",
                    "--daemon", client._address.endpoint], check=True)
    model = client.create("frame", layer=False)
    model.feed(frame, np.ones(300))
    names = model.point().features
    assert sorted(names) == sorted(client.model("file").point().features)
    assert {"town=?", "sold=true", "day.month=May", "time.hour=13"} <= set(names)

    estimate = saew.Estimate(dict(zip(names, random.standard_normal(len(names)))), 0.5)
    estimate.save(tmp_path / "saved.json")
    assert saew.Estimate.load(tmp_path / "saved.json") == estimate
    printed = subprocess.check_output(
        ["saew", "predict", "--export", tmp_path / "saved.json", tmp_path / "rows.csv"])
    np.testing.assert_allclose(np.array(printed.split(), float), estimate.predict(frame), 1e-6)
    np.testing.assert_allclose(client.create("copy", start=estimate).predict(frame),
                               estimate.predict(frame), 1e-9)


@pytest.mark.parametrize("named", [False, True])
def test_large_inputs_are_split_under_the_daemons_limit(start_daemon, client, named):
    x, y, _ = planted(4000)
    x = pd.DataFrame(x).add_prefix("feature ") if named else x
    small = saew.Client(start_daemon("--max-message", "20000", "--refit-cpu", "0").listen)
    models = [each.create("m", layer=False) for each in (small, client)]
    assert [model.feed(x, y) for model in models] == [4000, 4000]
    np.testing.assert_allclose(*(model.predict(x) for model in models), atol=1e-9)
    row = {str(column) if named else column: 1.0 for column in range(3000)}
    with pytest.raises(saew.Error, match="row 0: .* above the daemon's max-message, 20000"):
        small.create("wide").feed(row, 1)


def test_bad_input_is_named_and_none_of_it_is_learned(client):
    model = client.create("m", loss="logistic")
    many, ones = np.ones((40_000, 2)), np.ones(40_000)

    def last(array, value):
        return np.append(array.ravel()[:-1], value).reshape(array.shape)

    def frame(cells):
        return pd.DataFrame({"c": cells})

    for arguments, cause in [
        ((last(many, np.nan), ones), "row 39999, feature 1 is nan"),
        ((sparse.csr_matrix(last(many, 1e31)), ones), "row 39999, feature 1 is 1e\\+31"),
        ((many, last(ones, 2)), r"y\[39999\] is 2; logistic labels"),
        ((many, last(ones, np.inf)), r"y\[39999\] is inf"),
        ((many, ones, last(ones, -1)), r"weight\[39999\] is -1"),
        ((many, ones[1:]), "39999 values for 40000 rows"),
        ((many, many), "y must have one dimension"),
        (([1, 2], [1]), "rows and columns"),
        (([[1j]], [1]), "real numbers"),
        (([["1"]], [1]), "real numbers"),
        ((np.ma.masked_equal([[1]], 1), [1]), "masked"),
        (([{"a": 1}, {2: 1}], [1, 1]), "all names, or all indices"),
        (({-1: 1}, 1), "feature -1"),
        (({2**63: 1}, 1), "feature 9223372036854775808"),
        (({1.5: 1}, 1), "feature 1.5"),
        (({"a": np.nan}, 1), "feature 'a' is nan"),
        (([{"a": 1}, {"a": "red"}], [1, 1]), 'row 1: column "a": "red" is not a number'),
        (({"a": [1, 2]}, [1, 1]), "a dict of columns"),
        (({"a": {1}, "b": "x"}, 1), "is a set"),
        ((frame([np.inf]), 1), 'row 0: column "c": "inf" is past the limit'),
        ((frame(["1.5", "oops"]), [1, 1]), 'row 1: column "c": "oops" is not a number'),
        ((frame([1.5, "oops"]), [1, 1]), 'row 1: column "c": "oops" is not a number'),
        ((frame(["01/02/2020"]), 1), "day or the month first; give set_schema's `dates`"),
        ((frame([[1], [2]]), [1, 1]), 'column "c": its type'),
        ((pd.DataFrame([[1, 2]], columns=["c", "c"]), 1), 'two columns are called "c"'),
    ]:
        with pytest.raises(saew.Error, match=cause) as refusal:
            model.feed(*arguments)
        assert refusal.value.code == "invalid" and isinstance(refusal.value, ValueError)
    assert model.feed([], []) == model.estimate().step == 0
    assert model.feed([{}, {}], [0, 1]) == 2
    assert model.feed(frame(["10.0.0.1", "4 Privet Drive", "May"]), [0, 1, 0]) == 3


def test_a_model_starts_from_anothers_estimate(client):
    old = client.create("old", loss="quantile", tau=0.9, start={"a": 2}, start_intercept=1,
                        keep=["a"]).estimate()
    new = client.create("new", start=old).estimate()
    assert (new.loss, new.tau, new.weights, new.intercept) == ("quantile", 0.9, {"a": 2}, 1)


def test_an_estimate_with_no_schema_refuses_missing_numbers():
    for cells in ([1, np.nan], pd.to_datetime(["2020-01-31", None])):
        with pytest.raises(ValueError, match='row 1: column "c": there is no value'):
            saew.Estimate({"c": 1.0}).predict(pd.DataFrame({"c": cells}))


def test_an_estimate_refuses_the_other_kind_of_feature():
    with pytest.raises(ValueError, match="are names"):
        saew.Estimate({"a": 1.0}).predict([[1.0]])
    with pytest.raises(ValueError, match="are indices"):
        saew.Estimate({0: 1.0}).predict({"a": 1.0})


def test_an_estimate_refuses_a_frame_without_its_columns():
    estimate = saew.Estimate({"size": 1.0, "a=b=c": 2.0, "day.hour=3": 4.0})
    frame = pd.DataFrame({"size": [1], "a=b": ["3 May St"], "day": [pd.Timestamp(2024, 1, 1, 3)]})
    assert estimate.predict(frame).tolist() == [5]
    for column in frame:
        with pytest.raises(ValueError, match=f'no column "{column[0]}'):
            estimate.predict(frame.drop(columns=column))


@pytest.mark.parametrize("feature, coordinates", [("7", "name"), (7, "index")])
def test_an_export_tells_a_name_of_digits_from_an_index(tmp_path, feature, coordinates):
    path = tmp_path / "model.json"
    saew.Estimate({feature: 2.0}).save(path)
    assert json.loads(path.read_text())["coordinates"] == coordinates
    assert saew.Estimate.load(path).weights == {feature: 2}


def test_exports_load_or_are_refused(tmp_path):
    path = tmp_path / "model.json"
    path.write_text(json.dumps(dict(loss="logistic", intercept=1, weights={"3": -1}, rows=9)))
    estimate = saew.Estimate.load(path)
    assert estimate.dense(5).tolist() == [0, 0, 0, -1, 0]
    assert estimate.predict([{3: 1}, {3: 1e4}, {3: -1e4}]).tolist() == [0.5, 0, 1]
    assert estimate.predict({"3": 1}).tolist() == [0.5]
    for text in ["", "[]", "a,b", '{"weights": {}}', "[" * 100_000,
                 '{"loss": "huber", "intercept": 0, "weights": {}}',
                 '{"loss": "squared", "intercept": 0, "weights": {"a": NaN}}']:
        path.write_text(text)
        with pytest.raises(ValueError, match="is not an exported model"):
            saew.Estimate.load(path)
