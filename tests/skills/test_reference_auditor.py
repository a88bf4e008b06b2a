import json
import random
import re
import shutil

import pypandoc
import pytest
from stand_in import Reply, standing_in

from chelate.readers.source import Files, Input

TITLE = "Tidal mixing in shallow alpine lakes: A ten-year record"
DOI = "10.5555/s0140-6736(97)11096-0"
BIB = "@article{quill2020, title={Tides}}\n@book{reed1999, title={Lakes}}\n"


@pytest.fixture
def services():
    with standing_in() as services:
        services.article(
            DOI,
            TITLE,
            ["Ada Quill", "Jörg Müller"],
            2020,
            container_title=["Lake Letters"],
            volume="3",
        )
        services.article("10.5555/other", "Feeding habits of urban foxes", ["Bo Reed"], 2011)
        yield services


@pytest.fixture
def audit(trial, write):
    """Writes the files. The first is an input, and so is each .bib and .qmd."""

    def audit(files, **options):
        main, *rest = (write(name, text) for name, text in files.items())
        others = [file for file in rest if file.suffix in (".bib", ".qmd")]
        return trial("reference-auditor", main, *others, **options)

    return audit


def entry(key="k", kind="article", **fields):
    usual = {"title": TITLE, "author": r"Quill, Ada and M{\"u}ller, J.", "year": 2020, "doi": DOI}
    lines = "".join(f" {name} = {{{text}}},\n" for name, text in (usual | fields).items() if text)
    return f"@{kind}{{{key},\n{lines}}}\n"


def latex(body, preamble=""):
    return f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{body}\n\\end{{document}}"


def said(trial):
    return [f"{f.severity} {f.rule}" for f in trial.result.findings if f.rule != "unused-entry"]


# Citations


def test_missing_and_unused_keys_are_listed_under_the_main_document(audit):
    files = {
        "paper.tex": latex("\\cite{quill2020}\\input{part}\\bibliography{refs}"),
        "part.tex": "Text.\n\\citep[p.~2]{quil2020}\n% \\cite{commented}",
        "refs.bib": BIB,
    }
    trial = audit(files, lookups=False)
    data = trial.result.data["paper.tex"]
    assert (data["cited"], data["missing"]) == (["quil2020", "quill2020"], ["quil2020"])
    assert data["unused"] == ["reed1999"]
    (error,) = trial.findings("error")
    assert (str(error.place), error.hint) == ("part.tex:2", "Did you mean `quill2020`?")


def test_entries_that_others_bring_with_them_are_used(audit):
    bib = "@inbook{a, crossref={b}, ids={old}}@book{b, related={c}}@book{c, note={x},\n note={y}}"
    for body in (r"\cite{old}", r"\nocite{*}\cite{c}"):
        files = {"p.tex": latex(body, r"\addbibresource{r.bib}"), "r.bib": bib}
        trial = audit(files, lookups=False)
        assert (trial.status, trial.result.data["p.tex"]["unused"]) == ("PASS", [])


@pytest.mark.parametrize(
    "files",
    [
        {"p.tex": latex(r"\cite{ghost}\bibliography{refs,absent}"), "refs.bib": BIB},
        {"p.tex": latex(r"\cite{ghost}\input{absent}")},
        {"p.tex": r"A chapter that cites \cite{ghost}."},
        {"p.tex": latex(r"\cite{ghost}\bibliography{r}"), "r.bib": "%@misc{ghost,\n title={G}}"},
        {"p.md": "---\nbibliography: r.json\n---\n[@ghost]", "r.json": '[{"id": "ghost"}]'},
        {"p.md": "See [@ghost].", "unrelated.bib": BIB},
        {"p.md": "---\nbibliography: r.bib\n---\nThanks to @octocat.", "r.bib": BIB},
    ],
)
def test_a_key_that_may_be_defined_elsewhere_is_unchecked(audit, files):
    trial = audit(files, lookups=False)
    assert set(said(trial)) - {"unchecked missing-part"} == {"unchecked unresolved-citation"}
    assert trial.result.data[next(iter(files))]["missing"] == []


