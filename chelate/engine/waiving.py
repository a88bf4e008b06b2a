"""Accepting a finding, and an agent's proposal to."""

from contextlib import suppress
from pathlib import Path

import tomlkit
from filelock import FileLock

from chelate.engine.judge import is_negotiable
from chelate.errors import UsageError
from chelate.gates.gate import GateResult
from chelate.workspace.atomic import write_atomically
from chelate.workspace.layout import Workspace, outside_state
from chelate.workspace.toml_file import TomlFile
from chelate.workspace.waivers import Waiver, Waivers

_HEADING = (
    "# Findings that a person has accepted. Each lapses when what it flagged changes.\nformat = 1\n"
)


def waive(workspace: Workspace, fingerprint: str, reason: str | None) -> Waiver:
    proposed = {waiver.fingerprint: waiver.reason for waiver in proposals(workspace)}
    waiver = _waiver(workspace, fingerprint, reason or proposed.get(fingerprint, ""))
    with _editing(workspace):
        source = TomlFile.read(workspace.waivers)
        if all(fingerprint != other.fingerprint for other in source.as_model(Waivers).waiver):
            document = tomlkit.parse(source.text or _HEADING)
            document.setdefault("waiver", tomlkit.aot()).append(waiver.model_dump())
            write_atomically(workspace.waivers, tomlkit.dumps(document))
    withdraw(workspace, fingerprint)
    return waiver


def propose(workspace: Workspace, fingerprint: str, reason: str) -> Waiver:
    waiver = _waiver(workspace, fingerprint, reason)
    _replace_proposal(workspace, fingerprint, [waiver])
    return waiver


def withdraw(workspace: Workspace, fingerprint: str) -> None:
    _replace_proposal(workspace, fingerprint, [])


def proposals(workspace: Workspace) -> list[Waiver]:
    with suppress(OSError, ValueError):
        return Waivers.model_validate_json(workspace.proposals.read_bytes()).waiver
    return []


def _replace_proposal(workspace: Workspace, fingerprint: str, new: list[Waiver]) -> None:
    with _editing(workspace):
        others = [waiver for waiver in proposals(workspace) if waiver.fingerprint != fingerprint]
        write_atomically(workspace.proposals, Waivers(waiver=others + new).model_dump_json())


def _editing(workspace: Workspace) -> FileLock:
    workspace.make_state()
    return FileLock(workspace.state / "waivers.lock")


def _waiver(workspace: Workspace, fingerprint: str, reason: str) -> Waiver:
    if not reason.strip():
        raise UsageError('Say why the finding is acceptable, with --reason "...".')
    for file in _recent_gate_files(workspace):
        content = file.read_bytes()
        if fingerprint.encode() not in content:
            continue
        gate = GateResult.model_validate_json(content)
        for finding in (f for f in gate.findings if f.fingerprint == fingerprint):
            if not is_negotiable(finding):
                raise UsageError(
                    f"That finding says that a check did not happen ({finding.rule}), "
                    "so there is nothing to accept."
                )
            place = {"skill": gate.skill, "rule": finding.rule, "path": finding.path or ""}
            return Waiver(fingerprint=fingerprint, reason=reason, **place)
    raise UsageError(f"No finding of the latest runs has the fingerprint {fingerprint}.")


def _recent_gate_files(workspace: Workspace) -> list[Path]:
    others = (workspace.state, outside_state("check", workspace.root))
    return [
        *workspace.process.glob("gates/*.json"),
        *(file for state in others for file in state.glob("runs/*/gates/*.json")),
    ]
