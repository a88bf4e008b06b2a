"""One skill's part in a run: its calls, each from the cache or from a warm process."""

import json
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from urllib.parse import quote

import psutil
from pydantic import BaseModel, Field

from chelate.cancellation import Cancellation
from chelate.errors import UsageError
from chelate.gates.gate import GateResult
from chelate.plan.skills import PlannedSkill, Unit
from chelate.readers.source import Files
from chelate.runner.child import Answer, Message, Setting
from chelate.runner.context import Context, Controls, Product, merge
from chelate.runner.keys import Facts, installed_packages, lacking, skill_settings, version_of
from chelate.runner.processes import SkillFault, SkillProcess
from chelate.sessions.interpreters import find_interpreter
from chelate.skill import Place, Result
from chelate.workspace.atomic import remove_tree
from chelate.workspace.hashes import digest
from chelate.workspace.toml_file import Fault

NETWORK_SECONDS = 24 * 3600
# A second process has to import the skill again, so quick work stays in the first.
_FAN_OUT_AFTER = 0.3
_NOT_NETWORK = {"CHELATE_AGENT", "CHELATE_HOME", "CHELATE_IDLE_SECONDS"}
_FAULT_HINTS = {
    "crash": "This is a fault of the skill, unless it ran out of memory or wrote outside its "
    "output folder. Its log is in the Prefect UI.",
    "timeout": "If it needs longer, raise `timeout` under [skill.{name}] in chelate.toml.",
}


class Call(BaseModel):
    """One call's answer, as the cache holds it."""

    result: Result
    artifacts: dict[str, str] = Field(default_factory=dict)
    reads: dict[str, str | None] = Field(default_factory=dict)
    expires: float | None = None


