import json
import random

import pypandoc
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

from chelate.readers.source import Files, Input

SKILL = "statistics-checker"


@pytest.fixture
def check(trial, write):
    def check(text, name="paper.md", **options):
        if name.endswith(".tex"):
            text = f"\\documentclass{{article}}\\begin{{document}}\n{text}\n\\end{{document}}"
        return trial(SKILL, write(name, text), **options)

    return check


def rules(outcome):
    return [(f.severity, f.rule) for f in outcome.findings()]


SPELLINGS = [
    ("*t*(28) = 2.20, *p* = {}", ".036", ".063"),
    ("a t(28) of 2.20, p = {}", ".036", ".9"),
    ("The t(28) value was 2.20, with a p-value of {}.", ".036", ".9"),
    ("F(2, 28) was equal to 4.20 (p equal to {})", ".025", ".9"),
    ("t(28) 2.20, p: {}", ".036", ".9"),
    ("The t-value was 2.20 (df = 28, p less than {}).", ".05", ".01"),
    ("a chi-square of 7.90 (df = 1, p = {})", ".005", ".9"),
    ("t(28)为2.20，p小于{}", "0.05", "0.01"),
    ("The correlation, r(82) = −.24, was significant (p = {}).", ".028", ".28"),
    ("Noninferiority was shown (z = 2.10, P = {}).", "0.018", "0.008"),
    ("t = 2.20, d.f. 28, p = {}", ".036", ".9"),
    ("F = 4.20 on 2 and 28 df, p = {}", ".025", ".9"),
    ("They differed, t(28) = 2.20. The p-value was {}.", ".036", ".50"),
    ("We found F(2, 28) = 4.20. The corresponding p value is {}, so we stop.", "0.025", "0.25"),
    ("They differed (t(28) = 2.20, d = 0.8). This was significant (p = {}).", ".036", ".001"),
    ("They differed, t(28) = 2.20. The p-value was {}. 46 people left.", ".036", ".50"),
    ("15% of 1,200 = {}.", "180", "810"),
    ("15% of 200 = {}.", "30", "40"),
    ("So 10% of $45 is ${}, and we paid it.", "4.50", "5.50"),
    ("It occurred in 12 in 40 ({}%).", "30", "55"),
    ("15% (n = {}) of the 200 patients died.", "30", "40"),
    ("15% of the 200 patients (n = {}) died.", "30", "40"),
    ("Twenty-one of 36 patients ({}%) died.", "58", "48"),
    ("Of 40 patients, twelve ({}%) died.", "30", "55"),
    ("t (28)=−2.20; P={}", "0.036", "0.063"),
    ("t(28) = 2,20, p = {}", "0,036", "0,063"),
    ("t(97,7) = 2,90, p = {}", ",005", ",05"),
    ("t(1,224) = 2.20, p = {}", ".028", ".28"),
    ("t(1, 28) = 2.20, p = {}", ".036", ".063"),
    ("t~28~ = 2.20, p = {}", ".036", ".063"),
    ("t = 2.2, df = 28, p-value = {}", "0.03623", "0.3623"),
    ("t(28) = 2.20, d = 0.83, 95% CI [0.05, 1.60], p = {}", ".036", ".063"),
    ("t(28) = 2.20, Cohen's d = 0.83, r = .38, p = {}", ".036", ".063"),
    ("(p = {}, t(28) = 2.20; p = .50, t(28) = 0.68)", ".036", ".063"),
    ("$t(28) = 2.20$, $p = {}$", ".036", ".063"),
    ("$F_{{2,28}} = 4.20,\\ \\eta_p^2 = .23,\\ p = {}$", ".025", ".052"),
    ("F(2, 28) = 4.20, MSE = 1.31, η~p~² = .23, p = {}", ".025", ".052"),
    ("F(1,186) = 5.51, p = {}", ".02", ".20"),
    ("F(1, 1,526) = 5.51, p = {}", ".02", ".20"),
    ("F(1,5; 28,3) = 4,20, p = {}", "0,035", "0,35"),
    ("*F*<sub>change</sub>(2, 28) = 4.20, p = {}", ".025", ".052"),
    ("Fs(1, 28) > 5.51, ps < {}", ".05", "0"),
    ("χ2(2) = 25.00, p = {} × 10−6", "3.73", "7.33"),
    ("$\\chi^2(2) = 25.00, p = {} \\times 10^{{-6}}$", "3.73", "7.33"),
    ("$\\chi_2^2 = 25.00$, $p = {}$", "3.7e-06", "3.7e-05"),
    ("χ²(1, *N* = 6,721) = 7.90, p = {}", ".005", ".05"),
    ("X-squared = 7.9, df = 1, p-value = {}", "0.005", "0.05"),
    ("χ2 = 7·90, 1 df, P = {}", "0·005", "0·05"),
    ("(F = 4.20; df = 2, 28; P = {})", "0.025", "0.052"),
    ("t(28) = 2.20, M~diff~ = 3.2 ms, p = {}", ".036", ".063"),
    ("ρ(30) = .41, p = {}", ".02", ".82"),
    ("r = .41, n = 32, p = {}", ".02", ".20"),
    ("z = 2.20, r = .31, p = {}", ".028", ".28"),
    ("Q~between~(4) = 16.57, p = {}", ".002", ".02"),
    ("两组差异显著（t（28）＝2.20，p＝{}）。", "0.036", "0.063"),
    ("主效应显著，F（2，28）=4.20，P={}，η²=0.23。", "0.025", "0.052"),
    ("t(28) = 2.20, p = {}, one-tailed", ".018", ".008"),
    ("单侧检验显示 t(28) = 2.20, p = {}", ".018", ".008"),
    ("21 out of 36 papers ({}%) ran.", "58.3", "53.8"),
    ("It ran in {}% (21/36).", "58", "85"),
    ("It ran (21/36; {} %).", "58,3", "53,8"),
    ("Of the 1,200 patients, 300 ({}%) died.", "25.0", "26.0"),
    ("In all, 21 ({}%) of 36 patients died.", "58", "48"),
    ("36例患者中，21例（{}%）好转。", "58.3", "53.8"),
    ("Then {}% of the 150 participants agreed.", "67.3", "67.4"),
    ("On a single 7-point Likert item they agreed (M = {}, SD = 1.10, n = 28).", "5.21", "5.19"),
    ("We asked 28 students two integer-valued items. The mean score was {}.", "0.82", "0.81"),
    ("| Term | t | df | p |\n|-|-|-|-|\n| Days | 2.20 | 28 | {} |", ".036", ".063"),
    ("| Term | df | F | p-value |\n|-|-|-|-|\n| Days | 2, 28 | 4.20 | {} |", ".025", "<.001"),
]


