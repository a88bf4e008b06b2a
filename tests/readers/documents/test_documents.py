import json
import re
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chelate.errors import Unverifiable
from chelate.readers.documents import read_document
from chelate.readers.source import Input

MARKUP = [
    *"${}[]()%&\\*_`~^@|#<>!: \n温",
    *["\n\n", "$$", "```", "<!--", "-->", "---\n", "- ", "> ", "\\\\", "a", "1", "\\a", "#1"],
    *r"\def \newcommand \cite \verb \section \input \iffalse \fi \SI \footnote \item \'".split(),
    *(f"\\{end}{{{name}}}" for end in ("begin", "end") for name in ("tabular", "align", "comment")),
]
reusing_files = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize("name", ["a.tex", "a.md", "a.txt"])
@reusing_files
@given(pieces=st.lists(st.sampled_from(MARKUP), max_size=40))
def test_any_markup_gives_passages_with_real_places(read, name, pieces):
    source = "".join(pieces)
    try:
        passages = read(name, source).passages
    except Unverifiable:
        return
    for passage in passages:
        assert passage.text
        assert passage.marks[0][0] == 0
        assert all(1 <= place.line <= source.count("\n") + 1 for _, place in passage.marks)


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("a.tex", ["", "W", "\\emph{W} W", "$W$", "\\section{W}", "W % W", "\\[W\nW\\]"]),
        ("a.md", ["", "W", "*W* W", "$W$", "# W", "- W", "> W", "$$W\n+ W$$", "<!-- W\n\nW -->"]),
    ],
)
@reusing_files
@given(data=st.data())
def test_every_word_is_found_on_its_line(read, name, forms, data):
    lines = "\n".join(data.draw(st.lists(st.sampled_from(forms), max_size=15))).split("\n")
    source = "\n".join(line.replace("W", f"w{n}") for n, line in enumerate(lines, 1))
    found = [
        (int(word[1]), passage.place(word.start()).line)
        for passage in read(name, source).passages
        for word in re.finditer(r"w(\d+)", passage.without("math"))
    ]
    assert sorted(found) == [(int(n), int(n)) for n in re.findall(r"w(\d+)", source)]


def test_typed_text_keeps_its_lines(read):
    first, formula, second = read("a.txt", "A -> B\r\nso $x=1$\r\n\r\n*as typed*").passages
    assert (first.text, formula.text, second.text) == ("A -> B\nso $x=1$", "x=1", "*as typed*")
    assert first.place(8).line == 2


def test_a_pdfs_text_runs_on_across_lines_and_pages(write):
    pages = [
        "Journal 1\n\nA well-known, signifi-\ncant and well-\nknown t(28) =\n\n1\n",
        "Journal 2\n\n2.5 held.\n\nReferences\n[1] Li, 2020. 10.1000/a-\nb\n[2] Wu, 2021.\n\n2\n",
        "Journal 3\n\nAppendix\n\nIn 2020.\n\n3\n",
    ]
    source = replace(Input.of(write("a.txt", "\f".join(pages))), path="a.pdf", converted=True)
    document = read_document(source)
    first = document.of("prose")[0]
    assert first.text == "A well-known, significant and well-known t(28) = 2.5 held."
    assert [str(first.place(at)) for at in (0, 50)] == ["a.pdf: page 1", "a.pdf: page 2"]
    references = [passage.text for passage in document.of("reference")]
    assert references == ["[1] Li, 2020. 10.1000/a-b", "[2] Wu, 2021."]


def test_a_pdfs_footnote_or_table_does_not_split_a_sentence(write):
    text = "We found\nthat t(28) =\n\n¹A note here.\n\fTable 1: Means\na\t1\nb\t2\n\n2.5 held.\n"
    document = read_document(replace(Input.of(write("a.txt", text)), converted=True))
    assert [(passage.kind, passage.text) for passage in document.passages] == [
        ("prose", "We found that t(28) = 2.5 held."),
        ("prose", "¹A note here."),
        ("caption", "Table 1: Means"),
        ("table", "a\t1"),
        ("table", "b\t2"),
    ]


def test_a_pdfs_table_may_follow_its_text_with_no_gap(write):
    text = "1.\tIt held.\n2.\tSo did this.\nt\tdf\tp\n1.2\t28\t.24\nThe end.\n"
    document = read_document(replace(Input.of(write("a.txt", text)), converted=True))
    assert [passage.kind for passage in document.passages] == ["prose", "table", "table", "prose"]


@pytest.mark.parametrize(
    "paper", ["joss_starry_process", "latex_sympy", "quarto_to_err_is_human", "rmd_carbonate"]
)
def test_real_manuscripts(corpus, paper):
    expected = json.loads((corpus / "manuscripts/expected.json").read_text())[paper]
    document = read_document(Input.of(corpus / "manuscripts" / paper / expected["main"]))
    assert sorted({key.name for key in document.citations}) == expected["cited"]
    assert sum(p.display for p in document.of("math")) == expected["display_equations"]
    assert [file.name for file in document.bibliographies] == expected["bib"]
    assert document.included == expected.get("included", [])
    assert [part.name for part in document.missing_inputs] == expected.get("missing_inputs", [])
    assert {m.name for m in document.cross_references} >= set(expected.get("cross_references", []))
