"""A model's schema is set by compare and swap, and goes wherever the model does."""

import pytest


def test_only_the_writer_that_saw_the_schema_replaces_it(daemon):
    daemon.ask(op="create", model="m")
    assert daemon.ask(op="schema", model="m")["schema"] == ""
    assert "schema" not in daemon.ask(op="estimate", model="m")
    for fields, kept in [
        (dict(schema="first"), "first"),
        (dict(schema="second"), "first"),
        (dict(schema="second", replaces="other"), "first"),
        (dict(schema="second", replaces="first"), "second"),
        (dict(schema="", replaces="second"), ""),
    ]:
        assert daemon.ask(op="set_schema", model="m", **fields)["schema"] == kept
    for schema, code in [("a\0b", "invalid"), (7, "invalid"), ("x" * (2**24 + 1), "limit")]:
        assert daemon.request(op="set_schema", model="m", schema=schema)["error"] == code


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_it_is_published_and_outlives_the_daemon(start_daemon, tmp_path, end):
    daemon = start_daemon("--state-dir", tmp_path / "state", "--heartbeat", 10**9)
    daemon.ask(op="create", model="m")
    subscriber = daemon.subscribe("m/")
    subscriber.reply()
    daemon.ask(op="set_schema", model="m", schema='{"target": "größe"}')
    while "schema" not in (estimate := subscriber.reply()):
        pass
    getattr(daemon, end)()
    daemon.start()
    assert daemon.ask(op="estimate", model="m")["schema"] == estimate["schema"]
    assert estimate["schema"] == '{"target": "größe"}'
