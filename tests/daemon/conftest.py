"""Primaries and their standbys."""

import pytest
from nodes import SYNCHRONOUS, catch_up, confirm, feed
from steps import await_status


@pytest.fixture
def new_node(new_daemon, tmp_path):
    def make(name, *flags, **more):
        made = new_daemon("--state-dir", tmp_path / name, "--refit-cpu", 0, *flags, **more)
        made.folder = tmp_path / name
        return made

    return make


@pytest.fixture
def pair(new_node):
    """A function from the flags of each to a primary with the model m, and its standby."""

    def start(flags=(), standby_flags=(), **more):
        primary = new_node("first", *flags).start()
        standby = new_node("second", "--follow", primary.listen, *standby_flags, **more).start()
        await_status(primary, lambda status: status["standbys"])
        confirm(primary, dict(op="create", model="m"))
        feed(primary, 1, 5)
        catch_up(standby, primary)
        return primary, standby

    return start


@pytest.fixture
def trio(new_node):
    """A primary and two standbys that all know each other, with five messages on each."""
    nodes = [new_node(name, *SYNCHRONOUS) for name in ("first", "second", "third")]
    nodes[0].start()
    for node in nodes:
        node.flags += ["--follow", ",".join(other.listen for other in nodes)]
    nodes[1].start(), nodes[2].start()
    await_status(nodes[0], lambda status: status["standbys"] == 2)
    confirm(nodes[0], dict(op="create", model="m"))
    feed(nodes[0], 1, 5)
    catch_up(nodes[1], nodes[0]), catch_up(nodes[2], nodes[0])
    return nodes
