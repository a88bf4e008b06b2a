import pytest


@pytest.fixture
def gate(trial, write, tmp_path, monkeypatch):
    # Chelate's own pytest plug-ins take seconds to load, and these suites need none.
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def gate(files, **options):
        for name, code in {"pytest.ini": "", **files}.items():
            write(name, code)
        return trial("test-gate", root=tmp_path / "project", **options)

    return gate


def test_a_passing_suite_passes_and_leaves_nothing_behind(gate, tmp_path):
    files = {
        "model.py": "G = 9.81\n",
        "tests/test_a.py": "import model\ndef test_g(cache):\n    cache.set('a/b', model.G)\n",
        "results/promoted/test_a.py": "def test_old():\n    assert False\n",
    }
    outcome = gate(files)
    assert (outcome.status, outcome.checked) == ("PASS", 1)
    root = tmp_path / "project"
    left = {file.relative_to(root).as_posix() for file in root.rglob("*") if file.is_file()}
    assert left == {*files, "pytest.ini"}


def test_each_failure_has_its_file_and_line(gate):
    outcome = gate(
        {
            "model.py": "def period():\n    return 1 / 0\n",
            "test_a.py": "import model, pytest\n"
            "def test_sum():\n    x = 2\n    assert x + 1 == 4\n"
            "def test_period():\n    model.period()\n"
            "@pytest.fixture\ndef data():\n    raise OSError('no data')\n"
            "def test_data(data): pass\n"
            "@pytest.mark.xfail\ndef test_known(): assert False\n",
            "test_b.py": "x = 1\ndef broken(:\n",
        }
    )
    found = {(f.path, f.line): f for f in outcome.findings("error")}
    assert set(found) == {("test_a.py", 4), ("test_a.py", 6), ("test_a.py", 9), ("test_b.py", 2)}
    assert "assert (2 + 1) == 4" in found["test_a.py", 4].message
    assert "model.py:2" in found["test_a.py", 6].hint
    assert "SyntaxError" in found["test_b.py", 2].message


@pytest.mark.parametrize(
    ("files", "options", "rule"),
    [
        ({}, {}, "no-tests"),
        ({"test_a.py": "def test_a(): pass"}, {"args": ["--collect-only"]}, "no-tests"),
        ({"test_a.py": "import pytest\ndef test_a(): pytest.skip('no R')"}, {}, "test-skipped"),
        ({}, {"paths": "absent"}, "usage"),
        ({"pytest.py": "import sys; sys.exit('python: No module named pytest')"}, {}, "no-pytest"),
    ],
)
def test_what_did_not_run_is_unverified(gate, files, options, rule):
    outcome = gate(files, **options)
    assert (outcome.status, [f.rule for f in outcome.findings()]) == ("UNVERIFIED", [rule])


@pytest.mark.parametrize("stop", ["os._exit(0)", "os.kill(os.getpid(), 9)", "pytest.exit('x', 0)"])
def test_a_suite_that_stops_early_fails(gate, stop):
    code = f"import os, pytest\ndef test_a(): pass\ndef test_b(): {stop}\ndef test_c(): assert 0\n"
    assert gate({"test_a.py": code}).findings("error", "suite-stopped")


def test_a_broken_conftest_fails_on_its_line(gate):
    (finding,) = gate({"conftest.py": "\nimport absent\n"}).findings("error")
    assert (finding.path, finding.line) == ("conftest.py", 2)
    assert "absent" in finding.message


def test_failures_past_those_listed_are_still_an_error(gate):
    code = "import pytest\n@pytest.mark.parametrize('n', range(25))\ndef test_n(n):\n    assert 0\n"
    *listed, rest = gate({"test_a.py": code}).findings("error")
    assert (len(listed), rest.message[:6]) == (20, "5 more")
