import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

SKILL = "quantitative-validator"
reusing_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def rows(text):
    return text.strip().splitlines()


@pytest.fixture
def check(trial, write):
    return lambda text, name="paper.md", **options: trial(SKILL, write(name, text), **options)


BALANCED = r"""
N₂ + 3 H₂ −−↽−−⇀ 2 NH₃
N₂ + 3H₂ ⇀↽ 2NH₃
2 H₂ + O₂ ^{Pt}−−→ 2 H₂O
2H₂ + O₂ −→ 2H₂O
2 H₂O ←−− 2 H₂ + O₂
NH3 + H+ -> NH4+
2 H2(g) + O2(g) -> 2 H2O(l)
Fe2+ -> Fe3+ + e-
Ba2+ + SO42- -> BaSO4
Ba2+ + SO4 2- -> BaSO4
Ca++ + 2 e- -> Ca
Fe+3 + e- -> Fe+2
O2 + e- -> O2-
O2 + 4e- -> 2O2-
Hg22+ + 2e- -> 2Hg
Fe3+ + SCN- <=> FeSCN2+
Ag++Cl-=AgCl
Ce^4++Fe^2+ -> Ce^3+ + Fe^3+
2H2+ O2 -> 2H2O
CuSO4.5H2O -> CuSO4 + 5H2O
CaSO4·2H2O → CaSO4·½H2O + 1½H2O
H₂ + ½O₂ → H₂O
H2 + (1/2)O2 -> H2O
CH2=CH2 + H2 -> CH3-CH3
CH4 + 2 O2 -> CO2 + 2 H2O + 890 kJ
Cl2 + hν → 2 Cl•
CO2 + * + H+ + e- -> *COOH
N2 + 3 H2 ⇌ 2 NH3, ΔH = −92 kJ/mol
CaCO3 + 2HCl = CaCl2 + H2O + CO2↑
反应2H₂＋O₂＝2H₂O放热
HA + H2O <=> H3O+ + A-
NAD+ + H+ + 2 e- -> NADH
H2 + I2 <=> 2 HI
2 H2 + O2 -> 2 H2O      (1)
Cu2+ + 2e- -> Cu +0.34 V
Zn - 2e⁻ = Zn²⁺
2H2 + O2 =点燃= 2H2O
2 NaCl --electrolysis--> 2 Na + Cl2
γ-Al2O3 + 6HCl -> 2AlCl3 + 3H2O
O + O2 + M -> O3 + M
Fe(II) -> Fe(III) + e-
$$N_2 + 3H_2 \underset{k_2}{\overset{k_1}{\rightleftharpoons}} 2NH_3$$
2 H~2~ + O~2~ → 2 H~2~O
2H$_2$ + O$_2$ $\rightarrow$ 2H$_2$O
$2\,\mathrm{H_2} + \mathrm{O}_{2} \longrightarrow 2\,\mathrm{H}_2\mathrm{O}$
$$C O_2 + H_2 O \rightleftharpoons H^+ + HCO_3^-$$
$\text{H}_{2(g)} + \frac{1}{2}\text{O}_{2(g)} \to \text{H}_2\text{O}_{(l)}$
$NH^+_4 \rightarrow NH_3+H^+$
$2KClO_3 \xrightarrow[\Delta]{MnO_2} 2KCl + 3O_2 \uparrow$
$\ce{2H2O2 ->[MnO2] 2H2O + O2 ^}$
$\ce{Ag+ + Cl- -> AgCl v}$
$\ce{^{13}CO2 + H2O -> H2^{13}CO3}$
0.5 Li2CO3 + 0.5 Nb2O5 = LiNbO3 + 0.5 CO2
`CC(=O)O.OCC>[H+]>CC(=O)OCC.O`
"""

