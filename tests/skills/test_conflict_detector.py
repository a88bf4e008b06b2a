import json
import random
import tomllib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chelate.readers.source import Files, Input

SKILL = "conflict-detector"
FIT = {
    "period_s": 0.97512,
    "accuracy": 0.9423,
    "test": {"p.value": [0.0004], "slopes": [1.5, -2.25], "ok": True, "gap": None},
    "fixed": [{"term": "(Intercept)", "estimate": 251.4}, {"term": "Days", "estimate": 10.467}],
}


@pytest.fixture
def compare(trial, write):
    def compare(first, second, names=("paper.md", "supplement.md")):
        root = write("README", "").parent
        return trial(SKILL, write(names[0], first), write(names[1], second), root=root)

    return compare


@pytest.fixture
def claim(trial, write):
    write("fit.json", json.dumps(FIT))
    write("arms.csv", "arm,week,mean\nA,1,3.14\nA,2,2.72\nB,2,1.41\n")
    write("pairs.csv", "name;value\nperiod;0,975\nlength;0,236\n")
    write("one.csv", "slope,error\n10.467,1.5\n")

    def claim(paper, text, value, name="paper.md"):
        claims = [{"in": name, "text": text, "value": value}]
        return trial(SKILL, root=write(name, paper).parent, claims=claims)

    return claim


@pytest.mark.parametrize(
    ("first", "second", "same", "different"),
    [
        ("The sample size was 120.", "Our sample size is {} participants.", "120", "118"),
        ("The pendulum length was 0.236 m.", "The pendulum length was {} cm.", "23.6", "26.3"),
        ("The period was 0.975 s.", "We measured a period of {} s [@key].", "0.98", "0.96"),
        ("The period was 1.2 s.", "The period was {} ms.", "1234", "1334"),
        ("The mass of the bob was 1,5 kg.", "The mass of the bob is {} g.", "1,500", "1,700"),
        ("The bath temperature was 25.0 °C.", "The bath temperature was {} K.", "298", "289"),
        ("We found $g = 9.81\\,\\mathrm{m/s^2}$.", "We found g = {} ± 0.1 m/s².", "9.8", "9.6"),
        ("We used a learning rate of 1e-3.", "The learning rate was set to {}.", "0.001", "0.01"),
        ("The model has an accuracy of 94.2%.", "Our model achieved an accuracy of {}%.", 94, 92),
        (
            "In the control group, the mean age was 34.",
            "In the control group the mean age was {}.",
            34,
            43,
        ),
        ("The length of the rod was 2.0 m (SD = 0.1).", "Rod length: {} cm", "200", "220"),
        ("The yield was 85%.", "The yield was {}%.", "85.2", "58"),
        ("The period was 1.2 s.", "The period was $T = {}$ s.", "1.21", "1.5"),
        ("The temperature rise was 5 °C.", "The temperature rise was {} K.", "5", "7"),
        ("We recruited 120 participants.", "We recruited {} participants.", "120", "112"),
        ("单摆的周期为0.98秒。", "结果表明，单摆周期为{}毫秒。", "975", "875"),
    ],
)
def test_one_quantity_must_have_one_value(compare, first, second, same, different):
    agreeing = compare(first, second.format(same))
    assert (agreeing.status, agreeing.findings()) == ("PASS", [])
    (error,) = compare(f"# Title\n\n{first}", second.format(different)).findings("error")
    assert (error.path, error.line) == ("supplement.md", 1)
    assert "paper.md:3" in error.message


