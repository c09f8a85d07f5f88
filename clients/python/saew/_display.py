"""An estimate's weights as a frame and as a plot, most important first."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ._errors import invalid

COLUMNS = ["weight", "low", "high", "importance"]
LONGEST_LABEL = 48
FURTHEST_END = 2  # times the longest bar; an interval that goes further runs off the plot


def frame_of(rows: Iterable[tuple[Any, ...]], keys: list[str]) -> Any:
    """Each row has the `keys`, and then the COLUMNS."""
    import pandas as pd

    frame = pd.DataFrame(rows, columns=keys + COLUMNS).set_index(keys).astype(float)
    return frame.iloc[np.lexsort([-frame.weight.abs(), -frame.importance.fillna(0)])]


def _label(key: Any) -> str:
    """A long name keeps both ends, since names often differ only in the last part."""
    text = ": ".join(map(str, key)) if isinstance(key, tuple) else str(key)
    half = LONGEST_LABEL // 2
    text = text if len(text) <= LONGEST_LABEL else f"{text[:half - 1]}\u2026{text[-half:]}"
    return text.replace("$", r"\$")  # Matplotlib reads what is between two as a formula.


def _figures(weight: float, low: float, high: float) -> str:
    """With digits enough to tell the interval's ends apart."""
    if not np.isfinite(high - low):
        return f"{weight:.4g} (unknown)"
    for digits in range(3, 8):
        if abs(weight) < (high - low) * 10 ** (digits - 2):
            break
    return f"{weight:.{digits}g} ({low:.{digits}g} to {high:.{digits}g})"


def plot(frame: Any, top: int, ax: Any) -> Any:
    """Weights have units of their own, so an interval is drawn in proportion to its bar."""
    import matplotlib.pyplot as plt
    from matplotlib.ticker import PercentFormatter

    if top < 1:
        raise invalid(f"top is {top}; it must be at least 1")
    if frame.importance.isna().any():
        raise invalid("this estimate has no importance; Model.estimate() gives one that has")
    shown = frame.head(top)
    weight, low, high, importance = shown[COLUMNS].to_numpy().T
    if ax is None:
        ax = plt.subplots(figsize=(9, 1.3 + 0.3 * len(shown)), layout="constrained")[1]
    places, known = np.arange(len(shown)), np.isfinite(high - low)
    scale = np.divide(importance, np.abs(weight), out=np.zeros(len(shown)), where=weight != 0)
    ax.barh(places, weight * scale, color=np.where(weight > 0, "#8ab8dc", "#f2b279").tolist())
    ax.hlines(places[known], low[known] * scale[known], high[known] * scale[known], color="black")
    if furthest := FURTHEST_END * importance.max(initial=0):
        ax.set_xlim(*np.clip(ax.get_xlim(), -furthest, furthest))
    ax.axvline(0, color="grey", linewidth=0.8)
    ax.set_yticks(places, [_label(key) for key in shown.index])
    ax.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.set_xlabel("importance, with the sign of the weight")
    ax.set_title(f"{len(shown):,} of {len(frame):,} weights, with 95% intervals")
    right = ax.secondary_yaxis("right")
    right.set_ticks(places, list(map(_figures, weight, low, high)))
    right.tick_params(length=0)
    return ax
