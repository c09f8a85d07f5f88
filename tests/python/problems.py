"""Seeded problems with a known sparse truth."""

import numpy as np


def planted(rows, columns=20, nonzero=3, noise=0.1, seed=0):
    random = np.random.default_rng(seed)
    truth = np.zeros(columns)
    truth[random.choice(columns, nonzero, replace=False)] = random.uniform(0.5, 2, nonzero)
    x = random.standard_normal((rows, columns))
    return x, x @ truth + noise * random.standard_normal(rows), truth


def squared(w, batch):
    x, y = batch
    return 2 * (x @ w - y) @ x