@pytest.mark.parametrize(("text", "right", "wrong"), SPELLINGS)
def test_each_spelling_passes_when_right_and_fails_when_wrong(check, text, right, wrong):
    good = check(text.format(right))
    assert (good.status, rules(good)) == ("PASS", [])
    assert len(check(text.format(wrong)).findings("error")) == 1


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("t(28) = 2.20, p = .06", "decision-error"),
        ("t(28) = 2.20, n.s.", "decision-error"),
        ("t(28) = 1.20, p < .05", "decision-error"),
        ("t(28) = 2.20, p = .018", "inconsistent-p"),
        ("All tests were one-tailed.\n\nt(28) = 2.20, p = .018, two-tailed", "inconsistent-p"),
        ("We used Bonferroni's correction, t(28) = 2.20, p = .003", "inconsistent-p"),
        ("Adjusted for age, t(28) = 2.20, p = .30", "decision-error"),
        ("t(28) = 2.50, p = -.02", "impossible-p"),
        ("t(28) = 2.50, p = 1.02", "impossible-p"),
        ("t(28) = 22.50, p = .000", "impossible-p"),
        ("r(28) = 1.20, p < .001", "impossible-value"),
        ("F(1, 28) = -4.20, p = .05", "impossible-value"),
        ("They were slow (M = 3.1, SD = -0.4).", "impossible-value"),
        ("The model fit well, R² = 1.32.", "impossible-value"),
        ("Risk rose (OR = 1.52, 95% CI 1.61–2.10).", "outside-interval"),
        ("Age correlated with height (r = 1.32).", "impossible-value"),
        ("Age correlated with height (r = 1.32, p < .01).", "impossible-value"),
        ("They were correlated, r(28) = -1.32.", "impossible-value"),
        ("So 15.3% of the 20 patients (n = 20) died.", "grim"),
        ("The correlation coefficient was 1.32.", "impossible-value"),
        ("The median age was 54 years (IQR 60-71).", "outside-interval"),
        ("Ages varied (M = 25.3, SD = 4.1, range 30-45).", "outside-interval"),
        ("They had a mean age of 54.2 ± 3.1 years (range 18–45 years).", "outside-interval"),
    ],
)
def test_an_error_names_its_rule(check, text, rule):
    assert rules(check(text)) == [("error", rule)]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("t(28) = 2.20, p = .108 (Bonferroni-corrected)", "p-in-doubt"),
        ("t(28) = 2.20, p~adj~ = .108", "p-in-doubt"),
        ("Contrasts use Tukey's method.\n\nt(28) = 2.20, p = .09", "p-in-doubt"),
        ("F(2, 28) = 4.20, p = .041, ε = .70", "p-in-doubt"),
        ("U = 20, z = 2.20, p = .023", "p-in-doubt"),
        ("t(28) = 2.20, unlike the other group (p = .40)", "p-in-doubt"),
        ("We found t(28) = 2.20 for the younger ones. The p-value was .50.", "p-in-doubt"),
        ("ρ(8) = .70, p = .031", "p-in-doubt"),
        ("t = 2.20, p = .036", "no-degrees-of-freedom"),
        ("U = 123.5, p = .036", "unsupported-test"),
        ("*t*(`r df`) = `r round(t, 2)`, *p* = `r p`", "not-rendered"),
        ("t(28) = 2.20, p = `{python} p`", "not-rendered"),
        ("t(28) = 2.20, p = ???", "unreadable"),
    ],
)
def test_doubt_is_unchecked_and_never_a_pass(check, text, rule):
    outcome = check(text, "paper.qmd")
    assert (outcome.status, rules(outcome)) == ("UNVERIFIED", [("unchecked", rule)])


