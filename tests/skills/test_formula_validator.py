import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from chelate.readers.source import Input

SKILL = "formula-validator"
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rows(text):
    return text.strip().splitlines()


def cases(name):
    return rows((Path(__file__).parent / "formulas" / f"{name}.txt").read_text(encoding="utf-8"))


@pytest.fixture
def check(trial, write):
    """`¶` in the text ends a paragraph."""

    def check(text, name="paper.md", **options):
        return trial(SKILL, write(name, text.replace("¶", "\n\n")), **options)

    return check


def sides(text):
    """In «right|wrong», the first makes the text true and the second makes it false."""
    return [re.sub(r"«(.*?)\|(.*?)»", rf"\{side}", text) for side in (1, 2)]


@pytest.mark.parametrize("text", cases("pairs"))
def test_a_true_formula_passes_and_its_false_twin_fails(check, text):
    true, false = map(check, sides(text))
    assert (true.findings(), true.status) == ([], "PASS")
    assert [finding.severity for finding in false.findings()] == ["error"]


@pytest.mark.parametrize("text", cases("undecided"))
def test_what_cannot_be_decided_is_neither_failed_nor_passed(check, text):
    outcome = check(text)
    assert ([f.severity for f in outcome.findings()], outcome.checked) == (["unchecked"], 0)


@pytest.mark.parametrize("text", cases("true_in_context"))
def test_conditions_values_and_conventions_are_honoured(check, text):
    outcome = check(text)
    assert (outcome.findings(), outcome.status) == ([], "PASS")


@pytest.mark.parametrize("text", cases("silent"))
def test_values_and_labels_are_left_alone(check, text):
    outcome = check(text)
    assert (outcome.findings(), outcome.checked) == ([], 0)


def test_the_first_wrong_step_of_a_derivation_is_named_on_its_line(check):
    text = r"""\begin{align}
f(x) &= (x+1)^2 - 1 \\
 &= x^2 + 2x + 1 - 1 \\
 &= x^2 + 3x \\
 &= x(x + 4)
\end{align}"""
    (finding,) = check(text, "paper.tex").findings()
    assert finding.line == 4
    assert finding.message.startswith("step 3, ")
    assert "at x = " in finding.message


def test_undecided_equations_share_one_finding_that_locates_them(check):
    (finding,) = check("$$F = ma$$¶So $1 + 1 = 2$.¶$$pV = nRT$$").findings()
    assert finding.message.startswith("2 equations")
    assert "(paper.md:1, 5)" in finding.message


def test_a_symbol_table_applies_throughout(check):
    table = "Meaning | Symbol | Unit\n-|-|-\na | $\\rho$ | kg/m³\nb | $m$ | kg\nc | V | L"
    outcome = check(rf"{table}¶# Model¶$$\rho = m/V$$¶$$\rho = mV$$")
    assert [(finding.rule, finding.line) for finding in outcome.findings()] == [("dimensions", 11)]
    assert "rho is in kg m^-3, but m*V is in kg m^3" in outcome.findings()[0].message


def test_a_letter_takes_the_meaning_declared_nearest(check):
    period = "$$T = 1/f$$¶where $T$ is the period (s) and $f$ is the frequency (Hz)."
    heat = "$$Q = CT$$¶where $Q$ is heat (J), $C$ is capacity (J/K) and $T$ is temperature (K)."
    outcome = check(f"{period}¶{heat}")
    assert (outcome.status, outcome.checked) == ("PASS", 2)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ("$$x = t$$", "FAIL"),
        ("$$x - 1 = 0$$", "UNVERIFIED"),
        ("$$y = x t + 2$$", "UNVERIFIED"),
        ("# Another section¶$$x = t$$", "UNVERIFIED"),
    ],
)
def test_a_clause_reaches_only_the_laws_of_its_section(check, later, status):
    clause = "Here $x$ is a length (m) and $t$ is a duration (s)."
    assert check(f"{clause}¶Some words.¶{later}").status == status


@pytest.mark.parametrize(
    "broken", ["E = (1/2)mv³", "x² dx = (1/4)", "Lastly\nT = 2π√L/g", "Lastly\nx dx = 1\t(2)"]
)
def test_a_pdfs_displayed_equation_is_never_passed_over(trial, write, broken):
    text = write("paper.txt", f"So 2 × 3 = 6 in all, and the energy is\n\n{broken}\n")
    outcome = trial(SKILL, replace(Input.of(text), converted=True))
    assert (outcome.status, outcome.checked) == ("UNVERIFIED", 1)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("The total is 12 × 12 = 154, as we saw.", "FAIL"),
        ("It weighs 2.0 kg × 3 = 7.0 kg.", "FAIL"),
        ("The total is 12 × 12 = 144, as we saw.", "PASS"),
        ("The total is √2 + 2 = 2, as we saw.", "UNVERIFIED"),
        ("The total is 2 × 2 = 4³ as we saw.", "UNVERIFIED"),
        ("The total is\n2 × 3 = 3.5, as we saw.", "UNVERIFIED"),
        ("The total is 2 × 3 = 12\nas we saw.", "UNVERIFIED"),
    ],
)
def test_a_pdf_fails_only_for_arithmetic_that_cannot_have_lost_layout(trial, write, text, status):
    source = replace(Input.of(write("paper.txt", text)), converted=True)
    assert trial(SKILL, source).status == status