UNBALANCED = [
    ("H2 + O2 -> H2O", "O: 2 on the left, 1 on the right", "2 H2 + O2 -> 2 H2O"),
    ("Fe2+ -> Fe3+", "charge: +2 on the left, +3 on the right", "Fe2+ -> Fe3+ + e-"),
    ("Cu2+ + e- -> 2 Cu", "Cu: 1 on the left, 2 on the right", "Cu2+ + 2 e- -> Cu"),
    ("C3H8 + 4 O2 = 3 CO2 + 4 H2O", "O: 8 on the left", "C3H8 + 5 O2 = 3 CO2 + 4 H2O"),
    ("N₂O₄ ⇌ NO₂", "N: 2 on the left", "N2O4 <=> 2 NO2"),
    (r"$\ce{H2O2 ->[MnO2] H2O + O2}$", "O: 2 on the left", "2 H2O2 -> 2 H2O + O2"),
    ("CaCO3 = CaO + CO", "O: 3 on the left", "No coefficients"),
    ("AgNO3 + NaCl -> AgCl + KNO3", "K: 0 on the left", "No coefficients"),
    ("H2O + CO2 <=> H2CO3 <=> H+ + CO3^2-", "H: 2 on the left", "H2CO3 <=> 2 H+ + CO3^2-"),
]

NOT_REACTIONS = r"""
H1 → H2
A -> B
$x \rightarrow 0$
$\ce{H2}$
$\ce{A + B <=> C}$
S + I -> 2I
E + S <=> ES -> E + P
$V_1 + V_2 = V_3$ and $Y = C + I$ and $S_2 \to S_1$ and $K_1 = K_2$
$F_2 \to F_3$ and $I_2 = I_3 + I_4$ and $H_0 \to H_1$
$B^0 \to K^+ + K^-$
a C→T mutation, CD4+ → CD8+, PC1 -> PC2, HSP70 -> HSP90
238U -> 234Th + 4He
$^{14}C \to ^{14}N + e^-$
the CO2 -> CH4 conversion
the Fe2+ → Fe3+ transition
NO3- -> NO2- -> NO -> N2O -> N2
$[DIC] = [CO_2] + [HCO_3^-]$ and NOx = NO + NO2 and TN = NO3- + NH4+
SiO2 + Al2O3 = 85% and FeO* = FeO + 0.9 Fe2O3 and 3O2 → 1O2
a copolymer of C2H4 (MW 28000), and a mixture of N2 and O2 (28.97 g/mol)
ethene, CH2=CH2, and CO2 = 400 ppm and $P_{CO_2} = P_{O_2} + P_{N_2}$
N>>n and C>N>O and x>>1 and cat a >> b
PVC (M = 62000 g/mol) and PS (Mw = 1200 g/mol) and carbon in CO2 (12 g/mol)
"""

UNDECIDED = r"""
Balance the following equation: Zn + HCl → ZnCl2 + H2
The unbalanced equation is Fe + O2 → Fe2O3.
配平下列方程式：Fe + O2 → Fe2O3
CO2 -> CH4
glucose + 6 O2 -> 6 CO2 + 6 H2O
6 CO2 + 6 H2O -> glucose + 6 O2
n CO2 + n H2O -> (CH2O)n + n O2
LiCoO2 -> Li1-xCoO2 + x Li+ + x e-
CH3CH2Br + NaOH -> CH3CH2OH
$\ce{C6H6 + Br2 ->[FeBr3] C6H5Br}$
CO2 + H2 -> CH4
VOCs + O3 -> CO2 + H2O
RCOOH + SOCl2 -> RCOCl
ATP + H2O -> ADP + H3PO4
Step 2 CaCO3 -> CaO + CO2
`C1CC(C>>CCCC`
"""


@pytest.mark.parametrize("text", rows(BALANCED))
def test_a_balanced_reaction_passes_in_any_notation(check, text):
    outcome = check(text)
    assert (outcome.findings(), outcome.checked) == ([], 1)


@pytest.mark.parametrize(("text", "count", "hint"), UNBALANCED)
def test_an_imbalance_is_counted_and_the_balanced_equation_offered(check, text, count, hint):
    (finding,) = check(f"# Title\n\nIt runs as\n{text} at 300 K.\n").findings()
    assert (finding.severity, finding.rule, finding.line) == ("error", "unbalanced", 4)
    assert count in finding.message
    assert finding.hint.startswith(hint)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("text", rows(NOT_REACTIONS))
def test_what_claims_no_balance_is_left_alone(check, text, strict):
    outcome = check(text, strict=strict)
    assert (outcome.findings(), outcome.checked) == ([], 0)


@pytest.mark.parametrize("text", rows(UNDECIDED))
def test_shorthand_is_neither_failed_nor_passed(check, text):
    outcome = check(f"{text}\n\n2 H2 + O2 -> 2 H2O\n")
    assert [(f.severity, f.line) for f in outcome.findings()] == [("unchecked", 1)]