@pytest.mark.parametrize(
    "text",
    [
        "At t = 0, p = 1, and for p = 2 the norm is Euclidean.",
        "The lattice has z = 4, p = 0.5. With F(1, 2) = 3 we stop.",
        "At z = 1.5, p = 850 hPa. At T = 300, p = 1.5 bar. The circle has r^2 = 25.",
        "Grade 3/4 (12%) events were rare in 2019/2020 (5%). The sexes were 21/36 (37%).",
        "We saw 21 of 36 patients (60% female), and added 5% of 150 mL.",
        "An SD of -2 marks stunting, and mean - SD = -0.4.",
        "Responses took long (M = 5.19, n = 28).",
        "They answered one Likert item (N = 28). Their mean age was 21.19 years.",
        "A single Likert item (N = 28) parted men (M = 5.19) and women (M = 4.19).",
        "```r\nt(28) = 2.20, p = .90\n```\n<!-- t(28) = 2.20, p = .90 -->",
        "The log OR was −0.22 (95% CI 0.67–0.96 for the OR).",
        "One hundred and five of 210 (50%) left one of 5 sites (40%).",
        "Two hundred of 400 (50%) stayed. The odds ratio for a dose of 10 (95% CI 1 to 2) rose.",
        "The score at t2 was 3.45 (p = .04), with an F1 of 0.83 (p < .01).",
        "They differed, t(28) = 2.20. The p-value was .07 after correction.",
        "They differed, t(28) = 2.20 and t(28) = 1.1. The p-value was .5. We set t = 2.5. P = 0.3.",
        "Then 5 + 20% of 50 = 15, and 20% of 50 + 5 = 15. The mean age of 15% of 200 is 40.",
        "The correlation coefficient of 2 variables rose. Then 15% of 1.500 = 225.",
        "The correlation coefficient was 1.5 times larger. 15% of the 200 adults (n = 198) smoked.",
        "The median was 1.2 million (range 900,000-1,500,000).",
        "Some 2 in 3 (64%) agreed. Cases rose to 12 in 2019 (55%).",
        "The pair correlation function peaks (r = 1.32). The profile has r(0) = 1.5.",
        "The mean age was 54 (IQR 60-71), and the median stay was 54 months (range 2-8 years).",
        "The mean change was 12 (range 0-10). A mean of 3 runs (range 10-12) was taken.",
        "The median dose was 1,200 mg (range 900–1,500). The mean was 6.0 (range 6.04 to 9).",
        "",
    ],
)
def test_what_is_not_a_checkable_statistic_is_silence(check, text):
    outcome = check(text)
    assert (outcome.checked, rules(outcome)) == (0, [])


