"""Makes reports about files on disk, without running anything."""

import hashlib

from chelate.gates.finding import Finding
from chelate.gates.gate import FileHash, GateResult, verdict
from chelate.gates.report import Report


def finding(path=None, line=None, **keys):
    basics = {"rule": "wrong", "severity": "error", "message": "it is wrong", "fingerprint": "f1"}
    return Finding(path=path, line=line, **basics | keys)


def gate(*findings, skill="some-gate", stage="gates", **keys):
    status, reason = verdict(findings, 1, "things")
    basics = {"status": status, "reason": reason, "evidence_level": "EXACT", "timestamp": ""}
    return GateResult(skill=skill, stage=stage, findings=findings, **basics | keys)


def report(root, *gates, **keys):
    """Every file that `root` now holds is an input."""
    files = (file for file in sorted(root.rglob("*")) if file.is_file())
    basics = {
        "run": "20270102T100000_000000Z",
        "command": "pipeline",
        "flow_run_id": "",
        "mode": "a",
        "started": "2027-01-02T10:00:00.000Z",
        "status": min((g.status for g in gates), key=["FAIL", "UNVERIFIED", "PASS"].index),
        "inputs": [
            FileHash(
                path=str(f.relative_to(root)), sha256=hashlib.sha256(f.read_bytes()).hexdigest()
            )
            for f in files
        ],
    }
    return Report(root=str(root), process=str(root / "process"), decisions=gates, **basics | keys)
