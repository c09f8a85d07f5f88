"""The wire protocol, from a client's side."""

from typing import NamedTuple

import msgpack
import numpy as np
import pytest
import zmq
from steps import await_status, examples, gradient, noise, pipeline, seeded, state, weights


@pytest.fixture
def m(daemon):
    daemon.ask(op="create", model="m")
    return daemon


def test_gradients_lead_to_the_truth(m):
    random, truth = seeded(), np.array([0, 2.0, 0, 0, -1.0, 0])
    point = m.ask(op="point", model="m", index=list(range(6)))
    for _ in range(400):
        x = random.standard_normal((8, 6))
        miss = x @ (point["value"] - truth) + 0.1 * random.standard_normal(8)
        sums = dict(value=2 * miss @ x, count=8, loss_sum=miss @ miss)
        reply = m.ask(op="gradient", model="m", version=point["version"], next=True, **sums)
        point = reply["point"]
    assert reply["step"] == 3200
    found = weights(m.ask(op="estimate", model="m"))
    assert [found.get(index, 0) for index in range(6)] == pytest.approx(truth, abs=0.1)
    assert 0 < m.ask(op="status", model="m")["recent_loss"] < 2  # predicting 0 would lose 5


def test_examples_give_predictions_before_and_after_learning(m):
    random = seeded()
    assert m.ask(**examples(random, rows=1, predict=True))["prediction"] == [0]
    for _ in range(20):
        m.ask(**examples(random, rows=100))
    x = dict(indptr=[0, 2, 2], name=["f0", "unseen"], value=[1, 9])
    assert m.ask(op="predict", model="m", x=x)["prediction"] == pytest.approx([3, 1], abs=0.2)


def test_a_gradient_may_carry_the_intercept(m):
    point = m.ask(op="point", model="m")
    for _ in range(300):
        slope = 2 * (point["intercept"] - 5)
        request = gradient(value=[0], version=point["version"], intercept=slope, next=True)
        point = m.ask(**request)["point"]
    assert m.ask(op="estimate", model="m")["intercept"] == pytest.approx(5, abs=0.5)


def test_an_empty_model_answers_empty_lists(m):
    for op in ("point", "estimate"):
        reply = m.ask(op=op, model="m")
        assert (reply["index"], reply["value"]) == ([], [])


def test_every_form_of_a_list_means_the_same(daemon):
    forms = [
        dict(value=[3, 0, 2]),
        dict(index=[0, 1, 2], value=[3.0, 0.0, 2.0]),
        dict(index=[0, 1, 2, 0], value=[1, 0, 2, 2]),
        *(
            dict(index=np.arange(3, dtype=index), value=np.array([3, 0, 2], value))
            for index in ("<u4", "<u8")
            for value in ("<u4", "<f4", "<f8", "<u8")
        ),
    ]
    points = []
    for number, form in enumerate(forms):
        daemon.ask(op="create", model=f"m{number}")
        points.append(daemon.ask(op="gradient", model=f"m{number}", version=0, next=True, **form))
    assert all(point == points[0] for point in points)


def test_every_form_of_a_matrix_means_the_same(daemon):
    daemon.ask(op="create", model="m", start=[1, 10])
    for x in (
        dict(value=[1, 2, 3, 0], columns=2),
        dict(value=[1, 2, 3], indptr=[0, 2, 3]),
        dict(value=[2, 1, 3], indptr=[0, 2, 3], index=[1, 0, 0]),
    ):
        assert daemon.ask(op="predict", model="m", x=x)["prediction"] == [21, 3]


def test_packed_replies_and_chosen_coordinates(m):
    largest = 2**63 - 1
    m.ask(**gradient(index=[largest, 4], value=[1, -2]))
    plain = m.ask(op="point", model="m", index=[4, 77, largest])
    packed = m.ask(op="point", model="m", index=[4, 77, largest], packed=True)
    assert plain["index"] == [4, 77, largest] and plain["value"][1] == 0
    assert packed["index"] == msgpack.ExtType(4, np.array(plain["index"], "<u8").tobytes())
    assert packed["value"] == msgpack.ExtType(3, np.array(plain["value"]).tobytes())
    assert m.ask(op="status", model="m")["features"] == 2