def test_one_tailed_tests_need_a_statement_or_the_option(check):
    text = "t(28) = 2.20, p = .018"
    assert rules(check(f"All tests were one-tailed.\n\n{text}")) == []
    assert rules(check(text, one_tailed=True)) == []
    assert rules(check(f"H1 had a one-sided test.\n\n{text}")) == [("warning", "one-tailed")]


def test_grim_is_an_error_only_when_everything_is_stated_or_configured(check):
    text = "We used Likert scales.\n\nThey agreed (M = 5.19, n = 28)."
    assert rules(check(text)) == [("warning", "grim")]
    assert rules(check(text, items=1)) == [("error", "grim")]
    assert check(text, items=3).status == "PASS"
    assert rules(check("They agreed (M = 5.19).", items=1, n=28)) == [("error", "grim")]


def test_a_padded_or_truncated_percentage_is_only_a_warning(check):
    outcome = check("We ran 21 of 36 (58.30%). Then 2 of 3 (66%) failed.")
    assert rules(outcome) == [("warning", "misrounded-percentage")] * 2


def test_a_share_that_needs_a_rounded_percentage_is_not_checked(check):
    outcome = check("1% of 10000 = 140.")
    assert (outcome.checked, rules(outcome)) == (0, [("warning", "wrong-percentage")])


def test_a_doubt_about_a_test_hides_no_impossible_value(check):
    assert ("error", "impossible-value") in rules(check("The fit was good, R2 = 1.32, p = .01."))


def test_a_wrong_share_says_what_it_comes_to(check):
    (finding,) = check("So 15% of 1,200 is 810.").findings()
    assert finding.message.endswith("it comes to 180")


def test_an_average_is_quoted_with_its_whole_bracket(check):
    (finding,) = check("The median was 54 (IQR 60-71).").findings()
    assert finding.message.startswith("median was 54 (IQR 60-71): ")


def test_a_sum_beside_the_range_of_one_item_is_only_a_warning(check):
    assert rules(check("The mean score was 25.3 (range 1-5).")) == [("warning", "outside-interval")]


def test_a_finding_is_on_the_line_where_the_statistic_starts(check):
    text = (
        "It was $\\alpha$\nlarge, $F(2,\\,28) = 4{,}20$,\n$p \\leq 0{,}001$, in 21 of 36 (85\\%)."
    )
    assert [f.line for f in check(text, "paper.tex").findings("error")] == [3, 4]


def test_word_documents_and_pdf_text_are_read(trial, write):
    word = write("paper.docx", b"")
    text = "*χ*^2^(2) = 25.00, *p* = 3.73 × 10^−6^ and *F*~2,28~ = 4.20, *p* = .52"
    pypandoc.convert_text(text, "docx", "md", outputfile=word)
    outcome = trial(SKILL, word)
    assert (outcome.checked, rules(outcome)) == (2, [("error", "decision-error")])
    pages = write("paper.txt", "Page one.\n\fIt was signiﬁcant, t(28)\n= 2.20, p =\n.30, we found.")
    (error,) = trial(
        SKILL, Input("paper.pdf", pages, Files(pages.parent), converted=True)
    ).findings()
    assert (error.path, error.page) == ("paper.pdf", 2)


