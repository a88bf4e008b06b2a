import json

import pytest

from chelate.errors import CorruptInput
from chelate.readers.documents import READABLE
from chelate.readers.includes import included_names

SMILES = r"O=[N+]([O-])c1cc(F)ccc1F>>C[C@H](O)/C=C\C"


def texts(document, *kinds):
    return [passage.text for passage in document.of(*kinds or READABLE)]


def names(mentions):
    return [mention.name for mention in mentions]


@pytest.mark.parametrize(
    ("source", "reads"),
    [
        ("*t*(28) = 2.5, **_p_** \\< .05", "t(28) = 2.5, p < .05"),
        ("F = m*a*b, x**2, a_b_c, CuSO4*5H2O", None),
        ("p < .05 and q > 2, $5 to $10", None),
        (f"So {SMILES} and 4 [Ag(CN)2](aq), Cr2O7^2-+Fe^2+", None),
        ("C:\\Users\\me wrote to a@b.org about \\frac{1}{2}", None),
        ("H~2~O, 10^-6^, χ<sup>2</sup>, M<sub>age</sub> &plusmn; 1", "H₂O, 10⁻⁶, χ², M_{age} ± 1"),
        ("[text](http://a.org/x_(y)) <b>bold</b>[^1] [span]{.mark}", "text bold span"),
        ("see https://a.org/_x_/@me[^1]", "see https://a.org/_x_/@me"),
        ("M = `r mean(d$x)`, `a*b*c`", "M = …, `a*b*c`"),
        ("one <!-- a\n\n# b --> two ~~old~~", "one two"),
        ("> 温度为\n> 二十度  \n> next", "温度为二十度\nnext"),
    ],
)
def test_prose_reads_as_it_prints(read, source, reads):
    assert texts(read("a.md", source)) == [reads or source]


def test_math_runs_through_lines_that_look_like_lists(read):
    document = read(
        "a.md", "\\newcommand{\\v}{x}\n\nSo\n$$\n\\v\n- b\n=\nc\n$$ {#eq-a}\nand $y$ or $ z^2 $.\n"
    )
    formula, *inline = document.of("math")
    assert (formula.text, formula.display) == ("x\n- b\n=\nc", True)
    assert formula.place(formula.text.index("c")).line == 8
    assert [(p.text, p.place().line) for p in inline] == [("y", 10), ("z^2", 10)]
    assert names(document.labels) == ["eq-a"]
    assert document.of("prose")[-1].without("math").split() == ["and", "or", "."]


def test_blocks_have_their_kinds_and_lines(read):
    document = read(
        "a.qmd",
        "---\ntitle: 'The *title*'\nbibliography: [a.bib]\n---\n# Head {#sec-a}\n\n"
        "| a | b |\n|---|---|\n| $|x|$ | 2 |\n\n: Cap\n\n- item\n\n  ```{r}\n  #| label: fig-b\n"
        "  x$y$z @no\n  ```\n\n    more\n\n---\n\nx   y\n--- ---\n1   2\n\n![Alt](f%201.png)\n",
    )
    assert [(p.kind, p.text, p.place().line) for p in document.of(*READABLE)] == [
        ("heading", "The title", 2),
        ("heading", "Head", 5),
        ("table", "a\tb", 7),
        ("table", "$|x|$\t2", 9),
        ("caption", "Cap", 11),
        ("prose", "item", 13),
        ("prose", "more", 20),
        ("table", "x\ty", 24),
        ("table", "1\t2", 26),
        ("caption", "Alt", 28),
    ]
    assert (document.of("code")[1].language, document.of("code")[1].place().line) == ("r", 16)
    assert names(document.labels) == ["sec-a", "fig-b"]
    assert names(document.bibliographies) + names(document.figures) == ["a.bib", "f 1.png"]
    assert not document.citations


