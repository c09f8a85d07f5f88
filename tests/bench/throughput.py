"""Rates through the daemon and from files. Each function in SECTIONS is a section of the report."""

import subprocess
import time

import clicks
import native
import peers
import workloads
from report import figure, ratio, table, with_ratio
from served import pack, pack_rows, running, started
from streams import uniform_batches

REPEATS = 3  # the best of these counts, since noise only ever slows a run
UNIFORM_ROWS, CLICK_ROWS, WIDE_ROWS = 1_000_000, 480_000, 200_000
WINDOW = 16


def best_rate(run, rows, seconds):
    return rows / min(seconds() for _ in run.seeds(REPEATS))


def timed(action, *arguments):
    start = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - start


def saew(*words):
    subprocess.run([native.BUILD / "clients/saew", *words], check=True, capture_output=True)


def daemon_rate(run, rows, send, journal=False, **options):
    """`send` feeds a new daemon, and returns the seconds that it took."""

    def once():
        with started(journal, **options) as served:
            seconds = send(served)
            if served.estimate()["step"] != rows:
                raise RuntimeError("the daemon did not learn every row")
        return seconds

    return best_rate(run, rows, once)


def pumping(messages, window):
    return lambda served: native.pump(served.listen, messages, window)


def feeding(file, *flags):
    return lambda served: timed(saew, "feed", "m", file, "--daemon", served.listen, *flags)


def echo_rate(run, rows, messages, window):
    with running(native.PROGRAMS / "echo", stdout=subprocess.PIPE, text=True) as echo:
        endpoint = echo.stdout.readline().strip()
        return best_rate(run, rows, lambda: native.pump(endpoint, messages, window))


def daemon_rates(run, load, batches, names=None):
    count = load.rows
    messages = [pack_rows(batch, names) for batch in batches(count)]
    send = pumping(messages, WINDOW)
    found = {
        "echo": echo_rate(run, count, messages, WINDOW),
        "alone": daemon_rate(run, count, send, layer=False),
        "defaults": daemon_rate(run, count, send),
        "disk": daemon_rate(run, count, send, journal="fsync"),
    }
    if peers.VW:
        part = count // 4
        found["vw"] = best_rate(run, part, lambda: peers.vw_daemon_seconds(load.theirs, part))
    return found


def rows(run):
    count, batches = run.size(CLICK_ROWS), workloads.click_batches
    kinds = {
        "Uniform": daemon_rates(run, workloads.uniform(run.size(UNIFORM_ROWS)), uniform_batches),
        "Clicks by index": daemon_rates(run, workloads.indexed_clicks(count), batches),
        "by name": daemon_rates(run, workloads.click_log(count), batches, clicks.full_names()),
    }
    lines = {
        "vw": "Vowpal Wabbit's daemon",
        "echo": "A bare ZeroMQ echo",
        "alone": "In memory, ensemble off",
        "defaults": "In memory",
        "disk": "On disk",
    }

    def cell(found, key):
        return with_ratio(found.get(key), found.get("vw"))

    return table(
        ["What", *kinds],
        [[label, *(cell(found, key) for found in kinds.values())] for key, label in lines.items()],
    )


def vw_rate(run, load, flags):
    """Without its start-up, which is long if it is run through Python."""
    if not peers.VW:
        return None
    empty = workloads.path("empty.vw")
    empty.touch()
    command = "--quiet", *peers.VW_LOGISTIC, *flags, "-d"
    start_up, whole = (
        min(timed(peers.vw, *command, file) for _ in run.seeds(REPEATS))
        for file in (empty, load.theirs)
    )
    return load.rows / (whole - start_up)


def fit_rate(run, load, flags):
    command = "fit", load.ours, "--loss", "logistic", "--json", *load.flags, *flags
    return best_rate(run, load.rows, lambda: timed(saew, *command))