def test_noise_and_hostile_lines_never_pass(check):
    noise = random.Random(1).randbytes(4000)
    for text in [
        noise,
        "t(" * 20_000,
        "1," * 20_000 + "%",
        "p = 1, z = " * 4000,
        "M = 1.1 " * 4000,
    ]:
        assert check(text, "paper.txt").status != "PASS"


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.floats(0.01, 9), st.integers(1, 9), st.integers(2, 999), st.integers(1, 3))
def test_any_honest_rounding_of_a_true_result_passes(check, x, df1, df2, digits):
    true = {
        f"t({df2})": 2 * stats.t.sf(x, df2),
        f"F({df1},{df2})": stats.f.sf(x, df1, df2),
        f"χ²({df1})": stats.chi2.sf(x, df1),
    }
    text = "; ".join(
        f"{test} = {x:.{digits}f}, p {f'= {p:.3f}' if p > 0.001 else '< .001'}"
        for test, p in true.items()
    )
    outcome = check(text)
    assert (outcome.checked, rules(outcome)) == (3, [])


def rows_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.mark.parametrize("name", ["apa_statcheck", "apa_articles"])
def test_labelled_tests_get_their_verdicts(check, corpus, name):
    for row in rows_of(corpus / "statistics" / f"{name}.jsonl"):
        outcome = check(row["text"])
        assert outcome.status == row["expected"], row["text"]
        if row.get("decision_error"):
            assert rules(outcome) == [("error", "decision-error")], row["text"]


def test_labelled_means_get_their_verdicts(check, corpus):
    for row in rows_of(corpus / "statistics" / "grim.jsonl"):
        text = "{mean}% of {n} participants" if row["percent"] else "M = {mean}, n = {n}"
        assert check(text.format(**row), items=row["items"]).status == row["expected"], row


def test_the_real_papers_hold_one_true_error(trial, corpus):
    folder = corpus / "manuscripts"
    for name, paper in json.loads((folder / "expected.json").read_text()).items():
        assert trial(SKILL, folder / name / paper["main"]).findings("error") == []
    outcome = trial(SKILL, folder / "quarto_to_err_is_human" / "to_err_is_human.docx")
    (error,) = outcome.findings()
    assert outcome.checked == 2
    assert "p = 0.152" in error.message


@pytest.mark.parametrize(("percent", "status"), [("37.5", "PASS"), ("45", "FAIL")])
def test_a_sample_may_give_a_part_and_its_share_in_brackets(trial, write, percent, status):
    paper = write("paper.md", f"There were 80 participants (30 women, {percent}%).")
    assert trial("statistics-checker", paper).status == status


@pytest.mark.parametrize(
    "text",
    [
        "At z = 2.35, P = 0.12 days.",
        "We held z = 1.25, p = .35 kPa.",
        "It has a -log10 p-value of 7.3.",
        "The log(p-value = -0.52) was kept.",
    ],
)
def test_a_pressure_a_period_and_a_logarithm_are_no_p_values(trial, write, text):
    assert trial("statistics-checker", write("paper.md", text)).findings() == []