def test_a_list_in_the_manuscript_defines_its_own_keys(audit):
    printed = r"\begin{thebibliography}{1}\bibitem{a} A. Quill, 2020.\end{thebibliography}"
    assert audit({"p.tex": latex(r"\cite{a}" + printed)}, lookups=False).status == "PASS"
    assert said(audit({"p.tex": latex(r"\cite{a,b}" + printed)}, lookups=False)) == [
        "error missing-citation"
    ]


def test_a_key_in_the_wrong_case_is_an_error_only_where_it_breaks(audit):
    tex = {"p.tex": latex(r"\cite{Quill2020}\bibliography{r}"), "r.bib": BIB}
    markdown = {"p.md": "---\nbibliography: r.bib\n---\n[@Quill2020]", "r.bib": BIB}
    assert said(audit(tex, lookups=False)) == ["warning key-case"]
    assert said(audit(markdown, lookups=False)) == ["error key-case"]


def test_markdown_that_names_no_bibliography_uses_the_one_beside_it(trial, write):
    write("any-name.bib", BIB)
    paper = write("p.md", "As @quill2020 says [see @ghost, p. 3; @reed1999], and @lost2001 too.")
    result = trial("reference-auditor", paper, lookups=False).result
    assert result.data["p.md"]["missing"] == ["ghost", "lost2001"]


def test_quarto_adds_its_project_bibliography_and_inline_references(trial, write):
    root = write("_quarto.yml", "bibliography:\n  - all.bib\n").parent
    write("all.bib", BIB)
    write("ch/own.bib", "@misc{PaperI, title={One}}")
    front = "---\nbibliography: own.bib\nreferences:\n- id: inline\n---\n"
    paper = write("ch/p.qmd", front + "[@quill2020; @inline], @PaperI, @PaperX")
    outcome = trial("reference-auditor", paper, root=root, lookups=False)
    assert outcome.result.data["ch/p.qmd"]["missing"] == ["PaperX"]


def test_handles_and_addresses_are_not_citations(audit):
    readme = (
        "Ask @octocat, @ada2020, @reed1999, [@cy] or ada@example.org. Install @scope/pkg;"
        " see [@bo](http://x.y).\n\n[@cy]: https://example.org/cy"
    )
    assert said(audit({"README.md": readme, "refs.bib": BIB}, lookups=False)) == []


def test_an_entry_that_any_manuscript_cites_is_not_reported_unused(audit):
    front = "---\nbibliography: r.bib\n---\n"
    files = {"a.qmd": front + "[@quill2020]", "b.qmd": front + "[@reed1999]", "r.bib": BIB}
    assert audit(files, lookups=False).result.findings == []


# Cross-references


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"p.tex": latex(r"\label{a}\ref{a}\pageref{LastPage}")}, []),
        ({"p.tex": latex(r"\subfloat[A\label{f:a}]{x}\ref{sub@f:a}")}, []),
        ({"p.tex": latex(r"\subfloat[A\label{f:a}]{x}\ref{sub@f:b}")}, ["error"]),
        ({"p.tex": latex(r"\ref{acro:DNA}\ref{1@vr}")}, ["unchecked"]),
        ({"p.tex": latex(r"\label{fig:a}\ref{fig:b}")}, ["error"]),
        ({"p.tex": latex("\\ref{a} % \\label{a}")}, ["error"]),
        ({"p.tex": latex(r"\label{a}\label{a}\ref{a}")}, ["warning"]),
        ({"p.tex": latex(r"\ref{a}\input{absent}")}, ["unchecked"] * 2),
        ({"p.tex": r"A chapter: \ref{a}"}, ["unchecked"]),
        ({"p.tex": latex(r"\classfigure{x.png}{fig:a} \ref{fig:a}")}, ["unchecked"]),
        (
            {"p.tex": latex(r"\ref{S-a}\ref{b}", r"\externaldocument[S-]{s}")},
            ["error", "unchecked"],
        ),
        (
            {"p.tex": latex(r"\ref{S-a}", r"\externaldocument[S-]{s}"), "s.tex": r"\label{a}"},
            [],
        ),
        ({"p.qmd": "![A](a.png){#fig-a}\n\n@fig-a and @fig-b"}, ["error"]),
        ({"p.qmd": "@fig-a, @fig-b", "q.qmd": "![](a){#fig-a}", "_quarto.yml": ""}, ["unchecked"]),
        ({"p.Rmd": "# The Method\n\n$$x (\\#eq:x)$$\n\n\\@ref(the-method) \\@ref(eq:x)"}, []),
    ],
)
def test_a_cross_reference_is_broken_only_if_no_label_can_answer_it(audit, files, expected):
    assert [finding.severity for finding in audit(files).result.findings] == expected


