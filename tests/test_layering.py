"""The includes follow the tree in docs/internals/architecture.md, and files form no cycles."""

import os
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

import pytest

TOP = Path(__file__).resolve().parent.parent

# Each part of a folder may include only the parts listed before it. "" stands for the folder's own
# files; where it is not listed they are its interface, and may use any part and be used by any.
ORDER = {
    "lib": ["", "base", "kernel", "loss", "saew", "tune", "ensemble", "features", "model"],
    "lib/tune": ["common", "lasso", "ridge", "groups", "tasks", "wavelet"],
    "common": ["", "wire", "store"],
    "daemon": ["base", "config", "service", "store", "net", "replication", "http", "loop", ""],
    "clients": ["client", "records", "read", "cli", "examples"],
    "clients/records": ["text", "row", "table", "score", "evaluate"],
}
# All that the rest of the tree may include from lib/.
LIBRARY_FACE = ("lib/saew.h", "lib/model/host.h", "lib/base/", "lib/tune/common/tune.h")


GROUPS = ("lib", "common", "daemon", "clients")
SOURCES = sorted(
    PurePosixPath(path.relative_to(TOP))
    for group in GROUPS
    for path in (TOP / group).rglob("*")
    if path.suffix in (".c", ".cc", ".cpp", ".h", ".inc")
)


def includes(source):
    """The project's files that `source` includes, found as the compiler finds them."""
    text = (TOP / source).read_text(encoding="utf-8")
    for name in re.findall(r'^\s*#\s*include\s+"(.+?)"', text, re.MULTILINE):
        places = [os.path.normpath(Path(start, name)) for start in (source.parent, "", "lib")]
        found = [place for place in places if (TOP / place).is_file()]
        assert found, f"{source} includes {name}, which is not in the tree"
        yield PurePosixPath(found[0])


def rank(path, folder):
    """The place of the file's part in the folder's order, or None if it has none."""
    part = "".join(path.relative_to(folder).parent.parts[:1])
    assert part in ["", *ORDER[folder]], f"{folder}/{part} has no place in the order"
    return ORDER[folder].index(part) if part in ORDER[folder] else None


def allowed(source, included):
    group, other_group = source.parts[0], included.parts[0]
    if group != other_group and other_group == "lib":
        return str(included).startswith(LIBRARY_FACE)
    if group != other_group:
        return other_group == "common" and group != "lib"
    ranks = [
        (rank(source, folder), rank(included, folder))
        for folder in ORDER
        if source.is_relative_to(folder) and included.is_relative_to(folder)
    ]
    return all(None in (own, other) or other <= own for own, other in ranks)


def cycle(edges):
    """Some cycle among the edges, or None."""
    graph = TopologicalSorter()
    for user, used in edges:
        if user != used:
            graph.add(user, used)
    try:
        graph.prepare()
    except CycleError as error:
        return [str(node) for node in error.args[1]]
    return None


def calls(folder):
    """Pairs of a source and another under the folder that defines a function which it names."""
    not_code = re.compile(r'/\*.*?\*/|\'(?:[^\'\\\n]|\\.)\'|"(?:[^"\\\n]|\\.)*"', re.DOTALL)
    definition = re.compile(r"^(?!static)\w[^;{}=()]*?(\w+)\([^;{}]*\)\n\{", re.MULTILINE)
    texts = {
        source: not_code.sub("", (TOP / source).read_text(encoding="utf-8"))
        for source in SOURCES
        if source.is_relative_to(folder) and source.suffix == ".c"
    }
    homes = {name: source for source, text in texts.items() for name in definition.findall(text)}
    homes.pop("main", None)
    for source, text in texts.items():
        for name in homes.keys() & set(re.findall(r"(?<![.>\w])(?<!struct )\w+", text)):
            yield source, homes[name]


INCLUDES = [(source, included) for source in SOURCES for included in includes(source)]


def test_each_folder_uses_only_those_before_it():
    breaks = [f"{pair[0]} includes {pair[1]}" for pair in INCLUDES if not allowed(*pair)]
    assert not breaks, "\n".join(breaks)


def test_includes_form_no_cycle():
    assert cycle(INCLUDES) is None


@pytest.mark.parametrize("folder", GROUPS)
def test_calls_between_files_form_no_cycle(folder):
    """Includes alone would miss a cycle among files that share one header."""
    assert cycle(calls(folder)) is None
