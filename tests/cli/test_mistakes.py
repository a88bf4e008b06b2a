"""No mistake at the command line or in the configuration ends in a traceback or an engine fault."""

import contextlib
import copy
import datetime
import io
import json
import math
import tempfile
from pathlib import Path

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import SOUND, TABLE, bash

from chelate.cli.main import commands, main
from chelate.errors import ExitStatus

# None of these leads out of the test's folder, or to another machine.
WORDS = [
    *("", " ", "-1", "0", "1", "1e999", "nan", "9" * 30, "a\nb", "数据", "\udcff"),
    *(".", "absent", "material", "material/a.csv", "chelate.toml/x", "results", "*", "["),
    *("=", "a=", "n=1,2", "a.b=[", "n={", "a#b", "step:", "step:a", "latest", "data-profiler"),
]
VALUES = [
    *(word for word in WORDS if word != "\udcff"),
    *("x" * 300, "{}", "{} {", "a.json#", "all", -1, 0, 10**18, 1e300, math.nan, math.inf, True),
    *([], [""], [1], [[]], [{}], ["a", "a"], {}, {"": ""}, {"a": {"b": []}}),
    datetime.date(2020, 1, 2),
]
# The first three never return, and the others act on the service that all tests share.
LEFT_OUT = {"mcp", "workbench", "ui", "service", "gc", "deploy"}
SOUND_CONFIG = {
    "inputs": ["material/**"],
    "exclude": [],
    "require": [],
    "approval": False,
    "env_file": "variables",
    "copy_inputs_up_to_mb": 1,
    "schedule": {"interval": "6h", "timezone": "UTC"},
    "step": [
        bash("a", "echo $n > a.json", parameters={"n": 2}, outputs=["a.json"])
        | {"inputs": [], "env": [], "timeout": 60, "cache": True}
    ],
    "claim": [{"in": "material/paper.md", "text": "It took {} s", "value": "a.json"}],
    "skill": {"data-profiler": {"inputs": ["material"], "rules": {"outlier": "off"}}},
    "sweep": {"s": {"grid": {"n": [1]}, "metrics": ["a.json"], "jobs": 1, "seed": 0}},
}
FILES = {"material/a.csv": TABLE, "material/paper.md": f"{SOUND}\nIt took 2 s.\n", "variables": ""}


@pytest.fixture(scope="module")
def attempt(service, tmp_path_factory):
    """Runs command lines in this process, in a new project. Gives their exit statuses."""
    base = tmp_path_factory.mktemp("mistakes")

    def attempt(config, *lines):
        root = Path(tempfile.mkdtemp(dir=base))
        (root / "material").mkdir()
        for name, text in (FILES | {"chelate.toml": tomlkit.dumps(config)}).items():
            (root / name).write_text(text)
        with contextlib.chdir(root):
            return [_status_of(line) for line in lines]

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CHELATE_HOME", str(service.home))
        patch.delenv("PREFECT_API_URL", raising=False)
        yield attempt


def _status_of(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main(line)
    assert status != ExitStatus.ENGINE, (line, printed.getvalue())
    if "--json" in line:
        json.loads(printed.getvalue())
    return status


def argument(action):
    if action.nargs == 0:
        return st.just(action.option_strings)
    word = st.sampled_from(list(action.choices or WORDS))
    return word.map(lambda word: [*action.option_strings, word])


@st.composite
def command_lines(draw):
    parsers = commands().parsers
    line = [draw(st.sampled_from(sorted(parsers.keys() - LEFT_OUT)))]
    for action in parsers[line[0]]._actions[1:]:  # The first is --help.
        if action.required or draw(st.integers(0, 2)) == 2:
            line += draw(argument(action))
    return line


def keys_of(value, key=()):
    inner = value.items() if isinstance(value, dict) else enumerate(value)
    for part, each in inner:
        yield (*key, part)
        yield from keys_of(each, (*key, part)) if isinstance(each, dict | list) else ()


def changed(key, value):
    table = config = copy.deepcopy(SOUND_CONFIG)
    for part in key[:-1]:
        table = table[part]
    table[key[-1]] = value
    return config


def test_the_project_is_sound_without_a_mistake(attempt):
    assert attempt(SOUND_CONFIG, ["pipeline"], ["status"], ["sweep"]) == [0, 0, 0]


def test_what_the_system_cannot_take_is_a_usage_error(attempt):
    lines = ([command, "--root", "x" * 300] for command in ("pipeline", "status", "sweep"))
    assert attempt(SOUND_CONFIG, *lines, ["init", "x" * 300]) == [2, 2, 2, 2]
    for key in ("bash",), ("parameters", "n"):
        assert attempt(changed(("step", 0, *key), "a\0b"), ["pipeline"]) == [2]


@settings(max_examples=100)
@given(command_lines())
def test_a_mistake_at_the_command_line_gets_a_message(attempt, line):
    attempt(SOUND_CONFIG, line)


@given(st.sampled_from([*keys_of(SOUND_CONFIG), ("python",)]), st.sampled_from(VALUES))
def test_a_mistake_in_the_configuration_gets_a_message(attempt, key, value):
    command = "sweep" if key[0] == "sweep" else "pipeline"
    attempt(changed(key, value), [command, "--json"], ["status", "--json"])
