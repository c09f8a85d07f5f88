"""Accuracy on real and planted streams. Each function is a section of the report."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import peers
from native import TAU, Ftrl, Model
from report import figure, ratio, table, with_nonzeros
from streams import SHAPES, Planted, Shape, Zipf

RATES = [0.01, 0.03, 0.1, 0.3, 1, 3]


def ftrl_for(columns, rows):
    """The penalty that stops noise grows as the root of the rows."""
    return Ftrl(columns, RATES, np.sqrt(rows) * np.geomspace(0.25, 8, 6))


def examples_model(loss, **options):
    return Model(loss=loss, **({"tau": TAU} if loss == "quantile" else {}), **options)


def real(run):
    from real import real_table  # only this section needs pandas

    return real_table()


def planted(run):
    learners = {  # each with its number of seeds
        "gradients": (9, lambda p: Model().gradients(p.rows).weights(p.columns)),
        "examples": (3, lambda p: examples_model(p.shape.loss).examples(p.rows).weights(p.columns)),
        "ftrl": (7, lambda p: ftrl_for(p.columns, p.shape.rows).learn(p.rows).best(p.error)[0]),
        "lasso": (5, lambda p: peers.lasso(p.rows)),
        "vw": (1, lambda p: peers.vw_weights(p.rows)),
    }
    lines = []
    for name, shape in SHAPES.items():
        runs = defaultdict(list)
        for seed in run.seeds(9):
            problem = Planted(shape, seed)
            for learner, (seeds, learn) in learners.items():
                if seed in run.seeds(seeds) and (weights := learn(problem)) is not None:
                    runs[learner].append((problem.error(weights), weights))
        cells = [with_nonzeros(runs[learner]) for learner in learners]
        worst = figure(max(error for error, _ in runs["gradients"]))
        lines.append([f"{name} ({shape.nonzero})", cells[0], worst, *cells[1:]])
    return table(
        [
            "Workload",
            "saew, gradients",
            "its worst seed",
            "saew, examples",
            "FTRL, tuned",
            "Batch Lasso",
            "Vowpal Wabbit, defaults",
        ],
        lines,
    )


def paper_model(shape, radius, schedule, **constants):
    return Model(
        schedule=schedule,
        dimension=shape.columns,
        max_nonzero=shape.nonzero,
        radius=radius,
        **constants,
    )


def boa_alone(shape, radius):
    """One endless session, whose average is not projected."""
    return Model(schedule="fixed", dimension=shape.columns, radius=radius, length_factor=1e30)


def paper(run):
    shape = SHAPES["paper"]
    problems = [Planted(shape, seed) for seed in run.seeds(21)]

    def score(fit):
        fits = [(problem, fit(problem)) for problem in problems]
        return [np.log(p.squared_error(weights)) for p, weights in fits if weights is not None]

    def stream(make):
        return score(lambda problem: make().gradients(problem.rows).weights(shape.columns))

    def tuned(schedule, constant, values, **others):
        runs = {
            value: stream(lambda: paper_model(shape, 1, schedule, **{constant: value}, **others))
            for value in values
        }
        best = min(runs, key=lambda value: np.median(runs[value]))
        return f"`{schedule}`, tuned: `{constant}` {best}", runs[best]

    def told_the_support(problem):
        weights = np.zeros(shape.columns)
        known = problem.rows.x[:, problem.support]
        weights[problem.support] = np.linalg.lstsq(known, problem.rows.y, rcond=None)[0]
        return weights

    results = [
        ("BOA alone", stream(lambda: boa_alone(shape, 1))),
        tuned("fixed", "length_factor", [0.3, 1, 3, 10]),
        tuned("confidence", "alpha", [10, 20, 30, 50, 100], gradient_bound=1e-5),
        ("Batch Lasso, cross-validated", score(lambda problem: peers.lasso(problem.rows))),
        ("`auto`, untuned", stream(Model)),
        ("Least squares, told the support", score(told_the_support)),
    ]
    return table(
        ["Learner", "Median ln ‖error‖²", "Best", "Worst"],
        [
            [name, *(f"{at:.2f}" for at in np.percentile(logs, [50, 0, 100]))]
            for name, logs in results
            if logs
        ],
    )


CURVE = Shape(2**16, 100, 5, 1, noise=0.3)
FLOOR, AUTO, FIXED, BOA = "Told the support", "saew `auto`", "saew `fixed`", "BOA alone"
FTRL, LASSO, VW = "FTRL, tuned for each n", "Batch Lasso", "Vowpal Wabbit, defaults"


def curve_errors(problem, stops, with_peers, with_vw):
    """Each learner's squared error after each number of rows."""
    shape, errors = problem.shape, defaultdict(list)
    models = {
        AUTO: Model(),
        FIXED: paper_model(shape, 2, "fixed", length_factor=4),
        BOA: boa_alone(shape, 2),
    }
    for start, stop in zip([0, *stops], stops):
        so_far = problem.rows[:stop]
        fits = {
            name: model.gradients(problem.rows[start:stop]).weights(shape.columns)
            for name, model in models.items()
        }
        if with_peers:
            fits[FTRL] = ftrl_for(shape.columns, stop).learn(so_far).best(problem.error)[0]
            fits[LASSO] = peers.lasso(so_far)
        fits[VW] = peers.vw_weights(so_far) if with_vw else None
        for name, weights in fits.items():
            if weights is not None:
                errors[name].append(problem.squared_error(weights))
        errors[FLOOR].append(problem.floor * shape.rows / stop)
    return errors


