"""Raw records: one in libsaew-records beside Vowpal Wabbit, and `saew serve` under wrk."""

import json
import os
import re
import resource
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import peers
from report import figure, ratio, table

BUILD = Path(os.environ.get("SAEW_BUILD", "build"))
SAEW, SCORING = BUILD / "clients/saew", BUILD / "tests/bench/scoring"
TRAINING_ROWS, TURNS = 5000, 3


def clicks(random, rows):
    numbers = {f"n{k}": random.exponential(size=rows).round(3) for k in range(10)}
    codes = {f"c{k}": np.char.add("v", (random.zipf(1.5, rows) % 99).astype(str))
             for k in range(10)}
    frame = pd.DataFrame(numbers | codes)
    margin = frame.iloc[:, :10].sum(axis=1) + (frame.iloc[:, 10:] == "v1").sum(axis=1)
    lines = (
        "| " + " ".join(f"{key}{':' if key[0] == 'n' else '='}{cell}" for key, cell in row.items())
        for row in frame.to_dict("records")
    )
    return frame, margin, [], lines, []


def sales(random, rows):
    """Vowpal Wabbit reads no dates, so its lines come with their features worked out."""
    when = pd.Timestamp(2020, 1, 1) + pd.to_timedelta(random.integers(30_000, size=rows), "h")
    words = random.choice("big garden no lift sea view quiet near the station".split(), (rows, 6))
    frame = pd.DataFrame(dict(
        size=random.uniform(20, 200, rows).round(1), town=random.choice(["Lyon", "Nice"], rows),
        when=when.strftime("%Y-%m-%d %H:%M"), note=[" ".join(row) for row in words]))
    margin = frame["size"] * (1 + (frame.town == "Nice")) + when.month
    margin += 40 * (words == "sea").sum(1)
    lines = (
        f"|s size:{size} |t {town} |w days:{at.timestamp() / 86400:.3f} m{at.month} "
        f"d{at.weekday()} h{at.hour} |n {note}"
        for size, town, at, note in zip(frame["size"], frame.town, when, frame.note)
    )
    flags = ["--text", "note", "--cross", "size,town"]
    return frame, margin, flags, lines, ["--ngram", "n2", "-q", "st"]


def as_wabbit_json(line):
    """Its JSON has an object for each namespace, and `_text` for words."""
    record = {}
    for space, *features in (part.rstrip().split(" ") for part in line.split("|")[1:]):
        own = record.setdefault(space, {}) if space else record
        for feature in [] if space == "n" else features:
            name, *value = re.split("[:=]", feature)
            own[name] = float(value[0]) if ":" in feature else value[0] if value else 1
        own |= {"_text": " ".join(features)} if space == "n" else {}
    return json.dumps(record, separators=(",", ":")) + "\n"


def wabbit_microseconds(folder, lines, *flags):
    """Of CPU time for each record, without that of starting."""
    def spent(name):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        peers.vw("--quiet", "-t", "-i", folder / "model", "-d", folder / name, *flags)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    (folder / "all").write_text("".join(lines))
    (folder / "one").write_text(lines[0])
    whole, start = (min(spent(name) for _ in range(TURNS)) for name in ("all", "one"))
    return (whole - start) / len(lines) * 1e6


def requests_a_second(command, script, seconds):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with subprocess.Popen([*command, port], stderr=subprocess.PIPE) as server:
        try:
            assert b"serving" in server.stderr.readline()
            url = f"http://127.0.0.1:{port}/v1/models/m:predict"
            said = subprocess.check_output(
                ["wrk", "-t1", "-c32", f"-d{seconds}s", "-s", script, url], text=True)
        finally:
            server.terminate()
    assert "Non-2xx" not in said, said
    return float(re.search(r"Requests/sec: *(\S+)", said)[1])


def measure(run, folder, workload):
    random, rows = np.random.default_rng(0), run.size(200_000)
    frame, margin, flags, lines, wabbit_flags = workload(random, rows)
    y, lines = margin + random.standard_normal(rows), [line + "\n" for line in lines]
    frame.assign(y=y)[:TRAINING_ROWS].to_csv(folder / "train.csv", index=False)
    frame.to_json(folder / "all.jsonl", orient="records", lines=True)
    export = folder / "export.json"
    fit = [SAEW, "fit", folder / "train.csv", "--target", "y", "--json", *flags]
    export.write_bytes(subprocess.check_output(fit))
    score = [SCORING, export, folder / "all.jsonl"]
    own = min(float(subprocess.check_output(score)) for _ in range(TURNS)) * 1e6
    (folder / "train.vw").write_text("".join(map("{} {}".format, y[:TRAINING_ROWS], lines)))
    wabbits = None, None
    if peers.VW:
        peers.vw("--quiet", "-d", folder / "train.vw", "-f", folder / "model", *wabbit_flags)
        as_json = wabbit_microseconds(folder, [*map(as_wabbit_json, lines)], "--json")
        wabbits = as_json, wabbit_microseconds(folder, lines)
    body = json.dumps(dict(instances=frame[:1].to_dict("records")))
    (folder / "post.lua").write_text(f'wrk.method = "POST"\nwrk.body = [==[{body}]==]\n')
    servers = [SAEW, "serve", "m", "--export", export, "--threads", "1", "--http"], [SCORING]
    served = idle = None
    if shutil.which("wrk"):
        served, idle = np.max([
            [requests_a_second(server, folder / "post.lua", 2) for server in servers]
            for _ in range(1 if run.quick else TURNS)], axis=0)
    beside = [f"{figure(peer)} ({ratio(own, peer)})" for peer in wabbits]
    return [figure(own), *beside, figure(idle), f"{figure(served)} ({ratio(served, idle)})"]


def scoring(run):
    header = ["Record", "Library", "Vowpal Wabbit, JSON", "Its own text", "Idle", "`saew serve`"]
    workloads = {"10 numbers and 10 categories": clicks, "A date, six words and a cross": sales}
    with tempfile.TemporaryDirectory() as folder:
        rows = [[name, *measure(run, Path(folder), own)] for name, own in workloads.items()]
    return table(header, rows)


SECTIONS = [scoring]