@pytest.mark.parametrize(
    "before", ["# References\n\nQuill, A. (2020). Tides.", "```python\nx = 1", "~~~\nx\n```"]
)
def test_a_reference_list_or_an_unclosed_fence_hides_no_result(trial, write, before):
    paper = write("paper.md", f"{before}\n\nIn 2020 it gave t(28) = 2.20, p = .9.\n")
    (error,) = trial("statistics-checker", paper).findings("error")
    assert error.line == before.count("\n") + 3


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("a.md", "Intro.\n\n    They differed, *t*(28) = 2.20, *p* = {}.", 3),
        ("a.md", "\tOne.\n\n\tThe two groups were far apart, t(28) = 2.20,\np = {}, as hoped.", 3),
        ("a.md", "    两组差异显著（t（28）＝2.20，p＝{}）", 1),
        ("a.tex", r"\begin{{theorem}}[$t(28) = 2.20$, $p = {}$] So. \end{{theorem}}", 2),
        ("a.tex", r"\begin{{claim}}[Gain, t(28)=2.20, p={}] So. \end{{claim}}", 2),
    ],
)
def test_an_indented_paragraph_and_a_theorems_title_are_read(check, name, text, line):
    assert check(text.format(".036"), name).checked == 1
    (error,) = check(text.format(".9"), name).findings("error")
    assert error.line == line


@pytest.mark.parametrize(
    "block",
    [
        "```\n\tWelch Two Sample t-test\nt = 2.2, df = 28, p-value = {}\n```",
        "```r\nt.test(a, b)\n## t = 2.2, df = 28, p-value = {}\n```",
        "```text\nCall:\nF-statistic: 4.84 on 1 and 28 DF,  p-value: {}\n```",
        "Output:\n\n    t(28) = 2.20, p = {}",
    ],
)
def test_pasted_output_is_recomputed_and_a_mismatch_is_unchecked(check, block):
    right, wrong = check(block.format("0.036")), check(block.format("0.9"))
    assert (right.checked, rules(right)) == (1, [])
    assert [(f.severity, f.line) for f in wrong.findings()] == [("unchecked", 3)]


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("The t(28) for the gain came to 2.20, p = .9.", "unchecked"),
        ("The mean z was 0.25, p = .01.", "unchecked"),
        ("Richness rose with area (z = 0.25, R² = 0.61, P < 0.001).", "unchecked"),
        ("Plots differed (PERMANOVA, F(2, 27) = 2.10, P = 0.003).", "unchecked"),
        ("The Dickey–Fuller test gave t(120) = −2.10, p = .245.", "unchecked"),
        ("In the meta-analysis, r = .21, N = 1200, p = .04.", "unchecked"),
        ("Weight-for-age was lower (z = −1.25, p = 0.003).", "unchecked"),
        ("We ran a PERMANOVA. Cover followed depth (r = .52, n = 30, P = .03).", "error"),
        ("(hazard ratio for death, 1.9; 95% confidence interval [CI], 0.5 to 0.9)", "error"),
        ("The group mean t(0) was 3.2 (p = .04).", "unchecked"),
        ("Four of the 10 largest firms (62%) led.", "warning"),
        ("We gave 5 of 10 mL (20%).", "warning"),
        ("Pain fell by 2 of 10 points (35%).", "warning"),
        ("It rained on 5 of 10 days (20%).", "error"),
    ],
)
def test_a_mismatch_is_an_error_only_if_the_numbers_surely_belong_together(check, text, severity):
    assert [finding.severity for finding in check(text).findings()] == [severity]


def test_a_cells_percentage_is_compared_with_the_size_of_its_column(check):
    outcome = check("| | A (n = 205) | B (n = 50) |\n|-|-|-|\n| Falls | 12 (5.9%) | 9 (8%) |")
    assert (outcome.checked, rules(outcome)) == (1, [("warning", "wrong-percentage")])
    assert "9 of 50 is 18.0%" in outcome.findings()[0].message


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=25)
@given(
    st.integers(3, 300),
    st.integers(50, 300),
    st.sampled_from(["of", "was", "equals", "is equal to"]),
    st.sampled_from(["", "    ", "\t"]),
)
def test_wording_and_indentation_change_no_verdict(check, df, hundredths, link, indent):
    p = 2 * stats.t.sf(hundredths / 100, df)
    sentence = f"{indent}The t({df}) {link} {hundredths / 100:.2f}, p = {{:.4f}}."
    assert rules(check(sentence.format(p))) == []
    assert len(check(sentence.format(p + 0.2)).findings("error")) == 1