def test_a_smiles_imbalance_is_a_warning_unless_strict(check):
    text = "```\nCCO>>CC=O\n```\n"
    assert [(f.severity, f.line) for f in check(text).findings()] == [("warning", 2)]
    assert check(text, strict=True).status == "FAIL"


@pytest.mark.parametrize("turn", ["The balanced form is ", "Iron also rusts.\n\n", "Answer: "])
def test_an_exercise_excuses_only_its_own_reactions(check, turn):
    skeleton = "Fe + O2 → Fe2O3"
    found = check(
        f"Balance these:\n\n1. {skeleton}\n2. 2 {skeleton}\n\n{turn}{skeleton}"
    ).findings()
    assert [finding.rule for finding in found] == ["skeleton", "unbalanced", "unbalanced"]


def test_strict_fails_a_scheme(check):
    assert check("CO2 -> CH4", strict=True).status == "FAIL"


def test_a_file_of_smiles_is_read_line_by_line(check):
    text = "# two\nC=C.[HH]>>CC first\nCCO ethanol\nC=C>>CC\tsecond\nC(>>C\n"
    found = [(f.severity, f.line) for f in check(text, "set.rsmi", strict=True).findings()]
    assert found == [("error", 4), ("unchecked", 5)]


def test_reactions_are_told_apart_and_joined_across_lines(check):
    text = "Ag -> Ag+ + e-\nNa + H+ -> H + Na+\n2 H2 +\nO2 ->\n2 H2O\nK -> K+\nLi -> Li+\n"
    outcome = check(text, "list.txt")
    assert [finding.line for finding in outcome.findings()] == [7]
    assert outcome.checked == 4


def test_rounded_coefficients_are_a_warning(check):
    (finding,) = check("0.33 Fe3O4 + 1.33 H2 -> Fe + 1.33 H2O").findings()
    assert (finding.severity, finding.rule) == ("warning", "rounded")


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("The molar mass of H2O is {} g/mol.", "18.02", "18.20"),
        ("We used NaCl ({} g/mol) as bought.", "58.44", "54.84"),
        ("NaCl (M = {} g mol⁻¹)", "58.5", "59.4"),
        ("glucose (C6H12O6, MW {}) was added", "180.16", "160.18"),
        ("Glucose (C₆H₁₂O₆) has a molar mass of {} g/mol", "180", "182"),
        ("The molar mass of water (H2O) is {} g/mol", "18,015", "19,02"),
        (r"$M(\ce{{CuSO4*5H2O}}) = {}\,\mathrm{{g/mol}}$", "249.68", "159.61"),
        (r"$M_{{\mathrm{{CO_2}}}} = {}$ kg/mol", "0.044", "0.028"),
        ("CuCl2的摩尔质量为{} g/mol。", "135", "137"),
    ],
)
def test_a_stated_molar_mass_is_checked_to_its_precision(check, text, right, wrong):
    assert check(text.format(right)).status == "PASS"
    assert [f.rule for f in check(text.format(wrong)).findings("error")] == ["molar-mass"]


def test_findings_are_bounded_and_an_error_is_never_the_one_dropped(check):
    outcome = check("CO2 -> CH4\n\n" * 1005 + "H2 + O2 -> H2O\n")
    assert len(outcome.findings()) == 1002
    assert outcome.status == "FAIL"


@pytest.mark.parametrize(
    "piece", ["H2 + ", "(", "C", "H2O -> ", "^{", "1", "=", "CC>>CC.", "M(H2O) "]
)
def test_a_long_hostile_line_ends(check, piece):
    assert check(piece * 5000 + " -> g/mol", "long.txt").findings("error") == []


@reusing_fixtures
@given(st.integers(1, 30), st.integers(0, 3), st.sampled_from(["{}", r"$\ce{{{}}}$", "- So {}."]))
def test_a_changed_coefficient_is_caught_and_its_hint_passes(check, carbons, changed, frame):
    amounts = [2, 3 * carbons + 1, 2 * carbons, 2 * carbons + 2]
    amounts[changed] += 1
    equation = f"{{}} C{carbons}H{2 * carbons + 2} + {{}} O2 -> {{}} CO2 + {{}} H2O".format(
        *amounts
    )
    (finding,) = check(frame.format(equation)).findings("error")
    assert check(finding.hint).status == "PASS"


