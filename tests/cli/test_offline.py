"""What saew does with no daemon: its usage, fit, predict from an export, and keygen."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import zmq.auth
from tools import BUILD, data_file, saew, saew_json, svmlight_lines, write

COMMANDS = """demo create feed predict eval get watch serve status drop backup promote keygen fit
    tune""".split()
COMPLETION = Path(__file__).parents[2] / "clients/cli/saew.bash"
MANUAL = Path(__file__).parents[2] / "docs"


def flags(command):
    return re.findall(r"^  (--[a-z0-9-]+)", saew(command, "--help").stdout, re.M)


def complete(*words):
    script = 'source "$1"; shift; COMP_WORDS=(saew "$@"); COMP_CWORD=$#; '
    script += '_saew saew "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"'
    return subprocess.check_output(
        ["bash", "-c", script, "bash", COMPLETION, *words], text=True
    ).split()


@pytest.mark.parametrize("command", COMMANDS)
def test_help_man_page_and_completion_agree(command):
    assert f"saew {command}" in saew(command, "--help").stdout.split("Example:")[1]
    page = (BUILD / "clients/saew.1").read_text().replace("\\-", "-")
    section = page.split(f".SS saew {command} ")[1].split("\n.S")[0]
    assert (
        re.findall(r"^\.B (--[a-z0-9-]+)", section, re.M)
        == flags(command)
        == complete(command, "--")
    )


def test_the_manual_has_every_option():
    pages = ("command-line", "evaluation", "files", "models", "schedules", "serving")
    text = "".join((MANUAL / f"{page}.md").read_text() for page in pages)
    assert [flag for command in COMMANDS[:-1] for flag in flags(command) if flag not in text] == []


def test_completion_of_commands_and_values():
    assert complete("f") == ["feed", "fit"]
    assert complete("fit", "--loss", "q") == ["quantile"]


@pytest.mark.parametrize(
    "words, cause",
    [
        ([], "Usage"),
        (["fly"], "unknown command 'fly'"),
        (["fit"], "expected FILE"),
        (["drop", "a", "b"], "unexpected argument 'b'"),
        (["fit", "-", "--colour"], "unknown option '--colour'"),
        (["fit", "-", "--los", "squared"], "did you mean --loss"),
        (["fit", "-", "--loss"], "needs a value"),
        (["fit", "-", "--json=1"], "takes no value"),
        (["fit", "-", "--loss", "huber"], "squared|logistic|quantile"),
        (["fit", "-", "--tau", "nan"], "a number"),
        (["fit", "-", "--max-nonzero", "-1"], "a whole number"),
        (["fit", "-", "--loss", "quantile", "--tau", "2"], "tau"),
        (["get", "m", "--json", "--csv"], "choose one"),
        (["status", "--key", "k"], "go together"),
        (["predict"], "MODEL"),
        (["\x1b[2J"], "\\x1b[2J"),
    ],
)
def test_a_wrong_command_line_is_status_2(words, cause):
    done = saew(*words, status=2, input="1 1:1\n")
    assert cause in done.stderr and not done.stdout


def test_fit_is_repeatable_and_finds_the_truth(tmp_path):
    lines = svmlight_lines(3000)
    path = write(tmp_path / "a.svm", lines)
    fit = saew_json("fit", path)
    assert fit == saew_json("fit", "-", input="".join(lines))
    assert fit["rows"] == 3000 and fit["progressive_loss"] < 0.05
    assert (fit["intercept"], fit["weights"]["1"], fit["weights"]["3"]) == pytest.approx(
        (1, 2, -1), abs=0.02
    )
    assert set(saew_json("fit", path, "--max-nonzero", 1, "--keep", 5)["weights"]) == {"1", "5"}


def test_fit_keeps_the_files_names_and_units(tmp_path):
    x = np.random.default_rng(0).standard_normal((2000, 2))
    rows = [f"{5000 + 1000 * a:.2f},{b / 1000:.7f},{a + b:.4f}\n" for a, b in x]
    path = write(tmp_path / "a.csv", ["größe,\x1b[2J,y\n", *rows])
    assert saew_json("fit", path, "--target", "y")["weights"] == pytest.approx(
        {"größe": 1e-3, "\x1b[2J": 1e3}, rel=0.02
    )
    table = saew("fit", path, "--target", "y").stdout
    assert "größe" in table and "\\x1b[2J" in table and "\x1b" not in table


def test_fit_exports_any_name_and_size_of_weight(tmp_path):
    names = ['q"uote', "back\\slash", "naïve", "plain"]
    x = np.random.default_rng(0).normal(size=(300, 4))
    y = 1e18 * (x.sum(1) + 0.1 * np.sin(np.arange(300)))
    lines = (json.dumps(dict(zip(names, row), y=label)) + "\n" for row, label in zip(x, y))
    path = write(tmp_path / "rows.jsonl", lines)
    fit = saew_json("fit", path, "--target", "y")
    assert fit["weights"] == pytest.approx(dict.fromkeys(names, 1e18), rel=0.05)
    assert list(fit["intervals"]) == list(fit["importance"]) == list(fit["weights"])
    for name, (low, high) in fit["intervals"].items():
        assert low is None or low <= fit["weights"][name] <= high


def test_fit_on_wine():
    assert (
        "alcohol" in saew("fit", data_file("winequality-white.csv"), "--target", "quality").stdout
    )


def test_fit_refuses_bad_rows_or_skips_them(tmp_path):
    lines = svmlight_lines(30000)
    path = write(tmp_path / "a.svm", [*lines[:20000], "1 2:oops\n", *lines[20000:]])
    done = saew("fit", path, status=1)
    assert "20001" in done.stderr and not done.stdout
    fit = saew_json("fit", path, "--skip-bad-rows", "--no-layer")
    assert (fit["rows"], fit["skipped_rows"]) == (30000, 1)
    assert saew("fit", write(tmp_path / "empty.svm", []), status=1).stderr


def test_fit_passes_on_the_models_warnings(tmp_path):
    x = np.random.default_rng(0).standard_normal(6000)
    path = write(
        tmp_path / "a.svm", [f"{int(i >= 3000)} 1:{v + (i >= 3000):.3f}\n" for i, v in enumerate(x)]
    )
    done = saew("fit", path, "--loss", "logistic", "--window", 500, "--in-order", "--json")
    warnings = json.loads(done.stdout)["warnings"]
    assert warnings and all(warning in done.stderr for warning in warnings)


def test_predict_from_an_export(tmp_path):
    export = write(
        tmp_path / "m.json",
        json.dumps(dict(loss="logistic", intercept=-1, weights={"2": 0.5, "70": 1})),
    )
    out = saew("predict", "--export", export, input="0 2:2 3:9\n1 70:3\n").stdout
    assert list(map(float, out.split())) == pytest.approx([0.5, 1 / (1 + np.exp(-2))])
    write(export, json.dumps(dict(loss="squared", intercept=1, weights={"a^x": 2})))
    assert (
        saew("predict", "--export", export, "--format", "vw", input="'first|a x:3\n").stdout
        == "7 first\n"
    )
    line = saew_json("predict", "--export", export, "--format", "vw", input="'first|a x:3\n")
    assert line == dict(line=1, prediction=7, tag="first")
    assert (
        "no row has any"
        in saew("predict", "--export", export, "--format", "vw", input="|b x\n").stderr
    )
    assert "by name" in saew("predict", "--export", export, input="1 1:1\n", status=1).stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("feature,weight", "line 1"),
        ('{"loss": "squared", "intercept": 0}', "weights"),
        ('{"loss": "huber", "intercept": 0, "weights": {}}', "huber"),
        ('{"loss": "squared", "intercept": 0, "weights": {"a": "1"}}', "weight of 'a'"),
    ],
)
def test_a_bad_export_is_refused(tmp_path, text, cause):
    assert (
        cause
        in saew("predict", "--export", write(tmp_path / "m.json", text), input="", status=1).stderr
    )


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run(["saew", "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space" in done.stderr


def test_keygen_is_private_and_overwrites_nothing(tmp_path):
    public = saew("keygen", tmp_path / "a").stdout.strip().encode()
    pair = zmq.auth.load_certificate(tmp_path / "a.key")
    assert pair[0] == public == zmq.curve_public(pair[1])
    assert zmq.auth.load_certificate(tmp_path / "a.pub") == (public, None)
    assert (tmp_path / "a.key").stat().st_mode & 0o777 == 0o600
    saew("keygen", tmp_path / "a", status=1)
    assert zmq.auth.load_certificate(tmp_path / "a.key") == pair
    (tmp_path / "a.key").unlink()
    saew("keygen", tmp_path / "a", status=1)
    assert not (tmp_path / "a.key").exists()


def test_a_long_list_of_columns_to_ignore(tmp_path):
    """Held name by name against each column, this list would take minutes."""
    names = [f"Column{j}" for j in range(8000)]
    rows = [",".join([str(v)] * len(names) + [str(2 * v)]) + "\n" for v in (1, 2, 3)]
    path = write(tmp_path / "a.csv", [",".join(names) + ",y\n", *rows])
    layout = saew_json("fit", path, "--ignore", ",".join(names[1:]).lower())["layout"]
    assert [column["type"] for column in layout["columns"]] == ["number"] + ["ignored"] * 7999


@pytest.mark.skipif("SAEW_SANITIZE" in os.environ, reason="the sanitizer reserves terabytes")
@pytest.mark.parametrize("command", [["fit"], ["tune", "lasso"]])
def test_out_of_memory_is_an_error_at_any_limit(tmp_path, command):
    x = np.random.default_rng(0).standard_normal((900, 300)).round(2)
    path = tmp_path / "wide.csv"
    np.savetxt(path, np.c_[x, x.sum(1)], "%g", ",")
    failures = 0
    for megabytes in range(40, 1000, 8):
        done = subprocess.run(["prlimit", f"--as={megabytes << 20}", "saew", *command, path],
                              capture_output=True, text=True)
        if not done.returncode:
            break
        assert done.returncode in (1, 127), done.stderr  # 127: the libraries did not fit
        failures += "out of memory" in done.stderr
    assert failures and not done.returncode
