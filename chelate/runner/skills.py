"""One skill's part in a run: its calls, each from the cache or from a warm process."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from hashlib import sha256
from urllib.parse import quote

from pydantic import BaseModel, Field

from chelate.cancellation import Cancellation
from chelate.errors import UsageError
from chelate.gates.gate import GateResult
from chelate.plan.skills import PlannedSkill, Unit
from chelate.readers.source import Files
from chelate.runner.child import Answer
from chelate.runner.context import Context, Controls, Product, merge
from chelate.runner.dispatch import Dispatch
from chelate.runner.keys import Facts, installed_packages, lacking, skill_settings, version_of
from chelate.skill import Place, Result
from chelate.workspace.config import Config
from chelate.workspace.hashes import digest
from chelate.workspace.toml_file import MISPLACED, Fault, Key

NETWORK_SECONDS = 24 * 3600
_NOT_NETWORK = {"CHELATE_AGENT", "CHELATE_HOME", "CHELATE_IDLE_SECONDS"}


class Call(BaseModel):
    """One call's answer, as the cache holds it."""

    result: Result
    artifacts: dict[str, str] = Field(default_factory=dict)
    reads: dict[str, str | None] = Field(default_factory=dict)
    expires: float | None = None


class Whole(Call):
    """All of a skill's calls as one. Its last is kept, for a run in which none has changed."""

    key: str
    summaries: list[tuple[str, str]] = Field(default_factory=list)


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
        self._lasting = self._manifest.cache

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
        raise context.project.source.error(*(self._in_config(*fault) for fault in faults))

    def _in_config(self, at: Key, text: str) -> Fault:
        if at and at[0] == "claims" and self._context.project.config.claim:
            return ["claim", *at[1:]], text.replace("claims", "claim", 1)
        if text.startswith("unknown") and at[0] in Config.model_fields:
            text = f"{at[0]} {MISPLACED}"
        return ["skill", self._planned.name, *at], text

    def load(self, cancellation: Cancellation) -> list[Fault] | None:
        return self._dispatch.load(cancellation)

    def from_cache(self) -> Product | None:
        whole = self._last_whole() or self._look_up()
        return self._product(whole, None) if whole else None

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
            return self._product(Whole(key=self._key, result=absent), "a dependency is missing")
        if whole := self._last_whole():
            return self._product(whole, None)
        cache, why = self._context.cache, None
        if not (whole := self._look_up()):
            why = self.why()
            missing = [(n, unit) for n, unit in enumerate(self._units) if n not in self._calls]
            try:
                self._dispatch.call(missing, partial(self._receive, controls), controls)
            finally:
                cache.put(self._fresh | {self._whole_name: b""})
            whole = self._merged()
        self._facts.remember(cache, self._name)
        if self._lasting and len(self._calls) == len(self._units):
            cache.put({self._whole_name: whole.model_dump_json(exclude_defaults=True).encode()})
        return self._product(whole, why)

    @property
    def _whole_name(self) -> str:
        return f"whole {self._name}"

    @property
    def _may_reuse(self) -> bool:
        return self._manifest.cache and not self._context.request.force

    @cached_property
    def _fixed(self) -> dict[str, str]:
        return skill_settings(self._planned.skill, self._context.env)

    @cached_property
    def _dispatch(self) -> Dispatch:
        key = digest(str(self._planned.skill.folder), self._fixed)
        return Dispatch(self._context, self._planned, self._gates, key)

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
    def _contents(self) -> list[str]:
        return [ascii([(i.path, i.sha256, i.step, i.converted) for i in u]) for u in self._units]

    @cached_property
    def _key(self) -> str:
        return digest(self._facts.settings, self._contents)

    @cached_property
    def _keys(self) -> list[str]:
        shared = digest(self._facts.settings)
        return [sha256(f"{shared}{content}".encode()).hexdigest() for content in self._contents]

    @cached_property
    def _files(self) -> Files:
        context = self._context
        return Files(context.project.root, follow_links=context.request.command != "check")

    def _hash_at(self, path: str) -> str | None:
        return self._context.inventory.hash_at(path, lambda p: bool(self._files.locate(p)))

    def _last_whole(self) -> Whole | None:
        name = self._whole_name
        stored = self._context.cache.get([name]).get(name, b"") if self._may_reuse else b""
        if self._key.encode() in stored:  # Looking is far quicker than parsing.
            whole = Whole.model_validate_json(stored)
            if whole.key == self._key and not self._lapse_of(whole):
                return whole
        return None

    def _look_up(self) -> Whole | None:
        """Take each call that the cache has. Returns the whole, if that is all of them."""
        stored = self._context.cache.get(self._keys) if self._may_reuse else {}
        for number, key in enumerate(self._keys):
            if key in stored:
                call = Call.model_validate_json(stored[key])
                if lapse := self._lapse_of(call):
                    self._lapsed.append(lapse)
                else:
                    self._calls[number] = call
        return self._merged() if len(self._calls) == len(self._units) else None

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

    def _receive(
        self, controls: Controls, number: int, answer: Answer, artifacts: dict[str, str]
    ) -> None:
        self._calls[number] = call = Call(
            result=answer.result,
            artifacts=artifacts,
            reads={path: self._hash_at(path) for path in answer.reads},
            expires=time.time() + NETWORK_SECONDS if self._manifest.network else None,
        )
        lasting = self._manifest.cache and not answer.result.transient
        if lasting and self._held_still(self._units[number], answer):
            self._fresh[self._keys[number]] = call.model_dump_json(exclude_defaults=True).encode()
        else:
            self._lasting = False
        controls.progress(f"{len(self._calls)} of {len(self._units)}")

    def _held_still(self, unit: Unit, answer: Answer) -> bool:
        """Whether the skill read the very content that its key names."""
        inventory = self._context.inventory
        if any(found != (self._hash_at(path) is not None) for path, found in answer.reads.items()):
            return False
        return not inventory.changed([*(item.path for item in unit), *answer.reads])

    def _merged(self) -> Whole:
        whole = Whole(key=self._key, result=Result())
        for number, call in sorted(self._calls.items()):
            unit = self._units[number]
            inner = f"{unit[0].path}/" if unit and self._manifest.scope == "file" else ""
            folder = f"{self._planned.name}/{inner}"
            merge(whole.result, call.result)
            for path, name in call.result.conversions.items():
                whole.result.conversions[path] = folder + name
            whole.reads.update(call.reads)
            for name, content in call.artifacts.items():
                whole.artifacts[folder + name] = content
            if summary := call.result.summary:
                for name in call.artifacts:
                    summary = summary.replace(f"]({name})", f"]({quote(inner + name)})")
                whole.summaries.append((inner.rstrip("/"), summary))
        _settle(whole.result, [call.result for call in self._calls.values()])
        whole.expires = min((c.expires for c in self._calls.values() if c.expires), default=None)
        return whole

    def _product(self, whole: Whole, why: str | None) -> Product:
        request, result = self._context.request, whole.result
        narrowed = request.point or request.inputs not in ([], ["."])
        if result.provisional and narrowed and not request.options:  # A file left out may meet it.
            kept = [f for f in result.findings if f.fingerprint not in result.provisional]
            result = result.model_copy(update={"findings": kept})
        seen, packages = self._context.inventory.seen, installed_packages()
        inputs = {
            item.path: seen[item.path].sha256 if item.converted else item.sha256
            for unit in self._units
            for item in unit
        }
        inputs.update((path, content) for path, content in whole.reads.items() if content)
        return Product(
            result,
            whole.key,
            inputs,
            files=whole.artifacts,
            summaries=whole.summaries,
            why=why,
            provenance={
                "version": self._manifest.version,
                "dependencies": {n: version_of(n, packages) for n in self._manifest.dependencies},
            },
            log="".join(self._dispatch.logs),
        )


def _settle(merged: Result, parts: list[Result]) -> None:
    """Of the provisional findings, keep those that every call gave, once."""
    given = [set(part.provisional) for part in parts]
    if any(given):
        provisional, standing = set.union(*given), set.intersection(*given)
        once = {f.fingerprint: f for f in merged.findings if f.fingerprint in standing}
        others = (f for f in merged.findings if f.fingerprint not in provisional)
        merged.findings, merged.provisional = [*once.values(), *others], list(once)