@reusing_fixtures
@given(st.lists(st.sampled_from([*"HO2+-()[]^{}_$.·*=/0 \n", "->", "Fe", "e-", " + ", "H2O"])))
def test_any_text_gets_an_answer(check, pieces):
    assert check("".join(pieces), "any.txt").status in ("PASS", "FAIL", "UNVERIFIED")


def marked_up(row):
    frame = {"smiles": "`{}`", "mhchem": "${}$"}.get(row["notation"], "{}")
    return frame.format(row["equation"])


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("lines.txt", lambda row: row["equation"]),
        ("lines.md", lambda row: row["equation"]),
        ("list.md", lambda row: f"- {marked_up(row)}"),
        ("sentences.md", lambda row: f"The reaction {marked_up(row)} was studied."),
        (
            "lines.tex",
            lambda row: (
                r"\verb|{equation}|".format(**row)
                if row["notation"] == "smiles"
                else row["equation"]
            ),
        ),
    ],
)
def test_published_reactions_get_their_verdicts(check, corpus, name, line):
    files = sorted((corpus / "reactions").glob("*.jsonl"))
    table = [json.loads(row) for file in files for row in rows(file.read_text())]
    outcome = check("\n".join(map(line, table)), name, strict=True)
    wrong = [number for number, row in enumerate(table, 1) if row["expected"] == "FAIL"]
    assert [(f.severity, f.line) for f in outcome.findings()] == [("error", n) for n in wrong]
    assert outcome.checked == len(table)


def test_real_papers_have_their_reactions_found_and_nothing_else(trial, corpus):
    papers = json.loads((corpus / "manuscripts/expected.json").read_text())
    for folder, paper in papers.items():
        outcome = trial(SKILL, corpus / "manuscripts" / folder / paper["main"], strict=True)
        assert (outcome.findings(), outcome.checked) == ([], len(paper.get("reactions", [])))


@pytest.mark.parametrize(
    "arrow", [*"➞⟹🡪⭢\uf0e0\uf0ae⟺", "➡️", r"$\implies$", r"$\Rightarrow$", r"$\xleftrightarrow{a}$"]
)
def test_any_arrow_that_people_type_makes_a_reaction(trial, write, arrow):
    texts = [f"2 H2 + O2 {arrow} {amount}H2O" for amount in ("2 ", "")]
    statuses = [trial("quantitative-validator", write("a.md", text)).status for text in texts]
    assert statuses == ["PASS", "FAIL"]


@pytest.mark.parametrize("typed", ["2H2 + O2 -> 2H20", "2H2 + 02 -> 2H2O"])
def test_a_zero_typed_for_oxygen_does_not_pass(trial, write, typed):
    paper = write("a.md", f"C + O2 -> CO2\n\n{typed}")
    assert [f.line for f in trial("quantitative-validator", paper).findings()] == [3]


@pytest.mark.parametrize(
    ("text", "checked", "severities"),
    [
        ("H2 + O2 yields H2O", 1, ["error"]),
        ("It burns. H₂ + O₂ forms H₂O. Then it cools.", 1, ["error"]),
        ("We know that 2 H2 + O2 gives 3 H2O when lit.", 1, ["error"]),
        ("2 H2 + O2 react to form 2 H2O", 1, []),
        ("Here NaOH + HCl gives NaCl and H2O.", 1, []),
        ("Ti + Al forms TiAl3 and Ti3Al.", 0, ["unchecked"]),
        ("Over copper, CO + H2 gives CH3OH.", 0, ["unchecked"]),
        ("Heating CaCO3 gives CaO, Fe3+ and Cl- form FeCl3, and A + B gives C.", 0, []),
    ],
)
def test_a_verb_may_stand_for_the_arrow(check, text, checked, severities):
    outcome = check(text)
    assert (outcome.checked, [f.severity for f in outcome.findings()]) == (checked, severities)


def test_the_mass_of_a_hydrate_or_an_equivalent_is_not_the_formulas(check):
    text = "The molar mass of hydrated CuSO4 is 249.7. The equivalent mass of H2SO4 (49.04 g/mol)."
    assert check(text).findings() == []
    assert check(text.replace("hydrated", "dehydrated")).status == "FAIL"
