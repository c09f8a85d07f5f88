"""The sweep of random problems, and what each part of the `auto` schedule is worth.

A part is turned off by an edit to a copy of its source, so the product has no switches."""

import ctypes
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import native
import numpy as np
from report import figure, table
from streams import SHAPES, Planted, Shape

TOP = Path(__file__).resolve().parents[2]

# No constant was chosen with the draws from this seed on in view.
FIRST_SEED = 10_000

# A file of lib/saew/auto, a text that it has once, and what takes its place.
Edit = tuple[str, str, str]
PARTS: dict[str, list[Edit]] = {
    "Nothing": [],
    "The ball": [
        ("ball.c", "distance <= ball->radius ?", "isfinite(distance) ?"),
        ("ball.c", "fmin(dispersion, TAIL_RADII", "fmin(dispersion, INFINITY"),
    ],
    "Backtracking": [("session.c", "if (!ball_cut(", "if (true || !ball_cut(")],
    "Acceptance": [("active.c", "if (change < ", "if (true || change < ")],
    "Clipping": [("clipping.c", "limit = suspect ?", "limit = true ? 1e100 : suspect ?")],
    "BOA's updates": [("experts.c", "if (isfinite(bounded))", "if (false)")],
    "The active set": [("seating.c", "a->ranking.size, seats)", "a->ranking.size, 1)")],
    "The prior": [("tail.c", "tail->prior_weight.value * usual", "0")],
    "The lone intercept": [("solve.c", "if (lead_alone)", "if (false)")],
    "The doubt": [("dispersion.c", "sure * doubt->information", "INFINITY")],
    "Centring": [("character.c", "return !of_rows ? 1 :", "return true ? 0 :")],
    "Shrinkage": [("shrinkage.c", "(1 + crowded * residual[i] +", "(1 + 1e-9 + 0 *")],
    "Secants for noisy rows": [("session.c", "|| is_as_if_exact(a, &evidence)", "")],
    "The trail": [("session.c", ".stale = age ?", ".stale = false ?")],
    "The inflation": [("memory.c", "fmax(memory->inflation, 1)", "1")],
    "Forgetting contradicted rows": [("memory.c", "fmin(fmax(fade, LEAST_KEPT", "fmin(fmax(1, 0")],
    "Forgetting distant rows": [("closing.c", "trust_in_past(a, evidence, former.value)", "1")],
    "Forgetting large gradients": [("memory.c", "= level < average ?", "= false ?")],
}


def edited(edits: list[Edit], folder: Path) -> list[Path]:
    for name, old, new in edits:
        copy = folder / name
        text = (copy if copy.exists() else TOP / "lib/saew/auto" / name).read_text()
        if text.count(old) != 1:
            raise ValueError(f"{name} has {old!r} {text.count(old)} times")
        copy.write_text(text.replace(old, new))
    return sorted(folder.glob("*.c"))


@contextmanager
def library_with(edits: list[Edit]) -> Iterator[None]:
    """The linker takes a function from the first file that has it: an edited one."""
    whole = native.library
    with TemporaryDirectory() as folder:
        built = Path(folder, "edited.so")
        sources = [*edited(edits, Path(folder)), TOP / "tests/bench/native.c"]
        subprocess.run(
            ["cc", "-O2", "-w", "-shared", "-fPIC", "-fopenmp-simd", "-fno-math-errno", "-o", built]
            + ["-include", native.BUILD / "config.h", "-I", TOP, "-I", TOP / "lib"]
            + [*sources, TOP / "tests/auto/sweep.c"]
            + ["-Wl,--allow-multiple-definition,-Bsymbolic,--no-as-needed,--whole-archive"]
            + [native.BUILD / "lib/.libs/libcore.a", "-Wl,--no-whole-archive", whole._name],
            check=True,
        )
        native.library = ctypes.CDLL(str(built))
        native.library.saew_model_version.restype = ctypes.c_uint64
        try:
            yield
        finally:
            native.library = whole


def sweep_cells(seeds: range) -> list[str]:
    draws = (ctypes.c_uint64(FIRST_SEED + seed) for seed in seeds)
    verdicts = np.array([native.library.bench_sweep(draw) for draw in draws])
    return [f"{np.mean(verdicts > 0):.1%}", str(np.sum(verdicts < 0))]


def sweep(run: Any) -> str:
    seeds = run.seeds(1000)
    return table(["Draws", "Close", "Wrong"], [[f"{len(seeds):,}", *sweep_cells(seeds)]])


def planted_error(shape: Shape, seed: int, producers: int, after_drift: bool) -> float:
    problem, model = Planted(shape, seed), native.Model()
    try:
        if after_drift:
            model.gradients(Planted(shape, seed + 1000).rows)
        model.gradients(problem.rows, 32 if producers > 1 else 1, producers)
    except RuntimeError:  # a gradient was too large to take
        return np.inf
    return problem.error(model.weights(shape.columns))


def parts(run: Any) -> str | None:
    import real  # only this needs pandas

    if not (folder := os.environ.get("SAEW_DATA")):
        return None
    streams = [stream for _, stream in real.streams(Path(folder))]
    peers = [real.score(stream, real.AdaGrad(stream)) for stream in streams]

    def share(stream: real.Stream, peer: real.Score) -> float:
        try:
            loss = real.score(stream, real.Saew(stream)).loss
        except (RuntimeError, ValueError):
            return -np.inf
        return (peer.constant - loss) / (peer.constant - peer.loss)

    narrow = Shape(20_000, 30, 5, 3)
    workloads = {
        "Collinear": (SHAPES["collinear"], 1, False),
        "8 × 32, noise 0.01": (replace(narrow, noise=0.01), 8, False),
        "After drift": (narrow, 1, True),
    }
    lines = []
    for name, edits in PARTS.items():
        with library_with(edits), np.errstate(all="ignore"):
            worst = min(map(share, streams, peers))
            errors = [
                np.median([planted_error(shape, seed, *how) for seed in run.seeds(5)])
                for shape, *how in workloads.values()
            ]
            cells = [*sweep_cells(run.seeds(100)), f"{worst:.2f}" if worst > 0 else "none"]
        lines.append([name, *cells, *map(figure, errors)])
    return table(["Without", "Close", "Wrong", "Least share of AdaGrad's gain", *workloads], lines)


SECTIONS = [sweep, parts]
