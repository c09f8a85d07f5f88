"""The library's rates and memory. Each function in SECTIONS is a section of the report."""

import json
import os
import subprocess

from native import PROGRAMS
from report import figure, ratio, table

REPEATS = 2  # the best of these counts, since noise only ever slows a run


def rates(*arguments, hwcaps=""):
    environment = {**os.environ, "GLIBC_TUNABLES": f"glibc.cpu.hwcaps={hwcaps}"}
    lines = subprocess.check_output([PROGRAMS / "rates", *map(str, arguments)], env=environment)
    return [json.loads(line) for line in lines.splitlines()]


def best_rate(run, *arguments, **how):
    runs = [rates(*arguments, **how)[0] for _ in run.seeds(REPEATS)]
    return max(runs, key=lambda result: result["rate"])


def kernels(run):
    found = {}
    for hwcaps in "-AVX512F,-AVX2", "-AVX512F", "":
        dense = best_rate(run, "dense", 10_000, run.size(5000), hwcaps=hwcaps)
        sparse = best_rate(run, "alone", 100_000, run.size(300_000), hwcaps=hwcaps)
        found[dense["kernel"]] = dense["rate"], sparse["rate"]
    base = found["portable"]
    return table(
        [
            "Path",
            "Dense, million values a second",
            "over portable",
            "Sparse, million non-zeros a second",
            "over portable",
        ],
        [
            [
                name,
                figure(dense / 1e6),
                ratio(dense, base[0]),
                figure(sparse / 1e6),
                ratio(sparse, base[1]),
            ]
            for name, (dense, sparse) in found.items()
        ],
    )


def held_and_most(memory, before, size):
    most = max(held for seen, held in memory.items() if before < seen <= size)
    return f"{figure(memory[size])} ({figure(most)})"


def scale(run):
    most = run.size(10_000_000)
    memories = [
        {line["features"]: line["bytes"] for line in rates("memory", most, kind)}
        for kind in ("gradients", "examples")
    ]
    sizes = sorted({100_000, 1_000_000, most})
    times = [1e9 / best_rate(run, "alone", size, run.size(500_000))["rate"] for size in sizes]
    return table(
        [
            "Features seen",
            "ns a non-zero",
            "over 100,000",
            "Bytes a feature, from gradients",
            "From examples",
        ],
        [
            [
                f"{size:,}",
                figure(took),
                ratio(took, times[0]),
                *(held_and_most(memory, before, size) for memory in memories),
            ]
            for before, size, took in zip([0, *sizes], sizes, times)
        ],
    )


SECTIONS = [kernels, scale]
