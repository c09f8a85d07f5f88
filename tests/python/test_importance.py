"""Intervals and importance: in an estimate, its export, its frame and its plot."""

import json
import pickle
import subprocess
from math import inf

import numpy as np
import pandas as pd
import pytest

import saew
from problems import planted, squared
from saew.sklearn import Regressor


def houses():
    """The order by weight is the reverse of that by importance."""
    z = planted(4000)[0]
    x = pd.DataFrame({"rate": z[:, 0] / 100, "area": 100 * z[:, 1], "age": z[:, 2]})
    return x, z[:, 0] + 4 * z[:, 1] - 2 * z[:, 2] + z[:, 3]


def test_the_frame_is_in_the_order_of_importance(client):
    model = client.create("m")
    model.learn(squared, saew.batches(*houses(), size=8))
    for estimate in (Regressor(client).fit(*houses()).estimate_, model.estimate()):
        frame = estimate.to_frame()
        assert list(frame.index) == ["area", "age", "rate"]
        np.testing.assert_allclose(frame.importance, np.array([4, 2, 1]) / 7, atol=0.03)
    assert ((frame.low < frame.weight) & (frame.weight < frame.high)).all()
    reply = client.request("estimate", model="m", detail=True)
    said = np.transpose([reply[field] for field in ("value", "low", "high", "importance")])
    assert np.isfinite(said).all() and np.array_equal(frame.loc[reply["name"]], said)


@pytest.mark.parametrize("loss", ["squared", "multinomial"])
@pytest.mark.parametrize("named", [True, False])
def test_exports_carry_the_detail(client, tmp_path, loss, named):
    x, y = houses()
    model = client.create("m", loss=loss)
    model.feed(x if named else x.to_numpy(), y if loss == "squared" else np.digitize(y, [-2, 2]))
    model.tune()
    estimate = model.estimate()
    frame = estimate.to_frame()
    assert len(frame) >= 3 and frame.importance.is_monotonic_decreasing
    assert frame.index.names == (["feature"] if loss == "squared" else ["class", "feature"])
    estimate.save(tmp_path / "ours.json")
    get = ["saew", "get", "m", "--json", "--daemon", client._address.endpoint]
    (tmp_path / "theirs.json").write_bytes(subprocess.check_output(get))
    for path in tmp_path.glob("*.json"):
        pd.testing.assert_frame_equal(saew.Estimate.load(path).to_frame(), frame)
    plain = model.estimate(detail=False)
    assert plain == estimate and plain.to_frame().importance.isna().all()
    with pytest.raises(saew.Error, match="no importance"):
        plain.plot()


def test_the_plot_and_an_unknown_interval(tmp_path):
    long = "customer_billing_address_country_of_the_last_order="
    estimate = saew.Estimate(
        {"$^$": 10.0, long + "FR": -2.0, "c": 1.0},
        intervals={"$^$": (-inf, inf), long + "FR": (-3.0, -1.0), "c": (0.0, 2.0)},
        importance={"$^$": 0.3, long + "FR": 0.6, "c": 0.1},
    )
    ax = estimate.plot(top=2)
    ax.figure.savefig(tmp_path / "plot.png")
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([-0.6, 0.3])
    np.testing.assert_allclose(ax.collections[0].get_segments(), [[[-0.9, 0], [-0.3, 0]]])
    assert ax.get_yticklabels()[0].get_text().endswith("=FR") and ax.yaxis_inverted()
    assert not saew.Estimate({}).plot().patches

    estimate.save(tmp_path / "m.json")
    assert json.loads((tmp_path / "m.json").read_text())["intervals"]["$^$"] == [None, None]
    assert saew.Estimate.load(tmp_path / "m.json").intervals == estimate.intervals


def test_the_plot_of_a_very_wide_and_a_tiny_interval():
    ax = saew.Estimate(
        {"wide": 1.0, "tiny": 3.00001},
        intervals={"wide": (-1e4, 1e4), "tiny": (2.99998, 3.00004)},
        importance={"wide": 0.6, "tiny": 0.4},
    ).plot()
    assert ax.get_xlim() == pytest.approx((-1.2, 1.2))
    assert ax.child_axes[0].get_yticklabels()[1].get_text() == "3.00001 (2.99998 to 3.00004)"


def test_zero_based_moves_the_detail():
    estimate = saew.Estimate({1: 2.0}, intervals={1: (1.0, 3.0)}, importance={1: 1.0})
    assert estimate.zero_based().to_frame().loc[0].tolist() == [2, 1, 3, 1]


def test_an_estimate_pickled_before_there_was_detail(tmp_path):
    old = saew.Estimate({1: 2.0})
    for name in ("link", "intervals", "importance"):
        del vars(old)[name]
    pickle.loads(pickle.dumps(old)).zero_based().save(tmp_path / "m.json")
    assert saew.Estimate.load(tmp_path / "m.json").weights == {0: 2}