@pytest.mark.parametrize(
    ("subject", "rows", "status"),
    [("[B^-]", 2, "PASS"), ("[HB]", 2, "FAIL"), ("[HB]", 1, "UNVERIFIED")],
)
def test_a_copied_row_may_name_the_wrong_symbol(check, subject, rows, status):
    both = [
        r"c = [HB] (1 + K/[H^+]) \Rightarrow [HB] = \frac{c [H^+]}{[H^+] + K}",
        rf"c = [B^-] (1 + [H^+]/K) \Rightarrow {subject} = \frac{{c K}}{{[H^+] + K}}",
    ]
    assert check("$$" + r" \\ ".join(both[-rows:]) + "$$").status == status


@pytest.mark.parametrize(("result", "status"), [(20, "PASS"), (30, "FAIL"), (2000, "UNVERIFIED")])
def test_a_percent_sign_in_a_product_is_not_dropped(check, result, status):
    outcome = check(rf"$10\% \times 200 = {result}$")
    assert outcome.status == status
    assert all("comes to 20," in finding.message for finding in outcome.findings())


def test_a_cut_off_result_is_a_warning(check):
    (finding,) = check("$2/3 = 0.66$").findings()
    assert (finding.severity, finding.hint) == ("warning", "Write 0.667.")


@pytest.mark.parametrize(
    ("expr", "units", "status", "rules"),
    [
        ("F = m*a", {"F": "N", "m": "kg", "a": "m/s²"}, "PASS", []),
        ("F = ma^2", {"F": "N", "m": "kg", "a": "m/s²"}, "FAIL", ["dimensions"]),
        ("F = m*a", {"F": "N"}, "UNVERIFIED", ["undecided"]),
        ("F = m*a", {}, "UNVERIFIED", ["undecided"]),
        ("y = ln(x)", {"x": "m", "y": "1"}, "FAIL", ["dimensions"]),
        ("x + t", {"x": "m", "t": "s"}, "FAIL", ["dimensions"]),
        (
            "E*I = S*N*gamma*beta*lambda",
            {"E": "J", "I": "A", "S": "m", "N": "N", "gamma": "C", "beta": "1/m/s", "lambda": "m"},
            "PASS",
            [],
        ),
        ('__import__("os")', {}, "FAIL", ["parse"]),
        ("x = (1 + 2", {}, "FAIL", ["parse"]),
        ("", {}, "FAIL", ["parse"]),
        ("(x+y)^2 = x^2 + 2xy + y^2", {}, "PASS", []),
        ("sqrt(a^2 + b^2) = a + b", {}, "FAIL", ["numeric"]),
        ("(x+1)^2 = x^2 + 2x + 2", {}, "FAIL", ["limits"]),
        ("d/dx (x^3) = 3x^2", {}, "PASS", []),
        ("9.81 m/s^2 * 2 s = 19.62 m/s", {}, "PASS", []),
        ("9.81 m/s^2 * 2 s = 19.62 m", {}, "FAIL", ["dimensions"]),
        ("diff(x**2, x) = 3*x", {}, "FAIL", ["numeric"]),
        ("integrate(x, (x, 0, 1)) = 1/2", {}, "PASS", []),
        ("exp(I*pi) = -1", {}, "PASS", []),
        ("sin(x)^2 - cos(x)^2 = 1", {}, "FAIL", ["limits"]),
        ("1 = 2", {}, "FAIL", ["numeric"]),
        ("sin(-x) = sin(x)", {}, "FAIL", ["numeric"]),
        ("limit((1 + 1/n)**n, n, oo) = 1", {}, "FAIL", ["limits"]),
        ("Sum(k, (k, 1, n)) = n*(n + 1)/2", {}, "PASS", []),
        ("3 > 5", {}, "FAIL", ["numeric"]),
        ("x^2 = 2x + 3", {}, "UNVERIFIED", ["undecided"]),
        ("x^2 = 4", {}, "UNVERIFIED", ["undecided"]),
        ("10**10**10 = 1", {}, "UNVERIFIED", ["numeric"]),
    ],
)
def test_a_formula_is_checked_by_itself(trial, expr, units, status, rules):
    outcome = trial(SKILL, expr=expr, units=units)
    assert (outcome.status, [finding.rule for finding in outcome.findings()]) == (status, rules)