def draw_curves(path, stops, errors):
    from matplotlib.figure import Figure

    colours = {
        AUTO: "#0072b2",
        FIXED: "#56b4e9",
        BOA: "#cc79a7",
        FTRL: "#e69f00",
        LASSO: "#009e73",
        VW: "#d55e00",
        FLOOR: "black",
    }
    panels = {
        "Beside the peers": [VW, LASSO, FTRL, AUTO, FLOOR],
        "What the sessions add to BOA": [BOA, FIXED, AUTO, FLOOR],
    }
    picture = Figure(figsize=(10, 4.6), layout="constrained")
    for axes, (title, names) in zip(picture.subplots(1, 2, sharey=True), panels.items()):
        for name in filter(errors.__contains__, names):
            axes.loglog(
                stops,
                errors[name],
                "--" if name == FLOOR else "o-",
                color=colours[name],
                label=name.replace("`", ""),
                markersize=3,
                lw=2.5 if name == AUTO else 1.3,
            )
        axes.set(title=title, xlabel="Examples, n")
        axes.grid(alpha=0.25)
        axes.legend(frameon=False, loc="lower left", fontsize="small")
    picture.supylabel("Squared error, median over seeds", fontsize="medium")
    picture.savefig(path, dpi=110, metadata={"Software": None})


def curves(run):
    shape = CURVE.cut(8 if run.quick else 1)
    stops = [
        shape.rows >> halvings for halvings in range(8, -1, -1) if shape.rows >> halvings >= 256
    ]
    runs = defaultdict(list)
    for seed in run.seeds(9):
        for name, errors in curve_errors(
            Planted(shape, seed), stops, seed in run.seeds(3), seed == 0
        ).items():
            runs[name].append(errors)
    errors = {name: np.median(seeds, 0) for name, seeds in runs.items()}
    draw_curves(run.pictures / "error-against-n.png", stops, errors)
    tail = slice(-6, None)
    return table(
        [
            "Learner",
            f"Squared error at n = {shape.rows:,}",
            "Over the floor",
            f"Log-log slope from n = {stops[tail][0]:,}",
        ],
        [
            [
                name,
                figure(curve[-1]),
                ratio(curve[-1], errors[FLOOR][-1]),
                f"{np.polyfit(np.log(stops[tail]), np.log(curve[tail]), 1)[0]:.2f}",
            ]
            for name, curve in sorted(errors.items(), key=lambda item: item[1][-1])
        ],
    )


