"""Runs pytest, and makes sure that a suite which did not finish never passes."""

import os
import re
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from chelate.skill import Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.brevity import fold_alike

from .report import Report

# These hold copies of the project's tests, or other people's.
_NOT_OURS = ("process", "results", "material/downloaded")
_PASSED, _USAGE, _NO_TESTS = 0, 4, 5
_LOG_TAIL = 1 << 16


class Options(SkillOptions):
    paths: tuple[str, ...] | str = ()
    """Files, folders or test ids. By default, whatever pytest finds."""
    args: tuple[str, ...] = ()
    """More arguments for pytest, such as `["-m", "not slow"]`."""


def run(job: Job[Options]) -> Result:
    result = Result()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        scratch = Path(folder)
        status, log = _pytest(job, scratch)
        report = Report(job.files.root, scratch, result)
        finished = report.read(scratch / "report.xml")

    if re.search(r": No module named pytest\s*\Z", log):
        hint = "Install it there with `python -m pip install pytest`."
        raise Unverifiable("the project's Python has no pytest", hint=hint, rule="no-pytest")
    if status == _USAGE and "while loading conftest" not in log:
        message = f"pytest refused to start: {report.last_words(log)}"
        hint = "Check `paths`, `args` and the project's pytest settings."
        raise Unverifiable(message, hint=hint, rule="usage")
    explained = any(finding.severity == "error" for finding in result.findings)
    cut_short = not finished or "_pytest.outcomes.Exit" in log
    if not explained and (cut_short or status not in (_PASSED, _NO_TESTS)):
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        message = f"pytest {how} without finishing cleanly: {report.last_words(log)}"
        result.error("suite-stopped", message, report.place_in(log), subject=how)
    elif not result.counts and not result.findings:
        hint = "Name test files test_*.py, or set `paths`."
        result.unchecked("no-tests", "pytest ran no tests", Place(), hint=hint)
    fold_alike(result, 20)
    return result


def _pytest(job: Job[Options], scratch: Path) -> tuple[int, str]:
    """Its exit status, and the end of what it printed."""
    paths = job.options.paths
    command = [
        *(job.python, "-m", "pytest", *job.options.args, "--rootdir=.", "--tb=short", "--color=no"),
        *("--continue-on-collection-errors", f"--basetemp={scratch / 'tmp'}"),
        *(f"--junitxml={scratch / 'report.xml'}", "-o", "junit_family=xunit1"),
        *("-o", f"cache_dir={scratch / 'cache'}", *(f"--ignore={name}" for name in _NOT_OURS)),
        *([paths] if isinstance(paths, str) else paths),
    ]
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(job.python).parent), *os.get_exec_path()]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "PYTHONUNBUFFERED": "1",
        "HYPOTHESIS_STORAGE_DIRECTORY": str(scratch / "hypothesis"),
        "COVERAGE_FILE": str(scratch / "coverage"),
    }
    # A file and not a pipe, which a process that a test leaves behind would hold open.
    with (scratch / "log").open("a+b") as log:
        try:
            process = subprocess.Popen(
                command,
                cwd=job.files.root,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        except OSError as problem:
            message = f"the project's Python could not be started: {problem.strerror}"
            raise Unverifiable(message, hint="Check `python` in chelate.toml.") from None
        printed = 0
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            # Each finished test prints a mark. A test that hangs is left to the breaker.
            if (size := log.seek(0, os.SEEK_END)) > printed:
                printed = size
                job.progress("running the tests")
        log.seek(max(printed - _LOG_TAIL, 0))
        return process.returncode, log.read().decode(errors="replace")
