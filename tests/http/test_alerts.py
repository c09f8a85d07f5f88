"""The alerts that are installed, as promtool judges them on a real daemon's metrics."""

import json
import re
import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from web import PATIENCE, Web

RULES = Path(__file__).resolve().parents[2] / "systemd/saewd.rules.yml"
SUMMARIES = dict(re.findall(r"alert: (\w+).*?summary: ([^\n]*)", RULES.read_text(), re.DOTALL))
OF_A_MODEL = "SaewdModelWorse", "SaewdStreamQuiet"

pytestmark = pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")


def assert_firing(folder, before, after, *firing):
    """Nine minutes of one scrape are followed by seven of the other."""
    series = [
        dict(series=name, values=f"{before.get(name, value)!r}+0x8 {value!r}+0x6")
        for name, value in after.items()
    ]
    tests = []
    for alert, summary in SUMMARIES.items():
        labels = dict(model="m") if alert.startswith(OF_A_MODEL) else {}
        expected = [dict(exp_labels=labels, exp_annotations=dict(summary=summary))]
        tests += [dict(eval_time="15m", alertname=alert, exp_alerts=expected * (alert in firing))]
    run_promtool(folder, series, tests)


def run_promtool(folder, series, tests):
    case = dict(interval="1m", input_series=series, alert_rule_test=tests)
    (folder / "case.json").write_text(json.dumps(dict(rule_files=[str(RULES)], tests=[case])))
    command = ["promtool", "test", "rules", folder / "case.json"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("loss", ["squared", "logistic"])
def test_flipped_labels_raise_an_alarm_and_an_outlier_does_not(
    start_daemon, free_port, tmp_path, loss
):
    web, random = Web(start_daemon, free_port()), np.random.default_rng(0)
    web.daemon.ask(op="create", model="m", loss=loss)

    def feed(rows, sign=1, outlier=False):
        x = random.standard_normal((rows, 10))
        y = sign * (x[:, :3].sum(axis=1) + random.logistic(size=rows))
        y = np.sign(y) if loss == "logistic" else y
        y[0] = 1e9 if outlier and loss == "squared" else y[0]
        web.daemon.ask(op="examples", model="m", x=dict(value=x.ravel(), columns=10), y=y)
        return web.metrics()

    young, steady = feed(5000), feed(30_000, outlier=True)
    assert_firing(tmp_path, young, steady)
    baseline = 'saewd_model_baseline_loss{model="m"}'
    assert steady[baseline] == pytest.approx(young[baseline], rel=0.2)
    assert_firing(tmp_path, steady, steady, "SaewdStreamQuiet")
    flipped = feed(1500, sign=-1)
    assert_firing(tmp_path, steady, flipped, "SaewdModelWorse", "SaewdModelWorseThanConstant")
    assert "worse than a constant" in str(web.daemon.ask(op="status", model="m")["warnings"])


def test_a_rollback_ends_the_alarm(tmp_path):
    series = [dict(series='saewd_model_setbacks_total{model="m"}', values="2+0x9 3+0x4 2+0x30")]
    summary = dict(summary=SUMMARIES["SaewdModelWorse"])
    firing = [dict(exp_labels=dict(model="m"), exp_annotations=summary)]
    run_promtool(tmp_path, series, [
        dict(eval_time=time, alertname="SaewdModelWorse", exp_alerts=firing * fires)
        for time, fires in [("9m", False), ("12m", True), ("16m", False), ("44m", False)]
    ])


def test_a_dead_daemon_raises_an_alarm_under_any_job(tmp_path):
    series = [
        dict(series='up{job="saewd",instance="never"}', values="0+0x90"),
        dict(series='up{job="web",instance="other"}', values="0+0x90"),
        dict(series='up{job="ml",instance="dead"}', values="1+0x9 0+0x80"),
        dict(series='saewd_uptime_seconds{job="ml",instance="dead"}', values="0+60x9 stale"),
    ]
    never, dead = (
        dict(exp_labels=labels, exp_annotations=dict(summary=SUMMARIES["SaewdDown"]))
        for labels in (dict(job="saewd", instance="never"), dict(job="ml", instance="dead"))
    )
    run_promtool(tmp_path, series, [
        dict(eval_time=time, alertname="SaewdDown", exp_alerts=alerts)
        for time, alerts in [("9m", [never]), ("12m", [never, dead]), ("90m", [never, dead])]
    ])


def test_a_spent_budget_shows(start_daemon, free_port, tmp_path):
    web = Web(start_daemon, free_port(), "--max-memory", "2M")
    before, count = web.metrics(), 0
    while web.daemon.request(op="create", model=f"m{count}")["ok"]:
        count += 1
    assert web.daemon.ask(op="status")["memory_refusals"] == 1
    assert "memory budget" in web.daemon.wait_log("warning: refused")
    after = {name: value for name, value in web.metrics().items() if "{model=" not in name}
    assert_firing(tmp_path, before, after, "SaewdMemoryLow", "SaewdMemorySpent")


def test_failing_snapshots_and_writes_show_until_they_work(start_daemon, free_port, tmp_path):
    web = Web(start_daemon, free_port(), "--state-dir", tmp_path / "state")
    daemon, before = web.daemon, web.metrics()

    def snapshot():
        backup = daemon.ask(op="backup")["backup"]
        while daemon.request(op="backup", backup=backup).get("ready") is False:
            time.sleep(0.005)
        return daemon.ask(op="status")

    limits = resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
    assert "too large" in snapshot()["snapshot_error"]
    assert_firing(tmp_path, before, web.metrics(), "SaewdSnapshotsFailing")
    assert daemon.request(op="create", model="m")["error"] == "storage"
    assert_firing(tmp_path, before, web.metrics(), "SaewdSnapshotsFailing", "SaewdStorageFailing")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, limits)
    assert "snapshot_error" not in snapshot()


def test_a_model_that_is_set_aside_shows(start_daemon, free_port, tmp_path):
    (tmp_path / "state/set-aside/bad").mkdir(parents=True)
    web = Web(start_daemon, free_port(), "--state-dir", tmp_path / "state")
    assert_firing(tmp_path, {}, web.metrics(), "SaewdModelSetAside")


def test_a_standby_that_is_away_raises_alarms(start_daemon, free_port, tmp_path):
    web = Web(start_daemon, free_port(), "--state-dir", tmp_path / "first", "--min-standbys", 1)
    alone = web.metrics()
    assert_firing(tmp_path, alone, alone, "SaewdStandbysMissing")
    standby = start_daemon("--state-dir", tmp_path / "second", "--follow", web.daemon.listen)
    web.daemon.ask(op="create", model="m")
    level = {name: value for name, value in web.metrics().items() if "{model" not in name}
    assert level["saewd_journal_position"] == standby.ask(op="status")["position"] == 1
    assert_firing(tmp_path, level, level)
    assert_firing(tmp_path, level, level | {"saewd_standby_lag_seconds": 31}, "SaewdStandbyBehind")