@pytest.mark.parametrize(
    "text",
    [
        "In the control group, the mean age was 34. In the treated group, the mean age was 36.",
        "The mean age was 34 for men. The mean age was 36 for women.",
        "The mass of sample A was 3 g. The mass of sample B was 4 g.",
        "Copper has a density of 8.9 g/cm³. Aluminium has a density of 2.7 g/cm³.",
        "We tested copper. The mass was 8 g.\n\nWe tested tin. The mass was 7 g.",
        "# T\n\n## Copper\n\nThe mass was 8 g.\n\n## Tin\n\nThe mass was 7 g.",
        "## Copper\n\nThe mass was 8 g.\n\n## Tin\n\nThe mass was 7 g.",
        "# Zinc\n\n## Data\n\nThe mass was 8 g.\n\n# Tin\n\n## Data\n\nThe mass was 7 g.",
        "The temperature was 20 °C. Then we heated it.\n\nThe temperature was 80 °C.",
        "It reaches 94.2% accuracy on digits. It reaches 73.1% accuracy on faces.",
        "# Study 1\n\n## Data\n\nThe age was 21.\n\n# Study 2\n\n## Data\n\nThe age was 35.",
        "The period was 1.2 s. Then we shortened the string. The period was 0.9 s.",
        "At T = 300 K it melts. At T = 400 K it melts.",
        "Let x = 1. Let x = 2. The answer is 4. The answer is 5.",
        "The slope was 3.1 (Figure 1).\n\nThe slope was 4.2 (Figure 2).",
        "Its mass is 3 kg.\n\nIts mass is 4 kg.\n\nWidth: 3 m\n\nWidth: 4 m",
        "Compound 3 formed. The yield was 85%.\n\n# Data\n\nCompound 4 formed. The yield was 7%.",
        "Copper\n\nThe mass was 3 g.\n\nTin\n\nThe mass was 4 g.",
        "Study 1\n\nResults\n\nThe age was 21.\n\nStudy 2\n\nResults\n\nThe age was 35.",
        "![The scale bar is 5 µm.](a.png)\n\n![The scale bar is 10 µm.](b.png)",
        "The delay was 1 to 2 s. The delay was 3 s.",
        "The distance was about 1200 m. The distance was 1234 m.",
        "对照组的平均年龄为34岁。实验组的平均年龄为36岁。",
    ],
)
def test_different_cases_are_no_conflict(trial, write, text):
    assert trial(SKILL, write("paper.md", text)).findings("error") == []


def test_an_abstract_is_compared_with_the_results(trial, write):
    text = "# T\n\n## Abstract\n\nThe period was 1.2 s.\n\n## Fit\n\nThe period was 1.3 s."
    assert [f.line for f in trial(SKILL, write("paper.md", text)).findings("error")] == [9]


def test_unmarked_standard_headings_name_no_case(trial, write):
    text = "Abstract\n\nThe period was 1.2 s.\n\n3 Results\n\nThe period was 1.3 s."
    assert [f.line for f in trial(SKILL, write("paper.txt", text)).findings("error")] == [7]


def test_a_score_may_be_named_after_its_number(compare):
    (error,) = compare("It reaches 94.2% accuracy.", "It achieved an accuracy of 93.1%.").findings()
    assert error.rule == "conflict"


def test_other_wording_is_only_a_warning(compare):
    outcome = compare("The period was 1.2 s.", "The bob swung with a period of 1.5 s.")
    assert [(f.severity, f.rule) for f in outcome.findings()] == [("warning", "possible-conflict")]


def test_versions_of_one_document_are_no_conflict(compare, trial, write):
    old, new = "The period was 1.2 s.", "The period was 1.3 s."
    for names in [("paper_v1.md", "paper-final.md"), ("a/p.md", "b/p.md"), ("p.md", "p.qmd")]:
        assert compare(old, new, names).findings() == []
    shared = "".join(f"\n\nThis paragraph is long and {w}, {'and so on ' * 6}" for w in "xyz")
    assert compare(old + shared, new + shared).findings() == []
    files = [write("paper_v1.md", old), write("paper_v2.md", new), write("poster.md", new)]
    assert trial(SKILL, *files).status == "PASS"


@pytest.mark.parametrize(
    ("text", "value", "right", "stale"),
    [
        ("a period of {} s", "fit.json#period_s", "0.98", "0.97"),
        ("a period of **{}** s", "fit.json#period_s", "0,975", "0,976"),
        ("$T = {}\\,\\mathrm{s}$", "fit.json#period_s", "9.75 \\times 10^{-1}", "9.75"),
        ("周期为{}秒", "fit.json#period_s", "0.975", "0.957"),
        ("right in {}% of cases", "fit.json#accuracy", "94.2", "92.4"),
        ("*p* < {}", "fit.json#test.p.value", ".001", ".0001"),
        ("p <= {}", "fit.json#test.p.value", ".001", ".0001"),
        ("at least {}%", "fit.json#accuracy", "90", "95"),
        ("no less than {}%", "fit.json#accuracy", "90", "95"),
        ("less than {} s", "fit.json#period_s", "1.5", "0.9"),
        ("slope {}", "fit.json#test.slopes[1]", "−2.3", "2.3"),
        ("| Days | {} |", "fit.json#fixed[term=Days].estimate", "10.5", "10.4"),
        ("from {} ms", "fit.json#fixed.(Intercept).estimate", "251", "250"),
        ("mean {}", "arms.csv#[arm=A][week=2].mean", "2.7", "3.1"),
        ("mean {}", "arms.csv#[2].mean", "1.41", "2.72"),
        ("mean {}", "arms.csv#B.mean", "1.41", "2.72"),
        ("length {}", "pairs.csv#length", "0.24", "0.23"),
        ("slope {}", "one.csv#slope", "10.47", "10.46"),
    ],
)
def test_a_claimed_number_must_be_the_value_as_rounded(claim, text, value, right, stale):
    assert claim(f"Text\nwith {text.replace('{}', right)} here.", text, value).status == "PASS"
    (error,) = claim(f"Text\nwith {text.replace('{}', stale)} here.", text, value).findings()
    assert (error.severity, error.rule, error.line) == ("error", "stale-claim", 2)