# Entries against their records


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"title": "{T}idal Mixing in Shallow {A}lpine Lakes"},
        {"title": "Tidal mixing in shallow alpine lakes", "subtitle": "a ten year record"},
        {"author": "A. Quill and J. Mueller and others"},
        {"author": "{The Lake Consortium}"},
        {"doi": f"https://doi.org/{DOI.upper()}"},
        {"doi": "", "url": f"https://publisher.example/doi/{DOI}/full"},
        {"doi": ""},
        {"doi": "10/abcd12"},
    ],
)
def test_a_true_entry_passes_however_it_is_written(audit, services, fields):
    trial = audit({"r.bib": entry(**fields)})
    assert (trial.status, trial.checked, said(trial)) == ("PASS", 1, [])


@pytest.mark.parametrize(
    ("fields", "expected", "line"),
    [
        ({"doi": "10.5555/invented"}, "error unknown-identifier", 5),
        ({"doi": "10.5555/other"}, "error wrong-identifier", 5),
        ({"title": "Quantum effects in bird navigation"}, "error wrong-identifier", 5),
        ({"title": TITLE + " revisited", "author": "Zed, Y."}, "error wrong-identifier", 5),
        ({"doi": "10.55/x"}, "error malformed-identifier", 5),
        ({"author": "Zed, Yan and Wu, Xi"}, "error author-mismatch", 3),
        ({"author": "Quill, Ada and Zed, Yan"}, "warning author-mismatch", 3),
        ({"year": 2015}, "error year-mismatch", 4),
        ({"year": 2021}, "warning year-mismatch", 4),
        ({"title": TITLE.replace("ten", "two")}, "warning title-mismatch", 2),
        ({"title": "高山浅湖的潮汐混合", "author": "张三"}, "unchecked uncertain-match", 5),
        ({"title": f"{TITLE}, part II", "volume": 4}, "unchecked uncertain-match", 5),
        ({"isbn": "0-306-40615-3"}, "warning malformed-identifier", 6),
        ({"eprint": "2113.00001", "eprinttype": "arXiv"}, "error malformed-identifier", 6),
        ({"eprint": "2101.00009"}, "error unknown-identifier", 6),
    ],
)
def test_a_fault_in_an_entry_is_found_on_its_line(audit, services, fields, expected, line):
    trial = audit({"r.bib": entry(**fields)})
    assert (said(trial), trial.result.findings[0].line) == ([expected], line)


@pytest.mark.parametrize("doi", [DOI, ""])
@pytest.mark.parametrize(
    ("update", "expected"),
    [
        ("retraction", ["error retracted"]),
        ("expression_of_concern", ["warning questioned"]),
        ("correction", []),
    ],
)
def test_a_retraction_fails_and_a_correction_does_not(audit, services, doi, update, expected):
    services.crossref[DOI]["updated-by"] = [{"type": update}]
    assert said(audit({"r.bib": entry(doi=doi)})) == expected


@pytest.mark.parametrize(
    "fields",
    [
        {"title": "Tidal mixing in shallow lakes: A ten-year record", "author": "Zed, Yan"},
        {"author": "Zed, Yan"},
        {"title": "Tidal mixing in shallow alpine rivers: A ten-year record"},
        {"kind": "incollection", "title": "On the seiches of Lake Geneva", "year": 1893},
        {"year": 1990},
    ],
)
def test_a_search_that_finds_only_something_similar_leaves_it_unchecked(audit, services, fields):
    trial = audit({"r.bib": entry(doi="", **fields)})
    assert (said(trial), trial.checked) == (["unchecked unverified-reference"], 0)


