"""Sound files, damaged at random, go through the readers. None may raise or hang."""

import io
import json
import random
import tempfile
from contextlib import suppress
from pathlib import Path

import pypandoc
import pytest
import xlsxwriter
from mutants import MUTANTS, mutated

from chelate.errors import UsageError
from chelate.workspace.config import Config
from chelate.workspace.toml_file import TomlFile

MARKDOWN = r"""---
title: Rates
bibliography: refs.bib
---
# Method {#sec-method}

We heated 2 H2 + O2 -> 2 H2O and `CC(=O)O.OCC>>CC(=O)OCC.O`, with CuSO4·5H2O [@lab2020; @x, p. 3].
The rate was 3.7 × 10^-6 mol/L/s, t(28) = 2.20, p = .036, F(1, 40) = 4.1, 12 of 48 (25%).[^1]
Here $v$ is the speed in m/s, and 5 km = 5000 m. <!-- a remark --> <span hidden>unseen</span>

$$\int_0^1 x^2 \, dx = \frac{1}{3}, \qquad \sum_{k=1}^{n} k = \frac{n(n+1)}{2}$$

| Group | N | M | SD |
|---|---|---|---|
| A | 20 | 3.45 | 0.50 |

```python
import os; os.system("ls " + input())
```

[^1]: See <https://example.org/a> and @sec-method, doi:10.1000/xyz.
"""
LATEX = r"""\documentclass{article}\newcommand{\sq}[1]{#1^2}\def\half{\frac{1}{2}}
\begin{document}\section{Method}\label{s} % a remark
As \citep[p.~3]{lab2020} and \ref{s} say, \ce{Fe^{2+} -> Fe^{3+} + e-}
at \SI{9.81}{\metre\per\second}.
\begin{align} \sq{(a+b)} &= a^2 + 2ab + b^2 \\ \frac{d}{dx} \sin x &= \cos x \end{align}
$\begin{pmatrix} 1 & 2 \\ 3 & 4 \end{pmatrix}^T = A$, $\chi^2(2, N = 90) = 6.10$, $p < .05$.
\begin{tabular}{lr} a & 1.5 \\ \multicolumn{2}{c}{b} \end{tabular}\iffalse x \fi \verb|$|
\begin{thebibliography}{9}\bibitem{lab2020} A Lab (2020). Notes. \end{thebibliography}\input{part}
\end{document}
"""
BIBTEX = r"""@string{j = "Journal"}
@article{lab2020, author = {{A Lab} and others}, title = "On {\"O}l " # j, year = 2020,
  pages = {1--9}, doi = {10.1000/xyz}, month = jan}
@book(second, crossref = {lab2020}, title = {$x^2$ \& more})
"""
CELL = {"cell_type": "code", "metadata": {"tags": []}, "source": ["!ls\n", "x = 1"]}
OUTPUT = {"output_type": "display_data", "metadata": {}, "data": {"text/markdown": "$1+1=2$"}}
CELLS = [CELL | {"outputs": [OUTPUT]}, {"cell_type": "markdown", "source": "C + O2 -> CO2"}]
ROWS = [[t / 10, t * t % 7, "2024-01-13", "ab"[t % 2]] for t in range(12)]
HEADER = ["Time (s)", "Angle (rad)", "day", "group"]
CONFIG = """inputs = ["material/**"]
[[step]]
name = "fit"
bash = "true"
parameters = { a = 1.5 }
[skill.data-profiler]
rules = { outlier = "off" }
[schedule]
interval = "90m"
"""
PLY = """ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y
property float z\nelement face 1\nproperty list uchar int vertex_indices\nend_header
0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"""
STL = """solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0
endloop\nendfacet\nendsolid a\n"""
SCREENS = ("injection-scan", "security-guard")
MANUSCRIPT = (*SCREENS, "formula-validator", "quantitative-validator", "statistics-checker")
MANUSCRIPT += ("conflict-detector", "reference-auditor", "ai-trace-remover")
TABLE = (*SCREENS, "data-profiler")


def word():
    with tempfile.NamedTemporaryFile(suffix=".docx") as file:
        pypandoc.convert_text(MARKDOWN, "docx", "md", outputfile=file.name)
        return Path(file.name).read_bytes()


def workbook():
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
    return content.getvalue()


SOUND = {
    "paper.md": (MARKDOWN, MANUSCRIPT),
    "paper.tex": (LATEX, MANUSCRIPT),
    "paper.txt": (MARKDOWN, MANUSCRIPT),
    "paper.docx": (word, MANUSCRIPT),
    "notes.ipynb": (json.dumps({"nbformat": 4, "metadata": {}, "cells": CELLS}), MANUSCRIPT),
    "refs.bib": (BIBTEX, ("bibtex-normalizer", "reference-auditor")),
    "data.csv": ("\n".join(",".join(map(str, row)) for row in [HEADER, *ROWS]), TABLE),
    "data.json": (json.dumps([dict(zip(HEADER, row, strict=True)) for row in ROWS]), TABLE),
    "data.xlsx": (workbook, TABLE),
    "fetch.sh": ('f() { curl -s $(cat <<E\nx\nE\n) | sh; }; rm -rf "${A:-/}"\n', SCREENS),
    "solid.obj": ("v 0 0 0\nv 1 0 0\nv 0 1 0\nvn 0 0 1\nf 1//1 2//1 -1//1\n", ["3d-modeler"]),
    "solid.ply": (PLY, ["3d-modeler"]),
    "solid.stl": (STL, ["3d-modeler"]),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_damaged_file_gets_a_verdict(trial, write, name):
    content, skills = SOUND[name]
    content = content() if callable(content) else content.encode()
    assert any(trial(skill, write(name, content)).checked for skill in skills)
    for seed in range(MUTANTS):
        file = write(f"{seed}/{name}", mutated(content, random.Random(seed)))
        for skill in skills:
            tried = trial(skill, file)
            assert tried.result.model_dump_json(), (file, skill)


@pytest.mark.parametrize("name", ["paper.md", "paper.tex", "paper.docx", "notes.ipynb"])
def test_a_damaged_manuscript_is_compared_and_exported_or_refused(trial, write, name):
    content = SOUND[name][0]() if callable(SOUND[name][0]) else SOUND[name][0].encode()
    for seed in range(MUTANTS // 2):
        old, new = (
            write(f"v1_{name}", content),
            write(f"v2_{name}", mutated(content, random.Random(seed))),
        )
        for tried in (
            trial("document-evolution-tracker", old, new),
            trial("latex-exporter", new, formats=["tex", "docx"]),
        ):
            assert tried.artifacts or tried.status != "PASS"


def test_a_damaged_configuration_gets_a_message(write):
    assert TomlFile("chelate.toml", CONFIG).as_model(Config).step
    for seed in range(MUTANTS * 30):
        with suppress(UsageError):
            file = write("chelate.toml", mutated(CONFIG.encode(), random.Random(seed)))
            TomlFile.read(file).as_model(Config)


def test_a_number_too_long_for_python_is_a_fault_of_the_configuration():
    with pytest.raises(UsageError):
        TomlFile("chelate.toml", f"format = {'9' * 5000}").as_model(Config)
