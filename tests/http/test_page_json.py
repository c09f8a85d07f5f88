"""What the daemon tells the live page."""

import numpy as np
import pytest
from web import Web


@pytest.fixture
def web(start_daemon, free_port):
    return Web(start_daemon, free_port())


def names(listing):
    return [model["name"] for model in listing["models"]]


def features(listing):
    return [weight["feature"] for weight in listing["models"][0]["weights"]]


def steps(web, model):
    return [sample[1] for sample in web.page(model=model)["models"][0]["history"]]


def test_models_come_a_few_at_a_time(web):
    web.create_many(30)
    listing = web.page(filter="M001", skip=8)
    assert listing["matching"] == 10
    assert names(listing) == ["m0018", "m0019"]
    assert len(names(web.page())) == 12
    assert names(web.page(skip=-1)) == names(web.page(model="absent")) == []


def test_the_pages_of_weights_are_the_estimate_by_importance(web):
    random = np.random.default_rng(1)
    truth = {2**62 + place: weight for place, weight in enumerate(random.uniform(1, 3, 230))}
    web.teach("m", truth, spread=random.uniform(1, 3, 230))
    estimate = web.daemon.ask(op="estimate", model="m", detail=True)
    assert len(estimate["value"]) > 200
    expected = [
        dict(feature=str(index), value=value, importance=importance, **{"class": None},
             low=low if np.isfinite(low) else None, high=high if np.isfinite(high) else None)
        for index, value, low, high, importance in zip(
            *(estimate[field] for field in ("index", "value", "low", "high", "importance")))
    ]
    expected.sort(key=lambda weight: -weight["importance"])
    for skip in (0, 1, 100, 200, len(expected) - 1, len(expected)):
        listing = web.page(model="m", skip=skip)
        assert listing["matching"] == len(expected)
        assert listing["models"][0]["weights"] == expected[skip:skip + 100]
    found = [weight["feature"] for weight in expected if "3880" in weight["feature"]]
    assert features(web.page(model="m", filter="3880")) == found != []

    card = web.page()["models"][0]
    assert card["weights"] == expected[:10]


def test_a_search_ignores_letter_case_in_any_script(web):
    web.teach("m", {"ÉTÉ": 4, "Straße": 3, "МОСКВА" * 40: 2, "ete": 1})
    for typed, found in [("été", "ÉTÉ"), ("STRASSE", "Straße"), ("москва", "МОСКВА" * 40),
                         ("e\u0301te\u0301", "ÉTÉ"), ("ETE", "ete")]:
        assert features(web.page(model="m", filter=typed)) == [found]
    assert features(web.page(model="m", filter=b"\xff")) == []


def test_weights_go_with_their_class(web):
    web.teach_classes("m", ["a", "b", "c"])
    model = web.page(model="m")["models"][0]
    assert {(weight["class"], weight["feature"]) for weight in model["weights"][:3]} == {
        ("a", "x0"), ("b", "x1"), ("c", "x2")}
    for chosen in model["classes"]:
        own = [weight for weight in model["weights"] if weight["class"] == chosen["name"]]
        assert web.page(model="m", **{"class": chosen["name"]})["models"][0]["weights"] == own
    assert web.page(model="m", **{"class": "0"})["models"][0]["weights"] == model["weights"]


def test_a_history_has_only_the_rows_that_came_to_this_model(start_daemon, free_port, tmp_path):
    web = Web(start_daemon, free_port(), "--state-dir", tmp_path / "state")
    web.teach("m", {"a": 1}, rows=100)
    web.teach("other", {"a": 1}, rows=300)
    assert steps(web, "m") == [100]
    web.daemon.ask(op="drop", model="m")
    web.daemon.ask(op="create", model="m")
    assert steps(web, "m") == []
    web.teach("m", {"a": 1}, rows=200)
    assert steps(web, "m") == [200]
    web.daemon.ask(op="copy", model="other", to="m", replace=True)
    assert steps(web, "m") == []
    web.daemon.kill()
    web.daemon.start()
    assert steps(web, "m") == steps(web, "other") == []
