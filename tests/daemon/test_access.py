"""Keys, roles, and the reload of the client list."""

import signal

import numpy as np
import pytest
import zmq
import zmq.auth
from steps import gradient, refusal_to_start
from zmq.utils.monitor import recv_monitor_message

ROLES = ("read-only", "writer", "admin")


class Keys:
    def __init__(self, folder):
        _, self.secret_file = zmq.auth.create_certificates(folder, "server")
        (folder / "server.key_secret").chmod(0o600)
        self.server = zmq.auth.load_certificate(self.secret_file)[0]
        self.pairs = {name: zmq.curve_keypair() for name in (*ROLES, "stranger")}
        self.list = folder / "clients"
        self.flags = ("--key", self.secret_file, "--clients", self.list, "--heartbeat", 10**9)
        self.admit({role: role for role in ROLES})

    def admit(self, roles):
        lines = [f"{role} {self.pairs[who][0].decode()} our {who}" for who, role in roles.items()]
        self.list.write_text("# role, key, label\n\n" + "\r\n".join(lines))
        self.list.chmod(0o600)

    def of(self, name):
        public, secret = self.pairs[name]
        return dict(curve_serverkey=self.server, curve_publickey=public, curve_secretkey=secret)


@pytest.fixture
def keys(tmp_path):
    return Keys(tmp_path)


@pytest.fixture
def guarded(start_daemon, keys):
    daemon = start_daemon(*keys.flags, options=keys.of("admin"))
    daemon.ask(op="create", model="m")
    return daemon


def reload(daemon, outcome="reloaded"):
    daemon.process.send_signal(signal.SIGHUP)
    return daemon.wait_log(outcome)


def watch(link):
    monitor = link.get_monitor_socket()
    monitor.rcvtimeo = link.rcvtimeo
    return monitor


def handshake(monitor):
    """Waits for the end of the next handshake, and says whether it succeeded."""
    failures = (
        zmq.EVENT_HANDSHAKE_FAILED_AUTH
        | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
        | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    )
    while not (event := recv_monitor_message(monitor)["event"]) & failures:
        if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
            return True
    return False


def is_admitted(kind, endpoint, options):
    with zmq.Context.instance().socket(kind) as link:
        for name, value in dict(linger=0, rcvtimeo=60000, **options).items():
            setattr(link, name, value)
        with watch(link) as monitor:
            link.connect(endpoint)
            admitted = handshake(monitor)
            link.disable_monitor()
    return admitted


def test_only_listed_keys_get_in_at_either_socket(guarded, keys):
    for kind, endpoint in ((zmq.DEALER, guarded.listen), (zmq.SUB, guarded.publish)):
        assert is_admitted(kind, endpoint, keys.of("read-only"))
        assert not is_admitted(kind, endpoint, keys.of("stranger"))
        assert not is_admitted(kind, endpoint, {})
    assert keys.pairs["stranger"][0].decode() in guarded.wait_log("unlisted key")


def test_each_role_may_do_its_part_and_no_more(guarded, keys):
    needs = {
        "read-only": ["status", "point", "estimate", "predict"],
        "writer": ["create", "gradient", "examples", "forget", "tune", "copy"],
        "admin": ["backup", "save", "load", "drop"],
    }
    for rank, role in enumerate(ROLES):
        link = guarded.connect(**keys.of(role))
        for needed, ops in needs.items():
            for op in ops:
                denied = link.request(op=op, model="m").get("error") == "denied"
                assert denied == (rank < ROLES.index(needed)), (role, op)


def test_a_reload_changes_the_rights_of_open_connections(guarded, keys):
    writer = guarded.connect(**keys.of("writer"))
    writer.ask(**gradient())
    keys.admit({"admin": "admin", "writer": "read-only", "read-only": "read-only"})
    reload(guarded)
    assert writer.request(**gradient())["error"] == "denied"
    assert writer.ask(op="estimate", model="m")["step"] == 1
    keys.admit({"admin": "admin", "stranger": "writer"})
    reload(guarded)
    assert writer.request(op="status")["error"] == "denied"
    assert guarded.connect(**keys.of("stranger")).ask(**gradient())["step"] == 2