def files(run):
    wide, lines = run.size(WIDE_ROWS), []
    for label, load, ours, theirs in (
        *((name, load, "", "") for name, load in workloads.real().items()),
        ("Uniform", workloads.uniform(run.size(UNIFORM_ROWS)), "", ""),
        ("Clicks by index", workloads.indexed_clicks(run.size(CLICK_ROWS)), "", ""),
        ("Clicks by name", workloads.click_log(run.size(CLICK_ROWS)), "", ""),
        ("`--text`, and `--ngram 2`", workloads.texts(wide), "--target y --text note", "--ngram 2"),
        ("`--cross user,ad`, and `-q ua`", workloads.click_log(wide), "--cross user,ad", "-q ua"),
    ):
        peer = vw_rate(run, load, theirs.split())
        line = [label, f"{load.rows:,}", figure(peer)]
        for more in [], ["--in-order"], ["--in-order", "--no-layer"]:
            rate = fit_rate(run, load, ours.split() + more)
            line.append(with_ratio(rate, peer))
        lines.append(line)
    header = ["Vowpal Wabbit", "`saew fit`", "`--in-order`", "That, ensemble off"]
    return table(["File", "Rows", *header], lines)


def single_gradients(batches):
    twin, messages = native.Model(), []
    for batch in batches:
        for index, value in zip(batch.index, twin.record(batch)):
            messages.append(
                pack(op="gradient", model="m", version=len(messages), index=index, value=value)
            )
    return messages


def gradients(run):
    count, window = run.size(400_000), 256
    messages = single_gradients(uniform_batches(count))
    send = pumping(messages, window)
    echo = echo_rate(run, count, messages, window)
    plain, journal = (daemon_rate(run, count, send, journal) for journal in (False, True))
    return table(
        ["What", "Messages a second", "over the row above"],
        [
            ["A bare ZeroMQ echo", figure(echo), ""],
            ["`saewd`", figure(plain), ratio(plain, echo)],
            ["`saewd`, with the journal", figure(journal), ratio(journal, plain)],
        ],
    )


def models(run):
    count, size = 64, 25
    batches = list(uniform_batches(run.size(320_000), size))
    places = range(len(batches))

    def seconds(messages):
        with started(False) as served:
            for k in range(count):
                served.send(pack(op="create", model=f"m{k}", loss="logistic", layer=False))
            return native.pump(served.listen, messages, WINDOW)

    def rate(owners):
        messages = [pack_rows(batch, model=f"m{k}") for batch, k in zip(batches, owners)]
        return best_rate(run, size * len(batches), lambda: seconds(messages))

    one = rate(0 for _ in places)
    in_order = rate(place * count // len(batches) for place in places)
    in_turn = rate(place % count for place in places)
    return table(
        ["Rows a second", "One model", f"{count}, one after another", f"{count}, taking turns"],
        [["Examples", figure(one), with_ratio(in_order, one), with_ratio(in_turn, one)]],
    )


def fsync(run):
    batches = list(uniform_batches(run.size(200_000)))
    singles = single_gradients(batches[:40])

    def seconds(journal, messages, window):
        with started(journal, "--refit-cpu", "0") as served:
            return native.pump(served.listen, messages, window)

    lines = []
    for label, messages, window in (
        ("Batches of 1,000 rows, 16 ahead", [pack_rows(batch) for batch in batches], WINDOW),
        ("Single gradients, 1,000 ahead", singles, 1000),
        ("256 ahead", singles, 256),
        ("64 ahead", singles[:10_000], 64),
        ("in lock-step", singles[:1000], 1),
    ):
        # The two take turns, so that a change in the machine's load falls on both.
        modes = True, "fsync"
        pairs = [[seconds(mode, messages, window) for mode in modes] for _ in run.seeds(5)]
        without, synced = (len(messages) / min(times) for times in zip(*pairs))
        lines.append([label, figure(without), figure(synced), ratio(synced, without)])
    return table(["Messages a second", "`--fsync=no`", "The default", "Ratio"], lines)


SECTIONS = [rows, files, gradients, models, fsync]
