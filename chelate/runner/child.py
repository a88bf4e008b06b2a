"""A skill's process. It loads one skill, confines itself, and then does that skill's calls."""

import compileall
import json
import os
import py_compile
import socket
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from chelate.gates.gate import GateResult
from chelate.plan.catalog import Skill
from chelate.plan.request import Command
from chelate.readers.source import Files, Input
from chelate.runner.confinement import cap_memory, confine
from chelate.runner.unit import Code, artifacts_in, call, load
from chelate.skill import Job, Result, SkillOptions
from chelate.skill.manifest import Manifest
from chelate.workspace.config import SkillTable
from chelate.workspace.toml_file import faults_of

Message = dict[str, Any]
SHARED_LIBRARIES = ("numpy", "pint", "sympy")
"""Several skills need each, so the template that they are forked from imports them once."""


class Opening(BaseModel):
    """The first message: what the process is for, as long as it lives."""

    folder: Path
    manifest: Manifest
    installed: bool
    scratch: Path
    store: Path
    caches: Path
    env: dict[str, str]


class Setting(BaseModel):
    """What the calls of one run share."""

    root: Path
    follow_links: bool
    outputs: dict[str, tuple[str, str]]
    options: dict[str, Any]
    env: dict[str, str]
    python: str
    gates: list[GateResult]
    process: Path | None
    memory_mb: int
    command: Command


class Answer(BaseModel):
    result: Result
    artifacts: list[str]
    reads: dict[str, bool]


def serve(channel: socket.socket) -> None:
    sending = threading.Lock()

    def send(**message: object) -> None:
        with sending:
            channel.sendall(json.dumps(message).encode() + b"\n")

    send(pid=os.getpid())
    lines = channel.makefile("rb")
    if not (first := lines.readline()):  # Its run was cancelled meanwhile.
        return
    opening = Opening.model_validate(json.loads(first))
    try:
        child = _Child(opening, send)
    except BaseException as problem:
        send(**_failure(problem, opening.folder))
        return
    send(ready=True)
    for line in lines:
        try:
            send(**child.answer(json.loads(line)))
        except BaseException as problem:
            send(**_failure(problem, opening.folder))
            return


class _Child:
    _setting: Setting
    _options: SkillOptions

    def __init__(self, opening: Opening, send: Callable[..., None]) -> None:
        self._opening = opening
        self._send = send
        self._last_progress = 0.0
        self._enter(opening.env)
        os.chdir(opening.scratch)
        log = os.open("log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        os.dup2(log, 1)
        os.dup2(log, 2)
        self._code = self._load()

    def _load(self) -> Code:
        opening = self._opening
        skill = Skill(opening.folder, opening.manifest, opening.installed)
        # Python trusts bytecode by size and whole seconds, which a quick edit can leave the same.
        by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
        compileall.compile_dir(skill.folder, quiet=2, invalidation_mode=by_hash)
        # An installed skill is imported first, so that its libraries can store their bytecode.
        if skill.installed:
            load(skill)
        if skill.manifest.confined:
            writable = [opening.scratch, opening.store, opening.caches]
            confine(writable, network=skill.manifest.network)
        return load(skill)

    def _enter(self, env: dict[str, str]) -> None:
        os.environ.clear()
        os.environ.update(env, TMPDIR=str(self._opening.scratch / "tmp"))
        if self._opening.manifest.confined:
            caches = self._opening.caches
            os.environ.update(XDG_CACHE_HOME=str(caches), MPLCONFIGDIR=str(caches / "matplotlib"))
        tempfile.tempdir = None

    def answer(self, message: Message) -> Message:
        if "validate" in message:
            try:
                self._code.options.model_validate(message["validate"])
            except ValidationError as problem:
                return {"faults": faults_of(problem, self._code.options, SkillTable.model_fields)}
            return {"faults": []}
        if "setting" in message:
            self._setting = Setting.model_validate(message["setting"])
            self._enter(self._setting.env)
            self._options = self._code.options.model_validate(self._setting.options)
            cap_memory(self._setting.memory_mb)
        return {"answer": self._call(message["inputs"]).model_dump_json()}

    def _call(self, inputs: list[Message]) -> Answer:
        setting = self._setting
        files = Files(setting.root, setting.outputs, follow_links=setting.follow_links)
        output = self._opening.scratch / "output"
        output.mkdir(exist_ok=True)
        job = Job(
            inputs=[
                Input(i["path"], Path(i["file"]), files, i["step"], i["converted"]) for i in inputs
            ],
            options=self._options,
            output=output,
            files=files,
            store=self._opening.store,
            progress=self._progress,
            python=setting.python,
            gates=setting.gates,
            process=setting.process,
            command=setting.command,
        )
        result = call(self._code, job)
        for stream in (sys.stdout, sys.stderr):
            stream.flush()
        reads = {path: file is not None for path, file in files.reads.items()}
        return Answer(result=result, artifacts=artifacts_in(output), reads=reads)

    def _progress(self, text: str) -> None:
        if time.monotonic() - self._last_progress > 0.1:
            self._last_progress = time.monotonic()
            self._send(progress=str(text))


def _failure(problem: BaseException, folder: Path) -> Message:
    """A missing library leaves a skill unverified. Anything else that it raises is a crash."""
    missing = isinstance(problem, ModuleNotFoundError) and problem.name
    if missing and not missing.startswith("chelate"):
        return {"missing": missing.partition(".")[0]}
    text = f"{type(problem).__name__}: {problem}".removesuffix(": ")
    with suppress(ValueError):
        frames = traceback.extract_tb(problem.__traceback__)
        *_, frame = (f for f in frames if Path(f.filename).is_relative_to(folder))
        text += f" ({Path(frame.filename).relative_to(folder)}, line {frame.lineno})"
    traceback.print_exception(problem)
    sys.stderr.flush()
    return {"crash": text, "errno": getattr(problem, "errno", None)}
