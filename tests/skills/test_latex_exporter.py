import base64
import io
import json
import shutil
import zipfile

import pypdfium2
import pytest
from PIL import Image

from chelate.gates.finding import Finding
from chelate.gates.gate import GateResult
from chelate.readers.documents import read_document
from chelate.readers.source import Files, Input
from chelate.testing import try_skill

SKILL = "latex-exporter"
needs_tex = pytest.mark.skipif(not shutil.which("xelatex"), reason="XeLaTeX is not installed")
BIB = "@misc{,}\n@article{Li, author={Li, Wei}, title={On $\\alpha$}, journal={J}, year=2020}"
PAPER = r"""---
title: 单摆的周期 and 100% of it
author: [{name: A_B}]
bibliography: refs.bib
header-includes: \input{secret}
---
# Method {#sec-m}

As @li found, χ² of H₂O → 5 µg, in @sec-m and @eq-t. \input{secret} Also $\input{secret}$.

$$T = 2\pi\sqrt{L/g} \quad 周期 \bm{x} \SI{3}{\metre}$$ {#eq-t}

$$a &= b \\ &= \ce{H2O}$$

| 名称 | Share |
|---|---|
| a_b | 5% |

![The swing](swing.png){width=30%}

```
\end{verbatim}\input{secret}
```
"""


def picture(colour="red", kind="PNG"):
    saved = io.BytesIO()
    Image.new("RGB", (120, 60), colour).save(saved, kind)
    return saved.getvalue()


def gate(skill, **fields):
    usual = {"stage": "gates", "status": "PASS", "evidence_level": "EXACT", "reason": "fine"}
    return GateResult(skill=skill, timestamp="", **usual | fields)


def tex(done):
    return " ".join((done.output / "export.tex").read_text().split())


def printed(file):
    pages = pypdfium2.PdfDocument(file)
    return "".join("".join(page.get_textpage().get_text_range() for page in pages).split())


@pytest.fixture
def paper(write):
    write("refs.bib", BIB)
    write("swing.png", picture())
    return write("paper.md", PAPER)


@needs_tex
def test_the_manuscript_and_reports_compile_and_text_stays_text(paper, write, tmp_path):
    write("process/profiler/plot_1%.png", picture("blue"))
    write("process/profiler/report.md", "# profiler: PASS\n\nfine\n\n$x_1 \\input{secret} <b>")
    finding = Finding(
        rule="r", severity="warning", message=r"50% a_b \input{x} 温度", path="d_1.csv"
    )
    artifacts = ["profiler/plot_1%.png", "profiler/report.md"]
    done = try_skill(
        SKILL,
        [paper],
        tmp_path / "out",
        {"compile": True, "formats": ["tex", "slides"]},
        gates=[gate("profiler", findings=[finding], artifacts=artifacts)],
        process=paper.parent / "process",
    )
    assert {f.rule for f in done.findings()} == {"left-out", "formula-as-text"}
    assert sum(name.startswith("figures/") for name in done.artifacts) == 2
    text = printed(done.output / "export.pdf")
    for expected in [
        "单摆的周期and100%ofit",
        "AsLi(2020)found,χ²ofH₂O→5µg,inSection1andEquation1.",
        "a_b5%",
        "Li,Wei.2020.",
        r"d_1.csv:50%a_b\input{x}温度",
        r"$x_1\input{secret}<b>",
    ]:
        assert expected in text
    assert text.count("fine") == 1
    assert "profiler:PASS" in printed(done.output / "slides.pdf")


