"""`saew tune tasks` beside pooling all tasks, fitting each alone, and a single trace norm. A table
has the task in its first column and the label in its last."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import adjusted_rand_score
from tuners_common import print_table, tune

SEEDS = 3
TEST_ROWS = 200
RIDGES = np.logspace(-3, 4, 29)

# Tasks, groups, features, rows a task, and the dimension that a group's weights span.
SHAPES = {
    "30 tasks of 10 rows, 3 groups": (30, 3, 20, 10, 2),
    "100 tasks of 20 rows, 5 groups": (100, 5, 40, 20, 3),
    "30 tasks of 10 rows, 1 group": (30, 1, 20, 10, 2),
}


def simulated(seed, tasks, groups, columns, rows, rank, noise=0.1):
    """The true groups, and tables to train, validate and test on."""
    random = np.random.default_rng(seed)
    group = random.permutation(np.arange(tasks) % groups)
    spans = np.linalg.qr(random.standard_normal((columns, groups * rank)))[0]
    spans = spans.T.reshape(groups, rank, columns)
    truth = np.einsum("tk,tkp->tp", random.standard_normal((tasks, rank)), spans[group])
    tables = []
    for count in (rows, rows, TEST_ROWS):
        task = np.repeat(np.arange(tasks), count)
        x = random.standard_normal((len(task), columns))
        y = (x * truth[task]).sum(1) + noise * random.standard_normal(len(task))
        tables.append(np.c_[task, x, y])
    return group, tables


def school(seed, path):
    """A quarter of each school's pupils to train on, a quarter to validate on, and half to test."""
    rows = np.random.default_rng(seed).permutation(np.loadtxt(path, delimiter=",", skiprows=1))
    rows = rows[np.argsort(rows[:, 1], kind="stable")]
    table, part = np.c_[rows[:, 1:], rows[:, 0]], np.arange(len(rows)) % 4
    return None, [table[part == 0], table[part == 1], table[part > 1]]


def ridge_error(tables, pooled):
    """The test error of ridge regression on scaled features, at the best validated penalty."""
    scale = tables[0][:, 1:-1].std(0)
    errors = np.zeros((2, len(RIDGES)))
    for task in [None] if pooled else np.unique(tables[0][:, 0]):
        own = [table if pooled else table[table[:, 0] == task] for table in tables]
        own = [(rows - own[0].mean(0))[:, 1:] / [*np.where(scale, scale, 1), 1] for rows in own]
        left, values, right = np.linalg.svd(own[0][:, :-1], full_matrices=False)
        weights = (left.T @ own[0][:, -1] * values / (values**2 + RIDGES[:, None])) @ right
        errors += [((rows[:, :-1] @ weights.T - rows[:, -1:]) ** 2).sum(0) for rows in own[1:]]
    return errors[1, errors[0].argmin()] / len(tables[2])


def trace_norms(options, tables, most):
    """The test error, the groups, the weights, and the seconds."""
    train, validation, test = tables
    names = [f"x{j}" for j in range(train.shape[1] - 2)]
    flags = ["--task", "task", "--groups", most]
    fit, seconds = tune(options, "tasks", ["task", *names, "y"], train, validation, *flags)
    tasks, place = np.unique(test[:, 0].astype(int), return_inverse=True)
    models = [fit["tasks"][str(task)] for task in tasks]
    weights = np.array([[model["weights"].get(name, 0) for name in names] for model in models])
    intercepts = np.array([model["intercept"] for model in models])
    miss = (test[:, 1:-1] * weights[place]).sum(1) + intercepts[place] - test[:, -1]
    return np.mean(miss**2), np.array([fit["groups"][str(t)] for t in tasks]), weights, seconds


def draw(options, true, found, weights):
    figure, axes = plt.subplots(1, 2, figsize=(7, 3.4), layout="constrained")
    unit = weights / np.linalg.norm(weights, axis=1, keepdims=True)
    orders = {"as given": np.arange(len(found)), "by found group": np.argsort(found, kind="stable")}
    for axis, (title, order) in zip(axes, orders.items()):
        image = axis.imshow(np.abs(unit[order] @ unit[order].T), cmap="Blues", vmin=0, vmax=1)
        axis.set(title=f"tasks {title}", xlabel="true group", yticks=[])
        axis.set_xticks(range(len(order)), ["ABC"[group] for group in true[order]], fontsize=7)
    figure.colorbar(image, label="|cosine| between fitted weights", shrink=0.8)
    figure.savefig(options.pictures / "tuning-tasks.png", dpi=90)


def bench_tasks(options):
    cases = {name: [simulated(s, *shape) for s in range(SEEDS)] for name, shape in SHAPES.items()}
    if options.data:
        cases["139 schools"] = [school(s, options.data / "school.csv.gz") for s in range(SEEDS)]
    methods = ["Pooled", "Each alone", "One trace norm", "`tune tasks`"]
    table = [["Data", *methods, "Groups found", "Adjusted Rand index", "Seconds"]]
    for name, draws in cases.items():
        errors, counts, scores, times = [], [], [], []
        for true, tables in draws:
            error, found, weights, seconds = trace_norms(options, tables, 10)
            single = trace_norms(options, tables, 1)[0]
            if len(table) == 1 and not errors:
                draw(options, true, found, weights)
            errors.append([ridge_error(tables, True), ridge_error(tables, False), single, error])
            counts.append(str(len(set(found))))
            scores += [] if true is None else [adjusted_rand_score(true, found)]
            times.append(seconds)
        means = [f"{error:.4g}" for error in np.mean(errors, 0)]
        score = f"{np.mean(scores):.2f}" if scores else ""
        table.append([name, *means, ", ".join(counts), score, f"{np.median(times):.1f}"])
    print_table(*table)
