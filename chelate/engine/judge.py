"""From a product to a gate's result: rules, fingerprints, waivers, and then the verdict."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from chelate.gates.finding import Finding
from chelate.gates.gate import Coverage, Evidence, GateResult, file_hashes, verdict
from chelate.gates.report import now
from chelate.runner.context import Product
from chelate.workspace.hashes import digest

_NO_RESULT = frozenset(
    {"crash", "timeout", "step-failed", "missing-output", "missing-input", "input-changed"}
)


@dataclass(frozen=True)
class Gate:
    name: str
    stage: str
    checks: str
    evidence: Evidence = "EXACT"
    rules: Mapping[str, str] = field(default_factory=dict)


def judge(gate: Gate, product: Product, waived: Container[str]) -> GateResult:
    result = product.result
    findings = _settled(gate, [*result.findings, *product.remarks], waived)
    checked = sum(result.counts.values())
    status, reason = verdict(findings, checked, gate.checks)
    return GateResult(
        skill=gate.name,
        stage=gate.stage,
        status=status,
        evidence_level="UNVERIFIED" if status == "UNVERIFIED" else result.evidence or gate.evidence,
        reason=reason,
        timestamp=now(),
        cached=product.why is None,
        coverage=Coverage(
            checked=checked,
            unchecked=sum(finding.severity == "unchecked" for finding in findings),
            by_path={path: count for path, count in result.counts.items() if path},
        ),
        findings=findings,
        inputs=file_hashes(product.inputs),
        artifacts=list(product.files),
        data=result.data,
        provenance=product.provenance | {"why": product.why},
    )


def is_negotiable(finding: Finding) -> bool:
    """Setting aside a check that did not happen would turn it into a PASS."""
    return finding.severity != "unchecked" and finding.rule not in _NO_RESULT


def _settled(gate: Gate, findings: Iterable[Finding], waived: Container[str]) -> list[Finding]:
    settled = []
    twins: Counter[str] = Counter()
    for finding in findings:
        twins[finding.fingerprint] += 1
        fingerprint = digest(gate.name, finding.fingerprint, twins[finding.fingerprint])[:16]
        negotiable = is_negotiable(finding)
        setting = gate.rules.get(finding.rule) if negotiable else None
        if setting != "off":
            update = {
                "fingerprint": fingerprint,
                "severity": setting or finding.severity,
                "waived": negotiable and fingerprint in waived,
            }
            settled.append(finding.model_copy(update=update))
    return settled