@pytest.mark.parametrize("transport", ["tcp", "ipc"])
def test_a_revoked_subscriber_hears_no_more(start_daemon, keys, tmp_path_factory, transport):
    publish = f"ipc://{tmp_path_factory.mktemp('ipc')}/out" if transport == "ipc" else None
    daemon = start_daemon(*keys.flags, options=keys.of("admin"), publish=publish)
    daemon.ask(op="create", model="m")
    revoked, kept = daemon.subscribe(**keys.of("read-only")), daemon.subscribe(**keys.of("writer"))
    assert revoked.reply()["step"] == kept.reply()["step"] == 0
    with watch(revoked) as monitor:
        keys.admit({"admin": "admin", "writer": "writer"})
        reload(daemon)
        daemon.ask(**gradient())
        while kept.reply()["step"] == 0:
            pass
        assert not handshake(monitor)
        revoked.disable_monitor()
    while revoked.poll(0):
        assert revoked.reply()["step"] == 0


def test_a_broken_list_leaves_the_old_one_in_force(guarded, keys):
    keys.list.write_text("admin short\n")
    assert "clients:1: expected a public key" in reload(guarded, "kept the old")
    assert guarded.connect().ask(**gradient())["step"] == 1


def test_faulty_key_files_stop_the_start(new_daemon, keys, tmp_path):
    daemon, key = new_daemon(*keys.flags), keys.pairs["admin"][0].decode()
    for text, cause in [
        (f"\nroot {key}\n", "clients:2: expected read-only, writer or admin"),
        (f"admin {'#' * 40}\n", "clients:1: expected a public key"),
        (f"admin:a*b {key}\n", "clients:1: expected models as NAME or PREFIX*"),
        (f"admin:a, b {key}\n", "clients:1: expected models as NAME or PREFIX*"),
        (f"admin {key}\nwriter {key}\n", "have the same key"),
    ]:
        keys.list.write_text(text)
        assert cause in refusal_to_start(daemon)
    keys.list.chmod(0o666)
    assert "anyone can change" in refusal_to_start(daemon)
    secret = tmp_path / "server.key_secret"
    secret.write_text((tmp_path / "server.key").read_text())
    assert "no valid secret-key" in refusal_to_start(daemon)
    secret.chmod(0o644)
    assert "must be private" in refusal_to_start(daemon)


LIMITED = {"admin": "admin", "writer": "writer:ads.*,m", "stranger": "admin:m"}
MODELS = ("ads.a", "ads.b", "m", "m2", "secret")


@pytest.fixture
def limited(start_daemon, keys):
    keys.admit(LIMITED)
    daemon = start_daemon(*keys.flags, options=keys.of("admin"))
    for model in MODELS:
        daemon.ask(op="create", model=model)
    return daemon


def heard(daemon, subscriber):
    """The models whose next change reaches the subscriber. All hear of "m", which goes last."""
    subscriber.reply()
    everyone = daemon.subscribe()
    for model in sorted(MODELS, key="m".__eq__):
        step = daemon.ask(**gradient(model))["step"]
        while [(e := everyone.reply())["model"], e["step"]] != [model, step]:
            pass
    models = set()
    while [(e := subscriber.reply())["model"], e["step"]] != ["m", step]:
        models.add(e["model"])
    return models | {"m"}


def test_a_limited_key_reaches_only_its_models(limited, keys):
    writer, admin = (limited.connect(**keys.of(name)) for name in ("writer", "stranger"))
    assert [m["model"] for m in writer.ask(op="status")["models"]] == ["ads.a", "ads.b", "m"]
    writer.ask(op="copy", model="m", to="ads.new")
    for link, request in [
        *((writer, dict(op=op, model="m2")) for op in ("create", "status", "estimate", "point")),
        (writer, dict(op="status", model="absent")),
        (writer, gradient("secret")),
        (writer, dict(op="copy", model="secret", to="ads.c")),
        (writer, dict(op="copy", model="m", to="other")),
        (writer, dict(op="copy", model="m", to="ads.a", replace=True)),
        (admin, dict(op="save", model="secret")),
        (admin, dict(op="backup")),
    ]:
        assert link.request(**request).get("error") == "denied", request


