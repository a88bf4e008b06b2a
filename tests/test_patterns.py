"""Before 3.11.5, Python's `(?:ab)*+` keeps the part of a repeat that failed halfway.

Debian 12 has 3.11.2, where that would hide text from the gates. `(?>ab)*+` is right everywhere.
"""

import json
import subprocess
import sys
from re import _constants, _parser

import pytest

# Skills have no package of their own to walk, so this goes by the files.
_LIST_THEM = """
import importlib, json, pathlib, re, sys
import chelate
seen, real = set(), re._compile
def noting(pattern, flags):
    if isinstance(pattern, str) and sys._getframe(2).f_globals["__name__"].startswith("chelate."):
        seen.add((pattern, int(flags)))
    return real(pattern, flags)
re._compile = noting
for name in ("adoption", "readers", "skill", "skills"):
    folder = pathlib.Path(chelate.__file__).with_name(name)
    for file in folder.rglob("*.py"):
        if "+" in file.read_text() and "re" in file.read_text().split():
            parts = file.relative_to(folder.parent).with_suffix("").parts
            importlib.import_module(".".join(["chelate", *parts]).removesuffix(".__init__"))
print(json.dumps(sorted(seen)))
"""
_SAFE = {"ATOMIC_GROUP", "LITERAL", "NOT_LITERAL", "ANY", "IN"}


def is_unsafe(node):
    if isinstance(node, tuple) and node and node[0] is _constants.POSSESSIVE_REPEAT:
        body = node[1][2]
        if len(body) != 1 or str(body[0][0]) not in _SAFE:
            return True
    return isinstance(node, tuple | list | _parser.SubPattern) and any(map(is_unsafe, node))


@pytest.mark.parametrize(("pattern", "unsafe"), [("x|(?=(?:ab)*+)", True), ("(?>a+b)*+", False)])
def test_the_unsafe_form_is_recognised(pattern, unsafe):
    assert is_unsafe(_parser.parse(pattern)) == unsafe


def test_every_possessive_repeat_of_a_group_is_atomic():
    patterns = json.loads(subprocess.check_output([sys.executable, "-c", _LIST_THEM]))
    assert len(patterns) > 100
    assert [text for text, flags in patterns if is_unsafe(_parser.parse(text, flags))] == []