def test_replies_come_in_order_with_their_ids(m):
    ids = [*range(995), "text", -1, 0.5, None, [1, {"a": b"b"}]]
    requests = [gradient("m" if n % 7 else "none", id=name) for n, name in enumerate(ids)]
    replies = pipeline(m.link, requests)
    assert [reply["id"] for reply in replies] == ids
    assert [reply["ok"] for reply in replies] == [n % 7 > 0 for n in range(1000)]


def test_frames_before_the_request_are_echoed(m):
    assert m.connect(zmq.REQ).ask(op="status")["protocol"] == 1
    m.link.send_multipart([b"route", b"", msgpack.packb({"op": "status"})])
    assert m.link.recv_multipart()[:-1] == [b"route", b""]


def test_create_is_repeatable_but_not_with_other_options(daemon):
    options = dict(op="create", model="m", loss="quantile", tau=0.9, keep=["a"], layer=False)
    options["start"] = dict(name=["b"], value=[2.5])
    assert [daemon.ask(**options)["created"] for _ in range(2)] == [True, False]
    assert daemon.request(**{**options, "tau": 0.5})["error"] == "conflict"
    estimate = daemon.ask(op="estimate", model="m")
    assert (estimate["loss"], estimate["tau"], weights(estimate)["b"]) == ("quantile", 0.9, 2.5)


def test_versions_never_fall_across_a_drop(m):
    m.ask(**gradient(count=40))
    before = m.ask(op="point", model="m")["version"]
    m.ask(op="drop", model="m")
    assert m.request(op="estimate", model="m")["error"] == "no_model"
    assert m.ask(op="create", model="m")["version"] > before
    m.ask(**gradient(version=before))
    assert m.ask(op="status", model="m")["ignored"] == 1


def test_a_producer_counts_once(m):
    first = gradient(producer="p", seq=1, count=3, next=True)
    applied, repeated = m.ask(**first), m.ask(**first)
    assert repeated == {**applied, "duplicate": True} and applied["last_seq"] == 1
    gap = m.request(**gradient(producer="p", seq=3))
    assert (gap["error"], gap["last_seq"]) == ("sequence", 1)
    assert m.request(**gradient(producer="p", seq=2, count=0))["error"] == "invalid"
    status = m.ask(op="status", model="m", producer="p")
    assert [status[key] for key in ("last_seq", "producer_step", "duplicates")] == [1, 3, 1]
    m.ask(op="forget", model="m", producer="p")
    m.ask(op="forget", model="m", producer="p")
    assert m.ask(**first)["step"] == 6


def test_an_idle_producer_is_forgotten_for_good(start_daemon, tmp_path):
    daemon = start_daemon("--producer-idle", 1, "--state-dir", tmp_path)
    daemon.ask(op="create", model="m")
    daemon.ask(**gradient(producer="p", seq=1))
    await_status(daemon, lambda status: status["producers"] == 0, model="m")
    daemon.kill()
    assert daemon.start().ask(op="status", model="m")["producers"] == 0


def rows(**fields):
    x = dict(indptr=[0, 1], index=[5], value=[1.0])
    return {"op": "examples", "model": "e", "x": {**x, **fields.pop("x", {})}, "y": [1], **fields}


class Refusal(NamedTuple):
    request: object
    cause: str  # a part of the message
    code: str = "invalid"


