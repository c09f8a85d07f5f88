"""The estimators in scikit-learn's own machinery."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import saew
from problems import planted
from saew.sklearn import Classifier, Regressor

# Weights are relative. As copies, they would be in both the rows that a refit learns from and those
# that it is tuned on, and it would keep most of the noise.
WEIGHTS_ARE_NOT_COPIES = {
    f"check_sample_weight_equivalence_on_{kind}_data": "weights are relative"
    for kind in ("dense", "sparse")
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", [Regressor, Classifier])
def test_the_checks_of_scikit_learn(client, kind):
    # Those two checks came in release 1.6, with this function.
    is_recent = hasattr(estimator_checks, "estimator_checks_generator")
    expected = {"expected_failed_checks": WEIGHTS_ARE_NOT_COPIES} if is_recent else {}
    estimator_checks.check_estimator(kind(client), **expected)


def test_pipeline_cross_validation_and_search_leave_no_models(client):
    x, y, _ = planted(900)
    pipeline = make_pipeline(StandardScaler(), Regressor(client))
    assert cross_val_score(pipeline, x, y, cv=3).min() > 0.99
    search = GridSearchCV(pipeline, {"regressor__max_nonzero": [1, 3]}, cv=2, refit=False)
    assert search.fit(x, y).best_params_ == {"regressor__max_nonzero": 3}
    assert client.status()["models"] == []


def test_fit_starts_over_and_selects_features(client):
    regressor = Regressor(client)
    with pytest.raises(NotFittedError):
        regressor.predict([[1.0]])
    for seed in range(2):
        x, y, truth = planted(1000, seed=seed)
        regressor.fit(sparse.csc_matrix(x), y + 5)
        np.testing.assert_allclose(regressor.coef_, truth, atol=0.03)
        assert regressor.intercept_ == pytest.approx(5, abs=0.03)
    selector = SelectFromModel(regressor, threshold=0.1, prefit=True)
    assert np.array_equal(selector.get_support(), truth != 0)
    assert len(client.status()["models"]) == 1
    with pytest.raises(ValueError, match="features"):
        regressor.partial_fit(x[:, 1:], y)


def test_sample_weights_follow_their_rows(client):
    x, y, truth = planted(1000)
    y[:500] *= -1
    regressor = Regressor(client).fit(x, y, sample_weight=np.repeat([0, 1], 500))
    np.testing.assert_allclose(regressor.coef_, truth, atol=0.05)


def test_a_copy_predicts_alone_and_learns_on_apart(client):
    x, y, truth = planted(4000)
    original = Regressor(client)
    for batch in saew.batches(x, y, size=500):
        original.partial_fit(*batch)
    np.testing.assert_allclose(original.coef_, truth, atol=0.03)
    assert not hasattr(clone(original), "coef_")
    copy = pickle.loads(pickle.dumps(original))
    assert np.array_equal(copy.predict(x), original.predict(x))
    assert copy.partial_fit(x[:5], y[:5]).score(x, y) > 0.95
    assert sorted(model["step"] for model in client.status()["models"]) == [5, 4000]


def test_a_named_model_is_shared_by_column_name_and_never_wiped(client):
    x, y, truth = planted(1000, columns=4, nonzero=1)
    frame = pd.DataFrame(x, columns=list("abcd"))
    regressor = Regressor(client, model="prices").fit(frame, y)
    np.testing.assert_allclose(regressor.coef_, truth, atol=0.03)
    with pytest.raises(saew.Error, match="has learned already"):
        clone(regressor).fit(frame, y)
    clone(regressor).partial_fit(frame, y)
    del regressor
    estimate = client.model("prices").estimate()
    assert estimate.step == 2000
    assert max(estimate.weights, key=estimate.weights.get) == "abcd"[truth.argmax()]


def test_quantile(client):
    x, y, _ = planted(30_000, noise=1)
    regressor = Regressor(client, loss="quantile", tau=0.9).fit(x, y)
    assert np.mean(y < regressor.predict(x)) == pytest.approx(0.9, abs=0.03)


def test_classifier_with_text_labels_sorted_by_class(client):
    x, margin, _ = planted(2000)
    x, margin = x[margin.argsort()], np.sort(margin)
    y = np.where(margin > 0, "yes", "no")
    classifier = Classifier(client).fit(x, y)
    assert classifier.score(x, y) > 0.95 and classifier.coef_.shape == (1, 20)
    assert np.array_equal(classifier.predict_proba(x)[:, 1] > 0.5, classifier.predict(x) == "yes")
    with pytest.raises(ValueError, match="y holds 'maybe'"):
        classifier.partial_fit(x[:1], ["maybe"])
    with pytest.raises(ValueError, match="1 class"):
        Classifier(client).partial_fit(x[:5], y[:5])
    assert Classifier(client).partial_fit(x[:5], y[:5], ["yes", "no"]).classes_[1] == "yes"


def test_many_classes(client):
    x = planted(900)[0]
    y = np.array(["c", "10", "a"])[x[:, :3].argmax(1)]
    classifier = Classifier(client).fit(x, y)
    assert classifier.score(x, y) > 0.95 and classifier.coef_.shape == (3, 20)
    likeliest = classifier.classes_[classifier.predict_proba(x).argmax(1)]
    assert np.array_equal(likeliest, classifier.predict(x))
    assert OneVsRestClassifier(Classifier(client)).fit(x, y).score(x, y) > 0.9
    early = Classifier(client).partial_fit(x[y != "a"], y[y != "a"], ["a", "c", "10"])
    assert not early.predict_proba(x)[:, 1].any()
    assert early.partial_fit(x, y).partial_fit(x, y).score(x, y) > 0.8


def test_poisson_regression_predicts_the_mean(client):
    x = planted(3000)[0]
    mean = np.exp(1 + 0.5 * x[:, 0])
    regressor = Regressor(client, loss="poisson").fit(x, np.random.default_rng(0).poisson(mean))
    assert np.abs(regressor.predict(x) / mean - 1).mean() < 0.05
