"""Daemons that all follow each other, on loopback or each in a network namespace."""

import subprocess
import time

PATIENCE = 60


def until(probe, why=str):
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, f"the condition never held\n{why()}"
        time.sleep(0.005)
    return found


def ip(command):
    subprocess.run(["ip", *command.split()], check=True)


class Network:
    """A bridge, with a namespace for each host. Use it only in a namespace of the test's own."""

    def __init__(self, size):
        self.hosts = [f"host{place}" for place in range(size)]
        self.addresses = [f"10.0.0.{place + 2}" for place in range(size)]
        ip("link set lo up")
        ip("link add bridge0 up type bridge")
        ip("address add 10.0.0.1/24 dev bridge0")
        for host, address in zip(self.hosts, self.addresses):
            ip(f"netns add {host}")
            ip(f"link add {host} master bridge0 up type veth peer name eth0 netns {host}")
            ip(f"-n {host} address add {address}/24 dev eth0")
            ip(f"-n {host} link set eth0 up")
            ip(f"-n {host} link set lo up")

    def plug(self, place, is_in):
        ip(f"link set {self.hosts[place]} {'master bridge0' if is_in else 'nomaster'}")

    def part(self, place, is_apart):
        """From the other hosts, while clients still reach it."""
        for other in set(self.addresses) - {self.addresses[place]}:
            ip(f"-n {self.hosts[place]} route {'add' if is_apart else 'del'} blackhole {other}")

    def close(self):
        for host in self.hosts:
            ip(f"link del {host}")
            ip(f"netns del {host}")
        ip("link del bridge0")


class Cluster:
    def __init__(self, new_daemon, folder, flags, size=2, network=None):
        self.daemons, self.folders = [], [folder / str(place) for place in range(size)]
        for place, own in enumerate(self.folders):
            host = network and f"tcp://{network.addresses[place]}"
            at = dict(listen=f"{host}:7617", publish=f"{host}:7618") if network else {}
            daemon = new_daemon("--state-dir", own, "--refit-cpu", 0, *flags, **at)
            if network:
                daemon.wrapper = ["ip", "netns", "exec", network.hosts[place]]
                daemon.flags.append("--allow-unauthenticated")
            self.daemons.append(daemon)
        self.listen = ",".join(daemon.listen for daemon in self.daemons)
        self.publish = ",".join(daemon.publish for daemon in self.daemons)
        self.primary = self.daemons[0].start()
        for daemon in self.daemons:
            daemon.flags += ["--follow", self.listen]
        for daemon in self.standbys:
            daemon.start()
        self.await_standbys()
        self.primary.stop()
        self.promote(self.primary.start())
        self.await_standbys()

    @property
    def standbys(self):
        return [daemon for daemon in self.daemons if daemon is not self.primary]

    def logs(self):
        return "\n".join(
            f"{daemon.listen} {line}"
            for daemon in self.daemons
            for line in [line for line in daemon.log if "copied" not in line][-20:]
        )

    def await_standbys(self):
        until(lambda: self.primary.ask(op="status")["standbys"] == len(self.standbys), self.logs)

    def await_level(self):
        until(lambda: len({each.ask(op="status")["position"] for each in self.daemons}) == 1)

    def promote(self, daemon):
        """Promotes it, or the one that its refusal names. Returns the seconds that it took."""

        def ask():
            reply = self.primary.request(op="promote")
            for other in self.daemons:
                if f"{other.listen}: it holds more" in reply.get("message", ""):
                    self.primary = other
            return reply["ok"]

        start, self.primary = time.monotonic(), daemon
        until(ask, self.logs)
        return time.monotonic() - start