def test_citations_are_told_from_references_and_handles(read):
    document = read(
        "a.md", "[see @a:1, p. 2; -@b]. @c says @fig-x, 见@d的 [@me](http://x) \\cite{e}"
    )
    cited = [(key.name, key.bare) for key in document.citations]
    assert cited == [("a:1", False), ("b", False), ("c", True), ("d", True), ("e", False)]
    assert names(document.cross_references) == ["fig-x"]


def test_quarto_parts_and_project_bibliography(read, write):
    write("_quarto.yml", "bibliography: refs.bib\n")
    write("paper/_a.qmd", "\npart\n\n{{< include main.qmd >}}")
    write("paper/b.Rmd", "child")
    main = "{{< include _a.qmd >}}\n\n<!-- {{< include no.qmd >}} -->\n\n```{r, child='b.Rmd'}\n```"
    document = read("paper/main.qmd", main)
    assert [str(p.place()) for p in document.of("prose")] == ["paper/_a.qmd:2", "paper/b.Rmd:1"]
    assert not document.missing_inputs
    assert names(document.bibliographies) == ["../refs.bib"]
    assert included_names(write("paper/main.qmd", main)) == ["_a.qmd", "b.Rmd"]


def test_only_dated_paragraphs_under_the_references_heading_are_references(read):
    document = read("a.md", "**References**\n\n1. Li (2020).\n\nt(9) = 2\n\n# Appendix\n\nIn 2020.")
    kinds = ["heading", "reference", "prose", "heading", "prose"]
    assert [passage.kind for passage in document.passages] == kinds


def test_a_notebook_gives_cell_and_line(read):
    cells = [
        {"cell_type": "code", "source": "x = 1", "outputs": []},
        {"cell_type": "markdown", "source": ["# T\n", "\n", "$a$"]},
    ]
    document = read("a.ipynb", json.dumps({"cells": cells}))
    assert [(p.kind, p.place().cell, p.place().line) for p in document.passages] == [
        ("code", 1, 1),
        ("heading", 2, 1),
        ("prose", 2, 3),
        ("math", 2, 3),
    ]


@pytest.mark.parametrize("content", ["", "[]", '{"cells": [1]}', '{"cells": [{"cell_type": "c'])
def test_a_broken_notebook_is_corrupt(read, content):
    with pytest.raises(CorruptInput):
        read("a.ipynb", content)


def test_bibliographies_are_found_under_a_format_and_in_a_folders_settings(read, write):
    write("_quarto.yaml", "format:\n  pdf:\n    bibliography: [all.bib]\nloop: &a [*a, {b: *a}]\n")
    write("ch/_metadata.yml", "bibliography: my refs.bib\n")
    document = read("ch/a.qmd", "---\nreferences: [{id: own, title: T}]\n---\nText.")
    assert names(document.bibliographies) == ["my refs.bib", "../all.bib"]
    assert names(document.inline_keys) == ["own"]


def test_a_lettered_appendix_ends_a_reference_list(read):
    document = read(
        "a.txt", "References\n\nLi (2020).\n\nA Further proofs\n\nAs in 2020, 1 + 1 = 3."
    )
    assert [passage.text for passage in document.of("reference")] == ["Li (2020)."]


@pytest.mark.parametrize("text", ["In [0, 1) ask @bo.", "[Ask @bo](http://x.org)", "[mAP @0.5]"])
def test_not_every_bracket_makes_a_citation_sure(read, text):
    assert [key.bare for key in read("a.md", text).citations] == [True]


@pytest.mark.parametrize(
    ("indented", "kind"),
    [
        ("We saw it twice.", "prose"),
        ("The effect was seen in both groups\nand lasted", "prose"),
        ("for name in all of them:\n        x = 1.", "code"),
        ("# Read all of the data first.\n    X = read()", "code"),
        ("$ make all the things now", "code"),
        ("X = np.ones(3)", "code"),
    ],
)
def test_indented_sentences_are_prose_and_indented_programs_code(read, indented, kind):
    assert [passage.kind for passage in read("a.md", f"    {indented}\n").passages] == [kind]
