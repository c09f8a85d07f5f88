"""saew.kafka on librdkafka's mock cluster, on loopback. No real broker is tried."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import cycle

import numpy as np
import pytest
from scipy.special import expit

import saew
from test_examples import assert_learned, block_with, sales

kafka = pytest.importorskip("confluent_kafka")
feed = pytest.importorskip("saew.kafka").feed

PATIENCE = 120
PARTITIONS = 4  # of a mock cluster's topics


class Broker:
    def __init__(self):
        self.producer = kafka.Producer({"test.mock.num.brokers": 1, "log_level": 3})
        (node,) = self.producer.list_topics(timeout=PATIENCE).brokers.values()
        self.config = {
            "bootstrap.servers": f"{node.host}:{node.port}",
            "session.timeout.ms": 3000,
            "heartbeat.interval.ms": 200,
            "fetch.wait.max.ms": 20,
        }
        self.sent = 0

    def send(self, topic, records, **how):
        for place, record in enumerate(records):
            value = json.dumps(record) if isinstance(record, (dict, list)) else record
            self.producer.produce(topic, value, **{"partition": place % PARTITIONS, **how})
        assert self.producer.flush(PATIENCE) == 0

    def send_numbered(self, count):
        """Each row has a feature of its own, so that a doubled row cannot hide a lost one."""
        self.send("t", [{f"f{self.sent + k}": 1, "y": 1} for k in range(count)])
        self.sent += count

    def assert_once(self, model):
        wait_until(lambda: model.status()["features"] == self.sent)
        assert model.status()["step"] == self.sent


@pytest.fixture
def broker():
    return Broker()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def hurry(monkeypatch):
    """Each round then reads only a few records, as on a busy machine."""
    monkeypatch.setattr("saew.kafka.ROUND_SECONDS", 2e-4)
    monkeypatch.setattr("saew.kafka.SAMPLE_SECONDS", 2e-4)


@contextmanager
def feeding(*arguments, **options):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(feed, *arguments, stop=stop, **options)
        try:
            yield future
        finally:
            stop.set()
            future.result()


def test_the_example_of_the_manual(broker, client):
    broker.send("sales", sales().to_dict("records"))
    names = {"client": client, "broker": broker.config["bootstrap.servers"]}
    exec(block_with("import saew.kafka", "kafka.md"), names)
    assert_learned(client.model("sales").estimate())


def test_bad_records_are_reported_and_passed_by(broker, client):
    random = np.random.default_rng(0)
    good = [{"price": x, "town": "Lyon", "sold": 5 - 2 * x} for x in random.random(400)]
    bad = [None, "{", "[1]", b"\xff", '{"price": 1, "sold": null}', {"price": 1}]
    bad += [{"price": "dear", "sold": 1}, {"price": 1, "sold": "lots"}, {"price": 1, "sold": [1]}]
    bad += [{"price": 1, "town": "x" * 2000, "sold": 1}, '{"price": 1, "sold": 1e99}']
    bad += [{"price": 1, "sold": 10**400}]
    model, reported = client.create("m"), []
    broker.send("t", good)
    report = dict(on_bad=lambda *said: reported.append(said))
    with feeding(model, broker.config, "t", "sold", **report) as done:
        wait_until(lambda: done.done() or model.status()["step"] == 400)
        lacking = [{"price": x, "sold": 5 - 2 * x} for x in random.random(40)]
        broker.send("t", [*bad, *lacking, {"price": 0, "new": "a", "sold": "5"}, None], partition=0)
        wait_until(lambda: done.done() or len(reported) > len(bad))
    assert done.result() == model.status()["step"] == 441
    assert [message.offset() for message, _ in reported] == [*range(100, 100 + len(bad)), 153]
    assert client.request("status", model="m", producer="kafka/t/0")["last_seq"] == 154
    assert model.estimate().predict({"price": 1}) == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize("before", [0, 7])
def test_a_stray_word_among_the_first_records_makes_no_category(broker, client, before):
    good = [{"price": x, "sold": 5 - 2 * x} for x in np.random.default_rng(0).random(400)]
    broker.send("t", [*good[:before], {"price": "dear", "sold": 1}, *good[before:]], partition=0)
    model, reported = client.create("m"), []
    report = dict(on_bad=lambda message, _: reported.append(message.offset()))
    assert feed(model, broker.config, "t", "sold", to_end=True, **report) == 400
    assert reported == [before]
    assert model.estimate().weights == pytest.approx({"price": -2}, abs=0.1)


def test_a_stray_word_that_comes_alone_after_numbers_makes_no_category(broker, client):
    model, reported = client.create("m"), []
    broker.send("t", [{"price": x, "sold": 0} for x in np.random.default_rng(0).random(400)])
    with feeding(model, broker.config, "t", "sold", on_bad=lambda *said: reported.append(said)):
        wait_until(lambda: model.status()["step"] == 400)
        broker.send("t", [{"price": "dear", "sold": 0}])
        wait_until(lambda: reported or model.status()["step"] > 400)
    assert '"dear" is not a number' in reported[0][1]


def send_alone(broker, model, record, reported):
    """Returns when the record has been learned or passed by."""
    before = model.status()["step"] + len(reported)
    broker.send("t", [record])
    wait_until(lambda: model.status()["step"] + len(reported) > before)


@pytest.mark.parametrize("earlier, restarts", [(0, True), (300, False)])
def test_a_first_value_that_comes_alone_does_not_set_a_kind_for_good(
    broker, client, earlier, restarts
):
    def record(price, code):
        return {"item": {"price": price}, "code": code, "sold": 5 - 2 * price + (code == "ab")}

    model, reported = client.create("m"), []
    call = partial(feeding, model, broker.config, "t", "sold", on_bad=lambda *_: reported.append(_))
    broker.send("t", [{"town": "Lyon", "sold": 0}] * earlier)
    with ExitStack() as consumer:
        consumer.enter_context(call())
        wait_until(lambda: model.status()["step"] == earlier)
        send_alone(broker, model, {"item": {"price": "dear"}, "code": 7, "sold": 4}, reported)
        if restarts:
            consumer.close()
            consumer.enter_context(call())
        for code in "ab", "cd":
            send_alone(broker, model, record(0.5, code), reported)
        # One word against one number is a bad row, as in a file, and the next outweighs it.
        assert (bad := len(reported)) == (not restarts)
        prices = np.random.default_rng(0).random(1200)
        broker.send("t", map(record, prices, cycle(["ab", "cd", "ef"])))
        wait_until(lambda: model.status()["step"] + len(reported) == earlier + 1203)
        assert len(reported) == bad
        send_alone(broker, model, {"item": {"price": "dear"}, "sold": 4}, reported)
    assert len(reported) == bad + 1
    kinds = {column["name"]: column["type"] for column in model.estimate().schema["columns"]}
    assert (kinds["item.price"], kinds["code"]) == ("number", "category")


def feed_in_turns(broker, model, turns):
    """Each turn's records are learned or passed by before the next are sent. Returns the kinds of
    the columns, and the number of bad records."""
    reported, sent = [], 0
    with feeding(model, broker.config, "t", "sold", on_bad=lambda *_: reported.append(_)):
        for records in turns:
            broker.send("t", records, partition=0)
            sent += len(records)
            wait_until(lambda: model.status()["step"] + len(reported) == sent)
    columns = model.estimate().schema["columns"]
    return {column["name"]: column["type"] for column in columns}, len(reported)


def test_a_run_of_words_does_not_turn_a_field_that_only_some_records_have(broker, client):
    plain = {"town": "Lyon", "sold": 0}
    sales = [one for k in range(50) for one in (plain, plain | {"item": {"Price": k / 7}})]
    outage = [plain | {"item": {"Price": f"error {k}"}} for k in range(200)]
    kinds, bad = feed_in_turns(broker, client.create("m"), [*[sales] * 4, outage, sales])
    assert (kinds["item.Price"], bad) == ("number", len(outage))


@pytest.mark.filterwarnings("ignore:.*is read as categories")
def test_a_rare_field_is_settled_on_all_its_values_so_far(broker, client):
    plain = {"town": "Lyon", "sold": 0}
    turns = [[plain] * 200 + [plain | {"rooms": one}] for one in ["4+", "1"] * 4]
    kinds, _ = feed_in_turns(broker, client.create("m"), turns)
    assert kinds["rooms"] == "category"


@pytest.mark.filterwarnings("ignore:.*training never saw")
def test_a_kind_that_was_chosen_stays_and_an_unsure_one_serves(broker, client):
    model = client.create("m")
    model.set_schema([{"shop": 1}], categorical=["shop"])
    with feeding(model, broker.config, "t", "sold"):
        for shop in 1, 2, 3:
            send_alone(broker, model, {"shop": shop, "town": "Lyon", "sold": 1}, [])
    estimate = model.estimate()
    assert [column["type"] for column in estimate.schema["columns"]] == ["category"] * 2
    assert [column.get("sample") for column in estimate.schema["columns"]] == [None, 3]
    assert estimate.predict({"shop": 1, "town": "Lyon"}) == pytest.approx(1)


def test_fields_are_named_as_the_columns_of_a_file(broker, client):
    prices = np.random.default_rng(0).random(400)
    seen = [{"Event": {"id": at, "at": at, "price": x}} for at, x in enumerate(prices)]
    sold = [{"event": {"ID": at, "at": at, "of": {"sold": 3 * x}}} for at, x in enumerate(prices)]
    broker.send("seen", seen), broker.send("sold", sold)
    model = client.create("m", label_wait=1000)
    late = dict(labels="sold", row_id="event.id", time="event.at", to_end=True)
    assert feed(model, broker.config, "seen", "event.of.sold", **late) == 800
    assert model.status()["features"] == 1
    assert model.estimate().weights == pytest.approx({"Event.price": 3}, abs=0.1)


def test_a_wrong_call_passes_nothing_by(broker, client):
    broker.send("t", [{"x": 1, "y": 1}] * 200, partition=0)
    model = client.create("m")
    with pytest.raises(ValueError, match="all bad.*no label in 'sold'"):
        feed(model, broker.config, "t", "sold", to_end=True)
    assert model.status()["producers"] == 0
    client.request("advance", model="m", producer="kafka/t/0", after=0, seq=999)
    with pytest.raises(saew.Error, match="but it ends at 200"):
        feed(model, broker.config | {"group.id": "other"}, "t", "y", to_end=True)


@pytest.mark.parametrize("label", [None, 7], ids=["when it is read", "when it is encoded"])
def test_a_wrong_call_passes_by_nothing_of_a_backlog_in_short_partitions(
    broker, client, monkeypatch, label
):
    hurry(monkeypatch)
    broker.send("t", [{"x": 1, "y": label}] * 60 * PARTITIONS)
    model = client.create("m", loss="logistic")
    with pytest.raises(ValueError, match="records are all bad"):
        feed(model, broker.config, "t", "y", to_end=True)
    assert model.status()["producers"] == 0


@pytest.mark.parametrize("hurried", [False, True])
def test_labels_that_are_all_bad_do_not_leave_the_rows_to_the_default(
    broker, client, monkeypatch, hurried
):
    if hurried:
        hurry(monkeypatch)
    broker.send("seen", [{"view": at, "at": at, "x": 1} for at in range(300)], partition=0)
    broker.send("sold", [{"view": at, "at": at, "y": "won"} for at in range(200)], partition=0)
    model = client.create("m", loss="logistic", label_wait=100, default_label=0)
    late = dict(labels="sold", row_id="view", time="at", to_end=True)
    with pytest.raises(ValueError, match="labels are all bad.*'won', is no number"):
        feed(model, broker.config, "seen", "y", **late)
    assert model.status()["step"] == 0
    client.request("set_schema", model="m", schema='{"negative": "lost", "positive": "Won"}')
    assert feed(model, broker.config, "seen", "y", **late) == 500
    assert model.status()["unlabelled_rows"] == 0 and model.predict({"x": 1}) > 0.9


@pytest.mark.parametrize("strategy", ["range", "cooperative-sticky"])
def test_kills_and_rebalances_count_each_record_once(broker, start_daemon, tmp_path, strategy):
    daemon = start_daemon("--state-dir", tmp_path, "--refit-cpu", "0")
    model = saew.Client(daemon.listen, timeout=PATIENCE).create("m", layer=False)
    config = broker.config | {"partition.assignment.strategy": strategy}
    script = f"import saew.kafka; saew.kafka.feed({model!r}, {config}, 't', 'y')"

    def go_on_until(condition):
        wait_until(lambda: broker.send_numbered(8) or condition())

    broker.send_numbered(100)
    with subprocess.Popen([sys.executable, "-c", script]) as first:
        try:
            go_on_until(lambda: model.status()["step"] > 500)
            daemon.kill()
            broker.send_numbered(100)
            daemon.start()
            seen = []
            with feeding(model, config, "t", "y", decode=lambda v: seen.append(v) or json.loads(v)):
                go_on_until(lambda: len(seen) > 50)
                first.kill()
                broker.send_numbered(100)
                broker.assert_once(model)
        finally:
            first.kill()


def test_a_rollback_reads_again_what_is_missing_and_a_rival_adds_nothing(broker, client):
    model = client.create("m", layer=False)
    broker.send_numbered(200)
    with feeding(model, broker.config, "t", "y") as one:
        with feeding(model, broker.config | {"group.id": "rival"}, "t", "y") as other:
            broker.assert_once(model)
            model.copy("good")
            for _ in range(20):
                broker.send_numbered(10)
            broker.assert_once(model)
        client.model("good").copy("m", replace=True)
        broker.assert_once(model)
    assert one.result() + other.result() == 600


def test_a_failover_reads_again_what_the_standby_lacks(broker, new_daemon, tmp_path):
    primary = new_daemon("--state-dir", tmp_path / "first").start()
    standby = new_daemon("--state-dir", tmp_path / "second", "--follow", primary.listen).start()
    model = saew.Client(f"{primary.listen},{standby.listen}", timeout=PATIENCE).create("m")
    broker.send_numbered(200)
    with feeding(model, broker.config, "t", "y") as done:
        wait_until(lambda: standby.request(op="status", model="m").get("step") == 200)
        standby.stop()
        broker.send_numbered(100)
        broker.assert_once(model)
        primary.kill()
        standby.start().ask(op="promote")
        broker.send_numbered(100)
        broker.assert_once(model)
    assert done.result() == 500


@pytest.mark.parametrize("time_field", [None, "at"])
def test_a_backlog_of_rows_and_labels_is_read_in_step(broker, client, time_field):
    random = np.random.default_rng(0)
    rows, began = 24_000, 1_700_000_000
    price = random.standard_normal(rows).round(3)
    sold = np.flatnonzero(random.random(rows) < expit(-price - 1)).tolist()
    seen = [(began + row, {"view": row, "price": price[row]}) for row in range(rows)]
    bought = sorted((began + row + int(random.integers(1000)), row) for row in sold)
    bought = [(at, {"view": str(row)}) for at, row in bought if at < began + rows]
    for topic, records in ("seen", seen), ("bought", bought):
        for at, record in records:
            value = json.dumps(record | {"at": at} if time_field else record)
            stamp = 0 if time_field else 1000 * at
            # The first partition has most of the records, and the last has none.
            broker.producer.produce(topic, value, partition=max(at % 9 - 6, 0), timestamp=stamp)
    assert broker.producer.flush(PATIENCE) == 0
    model = client.create("m", loss="logistic", label_wait=1000, default_label=0)
    config = broker.config | {"max.partition.fetch.bytes": 20_000}
    late = dict(labels="bought", row_id="view", label_value=1, time=time_field, to_end=True)
    assert feed(model, config, "seen", **late) == rows + len(bought)
    assert feed(model, config, "seen", **late) == 0
    status = model.status()
    assert status["matched_labels"] + status["early_labels"] == len(bought)
    assert status["step"] + status["waiting"] == rows and status["waiting"] < 1200
    assert model.estimate().weights == pytest.approx({"price": -1}, abs=0.06)
