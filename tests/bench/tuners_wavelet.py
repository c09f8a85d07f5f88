"""`saew tune wavelet` beside the Daubechies and symlet filters of the same length, with PyWavelets
doing the transforms."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pywt
from tuners_common import print_table, tune

TAPS = 8
ERROR = 0.1
SHOWN_ERRORS = np.geomspace(0.02, 0.4, 30)


def wavelet(taps):
    return pywt.Wavelet(filter_bank=pywt.orthogonal_filter_bank(taps))


def planted(seed, taps, rows=200, length=128):
    """A random orthogonal filter, and noisy signals with 8% of its coefficients at 3 levels."""
    random = np.random.default_rng(seed)
    angles = random.uniform(-np.pi, np.pi, taps // 2 - 1)
    last = np.pi / 4 - angles.sum()
    pairs = np.array([[np.cos(last), np.sin(last)]])
    for angle in angles:
        delayed = np.c_[np.r_[pairs[:, 0], 0], np.r_[0, pairs[:, 1]]]
        pairs = delayed @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
    sparse = random.standard_normal((rows, length)) * (random.random((rows, length)) < 0.08)
    bands = np.split(sparse, [length // 8, length // 4, length // 2], 1)
    signals = pywt.waverec(bands, wavelet(pairs.ravel()), "periodization")
    return pairs.ravel(), signals + 0.01 * random.standard_normal(signals.shape)


def real(folder):
    """Each series' name, its signals in time order, and the levels."""
    demand = pd.read_csv(folder / "elec.csv.gz").nswdemand.to_numpy()
    yield "Electricity, days", demand.reshape(-1, 48), 4
    yield "Electricity, weeks", demand[: len(demand) // 336 * 336].reshape(-1, 336), 4
    bike = pd.read_csv(folder / "bike.csv.gz")
    days = bike.assign(day=bike.weekday.diff().ne(0).cumsum()).pivot_table("cnt", "day", "hr")
    days = days.fillna(0).to_numpy()  # hours with no rentals have no row
    yield "Bike rentals, days", days, 3
    yield "Bike rentals, weeks", days[: len(days) // 7 * 7].reshape(-1, 168), 3


def needed(signals, basis, levels, error):
    """Coefficients a signal, if the largest of all signals are kept until the error is met."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that long filters wrap round short signals
        bands = pywt.wavedec(signals, basis, "periodization", levels)
    dropped = np.cumsum(np.sort(np.hstack(bands) ** 2, None))
    allowed = error**2 * signals.var(1).sum() * signals.shape[1]
    return (len(dropped) - np.searchsorted(dropped, allowed, "right")) / len(signals)


def bench_wavelet(options):
    truth, signals = planted(0, TAPS)
    cases = [("Planted", signals, 3), *(real(options.data) if options.data else [])]
    fixed = {name: name for name in (f"db{TAPS // 2}", f"sym{TAPS // 2}")}
    table = [["Signals", "Length", *fixed, "`tune wavelet`", "Seconds"]]
    figure, axes = plt.subplots(
        1, len(cases), figsize=(2.2 * len(cases), 2.8), squeeze=False, layout="constrained"
    )
    for (name, signals, levels), axis in zip(cases, axes[0]):
        train, test = np.array_split(signals, 2)
        header = [f"t{k}" for k in range(signals.shape[1])]
        flags = ["--taps", TAPS, "--levels", levels, "--error", ERROR]
        fit, seconds = tune(options, "wavelet", header, train, None, *flags)
        bases = {**fixed, "learned": wavelet(fit["filter"])}
        counts = [f"{needed(test, basis, levels, ERROR):.1f}" for basis in bases.values()]
        table.append([name, str(len(header)), *counts, f"{seconds:.1f}"])
        for label, basis in bases.items():
            axis.plot(100 * SHOWN_ERRORS, needed(test, basis, levels, SHOWN_ERRORS), label=label)
        axis.set(xlabel="error, %", ylim=0)
        axis.set_title(name, fontsize=10)
    axes[0, 0].set_ylabel("coefficients a signal")
    axes[0, 0].legend()
    figure.savefig(options.pictures / "tuning-wavelet.png", dpi=90)
    print_table(*table)
    print(f"The planted filter needs {needed(cases[0][1][100:], wavelet(truth), 3, ERROR):.1f}.")