def test_every_occurrence_of_a_claim_is_checked_across_line_breaks(claim):
    paper = "\\section{A}\nA period\nof \\SI{0.98}{s}.\n\nWith a period of $0.89$~s."
    outcome = claim(paper, "a period of {} s", "fit.json#period_s", "paper.tex")
    assert (outcome.checked, [f.line for f in outcome.findings()]) == (2, [5])


@pytest.mark.parametrize(
    "value",
    "absent.json#x fit.json fit.json#period fit.json#test.ok fit.json#test.gap fit.json#period_s.x "
    "fit.json#test.slopes[2] arms.csv#A.mean arms.csv#mean paper.md#x ../fit.json#x".split(),
)
def test_a_claim_without_its_value_is_an_error(claim, value):
    (error,) = claim("It took 1.0 s.", "took {} s", value).findings("error")
    assert error.rule == "claim-value-not-found"


def test_a_claim_without_its_text_is_an_error(claim, trial, write):
    (error,) = claim("<!-- took 0.98 s --> It took long.", "took {} s", "one.csv#slope").findings()
    assert (error.severity, error.rule) == ("error", "claim-text-not-found")
    claims = [{"in": "gone.md", "text": "took {} s", "value": "one.csv#slope"}]
    assert trial(SKILL, write("other.md", "Text."), claims=claims).status == "FAIL"


def test_outputs_back_numbers_and_the_offered_claims_hold(trial, write):
    paper = write(
        "paper.md", "In 2020 it had a period of 0.98 s (Table 2.1), 94% right.\nIt lost 3.7 J."
    )
    write("fit.json", '{"period_s": 5}')
    fresh = write("process/fit.json", json.dumps(FIT))
    files = Files(paper.parent, {"fit.json": ("fit", str(fresh))})
    inputs = [Input("paper.md", paper, files), files.locate("fit.json")]
    outcome = trial(SKILL, *inputs)
    assert outcome.result.data["paper.md"]["unbacked"] == [{"number": "3.7", "at": "paper.md:2"}]
    offered = tomllib.loads((outcome.output / "claims.toml").read_text())["claim"]
    assert [c["value"] for c in offered] == ["fit.json#period_s", "fit.json#accuracy"]
    tied = trial(SKILL, *inputs, claims=offered)
    assert (tied.status, tied.checked, tied.artifacts) == ("PASS", 2, [])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0.01, 900), st.integers(1, 4), st.integers(0, 3))
def test_two_roundings_of_one_value_never_conflict(compare, metres, digits, other):
    outcome = compare(
        f"The span was {metres:.{digits}f} m.", f"The span was {metres * 100:.{other}f} cm."
    )
    assert outcome.findings("error") == []


def test_noise_and_hostile_lines_never_pass(trial, write):
    for text in [b"", random.Random(1).randbytes(4000), "the a of " * 9000, "x = 1 s, " * 9000]:
        assert trial(SKILL, write("paper.txt", text)).status != "PASS"


def test_the_real_papers_have_no_conflict(trial, corpus):
    folder = corpus / "manuscripts"
    papers = json.loads((folder / "expected.json").read_text())
    mains = [folder / name / paper["main"] for name, paper in papers.items()]
    assert trial(SKILL, *mains, *folder.glob("*/*.docx"), root=folder).findings() == []


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("Temperature was 20 °C.\n\nIt was heated.\n\nTemperature was 80 °C.", "warning"),
        ("摆长为0.800 m。\n\n将摆线加长。\n\n摆长为1.000 m。", "warning"),
        ("Temperature was 20 °C.\n\nThe room was quiet.\n\nTemperature was 80 °C.", "error"),
        ("It was heated.\n\nTemperature was 20 °C.\n\nTemperature was 80 °C.", "error"),
    ],
)
def test_a_change_between_two_values_may_explain_them(trial, write, text, severity):
    assert [f.severity for f in trial(SKILL, write("paper.md", text)).findings()] == [severity]