def test_a_limited_key_hears_only_of_its_models(limited, keys):
    assert heard(limited, limited.subscribe(**keys.of("writer"))) == {"ads.a", "ads.b", "m"}
    assert heard(limited, limited.subscribe()) == set(MODELS)
    picky = limited.subscribe("secret/", **keys.of("writer"))
    picky.subscribe("m")
    assert heard(limited, picky) == {"m"}


def test_a_narrowed_scope_holds_for_an_open_subscription(limited, keys):
    subscriber = limited.subscribe(**keys.of("writer"))
    subscriber.reply()
    keys.admit({**LIMITED, "writer": "writer:m"})
    reload(limited)
    for model in ("ads.a", "m"):
        limited.ask(**gradient(model))
    while (estimate := subscriber.reply())["step"] == 0:
        pass
    assert estimate["model"] == "m"


def test_subscribers_that_leave_at_once_or_send_nonsense_change_no_scope(limited, keys):
    for _ in range(30):
        with limited.subscribe(**keys.of("writer")) as brief:
            brief.poll(1)
    odd = limited.connect(zmq.XSUB, limited.publish, **keys.of("writer"))
    odd.send(b"no subscription")
    limited.wait_log("disconnecting the subscribers")
    odd.close()
    assert heard(limited, limited.subscribe(**keys.of("stranger"))) == {"m"}


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_a_producers_name_belongs_to_its_key(start_daemon, keys, tmp_path, end):
    daemon = start_daemon(*keys.flags, "--state-dir", tmp_path / "state", options=keys.of("admin"))
    daemon.ask(op="create", model="m")
    daemon.connect(**keys.of("writer")).ask(**gradient(producer="p", seq=1))
    getattr(daemon, end)()
    daemon.start()
    forget = dict(op="forget", model="m", producer="p")
    for request in (gradient(producer="p", seq=1), gradient(producer="p", seq=2), forget):
        assert "another key" in daemon.request(**request)["message"]
    owner = daemon.connect(**keys.of("writer"))
    assert owner.ask(**gradient(producer="p", seq=2))["step"] == 2
    owner.ask(**forget)
    assert daemon.ask(**gradient(producer="p", seq=1))["step"] == 3


def test_changes_to_the_set_of_models_are_logged_with_the_label(start_daemon, keys, tmp_path):
    daemon = start_daemon(*keys.flags, "--state-dir", tmp_path / "state", options=keys.of("admin"))
    daemon.connect(**keys.of("writer")).ask(op="create", model="m")
    assert daemon.wait_log("created") == "saewd: created m, by our writer"
    for request, line in [
        (dict(op="copy", model="m", to="n"), "copied m to n"),
        (dict(op="copy", model="m", to="n", replace=True), "copied m over n"),
        (dict(op="load", model="o", data=daemon.ask(op="save", model="m")["data"]), "file to o"),
        (dict(op="drop", model="n"), "dropped n"),
        (dict(op="backup"), "began a backup"),
    ]:
        daemon.ask(**request)
        daemon.wait_log(f"{line}, by our admin")


@pytest.mark.parametrize("limit", [("--max-models", 9), ("--max-memory", "4M")])
def test_a_scoped_writer_leaves_room_for_an_admin(start_daemon, keys, limit):
    keys.admit({"writer": "writer:ads.*", "admin": "admin"})
    daemon = start_daemon(*keys.flags, *limit, options=keys.of("admin"))
    writer, count = daemon.connect(**keys.of("writer")), 0
    while (reply := writer.request(op="create", model=f"ads.{count}"))["ok"]:
        count += 1
    assert reply["error"] == "limit" and count >= 6
    for model in "abc":
        daemon.ask(op="create", model=model)


def test_a_copy_outlasts_the_client_list_that_admitted_it(guarded, keys):
    guarded.ask(**gradient(index=np.arange(2 * 10**6, dtype="<u4"), value=np.ones(2 * 10**6)))
    guarded.link.post(op="copy", model="m", to="n")
    assert guarded.request(op="ping")["working"]
    reload(guarded)
    assert guarded.link.reply()["step"] == 1
    assert guarded.wait_log("copied m to n").endswith("by our admin")
