"""Requests and checks that the tests of standbys share."""

from steps import await_status, examples, pipeline, seeded, state, until

SYNCHRONOUS = ("--min-standbys", 1, "--standby-timeout", 400)


def numbered(seq):
    return examples(seeded(seq), producer="p", seq=seq)


def confirm(daemon, *requests):
    """On a busy machine a standby can miss a short time-out. This then asks again, like clients."""

    def answers():
        replies = pipeline(daemon.link, requests)
        return all(reply.get("error") != "unconfirmed" for reply in replies) and replies

    assert all(reply["ok"] for reply in until(answers))


def feed(daemon, first, count):
    confirm(daemon, *map(numbered, range(first, first + count)))


def catch_up(standby, primary):
    def is_level():
        own, goal = standby.ask(op="status"), primary.ask(op="status")
        same = all(own.get(key) == goal.get(key) for key in ("term", "position"))
        return same and own["duty"] == "standby"

    until(is_level)


def shown(daemon):
    """Its state, without the fields in which a standby's replies say that it is one."""
    return {
        model: [{key: value for key, value in part.items() if key != "standby"} for part in parts]
        for model, parts in state(daemon).items()
    }


def step(daemon, model="m"):
    return daemon.ask(op="estimate", model=model)["step"]


def has_logged(daemon, text):
    return any(text in line for line in daemon.log)


def follow_error(standby):
    return await_status(standby, lambda status: "follow_error" in status)["follow_error"]