def test_other_agencies_are_asked_for_their_own_dois(audit, services):
    services.dataset("10.5281/zenodo.1", TITLE, ["Quill, Ada", "Müller, Jörg"], 2020)
    services.other_agencies["10.3969/j.issn.1"] = "ISTIC"
    trial = audit({"r.bib": entry("a", doi="10.5281/zenodo.1") + entry(doi="10.3969/j.issn.1")})
    assert (said(trial), trial.checked) == (["unchecked not-looked-up"], 1)
    assert "ISTIC" in trial.result.findings[0].message


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"eprint": "2001.00001", "archiveprefix": "arXiv"}, []),
        ({"journal": "arXiv preprint arXiv:2001.00001v2"}, []),
        ({"url": "https://arxiv.org/abs/2001.00001", "title": "A first look at lake tides"}, []),
        ({"eprint": "2001.00001", "journal": "Lake Letters", "year": 2022}, []),
        ({"booktitle": "Proceedings of a conference without DOIs"}, []),
        ({"eprint": "2001.00001", "title": "Something else"}, ["unchecked uncertain-match"]),
        ({"eprint": "2001.00002"}, ["error wrong-identifier"]),
        ({"eprint": "2001.00003"}, ["warning questioned"]),
    ],
)
def test_preprints_are_checked_at_arxiv(audit, services, fields, expected):
    services.crossref.clear()
    authors = ["Ada Quill", "Jörg Müller"]
    services.preprint("2001.00001v1", "A first look at lake tides", authors, 2020)
    services.preprint("2001.00001v2", TITLE, authors, 2020)
    services.preprint("2001.00002v1", "Feeding habits of urban foxes", ["Bo Reed"], 2020)
    services.preprint("2001.00003v1", TITLE, authors, 2020, comment="This has been withdrawn")
    trial = audit({"r.bib": entry(doi="", **fields)})
    assert said(trial) == expected


def test_a_fault_in_an_entry_that_nothing_cites_does_not_fail_the_paper(audit, services):
    bib = entry("a") + entry("b", doi="10.5555/invented") + entry("c", doi="", title="Private")
    trial = audit({"p.tex": latex(r"\cite{a}\bibliography{r}"), "r.bib": bib})
    assert (trial.status, said(trial)) == ("PASS", ["warning unknown-identifier"])
    assert "Private" not in str(services.requests)


def test_an_outage_is_unchecked_and_not_kept(audit, services):
    services.scripted.update(doi=[Reply(503, headers={"Retry-After": "600"})])
    trial = audit({"r.bib": entry(doi="10.5555/invented")})
    assert (said(trial), trial.result.transient) == (["unchecked not-looked-up"], True)


def test_offline_the_entries_are_summed_up_in_one_finding(audit):
    trial = audit({"r.bib": "".join(entry(f"k{n}", doi=DOI * (n % 2)) for n in range(300))})
    (finding,) = trial.result.findings
    assert (trial.status, trial.result.transient) == ("UNVERIFIED", False)
    assert finding.message.startswith("300 references were not verified")


def test_with_look_ups_off_nothing_is_sent(audit, services):
    trial = audit({"r.bib": entry(doi="10.5555/invented")}, lookups=False)
    assert (trial.status, services.requests) == ("PASS", [])


@pytest.mark.parametrize("content", [b"", random.Random(0).randbytes(3000), entry().encode()[:-9]])
def test_an_empty_or_broken_file_never_passes(audit, services, content):
    assert audit({"r.bib": content}).status != "PASS"


# Typed references

