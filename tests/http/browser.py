"""Headless Chromium, driven over its DevTools pipe."""

import fcntl
import json
import os
import signal
import subprocess

FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-quic", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--disable-sync",
    "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Chromium reads commands from the first of these descriptors, and answers on the second.
PIPE_DESCRIPTORS = (3, 4)
UNTIL = """new Promise((resolve, reject) => {
  const check = () => { const value = %s; if (value) resolve(value); };
  new MutationObserver(check).observe(document, {subtree: true, childList: true, attributes: true});
  AbortSignal.timeout(60000).onabort = () => reject(new Error(document.body.innerText));
  check();
})"""


def hand_over_pipes():
    for pipe, descriptor in enumerate(PIPE_DESCRIPTORS):
        os.dup2(fcntl.fcntl(pipe, fcntl.F_DUPFD_CLOEXEC, 10), descriptor)


class Browser:
    def __init__(self, program, profile):
        unsandboxed = ["--no-sandbox"] if os.geteuid() == 0 else []  # it will not sandbox as root
        self.process = subprocess.Popen(
            [program, *FLAGS, *unsandboxed, f"--user-data-dir={profile}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            preexec_fn=hand_over_pipes, close_fds=False, start_new_session=True,
        )
        self.events, self._session, self._sent, self._unread = [], {}, 0, b""
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def _receive(self):
        while b"\0" not in self._unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self._sent += 1
        command = dict(id=self._sent, method=method, params=params, **self._session)
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self._receive()).get("id") != self._sent:
            pass
        assert "error" not in message, message
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def visit(self, url):
        self.events.clear()
        self.call("Page.navigate", url=url)
        self._await_load()

    def follow(self, selector):
        self.events.clear()
        self.press(selector)
        self._await_load()

    def navigate(self, script):
        self.events.clear()
        self.run(f"setTimeout(() => {script})")
        while not self.seen("Page.frameNavigated"):
            self._receive()

    def _await_load(self):
        while not (self.seen("Page.frameNavigated") and self.seen("Page.loadEventFired")):
            self._receive()

    def run(self, script):
        result = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in result, result["result"]
        return result["result"].get("value")

    def until(self, condition):
        """Waits for a change to the page that makes `condition` true."""
        return self.run(UNTIL % condition)

    def press(self, selector):
        """Focuses an element, and presses Enter."""
        self.run(f"document.querySelector('{selector}').focus()")
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key="Enter", windowsVirtualKeyCode=13,
                      text="\r")

    def type(self, selector, text):
        """Types over what an input holds."""
        self.run(f"document.querySelector('{selector}').focus(); document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def texts(self, selector):
        return self.run(f"[...document.querySelectorAll('{selector}')].map((e) => e.textContent)")