def test_by_default_it_writes_only_the_tex_and_the_same_bytes_each_time(trial, paper):
    assert [name for name in trial(SKILL, paper).artifacts if "/" not in name] == ["export.tex"]
    first, second = (trial(SKILL, paper, formats=["tex", "docx", "pptx"]) for _ in range(2))
    for name in first.artifacts:
        assert (first.output / name).read_bytes() == (second.output / name).read_bytes()
    for name in ("export.docx", "slides.pptx"):
        assert any("media/" in part for part in zipfile.ZipFile(first.output / name).namelist())
    assert "名称\tShare" in [
        p.text for p in read_document(Input.of(first.output / "export.docx")).passages
    ]
    assert len(trial(SKILL, first.output / "export.docx").artifacts) == 2


def test_latex_parts_macros_and_pictures_are_brought_in(trial, write):
    write(
        "part.tex", r"\N{} mice, \ce{H2O}, \verb|a%b| \cite{LI} \includegraphics{f} \odd{lost text}"
    )
    write("images/f.png", picture())
    write("refs.bib", BIB)
    main = write(
        "main.tex",
        r"\documentclass{absent}\graphicspath{{images/}}\newcommand\N{12}"
        r"\begin{document}\input{part}\bibliography{refs}\end{document}",
    )
    done = trial(SKILL, main)
    assert r"12 mice, \(\ce{H2O}\), \texttt{a\%b} (Li 2020)" in tex(done)
    assert len(done.artifacts) == 2
    assert [f.rule for f in done.findings()] == ["left-out"]


def test_a_preambles_abstract_is_kept_and_an_absent_label_is_named(trial, write):
    source = r"\begin{abstract}In brief.\end{abstract}\begin{document}\subsection{A} \ref{gone}"
    written = tex(trial(SKILL, write("a.tex", rf"\documentclass{{x}}\title{{T}}{source}")))
    assert r"\begin{abstract} In brief." in written
    assert r"\section{A}\label{a} {[}gone{]}" in written


def test_nothing_is_read_from_outside_the_project(trial, write):
    outside = write("../outside.png", picture())
    secret = write("../secret.tex", "classified")
    main = write(
        "a.tex",
        rf"Hi \input{{{secret}}} \lstinputlisting{{{secret}}} \includegraphics{{{outside}}}",
    )
    notes = write(
        "b.md", f"![](../outside.png)\n\n\\input{{{secret}}}\n\n{{{{< include ../secret.tex >}}}}"
    )
    done = trial(SKILL, main, notes, formats=["tex", "docx"])
    assert done.artifacts == ["export.docx", "export.tex"]
    assert "classified" not in tex(done)
    assert len(done.findings("warning", "missing-figure")) == 2


@pytest.mark.parametrize(
    "formula",
    [r"\csname input\endcsname", "^^5cinput", r"\left( x", "x_1_2", r"\end{document}", r"a\) b"],
)
def test_a_formula_that_could_break_or_run_something_is_shown_as_text(trial, write, formula):
    done = trial(SKILL, write("a.md", f"So $${formula}$$"))
    assert [f.rule for f in done.findings()] == ["formula-as-text"]


def test_a_steps_picture_replaces_the_stale_one(trial, write):
    write("f.png", picture("red"))
    fresh = write("../made.png", picture("green"))
    file = write("a.md", "![](f.png)")
    done = trial(SKILL, Input("a.md", file, Files(file.parent, {"f.png": ("plot", str(fresh))})))
    assert (done.output / done.artifacts[1]).read_bytes() == fresh.read_bytes()


def test_a_notebook_brings_its_outputs(trial, write):
    outputs = [{"text": ["42\n"]}, {"data": {"image/png": base64.b64encode(picture()).decode()}}]
    cells = [{"cell_type": "code", "source": "show()", "outputs": outputs}]
    done = trial(SKILL, write("a.ipynb", json.dumps({"cells": cells})))
    assert r"\begin{verbatim} 42 \end{verbatim}" in tex(done)
    assert len(done.artifacts) == 2


