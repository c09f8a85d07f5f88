"""Rates on real rows, as saved and shuffled. Each function in SECTIONS is a part of the report."""

import json
import subprocess

import native
import peers
import workloads
from report import figure, ratio, table, with_ratio
from throughput import CLICK_ROWS, best_rate, daemon_rate, feeding

STAGES = {
    "reading": "Reading",
    "look-up": "Look-up",
    "saew": "SAEW",
    "ensemble": "The rest of the ensemble",
    "refits": "Refits",
}


def loads(run):
    return {**workloads.real(), "Clicks by index": workloads.indexed_clicks(run.size(CLICK_ROWS))}


def feed_line(run, load):
    part = load.rows // 4
    peer = None
    if peers.VW:
        peer = best_rate(run, part, lambda: peers.vw_daemon_seconds(load.theirs, part))
    return [figure(peer)] + [
        with_ratio(daemon_rate(run, load.rows, feeding(load.ours, *flags), journal), peer)
        for flags in (load.flags, [*load.flags, "--gradients"])
        for journal in (False, "fsync")
    ]


def feeds(run):
    header = ["Vowpal Wabbit's daemon", "`saew feed`", "On disk", "`--gradients`", "On disk"]
    lines = [[name, *feed_line(run, load)] for name, load in loads(run).items()]
    return table(["Rows", *header], lines)


def costs(run):
    def least(load):
        command = [native.PROGRAMS / "costs", load.ours, *load.flags[1::2]]
        runs = [json.loads(subprocess.check_output(command)) for _ in run.seeds(2)]
        return min(runs, key=lambda found: sum(map(found.get, STAGES)))

    lines = [
        [name, figure(found["floor"]), *(ratio(found[stage], found["floor"]) for stage in STAGES)]
        for name, found in ((name, least(load)) for name, load in loads(run).items())
    ]
    return table(["Rows", "Bare FTRL, ns", *STAGES.values()], lines)


SECTIONS = [feeds, costs]
