"""The tutorial runs as printed, and the manual's links and paths lead somewhere."""

import contextlib
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

TOP = Path(__file__).resolve().parent.parent
PAGES = [TOP / "README.md", *sorted((TOP / "docs").rglob("*.md"))]
PATIENCE = 300


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    paths = re.findall(r"`((?:lib|common|daemon|clients|tests)/[a-z_/.*-]*)`", prose(page))
    assert [path for path in paths if not any(TOP.glob(path))] == []


def test_the_readme_lists_every_page():
    index = prose(PAGES[0]).split("## Manual")[1]
    assert [page for page in PAGES[1:] if f"({page.relative_to(TOP)})" not in index] == []


def run_tutorial(folder, free_port, page="tutorial.md", port="7619", ending="wait $!"):
    """Runs its blocks in one shell, in a home of the test's own. Returns what each printed."""
    (folder / "clients").symlink_to(TOP / "clients")
    text = (TOP / "docs" / page).read_text("utf-8").replace(port, str(free_port()))
    script = f"""
        python3() {{ "{sys.executable}" -B "$@"; }}
    """
    script += "echo @@\n".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)) + ending
    environment = {name: value for name, value in os.environ.items() if "SAEW_" not in name}
    environment.update(TMPDIR=str(folder))
    with subprocess.Popen(
        ["bash", "-ec", script],
        cwd=folder,
        env=environment,
        text=True,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as shell:
        try:
            assert shell.wait(PATIENCE) == 0
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        return shell.stdout.read().split("@@\n")


def weights(table):
    rows = re.findall(r"^ +(-?[\d.]+(?:e[-+]\d+)?)  (\S+)$", table, re.MULTILINE)
    return {feature: float(weight) for weight, feature in rows}


def test_the_tutorial(tmp_path, free_port, home):
    _, _, fed, predicted, recovered, robust = run_tutorial(tmp_path, free_port)
    (work,) = tmp_path.glob("tmp.*")

    houses = weights(fed)
    assert (houses["area"], houses["age"]) == pytest.approx((3, -1), abs=0.03)
    for town in ("town=Lyon", "town=Nice"):
        assert houses.get("town=Paris", 0) - houses.get(town, 0) == pytest.approx(100, abs=2)
    assert all(abs(weight) < 0.5 for name, weight in houses.items() if "noise" in name)

    assert json.loads((work / "houses.json").read_text())["model"] == "houses"
    rows = [line.split(",") for line in (work / "new.csv").read_text().splitlines()[1:]]
    truth = [50 + 3 * float(row[0]) - float(row[1]) + 100 * (row[2] == "Paris") for row in rows]
    assert list(map(float, predicted.split())) == pytest.approx(2 * truth, abs=5)

    assert re.search(r"step\W+20000\b", recovered), recovered
    assert (weights(robust)["7"], weights(robust)["42"]) == pytest.approx((2, -1), abs=0.1)


def test_the_guide_to_conversions(tmp_path, free_port, home):
    _, fed, live, served = run_tutorial(tmp_path, free_port, "conversions.md", "8080", "wait")
    ads = weights(fed)
    assert ads["discount"] == pytest.approx(2, abs=0.1)
    assert ads.get("device=phone", 0) - ads.get("device=tablet", 0) == pytest.approx(1, abs=0.1)
    assert all(abs(weight) < 0.1 for name, weight in ads.items() if "site" in name)
    assert "fed 2 rows and 0 labels" in live and "fed 0 rows and 1 label" in live
    assert re.search(r"unknown_labels +0", live)
    assert json.loads(served)["predictions"] == pytest.approx([0.119], abs=0.006)
