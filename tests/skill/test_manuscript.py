import pytest

GATES = [
    "statistics-checker",
    "quantitative-validator",
    "formula-validator",
    "conflict-detector",
    "reference-auditor",
]
SOUND = r"""\section{A}\label{a} In \ref{a}, t(28) = 2.20, p = .036, $1 + 1 = 2$, C + O2 -> CO2.

The period was 2 s. The period was 2 s.
"""


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("preamble", "body", "status"),
    [
        ("", r"\input{results}", "UNVERIFIED"),
        (r"\input{glyphtounicode}", r"\InputIfFileExists{extra}{}{}", "PASS"),
    ],
)
def test_no_gate_passes_a_manuscript_with_a_part_absent(trial, write, gate, preamble, body, status):
    text = rf"\documentclass{{article}}{preamble}\begin{{document}}{SOUND}{body}\end{{document}}"
    outcome = trial(gate, write("paper.tex", text))
    assert outcome.status == status
    assert [(f.rule, f.line) for f in outcome.findings()] == [("missing-part", 4)] * (
        status != "PASS"
    )