def errors_under_lag(problems, mixes):
    """For each number of producers and of rows in a message, the median error and the worst."""
    errors = []
    for problem in problems:
        models = [Model().gradients(problem.rows, batch, producers) for producers, batch in mixes]
        errors.append([problem.error(model.weights(problem.columns)) for model in models])
    return [f"{figure(np.median(mix))} ({figure(max(mix))})" for mix in zip(*errors)]


def stale(run):
    mixes, lines = [(1, 1), (8, 32), (64, 4)], []
    for loss in "squared", "logistic":
        shape = Shape(200_000, 100, 10, 6, loss).cut(8 if run.quick else 1)
        problems = (Planted(shape, seed) for seed in run.seeds(5))
        lines.append([loss, *errors_under_lag(problems, mixes)])
    return table(["Loss", *(f"{producers} × {batch}" for producers, batch in mixes)], lines)


def worst(run):
    plain = Shape(20_000, 30, 5, 3)
    shapes = {
        "squared": plain,
        "noise 0.01": replace(plain, noise=0.01),
        "correlated at 0.9": replace(plain, correlation=0.9),
        "units from 1e-4 to 1e4": replace(plain, decades=4),
        "logistic": replace(plain, loss="logistic"),
        "quantile": replace(plain, loss="quantile"),
    }
    mixes, lines = [(1, 1), (8, 32), (256, 1)], []
    for name, shape in shapes.items():
        problems = (Planted(shape, seed) for seed in run.seeds(30))
        lines.append([name, *errors_under_lag(problems, mixes)])
    return table(["Stream", *(f"{producers} × {batch}" for producers, batch in mixes)], lines)


def drift(run):
    errors = defaultdict(list)
    for seed in run.seeds(9):
        old, new = Planted(Shape(30_000, 200, 10, 5), seed + 1000), Planted(
            Shape(8000, 200, 10, 5), seed
        )
        ftrl = ftrl_for(200, 8000).learn(old.rows).learn(new.rows)
        fits = {
            "saew, gradients": Model().gradients(old.rows).gradients(new.rows).weights(200),
            "saew, started afresh at the change": Model().gradients(new.rows).weights(200),
            "FTRL, tuned": ftrl.best(new.error)[0],
        }
        for name, weights in fits.items():
            errors[name].append((new.error(weights), weights))
    return table(
        ["Learner", "Error (non-zeros)"],
        [[name, with_nonzeros(runs)] for name, runs in errors.items()],
    )


def zipf(run):
    lines = []
    for among in 1000, 10_000:
        runs = defaultdict(list)
        for seed in run.seeds(3):
            problem = Zipf(50_000 if run.quick else 300_000, among, seed)
            ftrl = Ftrl(problem.columns, np.geomspace(0.05, 1.6, 6), np.geomspace(1, 32, 6))
            weights = ftrl.learn(problem.rows).best(problem.excess_risk)[0]
            runs["ftrl"].append((problem.excess_risk(weights), weights))
            for layer in 0, 1:
                fit = (
                    examples_model("logistic", layer=layer)
                    .examples(problem.rows)
                    .estimate(problem.columns)
                )
                runs[layer].append((problem.excess_risk(*fit), fit[0]))
        over_ftrl = {
            layer: figure(
                np.median([own[0] / peer[0] for own, peer in zip(runs[layer], runs["ftrl"])])
            )
            for layer in (0, 1)
        }
        lines.append(
            [
                f"{among:,}",
                with_nonzeros(runs["ftrl"]),
                with_nonzeros(runs[0]),
                over_ftrl[0],
                with_nonzeros(runs[1]),
                over_ftrl[1],
            ]
        )
    return table(
        [
            "The 100 are among the commonest",
            "FTRL, tuned",
            "SAEW alone",
            "over FTRL",
            "With the ensemble",
            "over FTRL",
        ],
        lines,
    )


SECTIONS = [real, planted, paper, curves, stale, worst, drift, zipf]
