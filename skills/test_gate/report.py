"""Turns pytest's JUnit report and tracebacks into findings."""

import os
import re
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chelate.skill import Place, Result
from chelate.skill.screening.secrets import redact

_FRAME = re.compile(r'^(?:([^\s>][^:\n]*):(\d+): |(?:E)? +File "([^"\n]+)", line (\d+))', re.M)
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]+")


class Report:
    def __init__(self, root: Path, scratch: Path, result: Result) -> None:
        self._root = root.resolve()
        self._scratch = scratch
        self._result = result
        self._tally: Counter[str] = Counter()

    def read(self, file: Path) -> bool:
        """False if pytest did not get as far as writing it."""
        try:
            cases = ElementTree.parse(file).iter("testcase")
        except (OSError, ElementTree.ParseError):
            return False
        for case in cases:
            if case.get("name"):
                self._add(case)
        self._result.summary = ", ".join(f"{n} {how}" for how, n in sorted(self._tally.items()))
        return True

    def place_in(self, traceback: str) -> Place:
        return next(reversed(self._frames(traceback)), Place())

    def last_words(self, log: str) -> str:
        lines = [line for line in log.splitlines() if line.strip()]
        telling = [line for line in lines if re.search(r"^E |(?i:error|exit|fail)", line)]
        return self._tidy((telling or lines or ["it printed nothing"])[-1].strip("=! "))

    def _add(self, case: Element) -> None:
        path, name = case.get("file"), case.get("name", "")
        line = case.get("line", "")
        defined = Place(path, line=int(line) + 1 if line.isdecimal() else None)
        fault = next((part for part in case if part.tag in ("failure", "error")), None)
        skip = case.find("skipped")
        if fault is not None:
            self._failed(name, fault, defined)
            outcome = "failed"
        elif skip is None:
            outcome = "passed"
        elif skip.get("type") == "pytest.xfail":
            outcome = "failed as expected"
        else:
            outcome = "skipped"
            message = self._tidy(f"{name} was skipped: {skip.get('message')}")
            hint = "Deselect it with `args` if it is not meant to run here."
            self._result.unchecked("test-skipped", message, defined, hint=hint, subject=name)
        self._tally[outcome] += 1
        if outcome in ("passed", "failed"):
            self._result.checked(path)
            counts = self._result.data.setdefault(path or "", {"passed": 0, "failed": 0})
            counts[outcome] += 1

    def _failed(self, name: str, fault: Element, defined: Place) -> None:
        frames = self._frames(fault.text or "")
        at = next((frame for frame in reversed(frames) if frame.path == defined.path), defined)
        reason = fault.get("message", "")
        if reason == "collection failure":
            name, reason = "this file could not be loaded", self.last_words(fault.text or "")
        message = self._tidy(f"{name}: {reason.removeprefix('E ').strip()}")
        deeper = f"It was raised at {frames[-1]}." if frames and frames[-1] != at else None
        self._result.error("test-failed", message, at, hint=deeper)

    def _frames(self, traceback: str) -> list[Place]:
        """Those in the project's own files, outermost first."""
        frames = []
        for match in _FRAME.finditer(traceback):
            file = Path(os.path.normpath(self._root / (match[1] or match[3])))
            ours = file.is_relative_to(self._root) and "site-packages" not in file.parts
            if ours and os.access(file, os.F_OK):
                path = file.relative_to(self._root).as_posix()
                frames.append(Place(path, line=int(match[2] or match[4])))
        return frames

    def _tidy(self, message: str) -> str:
        """Short, free of secrets, and the same on each run."""
        message = message.replace(f"{self._root}/", "").replace(str(self._scratch), "<temporary>")
        return "\n".join(redact(_ADDRESS.sub("0x…", message)).splitlines()[:6])[:600]