@pytest.mark.parametrize(("cleaned", "expected"), [(False, "Certainly"), (True, "Tidy")])
def test_the_cleaned_copy_is_used_only_when_asked_for(write, tmp_path, cleaned, expected):
    write("part.tex", "Certainly")
    copy = "ai-trace-remover/part.tex/part.tex"
    write(f"process/{copy}", "Tidy")
    main = write("main.tex", r"\input{part}")
    gates = [gate("ai-trace-remover", artifacts=[copy])]
    options = {"cleaned": cleaned}
    done = try_skill(
        SKILL, [main], tmp_path / "o", options, gates=gates, process=main.parent / "process"
    )
    assert expected in tex(done)


def test_one_manuscript_that_cannot_be_converted_does_not_stop_the_others(trial, write):
    done = trial(SKILL, write("a.tex", r"So \begin{itemize} \end{quote}"), write("b.md", "Fine."))
    assert [(f.severity, f.path) for f in done.findings()] == [("unchecked", "a.tex")]
    assert "Fine." in tex(done)
    assert trial(SKILL, write("c.docx", b"PK")).status == "FAIL"


@needs_tex
@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("latex_sympy/paper.tex", "Table1aresymbolic"),
        ("quarto_to_err_is_human/to_err_is_human.docx", "t(97.7)=2.9"),
        ("rmd_carbonate/carbonate_chemistry_equations.Rmd", "dissociationofcarbonicacid"),
    ],
)
def test_real_manuscripts_compile(trial, corpus, name, phrase):
    done = trial(SKILL, corpus / "manuscripts" / name, compile=True)
    assert done.status == "PASS"
    assert phrase in printed(done.output / "export.pdf")


def test_word_gets_numbers_and_chemistry_that_tex_would_have_set(trial, write):
    text = r"""# Method {#sec-m}

See @sec-m, @tbl-a and @eq-p for CO$_2$ and $\ce{2H2 + SO4^2- -> Na+ (aq)}$.

$$T = (a + b)^2$$ {#eq-p}

| Group | N |
|---|---|
| A | 20 |

: Groups {#tbl-a}
"""
    done = trial("latex-exporter", write("paper.md", text), formats=["docx"])
    document = read_document(Input.of(done.output / "export.docx"))
    written = " ".join(" ".join(passage.text for passage in document.passages).split())
    assert done.findings() == []
    for part in ["Section 1, Table 1 and Equation 1 for CO₂", "2H₂ + SO₄²⁻ → Na⁺ (aq)", "(1)"]:
        assert part in written
    assert "Table 1: Groups" in written


def test_a_formula_that_word_cannot_show_is_reported(trial, write):
    done = trial("latex-exporter", write("paper.md", r"$\ce{A ->[\Delta] B}$"), formats=["docx"])
    assert [finding.rule for finding in done.findings()] == ["formula-as-text"]


def test_a_long_paragraph_keeps_every_word_in_lines_of_a_readable_length(trial, write):
    words = " ".join(f"w{'o' * (n % 9)}rd{n}," for n in range(300))
    done = trial(SKILL, write("long.md", f"{words} *so* {words}\n"))
    assert f"{words} \\emph{{so}} {words}" in tex(done)
    lines = (done.output / "export.tex").read_text().splitlines()
    assert max(len(line) for line in lines if "ord" in line and line.endswith(",")) <= 72


def test_a_less_than_sign_is_kept_wherever_it_stands(trial, write):
    write("1 a.png", picture())
    text = (
        "---\ntitle: At p < .05\n---\nSo p<.001, $a < 2$ and `b <= 3`, \\< 4.<!-- c < 5 -->\n\n"
        "![](<1 a.png>) <1st@example.org>\n"
    )
    done = trial(SKILL, write("signs.md", text))
    written = tex(done).replace("\\textless{}", "<").replace("\\textless", "<")
    assert done.findings() == []
    for kept in ("At p < .05", "p<.001", "\\(a < 2\\)", "b\\ <=\\ 3", "< 4.", "mailto:1st@"):
        assert kept in written
    assert "c < 5" not in written