WRONG = "error wrong-identifier"
APA = f"Quill, A., & Müller, J. (2020). {TITLE}. Lake Letters, 3(1), 1–9."


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (f"{APA} https://doi.org/{DOI}", []),
        (APA, []),
        (APA.replace(": A ten-year record", ""), []),
        (APA.replace("A ten-year record", "Made up"), ["unchecked unverified-reference"]),
        (f"[1] A. Quill and J. Müller, Lake Lett. 3, 1 (2020), doi:{DOI}.", []),
        (
            f"1. Quill A, Müller J. {TITLE}. Lake Lett. 2020;3:1-9. [Link](https://doi.org/{DOI})",
            [],
        ),
        (f"{APA} https://doi.org/10.5555/other", ["error wrong-identifier"]),
        (f"{APA} [Link](https://doi.org/10.5555/other)", ["error wrong-identifier"]),
        (f"{APA} doi:10.5555/invented.", ["error unknown-identifier"]),
        (f"{APA} doi:10.55/x", ["error malformed-identifier"]),
        (f"{APA.replace('2020', '2012')} doi:{DOI}", ["error year-mismatch"]),
        (APA.replace("lakes:", "lakes of Mars:"), ["unchecked unverified-reference"]),
        (f"https://doi.org/{DOI}", []),
        (f"Ada Quill and Bo Reed. 2020. Ice on the moons of Saturn. {DOI}", [WRONG]),
        (f"[1] A. Quill, Lake Lett. 77, 1 (2020), doi:{DOI}.", ["unchecked uncertain-match"]),
        (f"The first account of our method, 2020: doi:{DOI}", ["unchecked uncertain-match"]),
        (f"[1] Y. Zed, Lake Lett. 3, 1 (2020), doi:{DOI}.", ["unchecked uncertain-match"]),
        (f"[1] 张三. 高山浅湖的潮汐混合[J]. 湖泊, 2020. DOI:{DOI}.", ["unchecked uncertain-match"]),
    ],
)
def test_a_typed_reference_is_checked_like_an_entry(audit, services, reference, expected):
    trial = audit({"p.md": f"Text.\n\n# References\n\n{reference}\n"})
    assert said(trial) == expected
    assert {finding.line for finding in trial.result.findings} <= {5}
    assert trial.checked or trial.findings("unchecked")


FOXES = "Reed, B. (2011). Feeding habits of urban foxes. Fauna, 1, 2."


def test_references_on_consecutive_lines_are_told_apart(audit, services):
    invented = "Zed, Y., Wu, X.\nYoung, B. (2001). Nothing at all. Void, 1, 2."
    trial = audit({"p.md": f"# References\n{APA}\nhttps://doi.org/{DOI}\n{invented}\n{FOXES}"})
    assert (trial.checked, [f.line for f in trial.result.findings]) == (2, [4])


def test_a_typed_title_may_hold_a_year(audit, services):
    services.article("10.5555/flood", "The 1927 flood", ["Bo Reed"], 2011)
    trial = audit({"p.md": "# References\n\nReed, B. (2011). The 1927 flood. Waters, 1, 2."})
    assert trial.status == "PASS"


def test_a_word_file_is_audited(trial, services, tmp_path):
    text = f"# References\n\n{APA} <https://doi.org/{DOI}>\n\n{FOXES} [x](https://doi.org/{DOI})"
    pypandoc.convert_text(text, "docx", "markdown", outputfile=tmp_path / "p.docx")
    assert said(trial("reference-auditor", tmp_path / "p.docx")) == ["error wrong-identifier"]


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ("https://doi.org/10.5555/s0140-\n6736(97)11096-0", []),
        ("https://doi.org/10.5555/s0140-6736(97)\n11096-0", []),
        ("https://doi.org/10.5555/s01\n40-6736(9\n7)11096-0", ["unchecked unknown-identifier"]),
        ("https://doi.org/10.5555/lakes.\n158. URL http://example.org", []),
        ("https://doi.org/10.5555/lakes.\n\f158\n", ["unchecked unknown-identifier"]),
        ("https://doi.org/10.5555/invented", ["error unknown-identifier"]),
    ],
)
def test_a_doi_that_a_pdf_broke_is_never_called_invented(trial, write, services, ending, expected):
    services.article("10.5555/lakes.158", TITLE, ["Ada Quill"], 2020)
    text = write("p.txt", f"Text.\n\fReferences\n{APA}\n{ending}\n{FOXES}\n")
    outcome = trial("reference-auditor", Input("p.pdf", text, Files(text.parent), converted=True))
    assert (said(outcome), outcome.checked) == (expected, 2)
    assert {finding.page for finding in outcome.result.findings} <= {2}