class SkillWork:
    def __init__(
        self,
        context: Context,
        planned: PlannedSkill,
        units: Sequence[Unit],
        gates: Sequence[GateResult],
        name: str,
    ) -> None:
        """The reason for a rerun comes from comparing with the last work of this `name`."""
        self._name = name
        self._context = context
        self._planned = planned
        self._manifest = planned.skill.manifest
        self._units = units
        self._gates = gates if self._manifest.reads_gates else ()
        self._calls: dict[int, Call] = {}
        self._fresh: dict[str, bytes] = {}
        self._lapsed: list[str] = []
        self._logs: list[str] = []

    def check_options(self, cancellation: Cancellation) -> None:
        """Only the skill's own code knows its options, and that never runs in the worker."""
        context, planned = self._context, self._planned
        if not planned.options:
            return
        key = f"options {digest(self._fixed, planned.options)}"
        if self._lacks() or context.cache.get([key]):
            return
        if (faults := self.load(cancellation)) is None:
            return
        if not faults:
            context.cache.put({key: b"valid"})
            return
        if typed := [text for at, text in faults if at and at[0] in context.request.options]:
            raise UsageError("\n".join(f"--set for {planned.name}: {text}" for text in typed))
        raise context.project.source.error(*((["skill", planned.name, *at], t) for at, t in faults))

    def load(self, cancellation: Cancellation) -> list[Fault] | None:
        """Get a process ready. Returns the options' faults, or None if the skill does not load."""
        planned, skills = self._planned, self._context.host.skills
        with (
            suppress(SkillFault),  # Its gate will say so.
            skills.process(
                planned.skill, self._process_key, self._context.env, cancellation
            ) as child,
        ):
            return list(child.ask({"validate": planned.options}, 120, lambda _: None)["faults"])
        return None

    def from_cache(self) -> Product | None:
        self._look_up()
        return self._product(None) if len(self._calls) == len(self._units) else None

    def why(self) -> str:
        """Why `from_cache` gave nothing."""
        if self._context.request.force:
            return "--force was given"
        if not self._manifest.cache:
            return "it is never cached"
        changes = self._facts.changes_since(Facts.last(self._context.cache, self._name))
        return changes or next(iter(self._lapsed), "no result of its last run is in the cache")

    def run(self, controls: Controls) -> Product:
        if absent := self._lacks():
            return self._product("a dependency is missing", absent)
        product = self.from_cache()
        if product is None:
            why = self.why()
            try:
                self._call_missing(controls)
            finally:
                self._context.cache.put(self._fresh)
            product = self._product(why)
        self._facts.remember(self._context.cache, self._name)
        return product

    @cached_property
    def _fixed(self) -> dict[str, str]:
        return skill_settings(self._planned.skill, self._context.env)

    @cached_property
    def _process_key(self) -> str:
        return digest(str(self._planned.skill.folder), self._fixed)

    @cached_property
    def _facts(self) -> Facts:
        settings = {**self._fixed, "its options": digest(self._planned.options)}
        if self._manifest.network:
            env = self._context.env
            named = {k: env[k] for k in env.keys() - _NOT_NETWORK if k.startswith("CHELATE_")}
            settings["the network settings"] = digest(named)
        if not self._manifest.confined:
            settings["the command"] = self._context.request.command
        if self._manifest.reads_gates:
            passing = {"timestamp", "cached", "provenance"}
            earlier = [gate.model_dump_json(exclude=passing) for gate in self._gates]
            made = [self._context.made.get(name) for gate in self._gates for name in gate.artifacts]
            settings["the earlier gates' results"] = digest(earlier, made)
        return Facts(settings, {i.path: i.sha256 for unit in self._units for i in unit})

    @cached_property
    def _keys(self) -> list[str]:
        shared = digest(self._facts.settings)
        return [
            sha256(
                f"{shared}{[(i.path, i.sha256, i.step, i.converted) for i in unit]!a}".encode()
            ).hexdigest()
            for unit in self._units
        ]

    @cached_property
    def _files(self) -> Files:
        context = self._context
        return Files(context.project.root, follow_links=context.request.command != "check")

    def _hash_at(self, path: str) -> str | None:
        return self._context.inventory.hash_at(path, lambda p: bool(self._files.locate(p)))

    def _look_up(self) -> None:
        if self._context.request.force or not self._manifest.cache:
            return
        stored = self._context.cache.get(self._keys)
        for number, key in enumerate(self._keys):
            if key in stored:
                call = Call.model_validate_json(stored[key])
                if lapse := self._lapse_of(call):
                    self._lapsed.append(lapse)
                else:
                    self._calls[number] = call

    def _lapse_of(self, call: Call) -> str | None:
        if call.expires and call.expires < time.time():
            return "its network answers have expired"
        for path, content in call.reads.items():
            if self._hash_at(path) != content:
                return f"{path} changed"
        if not all(map(self._context.cache.holds, call.artifacts.values())):
            return "a file of its last result is no longer in the cache"
        return None

    def _lacks(self) -> Result | None:
        absent = lacking(self._planned.skill, self._context.env)
        result = Result()
        for name, command in absent.items():
            result.unchecked(
                "missing-dependency", f"{name} is not installed", Place(), hint=f"Run: {command}"
            )
        return result if absent else None

    def _call_missing(self, controls: Controls) -> None:
        pending = deque(n for n in range(len(self._units)) if n not in self._calls)
        cores = min(psutil.cpu_count() or 1, len(pending), 8)
        stopped = threading.Event()
        with ThreadPoolExecutor(cores, "skill") as threads:
            lanes = [threads.submit(self._lane, pending, controls, stopped)]
            if wait(lanes, _FAN_OUT_AFTER).not_done:
                more = range(min(cores - 1, len(pending)))
                lanes += [threads.submit(self._lane, pending, controls, stopped) for _ in more]
            for lane in lanes:
                lane.result()

    def _lane(self, pending: deque[int], controls: Controls, stopped: threading.Event) -> None:
        """Do calls one after another. A fault costs one call, and the next gets a new process."""
        context, skill = self._context, self._planned.skill
        while pending and not stopped.is_set():
            with context.host.skills.process(
                skill, self._process_key, context.env, controls.cancellation
            ) as child:
                first = True
                try:
                    while not stopped.is_set() and (number := _next(pending)) is not None:
                        self._calls[number] = self._call(child, number, first, controls)
                        first = False
                        controls.progress(f"{len(self._calls)} of {len(self._units)}")
                except SkillFault as fault:
                    assert number is not None
                    self._calls[number] = Call(result=self._fault(fault, self._units[number]))
                    # Each further file would cost a time-out, or the same failed import.
                    if fault.rule == "timeout" or not child.loaded:
                        stopped.set()
                finally:
                    self._logs.append(child.printed())

    def _call(self, child: SkillProcess, number: int, first: bool, controls: Controls) -> Call:
        context, unit = self._context, self._units[number]
        message: Message = {
            "inputs": [
                {"path": i.path, "file": i.file, "step": i.step, "converted": i.converted}
                for i in unit
            ]
        }
        if first:
            message["setting"] = self._setting
        timeout = self._planned.table.timeout or self._manifest.timeout
        answer = Answer.model_validate_json(
            context.secrets.hide(child.ask(message, timeout, controls.progress)["answer"])
        )
        artifacts = {name: context.cache.keep(child.output / name) for name in answer.artifacts}
        with suppress(FileNotFoundError):
            if os.listdir(child.output):
                remove_tree(child.output)
        call = Call(
            result=answer.result,
            artifacts=artifacts,
            reads={path: self._hash_at(path) for path in answer.reads},
            expires=time.time() + NETWORK_SECONDS if self._manifest.network else None,
        )
        if self._manifest.cache and not answer.result.transient and self._held_still(unit, answer):
            self._fresh[self._keys[number]] = call.model_dump_json(exclude_defaults=True).encode()
        return call

    def _held_still(self, unit: Unit, answer: Answer) -> bool:
        """Whether the skill read the very content that its key names."""
        inventory = self._context.inventory
        if any(found != (self._hash_at(path) is not None) for path, found in answer.reads.items()):
            return False
        return not inventory.changed([*(item.path for item in unit), *answer.reads])

    @cached_property
    def _setting(self) -> Message:
        context, table = self._context, self._planned.table
        python = sys.executable
        if not self._manifest.confined:
            root, chosen = context.project.root, context.project.config.python
            python = find_interpreter(root, context.env, python=chosen).executable
        return Setting(
            root=context.project.root,
            follow_links=context.request.command != "check",
            outputs={p: (i.step or "", i.file) for p, i in context.inventory.outputs.items()},
            options=json.loads(json.dumps(self._planned.options, default=str)),
            env={},
            python=python,
            gates=list(self._gates),
            process=context.process,
            command=context.request.command,
            memory_mb=table.memory_mb or max(4096, psutil.virtual_memory().total >> 21),
        ).model_dump(mode="json") | {"env": context.env}

    def _fault(self, fault: SkillFault, unit: Unit) -> Result:
        result, name = Result(), self._planned.name
        at = Place(unit[0].path if len(unit) == 1 else None)
        text = self._context.secrets.hide(str(fault))
        if fault.rule == "missing-dependency":
            hint = f"Install it for {sys.executable}."
            result.unchecked(fault.rule, f"the module {text} is not installed", at, hint=hint)
        else:
            hint = _FAULT_HINTS[fault.rule].format(name=name)
            result.error(fault.rule, f"{name} gave no result: {text}", at, hint=hint)
        return result

    def _product(self, why: str | None, merged: Result | None = None) -> Product:
        merged = merged or Result()
        seen = self._context.inventory.seen
        inputs = {
            item.path: seen[item.path].sha256 if item.converted else item.sha256
            for unit in self._units
            for item in unit
        }
        product = Product(merged, digest(self._keys), inputs, why=why)
        summaries = []
        for number, call in sorted(self._calls.items()):
            unit = self._units[number]
            inner = f"{unit[0].path}/" if unit and self._manifest.scope == "file" else ""
            folder = f"{self._planned.name}/{inner}"
            merge(merged, call.result)
            for path, name in call.result.conversions.items():
                merged.conversions[path] = folder + name
            inputs.update((path, content) for path, content in call.reads.items() if content)
            for name, content in call.artifacts.items():
                product.files[folder + name] = content
            if summary := call.result.summary:
                for name in call.artifacts:
                    summary = summary.replace(f"]({name})", f"]({quote(inner + name)})")
                summaries.append((inner.rstrip("/"), summary))
        product.summaries = summaries
        product.log = self._context.secrets.hide("".join(self._logs))
        packages = installed_packages()
        product.provenance = {
            "version": self._manifest.version,
            "dependencies": {n: version_of(n, packages) for n in self._manifest.dependencies},
        }
        return product


def _next(pending: deque[int]) -> int | None:
    try:
        return pending.popleft()
    except IndexError:
        return None
