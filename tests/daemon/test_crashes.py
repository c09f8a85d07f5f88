"""Nothing acknowledged is lost, and nothing counts twice, whenever the daemon is killed."""

from steps import SANITIZED, await_status, examples, noise, pipeline, seeded, state

KILLS = 40 if SANITIZED else 200
ROUND = 8  # the most messages that a client gets through between two kills
MODELS = {
    "auto": {},
    "rows": {"window": 64},
    "fixed": dict(schedule="fixed", dimension=120, max_nonzero=5, radius=2, alpha=1),
}


def script(model, length, random):
    """Two producers take turns on a model of this client's own; a third feeds a shared one."""
    requests = []
    for number in range(length):
        turn = dict(producer=f"{model}-{number % 3}", seq=number // 3 + 1)
        if number % 3 == 2:
            requests.append(noise(random, "shared", **turn))
        elif model == "rows":
            requests.append(examples(random, model, rows=3, **turn))
        else:
            requests.append(noise(random, model, version=number // 3, **turn))
    return requests


def create_all(daemon):
    for model, options in {**MODELS, "shared": {}}.items():
        daemon.ask(op="create", model=model, **options)


def assert_kept(daemon, acknowledged):
    for request in acknowledged[-3:]:
        status = daemon.ask(op="status", model=request["model"], producer=request["producer"])
        assert status["last_seq"] >= request["seq"]


def catch_a_snapshot(daemon, folder):
    """Returns while a snapshot is being written or, if that was missed, just after."""
    request = dict(op="backup", backup=daemon.ask(op="backup")["backup"])
    while not (folder / "snapshot.tmp").exists() and not daemon.ask(**request)["ready"]:
        pass


def test_hundreds_of_kills_end_in_the_state_of_an_unbroken_run(start_daemon, tmp_path):
    random = seeded()
    scripts = {model: script(model, KILLS * ROUND, random) for model in MODELS}
    done, in_snapshot = dict.fromkeys(MODELS, 0), 0
    daemon = start_daemon("--state-dir", tmp_path, "--snapshot-bytes", "1k", "--refit-cpu", 0)
    create_all(daemon)
    for kill in range(KILLS):
        if kill > 0 and kill % 4 == 0:
            await_status(daemon, lambda status: status["snapshots"] > 0)
        links = {model: daemon.connect() for model in MODELS}
        for model, link in links.items():
            for request in scripts[model][done[model]:][:2 * ROUND]:
                link.post(**request)
        for model, link in links.items():
            for _ in range(random.integers(ROUND + 1)):
                assert link.reply()["ok"]
                done[model] += 1
        if kill % 4 == 2:
            catch_a_snapshot(daemon, tmp_path)
        daemon.kill()
        for link in links.values():
            link.close()
        in_snapshot += (tmp_path / "snapshot.tmp").exists()
        daemon.start()
        for model in MODELS:
            assert_kept(daemon, scripts[model][: done[model]])
    assert in_snapshot > 0

    unbroken = start_daemon("--refit-cpu", 0)
    create_all(unbroken)
    for model, requests in scripts.items():
        requests = requests[: done[model] + 2 * ROUND]
        for target, first in ((daemon, done[model]), (unbroken, 0)):
            assert all(target.ask(**request) for request in requests[first:])
    killed, whole = state(daemon), state(unbroken)
    # The order in which the clients reached the shared model is chance; their number is not.
    assert killed.pop("shared")[0]["step"] == whole.pop("shared")[0]["step"]
    assert killed == whole


def test_replay_heeds_neither_todays_limits_nor_what_was_refused(start_daemon, tmp_path):
    random = seeded()
    daemon = start_daemon("--state-dir", tmp_path, "--refit-cpu", 0, "--max-coordinates", 200)
    create_all(daemon)
    pipeline(daemon.link, [request for model in MODELS for request in script(model, 30, random)])
    assert daemon.request(**noise(random, "auto", size=900))["error"] == "limit"
    before = state(daemon)
    daemon.kill()
    for limit in ("models", "coordinates", "producers", "name"):
        daemon.flags += [f"--max-{limit}", "1"]
    daemon.flags += ["--max-memory", "1k", "--max-items", "64"]
    assert state(daemon.start()) == before
    daemon.kill()
    daemon.flags = ["--state-dir", str(tmp_path), "--refit-cpu", "0"]
    assert state(daemon.start()) == before


def test_versions_do_not_fall_across_a_drop_and_a_restart(start_daemon, tmp_path):
    daemon = start_daemon("--state-dir", tmp_path)
    last = -1
    for end in (daemon.kill, daemon.stop, daemon.kill):
        assert daemon.ask(op="create", model="m")["version"] > last
        last = daemon.ask(**noise(seeded(), count=50, next=True))["point"]["version"]
        daemon.ask(op="drop", model="m")
        end()
        assert daemon.start().ask(op="status")["models"] == []