TWICE = b"\x83" + b"".join(map(msgpack.packb, ["op", "status", "model", "m", "model", "e"]))
REFUSALS = [
    Refusal(b"", cause="empty", code="malformed"),
    Refusal(b"hello", cause="map", code="malformed"),
    Refusal(b"\x81\xa1a\xdd\xff\xff\xff\xff", cause="cut short", code="malformed"),
    Refusal(b"\x81\xa1a" + b"\x91" * 40 + b"\x01", cause="nested", code="malformed"),
    Refusal(b"\x81\xa1a\xc1", cause="not msgpack", code="malformed"),
    Refusal(b"\x80\x01", cause="follow", code="malformed"),
    Refusal(TWICE, cause="model: is given twice"),
    Refusal({}, cause="op: is missing"),
    Refusal({"op": "status", 1: 2}, cause="a field's name"),
    Refusal({"op": "sta\ntus\x1b"}, cause="sta?tus?"),
    Refusal({"op": "é" * 500}, cause="éé..."),
    Refusal({"op": "refit", "model": "e", "result": b""}, cause="no 'refit'"),
    Refusal({"op": "tune", "model": "m"}, cause="it has no rows"),
    Refusal({"op": "status", "producer": "p"}, cause="needs a model"),
    Refusal({"op": "create", "model": "../m"}, cause="model"),
    Refusal({"op": "create", "model": "x" * 65}, cause="model"),
    Refusal({"op": "create", "model": "new", "los": "squared"}, cause="los"),
    Refusal({"op": "create", "model": "new", "loss": "squared\0"}, cause="loss"),
    Refusal({"op": "create", "model": "new", "tau": None}, cause="tau"),
    Refusal({"op": "create", "model": "new", "keep": [1, "a"]}, cause="keep[1]"),
    Refusal({"op": "create", "model": "new", "start": {"valeu": [1]}}, cause="start: valeu"),
    Refusal(gradient(cuont=2), cause="cuont"),
    Refusal(gradient(y=[1]), cause="y: there is no such field"),
    Refusal(gradient(version=10**9), cause="version"),
    Refusal(gradient(count=1.5), cause="count"),
    Refusal(gradient(loss_sum=float("nan")), cause="loss_sum"),
    Refusal(gradient(index=[7, 8]), cause="value: has 1 items, but index has 2"),
    Refusal(gradient(index=[7, -8], value=[1, 1]), cause="index[1]"),
    Refusal(gradient(index=[2**63]), cause="index"),
    Refusal(gradient(index=[7, 8], value=[1, float("nan")]), cause="value[1]"),
    Refusal(gradient(index=msgpack.ExtType(2, b"1234")), cause="u32 or u64"),
    Refusal(gradient(value=msgpack.ExtType(9, b"1234")), cause="ext type 9"),
    Refusal(gradient(value=msgpack.ExtType(3, b"1234")), cause="whole number"),
    Refusal(gradient(name=["a"]), cause="not both"),
    Refusal(gradient(next={"value": [1]}), cause="next: value"),
    Refusal(gradient(next=1), cause="next"),
    Refusal(gradient(seq=1), cause="producer"),
    Refusal(gradient(producer="p"), cause="seq"),
    Refusal(gradient(producer="p", seq=0), cause="seq"),
    Refusal(gradient(producer="p", seq=1, value=[1e31]), cause="value"),
    Refusal(rows(y=[1, 2]), cause="y: has 2 items"),
    Refusal(rows(weight=[-1]), cause="weight"),
    Refusal(rows(predict="yes"), cause="predict"),
    Refusal(rows(x={"indptr": [0, 2]}), cause="x: indptr"),
    Refusal(rows(x={"indptr": [0, 9, 1]}, y=[1, 1]), cause="x: indptr[2]"),
    Refusal(rows(x={"columns": 1}), cause="indptr or columns"),
    Refusal(rows(x={"shape": 1}), cause="x: shape"),
    Refusal({**rows(), "x": {"value": [1, 2, 3], "columns": 2}}, cause="x: columns"),
    Refusal({"op": "backup"}, cause="--in-memory", code="storage"),
    Refusal(gradient("other"), cause="other", code="no_model"),
    Refusal(gradient(index=[999], next={"name": ["a"]}), cause="next", code="conflict"),
    Refusal(gradient("e"), cause="examples", code="conflict"),
    Refusal(rows(model="m"), cause="gradients", code="conflict"),
    Refusal(gradient(producer="p" * 1025, seq=1), cause="producer", code="limit"),
]


def test_a_refusal_names_its_cause_and_changes_nothing(m):
    m.ask(**noise(seeded()))
    m.ask(op="create", model="e")
    m.ask(**rows())
    before = state(m)
    for request, cause, code in REFUSALS:
        m.link.send(request if isinstance(request, bytes) else msgpack.packb(request))
        reply = m.link.reply()
        assert reply.get("error") == code and cause in reply["message"], (request, reply)
        assert state(m) == before, request
    assert m.ask(op="status")["refused"] == len(REFUSALS)


def test_an_estimate_has_detail_when_asked(daemon):
    daemon.ask(op="create", model="m", start=dict(name=["a", "b"], value=[3, -1]))
    plain = daemon.ask(op="estimate", model="m")
    assert daemon.ask(op="estimate", model="m", detail=False) == plain
    unknown = dict(low=[-float("inf")] * 2, high=[float("inf")] * 2, importance=[0.75, 0.25])
    assert daemon.ask(op="estimate", model="m", detail=True) == {**plain, **unknown}
    assert daemon.request(op="estimate", model="m", detail="yes")["error"] == "invalid"
