"""Markdown tables, and their places in a page of the docs."""

import re

import numpy as np

MISSING = "–"


def figure(value):
    """Three significant digits."""
    if value is None:
        return MISSING
    if 0 < abs(value) < 1e-3 or abs(value) >= 1e9:
        return f"{value:.2e}"
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{value:#.3g}"


def ratio(value, other):
    return MISSING if value is None or other is None else figure(value / other)


def with_ratio(value, other):
    return f"{figure(value)} ({ratio(value, other)})"


def with_nonzeros(runs):
    """The median error and non-zeros of (error, weights) pairs."""
    if not runs:
        return MISSING
    error, nonzero = np.median([(error, np.count_nonzero(weights)) for error, weights in runs], 0)
    return f"{figure(error)} ({nonzero:,.0f})"


def table(header, rows):
    lines = ["| " + " | ".join(line) + " |\n" for line in [header, *rows]]
    return "".join([lines[0], "|---|" + "--:|" * (len(header) - 1) + "\n", *lines[1:]])


def rewrite(page, name, text):
    """Replaces what stands between the section's markers."""
    place = re.compile(f"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    changed, count = place.subn(lambda found: f"{found[1]}\n{text}\n{found[2]}", page.read_text())
    if count != 1:
        raise ValueError(f"{page} has no place for {name}")
    page.write_text(changed)
