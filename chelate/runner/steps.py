"""One step's part in a run: taken from the cache, or run in a mirror of the workspace."""

import hashlib
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from pydantic import BaseModel

from chelate.cancellation import Cancellation
from chelate.plan.steps import INGESTED, PlannedStep
from chelate.runner.context import Context, Controls, Outcome, Product, Recorder
from chelate.runner.keys import Facts, engine_source
from chelate.runner.mirror import Mirror, Supply
from chelate.runner.programs import BashProgram, NotebookProgram, Record
from chelate.skill import Place, Result
from chelate.skill.brevity import some_of
from chelate.workspace.hashes import digest
from chelate.workspace.patterns import matcher

_PATH_IN_TEXT = re.compile(r"""'([^'\n]+)'|"([^"\n]+)"|([^\s'":,()]+)""")


class Done(BaseModel):
    """A step's work, as the cache holds it."""

    result: Result
    outputs: dict[str, str] = {}
    executable: list[str] = []
    record: dict[str, str] = {}


def program_of(context: Context, planned: PlannedStep) -> NotebookProgram | BashProgram:
    return (NotebookProgram if planned.step.notebook else BashProgram)(context, planned.step)


class StepWork:
    def __init__(
        self, context: Context, planned: PlannedStep, earlier: Mapping[str, Product]
    ) -> None:
        """`earlier` holds what ingest made, and the products of the steps that this one needs."""
        self._context = context
        self._planned = planned
        self._step = planned.step
        self._earlier = earlier
        self._program = program_of(context, planned)

    def load(self, _: Cancellation) -> None:
        """Start getting a kernel ready."""
        if self._step.notebook:
            self._context.host.pool.warm(self._program.interpreter, self._context.env)

    def from_cache(self) -> Product | None:
        cache = self._context.cache
        if self._context.request.force or not self._step.cache:
            return None
        if stored := cache.get([self._key]).get(self._key):
            done = Done.model_validate_json(stored)
            if all(map(cache.holds, [*done.outputs.values(), *done.record.values()])):
                return self._product(done, None)
        return None

    def why(self) -> str:
        if self._context.request.force:
            return "--force was given"
        if not self._step.cache:
            return "it sets cache = false"
        changes = self._facts.changes_since(Facts.last(self._context.cache, self._step.label))
        return changes or "no result of its last run is in the cache"

    def run(self, controls: Controls) -> Product:
        context = self._context
        product = self.from_cache()
        if product is None:
            why = self.why()
            done = self._execute(replace(controls, record=self._discreet(controls.record)))
            # A failure may be the machine's, so only a success is reused.
            failed = any(finding.severity == "error" for finding in done.result.findings)
            notebook = [self._step.notebook] if self._step.notebook else []
            if not (failed or context.inventory.changed([*self._supplies, *notebook])):
                context.cache.put({self._key: done.model_dump_json().encode()})
            product = self._product(done, why)
        self._facts.remember(context.cache, self._step.label)
        return product

    @cached_property
    def _supplies(self) -> dict[str, Supply]:
        context = self._context
        supplies = {
            path: Supply(f"{context.project.root}/{path}", context.inventory.see(path).sha256)
            for path in (*self._planned.reads, *context.plan.sources)
        }
        wanted = matcher(self._step.inputs or ()).match
        for product in self._earlier.values():
            names = product.outputs or {INGESTED + name: name for name in product.files}
            for path, name in names.items():
                if wanted(path):
                    sha256 = product.files[name]
                    file = context.cache.file(sha256)
                    supplies[path] = Supply(file, sha256, path in product.executable)
        return supplies

    @cached_property
    def _facts(self) -> Facts:
        step, env = self._step, self._context.env
        settings = {
            "its code": digest(self._program.code),
            "its parameters": digest(step.parameters),
            "its list of outputs": digest(step.outputs),
            "its interpreter or packages": self._program.interpreter.fingerprint(env),
            "Chelate": engine_source(),
            **{f"${name}": digest(env.get(name)) for name in step.env},
        }
        return Facts(settings, {path: supply.sha256 for path, supply in self._supplies.items()})

    @cached_property
    def _key(self) -> str:
        return digest(self._facts.settings, self._facts.files)

    def _discreet(self, record: Recorder) -> Recorder:
        hide = self._context.secrets.hide

        def hidden(outcome: Outcome) -> Outcome:
            return Outcome(hide(outcome.log), outcome.failure and hide(outcome.failure))

        return lambda kind, name, work: record(kind, name, lambda: hidden(work()))

    def _execute(self, controls: Controls) -> Done:
        context, step = self._context, self._step
        result = Result()
        if lacking := [p for p in step.inputs or () if self._is_unfed(p)]:
            message = f"{step.name} reads {lacking[0]}, which nothing has made"
            result.error("missing-input", message, self._place("inputs"))
            return Done(result=result)
        mirror = Mirror(
            context.mirrors / step.name, self._supplies, context.plan.folders, step.outputs
        )
        try:
            record = self._program.run(mirror.folder, result, controls)
            outputs = self._collect(mirror, record, result)
            done = Done(
                result=Result.model_validate_json(self._portable(result.model_dump_json(), mirror)),
                executable=[p for p in outputs if os.stat(mirror.folder / p).st_mode & 0o100],
            )
            # A link is read before the file that it points at is moved.
            for path in sorted(outputs, key=lambda path: not (mirror.folder / path).is_symlink()):
                done.outputs[path] = context.cache.keep(mirror.folder / path)
            content = context.secrets.hide(record.content).encode(errors="replace")
            if record.name not in done.outputs:
                done.record[record.name] = sha256 = hashlib.sha256(content).hexdigest()
                context.cache.keep_bytes(content, sha256)
            return done
        finally:
            mirror.remove()

    def _is_unfed(self, pattern: str) -> bool:
        return not any(map(matcher([pattern]).match, self._supplies))

    def _portable(self, text: str, mirror: Mirror) -> str:
        return self._context.secrets.hide(text.replace(f"{mirror.folder}/", ""))

    def _collect(self, mirror: Mirror, record: Record, result: Result) -> list[str]:
        """The step's outputs. What is amiss with the files that it wrote goes into `result`."""
        step = self._step
        failed = any(finding.severity == "error" for finding in result.findings)
        created, changed = mirror.written()
        declared = matcher(step.outputs or ["."]).match
        for path in changed:
            linked = path in mirror.linked
            effect = "It is linked, for its size, and not copied" if linked else "That is not kept"
            (result.error if linked else result.warning)(
                "changed-input",
                f"{step.name} changed its input {path}. {effect}",
                Place(path),
                hint="Write to a new file, and list that under `outputs`.",
            )
        outputs = [path for path in created if declared(path)]
        if failed:
            self._name_undeclared_inputs(record.error_text, mirror, result)
            return outputs
        others = [path for path in created if not declared(path)]
        for pattern in step.outputs:
            if not any(map(matcher([pattern]).match, outputs)):
                result.error(
                    "missing-output",
                    f"{step.name} did not write {pattern}",
                    self._place("outputs"),
                    hint=f"It wrote {some_of(others)}. Outputs are relative to the workspace."
                    if others
                    else "Make the step write it, or take it out of `outputs`.",
                )
        if others:
            result.warning(
                "undeclared-output",
                f"{step.name} also wrote {some_of(others)}, which is not kept",
                self._place("outputs"),
                hint="Add what you want to keep to `outputs`.",
            )
        return outputs

    def _name_undeclared_inputs(self, error_text: str, mirror: Mirror, result: Result) -> None:
        """Find paths in the error that the workspace has, or will have, but the mirror has not."""
        project = self._context.project
        folder = posixpath.dirname(self._step.notebook or "")
        others = [o for step in project.config.step if step is not self._step for o in step.outputs]
        text = error_text.replace(f"{mirror.folder}/", "/")
        words = dict.fromkeys("".join(groups) for groups in _PATH_IN_TEXT.findall(text))
        for word in words:
            path = posixpath.normpath(posixpath.join("/", folder, word)).lstrip("/")
            exists = os.path.isfile(project.root / path) or matcher(others).match(path)
            if exists and path != self._step.notebook and not os.path.exists(mirror.folder / path):
                result.error(
                    "undeclared-input",
                    f"{self._step.name} reads {path}, which is not among its inputs",
                    self._place("inputs"),
                    hint=f'Add "{path}" to its `inputs`.',
                )

    def _place(self, key: str) -> Place:
        return self._context.project.place_of(self._step, key)

    def _product(self, done: Done, why: str | None) -> Product:
        context, step = self._context, self._step
        inputs = dict(self._facts.files)
        result = done.result
        if step.notebook:
            inputs[step.notebook] = context.inventory.see(step.notebook).sha256
            facts = {"executed": f"{step.name}/{step.notebook}", "parameters": step.parameters}
            result.data = {step.notebook: facts} if done.record else {}
        interpreter = self._program.interpreter
        return Product(
            result,
            self._key,
            inputs,
            files={f"{step.name}/{p}": h for p, h in sorted((done.outputs | done.record).items())},
            outputs={path: f"{step.name}/{path}" for path in sorted(done.outputs)},
            executable=frozenset(done.executable),
            why=why,
            provenance={
                "interpreter": f"{interpreter.language} {interpreter.version(context.env)}".strip(),
                "outputs": done.outputs,
                "executable": done.executable,
            },
            packages=interpreter.packages(context.env),
        )
