"""With nothing set, `saew fit` is as good as a batch Lasso and a tuned online learner."""

import os

import numpy as np
import pytest
from public_data import fit, read_rows, split, standard_split

FOLDER = os.environ.get("SAEW_DATA", "")
pytestmark = pytest.mark.skipif(
    not os.path.isdir(FOLDER), reason="SAEW_DATA does not name the folder of public data sets"
)

# The most test loss, non-zeros and progressive loss. The losses are a few per cent above those of a
# cross-validated batch Lasso and of the best of 21 settings of Vowpal Wabbit, on the same split.
LIMITS = {
    "a9a": (0.3263, 110, 0.3370),
    "w8a": (0.0503, 250, 0.0659),
    "ijcnn1": (0.1975, 12, 0.2061),
    "rcv1": (0.3162, 1000, 0.3590),
    "wine": (0.6429, 11, 0.7046),
    "load": (5.45e6, 10, np.inf),
    "elec": (np.inf, 6, 0.25),
}


@pytest.mark.parametrize("name", LIMITS)
def test_defaults_match_the_tuned_peers(name):
    train, test = standard_split(FOLDER, name)
    result = fit(train)
    test_loss, nonzero, progressive_loss = LIMITS[name]
    assert test.mean_loss(result["weights"], result["intercept"]) <= test_loss
    assert np.count_nonzero(result["weights"]) <= nonzero
    assert result["progressive_loss"] <= progressive_loss
    assert result["warnings"] == []


def test_a_sorted_file_longer_than_the_window_is_fitted_with_a_warning():
    train, test = split(read_rows(FOLDER, "w8a"), seed=0, keep_order=True)
    result = fit(train, "--window", "20000")
    assert test.mean_loss(result["weights"], result["intercept"]) <= 1.1 * LIMITS["w8a"][0]
    assert "sorted by label" in result["warnings"][0]


def test_fit_is_repeatable():
    train, _ = standard_split(FOLDER, "wine")
    np.testing.assert_equal(fit(train), fit(train))