def test_evidence_says_whether_it_was_proved_or_sampled(trial, check):
    assert trial(SKILL, expr="sin(x)^2 + cos(x)^2 = 1").result.evidence == "SYMBOLIC"
    assert check(r"$\int_0^1 e^x dx = e - 1$").result.evidence == "EMPIRICAL"
    assert check("$1 + 1 = 2$").result.evidence == "EXACT"


def test_an_unknown_unit_is_refused_by_name(trial):
    with pytest.raises(ValidationError, match="'blarg', given for x"):
        trial(SKILL, expr="x = x", units={"x": "blarg"})


def test_a_hard_formula_times_out_alone_and_is_not_cached(check, monkeypatch):
    check("")
    (module,) = [m for m in list(sys.modules.values()) if "SECONDS_FOR_A_FORMULA" in vars(m)]
    monkeypatch.setattr(module, "SECONDS_FOR_A_FORMULA", 0.3)
    outcome = check(r"$\sum_{j=1}^{9000} \sum_{k=1}^{9000} \sin(jk) = 1$ and $2 + 2 = 5$")
    assert [finding.severity for finding in outcome.findings()] == ["unchecked", "error"]
    assert outcome.result.transient


@pytest.mark.parametrize(
    "piece", ["(", "{", "-", "2^", "x/", r"\sin ", "|", "!", r"\frac{", "9", r"\text{", r"\bar"]
)
def test_deep_or_long_input_is_refused_without_a_crash(check, piece):
    outcome = check(f"$$1 + 1 = {piece * 3000} 2$$")
    assert outcome.status != "PASS"


PIECES = [
    *"x12+-*/^_(){}[]|!=,.0",
    r"\frac",
    r"\sin ",
    r"\int ",
    " dx",
    r"\pi ",
    r"\infty ",
    r"\mathrm{m}",
]


@reusing_fixtures
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_any_text_gets_an_answer(trial, pieces):
    assert trial(SKILL, expr="".join(pieces)).status in ("PASS", "FAIL", "UNVERIFIED")


@reusing_fixtures
@given(st.integers(1, 30), st.integers(1, 30), st.integers(0, 2))
def test_an_expansion_passes_only_with_the_right_coefficient(check, a, b, slip):
    outcome = check(f"$(x + {a})(x + {b}) = x^2 + {a + b + slip}x + {a * b}$")
    assert outcome.status == ("FAIL" if slip else "PASS")


@pytest.fixture(scope="module")
def laws(corpus):
    return [json.loads(row) for row in rows((corpus / "formulas/feynman.jsonl").read_text())]


def test_published_laws_get_their_verdicts(trial, laws):
    got = {law["id"]: trial(SKILL, expr=law["equation"], units=law["units"]).status for law in laws}
    assert got == {law["id"]: law["expected"] for law in laws}


def as_latex(equation, names):
    import sympy

    symbols = {name: sympy.Symbol(name) for name in names}
    symbols |= {"arcsin": sympy.asin, "arccos": sympy.acos}
    trees = [sympy.parse_expr(side, symbols, evaluate=False) for side in equation.split("=")]
    return " = ".join(map(sympy.latex, trees)), {n: f"${sympy.latex(symbols[n])}$" for n in names}


@pytest.mark.parametrize("latex", [False, True])
def test_published_laws_get_their_verdicts_in_a_document(check, laws, latex):
    text, wrong = "", []
    for law in laws:
        formula, names = law["equation"], {name: name for name in law["units"]}
        if latex:
            formula, names = as_latex(formula, law["units"])
            formula = f"$${formula}$$"
        if law["expected"] == "FAIL":
            wrong.append(("error", text.count("\n") + 1))
        clauses = (f"{names[name]} is a quantity ({unit})" for name, unit in law["units"].items())
        text += f"{formula}\n\nwhere {', '.join(clauses)}.\n\n"
    outcome = check(text, "laws.md" if latex else "laws.txt")
    assert [(finding.severity, finding.line) for finding in outcome.findings()] == wrong
    assert outcome.checked == len(laws)


def test_real_papers_get_their_own_errors_and_little_noise(trial, corpus):
    papers = json.loads((corpus / "manuscripts/expected.json").read_text())
    outcomes = {
        folder: trial(SKILL, corpus / "manuscripts" / folder / paper["main"])
        for folder, paper in papers.items()
    }
    assert [f.line for f in outcomes.pop("rmd_carbonate").findings("error")] == [56]
    assert all([f.rule for f in o.findings()] in ([], ["undecided"]) for o in outcomes.values())
    assert outcomes["latex_sympy"].status == "PASS"


@pytest.mark.parametrize("text", ["It is 640 x 480 = 0.3 MP.", "It is 1200 × 1000 = 1.2 million."])
def test_a_result_that_the_next_word_scales_is_no_error(trial, write, text):
    assert trial("formula-validator", write("paper.md", text)).findings("error") == []
