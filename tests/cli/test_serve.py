"""saew serve answers as `saew predict` does, and says why when it cannot."""

import http.client
import json
import socket
import time
from contextlib import contextmanager

import numpy as np
import pytest
from tools import PATIENCE, at, saew, start, write

LAYOUT = dict(rules=2, order=["size", "town", "note"], crosses=[["size", "town"]], columns=[
    dict(name="size", type="number", required=True, fill=50),
    dict(name="town", type="category", required=True, values=["Nice", "Lyon"], checksums=[]),
    dict(name="note", type="text", required=True)])
WEIGHTS = {"size": 2, "town=Nice": 5, "size*town=Nice": 1, "note:sea": 10}
RECORD = dict(size=10, town="NICE", note="sea, sea!")


class Server:
    def __init__(self, port):
        self.port = port

    def ask(self, path, body=None, **how):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        if isinstance(body, list):
            body = json.dumps(dict(instances=body))
        connection.request("GET" if body is None else "POST", path, body, **how)
        response = connection.getresponse()
        text = response.read().decode()
        connection.close()
        return response.status, text if path == "/metrics" else json.loads(text)

    def predict(self, *records):
        return self.ask("/v1/models/m:predict", list(records))

    def wait(self, holds):
        """The server tells of a new estimate only by its answers."""
        deadline = time.monotonic() + PATIENCE
        while not holds():
            assert time.monotonic() < deadline


@pytest.fixture
def serving(free_port, tmp_path):
    @contextmanager
    def serving(*words, **export):
        if export:
            words += "--export", write(tmp_path / "m.json", json.dumps(export))
        server = Server(free_port())
        with start("saew", "serve", "m", "--http", server.port, *words) as server.process:
            try:
                assert f"http://127.0.0.1:{server.port}/" in server.process.stderr.readline()
                yield server
            finally:
                server.process.terminate()
                log = server.process.stderr.read()
        assert server.process.returncode == 0, log

    return serving


@pytest.fixture
def houses(serving):
    with serving("--max-body", "1K", loss="squared", intercept=1, weights=WEIGHTS,
                 layout=LAYOUT) as server:
        yield server


def test_it_predicts_and_explains(houses):
    assert houses.ask("/v1/models") == (200, dict(models=["m"]))
    assert houses.ask("/v1/models/m") == (200, dict(name="m", ready=True))
    assert houses.predict() == (200, dict(predictions=[]))
    assert houses.predict(RECORD, RECORD | dict(size=None, id=7)) == (
        200, dict(predictions=[56, 176]))
    assert houses.ask("/v1/models/m:explain", [RECORD])[1]["explanations"] == [dict(
        margin=56, base=1,
        contributions={"size": 20, "town=Nice": 5, "size*town=Nice": 10, "note:sea": 20})]
    for _ in range(2):
        assert "Nize" in houses.predict(RECORD | dict(town="Nize"))[1]["warnings"][0]
    metrics = houses.ask("/metrics")[1]
    assert 'saew_serve_predictions_total{model="m"} 5\n' in metrics
    assert 'saew_serve_warnings_total{model="m"} 2\n' in metrics


def test_bad_requests_are_told_the_cause(houses):
    predict = "/v1/models/m:predict"
    for arguments, how, status, cause in [
        ((predict, [RECORD, RECORD | dict(size="big")]), {}, 400, 'row 1: column "size": "big"'),
        ((predict, [dict(size=1, note="")]), {}, 400, '"town"'),
        ((predict, [{}]), {}, 400, '"size"'),
        ((predict, [[1, 2, 3]]), {}, 400, "a record is a JSON object"),
        ((predict, json.dumps(RECORD)), {}, 400, '"instances"'),
        ((predict, '{"instances": [{'), {}, 400, "not JSON"),
        ((predict, b'{"instances": [{"\xff": 1}]}'), {}, 400, "UTF-8"),
        ((predict, "[" * 500), {}, 400, "nested"),
        ((predict, ""), {}, 400, "not JSON"),
        ((predict, ""), dict(headers={"Content-Length": 1025}), 413, "1024 bytes"),
        ((predict, iter([b" " * 600] * 2)), {}, 413, "1024 bytes"),
        ((predict,), {}, 405, "POST"),
        (("/v1/models/other:predict", [RECORD]), {}, 404, predict),
        ((predict, [RECORD]), dict(headers=dict(Host="shop.example")), 403, "--http-hosts"),
    ]:
        answer = houses.ask(*arguments, **how)
        assert answer[0] == status and cause in answer[1]["error"], answer
        assert houses.predict(RECORD) == (200, dict(predictions=[56]))


def test_a_cell_cannot_add_a_warning_of_its_own(houses):
    (warning,) = houses.predict(RECORD | dict(town="a\nwarning: b"))[1]["warnings"]
    assert '"a warning: b" in "town"' in warning


def test_it_listens_on_loopback_alone_and_says_if_the_port_is_taken(houses, tmp_path):
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.2", houses.port))
    taken = saew("serve", "m", "--http", houses.port, "--export", tmp_path / "m.json", status=1)
    assert "in use" in taken.stderr


def test_host_names_are_matched_as_the_daemon_matches_them(serving):
    with serving("--http-hosts", "shop.example:8080", loss="squared", intercept=1,
                 weights={}) as server:
        for host, status in [("SHOP.example", 200), ("[::1]:80", 200), ("other.example", 403)]:
            assert server.ask("/v1/models/m", headers=dict(Host=host))[0] == status


def test_classes_and_lists_of_numbers(serving):
    with serving(loss="multinomial", intercept=dict(a=0, b=0), weights={"1": dict(b=1)}) as server:
        answer = server.ask("/v1/models/m:explain", [[9, np.log(3)], {"1": -1}])[1]
        assert answer["predictions"] == ["b", "a"]
        assert answer["probabilities"][0] == pytest.approx(dict(a=0.25, b=0.75))
        assert answer["explanations"][1]["b"]["contributions"] == {"1": -1}
        assert "indices" in server.predict(dict(size=1))[1]["error"]
        assert server.predict(*[[]] * 200_000)[0] == 413


def test_it_follows_the_model_and_outlasts_the_daemon(serving, start_daemon):
    daemon = start_daemon("--publish-interval", 1)
    with serving(*at(daemon)) as server:
        assert server.ask("/v1/models/m")[0] == server.predict([1])[0] == 503
        for weight in (2, 3):
            daemon.ask(op="create", model="m", start=[weight])
            server.wait(lambda: server.predict([1]) == (200, dict(predictions=[weight])))
            daemon.ask(op="drop", model="m")
            server.wait(lambda: server.ask("/v1/models/m")[0] == 503)
        daemon.ask(op="create", model="m", start=[4])
        server.wait(lambda: server.predict([1])[0] == 200)
        daemon.kill()
        assert any("lost the daemon" in line for line in server.process.stderr)
        assert server.predict([1]) == (200, dict(predictions=[4]))
