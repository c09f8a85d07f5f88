"""With nothing set, `saew fit` is as good as a batch Lasso and a tuned online learner."""

import os

import numpy as np
import pytest
from public_data import fit, order_flags, read_rows, split, standard_split

FOLDER = os.environ.get("SAEW_DATA", "")
pytestmark = pytest.mark.skipif(
    not os.path.isdir(FOLDER), reason="SAEW_DATA does not name the folder of public data sets"
)

# Upper limits. The losses are a few per cent above those of a cross-validated batch Lasso and of
# the best of 21 settings of Vowpal Wabbit, on the same split. Non-zeros have a limit only where
# there are many more features than matter.
LIMITS = {
    "a9a": dict(test_loss=0.3263, nonzero=110, progressive_loss=0.3370),
    "w8a": dict(test_loss=0.0503, nonzero=250, progressive_loss=0.0659),
    "ijcnn1": dict(test_loss=0.1975, progressive_loss=0.2061),
    "rcv1": dict(test_loss=0.3162, nonzero=1000, progressive_loss=0.3420),
    "wine": dict(test_loss=0.6429, progressive_loss=0.7046),
    "load": dict(test_loss=5.45e6),
    "elec": dict(progressive_loss=0.25),
}


@pytest.mark.parametrize("name", LIMITS)
def test_defaults_match_the_tuned_peers(name):
    train, test = standard_split(FOLDER, name)
    result = fit(train, *order_flags(name))
    measured = dict(
        test_loss=test.mean_loss(result["weights"], result["intercept"]),
        nonzero=np.count_nonzero(result["weights"]),
        progressive_loss=result["progressive_loss"],
    )
    for figure, limit in LIMITS[name].items():
        assert measured[figure] <= limit, figure
    assert result["warnings"] == []


def test_a_sorted_file_longer_than_the_window_is_fitted_with_a_warning():
    train, test = split(read_rows(FOLDER, "w8a"), seed=0, keep_order=True)
    result = fit(train, "--window", "20000", "--in-order")
    loss = test.mean_loss(result["weights"], result["intercept"])
    assert loss <= 1.1 * LIMITS["w8a"]["test_loss"]
    assert "sorted by label" in result["warnings"][0]


@pytest.mark.parametrize("seed", range(3))
def test_saew_alone_learns_rare_events_from_rare_features(seed):
    """A constant has a loss of 0.135, and the batch Lasso 0.048."""
    train, test = split(read_rows(FOLDER, "w8a"), seed=seed)
    result = fit(train, "--no-layer")
    assert test.mean_loss(result["weights"], result["intercept"]) <= 0.07


@pytest.mark.parametrize("seed", range(8))
def test_saew_alone_comes_through_the_first_rare_events(seed):
    train, _ = split(read_rows(FOLDER, "w8a"), seed=seed)
    assert fit(train, "--no-layer", "--in-order")["progressive_loss"] <= 0.085


def test_fit_is_repeatable():
    train, _ = standard_split(FOLDER, "wine")
    np.testing.assert_equal(fit(train), fit(train))