def test_a_footnote_can_be_a_reference_but_a_sentence_is_not(audit, services):
    sentence = f"Finally, Gaia data, from 2018, as cleaned by us, are at https://doi.org/{DOI}."
    trial = audit({"p.md": f"{sentence}[^1]\n\n[^1]: {APA} doi:10.5555/other"})
    assert (said(trial), trial.result.findings[0].line) == ([WRONG], 3)


def test_an_identifier_in_prose_has_only_to_exist(audit, services):
    text = f"See doi:{DOI} and `10.5555/code`.\n\nData are at https://doi.org/10.5281/zenodo.XXXX."
    trial = audit({"p.md": text})
    assert (trial.checked, [f.line for f in trial.findings("error")]) == (2, [3])
    assert "See" not in str(services.requests)


@pytest.mark.parametrize(
    ("text", "listed", "strays"),
    [
        (
            "However, Quill and Müller (2020) agree (Reed, 2011; Reeds, 2011).",
            "{}\n\n{}",
            ["Reeds"],
        ),
        ("Quill et al. (2020) began in spring (March, 2019).", "{}\n\n{}", []),
        ("Known [1, 2], new [3], and $x[7]$ in [0, 9].", "[1] {}\n\n[2] {}", ["[3]"]),
    ],
)
def test_a_typed_citation_that_is_not_listed_is_a_warning(audit, text, listed, strays):
    trial = audit({"p.md": f"{text}\n\n# References\n\n{listed.format(APA, FOXES)}"}, lookups=False)
    found = trial.findings("warning", "cited-not-listed")
    assert [re.split("[ ,]", finding.message)[0] for finding in found] == strays


# Real papers


def test_real_papers_give_their_expected_keys_and_no_error(trial, corpus):
    for name, expected in json.loads((corpus / "manuscripts/expected.json").read_text()).items():
        outcome = trial("reference-auditor", corpus / "manuscripts" / name / expected["main"])
        data = outcome.result.data[expected["main"]]
        assert data == {name: expected[name] for name in data}
        assert outcome.findings("error") == []


def test_keys_misspelled_in_a_real_paper_are_found_on_their_lines(trial, corpus, tmp_path):
    folder = shutil.copytree(corpus / "manuscripts/latex_sympy", tmp_path / "paper")
    planted = set()
    for file in sorted(folder.glob("*.tex")):
        text = file.read_text()
        if cites := list(re.finditer(r"^[^%\n]*\\cite\{", text, re.MULTILINE)):
            at = random.Random(file.name).choice(cites).end()
            file.chmod(0o644)
            file.write_text(f"{text[:at]}x{text[at:]}")
            planted.add((file.name, text.count("\n", 0, at) + 1))
    errors = trial("reference-auditor", folder / "paper.tex").findings("error")
    assert planted
    assert {(error.path, error.line) for error in errors} == planted


@pytest.mark.parametrize("suffix", [".qmd", ".docx"])
def test_a_real_typed_list_shows_its_retracted_and_invented_works(trial, corpus, services, suffix):
    services.article(
        "10.1177/0956797614520714",
        "RETRACTED: Evil Genius? How Dishonesty Can Lead to Greater Creativity",
        ["Francesca Gino", "Scott S. Wiltermuth"],
        2014,
    )
    title = "Equivalence Testing for Psychological Research: A Tutorial"
    services.article("10.1177/2515245918770963", title, ["Daniël Lakens"], 2018)
    paper = corpus / f"manuscripts/quarto_to_err_is_human/to_err_is_human{suffix}"
    outcome = trial("reference-auditor", paper)
    assert said(outcome) == [
        "warning cited-not-listed",
        "error retracted",
        "error unknown-identifier",
    ]
    assert "Lakens" in outcome.findings(rule="unused-entry")[0].message


def test_entries_without_identifiers_count_as_checked_when_lookups_are_off(trial, write):
    bibliography = write("r.bib", "@book{b, author = {Wu, L.}, title = {Two}, year = 2019}")
    assert trial("reference-auditor", bibliography, lookups=False).result.counts == {"r.bib": 1}
