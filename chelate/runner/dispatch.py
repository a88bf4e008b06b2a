"""Makes a skill's calls in its processes, several at once where that pays."""

import json
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, suppress
from functools import cached_property

import psutil

from chelate.cancellation import Cancellation
from chelate.gates.gate import GateResult
from chelate.plan.skills import PlannedSkill, Unit
from chelate.runner.child import Answer, Message, Setting
from chelate.runner.context import Context, Controls
from chelate.runner.processes import SkillFault, SkillProcess
from chelate.sessions.interpreters import find_interpreter
from chelate.skill import Place, Result
from chelate.workspace.atomic import remove_tree
from chelate.workspace.toml_file import Fault

# A second process has to import the skill again, so quick work stays in the first.
_FAN_OUT_AFTER = 0.3
_FAULT_HINTS = {
    "crash": "This is a fault of the skill, unless it ran out of memory or wrote outside its "
    "output folder. Its log is in the Prefect UI.",
    "timeout": "If it needs longer, raise `timeout` under [skill.{name}] in chelate.toml.",
}

Receiver = Callable[[int, Answer, dict[str, str]], None]
"""Is given a unit's number, its answer, and the hashes of its artifacts, by now in the cache."""


class Dispatch:
    def __init__(
        self, context: Context, planned: PlannedSkill, gates: Sequence[GateResult], key: str
    ) -> None:
        self._context = context
        self._planned = planned
        self._manifest = planned.skill.manifest
        self._gates = gates
        self._key = key
        self._pending: deque[tuple[int, Unit]] = deque()
        self._stopped = threading.Event()
        self.logs: list[str] = []

    def load(self, cancellation: Cancellation) -> list[Fault] | None:
        """Get a process ready. Returns the options' faults, or None if the skill does not load."""
        with suppress(SkillFault), self._process(cancellation) as child:
            return list(
                child.ask({"validate": self._planned.options}, 120, lambda _: None)["faults"]
            )
        return None

    def call(
        self, units: Iterable[tuple[int, Unit]], receive: Receiver, controls: Controls
    ) -> None:
        self._pending.extend(units)
        cores = min(psutil.cpu_count() or 1, len(self._pending), 8)
        with ThreadPoolExecutor(cores, "skill") as threads:
            lanes = [threads.submit(self._lane, receive, controls)]
            if wait(lanes, _FAN_OUT_AFTER).not_done:
                more = range(min(cores - 1, len(self._pending)))
                lanes += [threads.submit(self._lane, receive, controls) for _ in more]
            for lane in lanes:
                lane.result()

    def _process(self, cancellation: Cancellation) -> AbstractContextManager[SkillProcess]:
        context = self._context
        return context.host.skills.process(
            self._planned.skill, self._key, context.env, cancellation
        )

    def _lane(self, receive: Receiver, controls: Controls) -> None:
        """Do calls one after another. A fault costs one call, and the next gets a new process."""
        while self._pending and not self._stopped.is_set():
            with self._process(controls.cancellation) as child:
                self._use(child, receive, controls)
                self.logs.append(self._context.secrets.hide(child.printed()))

    def _use(self, child: SkillProcess, receive: Receiver, controls: Controls) -> None:
        setting: Message = {"setting": self._setting}
        while not self._stopped.is_set():
            try:
                number, unit = self._pending.popleft()
            except IndexError:
                return
            try:
                answer = self._ask(child, unit, setting, controls)
            except SkillFault as fault:
                receive(number, Answer(result=self._fault(fault, unit), artifacts=[], reads={}), {})
                # Each further file would cost a time-out, or the same failed import.
                if fault.rule == "timeout" or not child.loaded:
                    self._stopped.set()
                return
            setting = {}
            kept = {
                name: self._context.cache.keep(child.output / name) for name in answer.artifacts
            }
            with suppress(FileNotFoundError):
                if os.listdir(child.output):
                    remove_tree(child.output)
            receive(number, answer, kept)

    def _ask(self, child: SkillProcess, unit: Unit, setting: Message, controls: Controls) -> Answer:
        inputs = [
            {"path": i.path, "file": i.file, "step": i.step, "converted": i.converted} for i in unit
        ]
        timeout = self._planned.table.timeout or self._manifest.timeout
        answer = child.ask({"inputs": inputs} | setting, timeout, controls.progress)["answer"]
        return Answer.model_validate_json(self._context.secrets.hide(answer))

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
        result, name = Result(transient=True), self._planned.name
        at = Place(unit[0].path if len(unit) == 1 else None)
        text = self._context.secrets.hide(str(fault))
        if fault.rule == "missing-dependency":
            hint = f"Install it for {sys.executable}."
            result.unchecked(fault.rule, f"the module {text} is not installed", at, hint=hint)
        else:
            hint = _FAULT_HINTS[fault.rule].format(name=name)
            result.error(fault.rule, f"{name} gave no result: {text}", at, hint=hint)
        return result
