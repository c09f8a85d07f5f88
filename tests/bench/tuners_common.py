"""What the parts of tests/bench/tuners share."""

import json
import resource
import subprocess
import tempfile

import numpy as np


def tune(options, method, header, train, validation, *flags):
    """The result of `saew tune`, and its CPU seconds from start to exit. Labels are in column y."""
    with tempfile.TemporaryDirectory() as folder:

        def saved(name, table):
            np.savetxt(f"{folder}/{name}", table, "%.6g", ",", header=",".join(header), comments="")
            return f"{folder}/{name}"

        command = [options.build / "clients/saew", "tune", method, saved("train.csv", train)]
        if validation is not None:
            command += ["--validation", saved("validation.csv", validation)]
        if "y" in header:
            command += ["--target", "y"]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        output = subprocess.check_output([*command, "--json", *map(str, flags)])
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(output), sum(after[:2]) - sum(before[:2])


def print_table(*rows):
    lines = ["| " + " | ".join(row) + " |" for row in rows]
    print(lines[0], "|---" * len(rows[0]) + "|", *lines[1:], sep="\n")
    print(flush=True)
