"""The other learners. Run as a program, it times Vowpal Wabbit's daemon on a file."""

import contextlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from importlib.util import find_spec
from pathlib import Path

import native
import numpy as np

VW = shlex.split(os.environ.get("VW") or shutil.which("vw") or "")
VW_LOGISTIC = ["--ftrl", "--loss_function", "logistic"]


def lasso(rows):
    """scikit-learn's l1 fit on standardised columns, cross-validated; None if there is none."""
    if rows.loss == "quantile" or not find_spec("sklearn"):
        return None
    from sklearn import linear_model

    if rows.loss == "squared":
        fit = linear_model.LassoCV(n_alphas=40, cv=5, fit_intercept=False)
    else:
        fit = linear_model.LogisticRegressionCV(
            Cs=np.geomspace(0.3, 12, 8) / np.sqrt(len(rows.y)),
            cv=3,
            penalty="l1",
            solver="liblinear",
            scoring="neg_log_loss",
            fit_intercept=False,
            random_state=0,
        )
    spread = rows.x.std(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the path's far end, where no penalty is chosen, is slow
        return fit.fit(rows.x / spread, rows.y).coef_.ravel() / spread


def vw(*flags):
    return subprocess.run(
        [*VW, *map(str, flags)], check=True, capture_output=True, text=True
    ).stdout


def vw_weights(rows):
    """Vowpal Wabbit's weights after one pass with its defaults; None if it is not installed."""
    if not VW:
        return None
    loss = [
        "--loss_function",
        rows.loss,
        *["--quantile_tau", native.TAU] * (rows.loss == "quantile"),
    ]
    with tempfile.TemporaryDirectory() as folder:
        text, model = Path(folder, "rows"), Path(folder, "model")
        native.append_text(rows, vw=text)
        vw(
            "--quiet",
            "-d",
            text,
            *loss,
            "--noconstant",
            "--predict_only_model",
            "--readable_model",
            model
        )
        weights = np.zeros(rows.x.shape[1])
        for index, _, weight in (line.partition(":") for line in model.read_text().splitlines()):
            if index.isdigit():
                weights[int(index)] = float(weight)
    return weights


def vw_daemon_seconds(path, rows):
    """It listens on every interface, so it runs in a network namespace that has only loopback."""
    command = [
        "unshare",
        "--map-root-user",
        "--net",
        sys.executable,
        "-B",
        __file__,
        path,
        str(rows),
    ]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def _connect(port, process):
    while process.poll() is None:
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            time.sleep(0.05)
    raise RuntimeError("Vowpal Wabbit's daemon did not start")


def _send(link, text):
    with contextlib.suppress(OSError, ValueError):  # it is cut off once enough rows are answered
        link.sendfile(text)


def _time_vw_daemon(path, rows):
    port = 26542
    links = subprocess.check_output(["ip", "-brief", "link", "show", "up"])
    if links.strip():
        raise RuntimeError("this must run in a new network namespace")
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    flags = ["--quiet", "--daemon", "--foreground", "--num_children", "1", "--port", str(port)]
    process = subprocess.Popen(
        [*VW, *VW_LOGISTIC, *flags, "-d", os.devnull],
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        with _connect(port, process) as link, open(path, "rb") as text:
            start = time.perf_counter()
            threading.Thread(target=_send, args=[link, text], daemon=True).start()
            while rows > 0:
                replies = link.recv(1 << 20)
                if not replies:
                    raise RuntimeError("Vowpal Wabbit's daemon hung up")
                rows -= replies.count(b"\n")
                time.sleep(0.001)  # so that reading its replies one by one does not slow it
            return time.perf_counter() - start
    finally:
        os.killpg(process.pid, signal.SIGKILL)


if __name__ == "__main__":
    print(_time_vw_daemon(sys.argv[1], int(sys.argv[2])))
