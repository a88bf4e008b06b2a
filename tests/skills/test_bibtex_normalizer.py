import json
import random
import shutil
import subprocess

import pypandoc
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chelate.readers.bibliography import parse_bibliography

MESSY = r"""% Kept by hand.
@preamble{"\providecommand{\noop}[1]{}"}
@STRING{ll = "Lake Letters"}
@Article{Quill:2020a,  AUTHOR = "M{\"u}ller, J{\"o}rg and {Wind and Tide}",
   Title={The {DNA} of
      {A}lpine lakes},journal=ll # { A}, year = 2020, month = mar, pages = "1-9",
   url = {http://example.org/a%20b}, abstract = {One.

   Two.}}
@comment{a note}
@InProceedings(talk, author = {Ada Quill}, title = "Tides", crossref = {meeting})
@proceedings{meeting, title = {Waters}, booktitle = {Waters}, year = {1999}}
"""


@pytest.fixture
def normalize(trial, write):
    def normalize(content):
        outcome = trial("bibtex-normalizer", write("refs.bib", content))
        return outcome, (outcome.output / "refs.bib").read_text(encoding="utf-8")

    return normalize


def said(trial):
    return [(f.severity, f.rule, f.line) for f in trial.result.findings]


def test_entries_get_one_layout_and_keep_their_tex(normalize):
    trial, text = normalize(MESSY.replace("url =", "doi = {https://doi.org/10.5555/A}, url ="))
    assert (trial.status, trial.result.data["refs.bib"]["entries"]) == ("PASS", 3)
    assert text.startswith(MESSY[: MESSY.index("@Article")])
    assert (
        r"""@article{Quill:2020a,
  author = {M{\"u}ller, J{\"o}rg and {Wind and Tide}},
  title = {The {DNA} of {A}lpine lakes},
  journal = ll # { A},
  year = {2020},
  month = mar,
  pages = {1--9},
  doi = {10.5555/A},
"""
        in text
    )


def test_one_key_for_two_works_is_an_error_on_both_lines_and_both_are_kept(normalize):
    trial, text = normalize("@misc{a, title={Tides}}\n@misc{a, title={Foxes}}")
    assert said(trial) == [("error", "duplicate-key", 1), ("error", "duplicate-key", 2)]
    assert trial.result.data["refs.bib"]["duplicate_keys"] == ["a"]
    assert text.count("@misc{a,") == 2


@pytest.mark.parametrize(
    ("second", "rules"),
    [
        ("a, title={{T}ides}, author={A. Quill}", ["duplicate-key"] * 2),
        ("A, title={Foxes}", ["key-case"]),
        ("b, title={Foxes}, doi={https://doi.org/10.5555/X}", ["duplicate-doi"]),
        ("b, title={TIDES.}, author={Ada Quill}", ["duplicate-title"]),
        ("b, title={Tides}, author={Ada Quill}, doi={10.5555/x}", ["duplicate-doi"]),
        ("b, title={Tides}, author={Ada Quill}, doi={10.5555/y}", []),
        ("b, title={Tides}, author={Ada Quill}, edition=2", []),
        ("b, title={Tides}, author={Bo Reed}", []),
        (", title={Foxes}", ["no-key"]),
        ("b, note={x}, note={y}", ["duplicate-field"]),
    ],
)
def test_harmless_duplicates_and_slips_are_warnings(normalize, second, rules):
    first = "@book{a, title={Tides}, author={Quill, Ada}, doi={10.5555/x}}"
    trial, _ = normalize(f"{first}\n@book{{{second}}}")
    assert (trial.status, [f.rule for f in trial.result.findings]) == ("PASS", rules)


def test_a_broken_entry_fails_and_is_copied_as_it_is(normalize):
    broken = "@misc{a,\n title={A}\n year=2000}"
    trial, text = normalize(f"{broken}\n@MISC{{b}}")
    assert said(trial) == [("error", "syntax", 2)]
    assert text == f"{broken}\n\n@misc{{b,\n}}\n"


@pytest.mark.parametrize("content", [b"", b"TY  - JOUR\nER  -", random.Random(0).randbytes(3000)])
def test_a_file_without_entries_never_passes(trial, write, content):
    assert trial("bibtex-normalizer", write("refs.bib", content)).status != "PASS"


def test_like_findings_are_bounded_and_the_rest_counted(normalize):
    trial, _ = normalize("".join(f"@misc{{a, title={{T{n}}}}}\n" for n in range(500)))
    assert len(trial.findings("error")) == 101
    assert trial.result.findings[-1].message.startswith("400 more")


def strung(pieces, most):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


VALUES = strung(["a", "É", " ", "\n", "{B}", '{"}', "%", "\\", ",", "@", "1-2", "doi:", "="], 8)
FIELDS = st.builds(
    "{} = {}".format,
    st.sampled_from(["title", "Note", "doi", "pages", "url"]),
    VALUES.map("{{{}}}".format) | VALUES.map('"{}"'.format) | st.sampled_from(["7", 'jan # "x"']),
)
ENTRIES = st.builds(
    lambda key, fields: f"@Misc{{{','.join([key, *fields])}}}",
    strung([*"aB1:/-+é张"], 4),
    st.lists(FIELDS, max_size=4),
)
JUNK = strung(["\n", " ", "%", "{", "}", '"', "x", "@misc{z,", "t=", "@comment", "@misc("], 5)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ENTRIES | JUNK, max_size=6).map("\n".join))
def test_no_entry_or_key_is_lost_and_a_second_pass_changes_nothing(normalize, text):
    def outline(text):
        entries = parse_bibliography(text, "").entries
        return [(e.type, e.key, [field.name for field in e.fields], e.title) for e in entries]

    _, once = normalize(text)
    assert outline(once) == outline(text)
    assert normalize(once)[1] == once


def by_pandoc(text):
    items = json.loads(pypandoc.convert_text(text, "csljson", "biblatex"))
    return [item | {"DOI": item.get("DOI", "").rpartition("doi.org/")[2]} for item in items]


def by_bibtex(text, folder):
    (folder / "r.bib").write_text(text, encoding="utf-8")
    (folder / "p.aux").write_text("\\citation{*}\n\\bibstyle{plain}\n\\bibdata{r}\n")
    subprocess.run(["bibtex", "p"], cwd=folder, capture_output=True, check=False)
    printed = (folder / "p.bbl").read_bytes()
    assert b"\\bibitem" in printed
    return printed


@pytest.fixture(params=["ours", "real"])
def files(request):
    if request.param == "ours":
        return [MESSY]
    corpus = request.getfixturevalue("corpus")
    return [file.read_text() for file in sorted(corpus.rglob("*.bib")) if "latin1" not in file.name]


def test_pandoc_reads_the_copy_as_it_reads_the_original(normalize, files):
    for text in files:
        if "@Manual{," not in text:  # pandoc refuses an entry without a key.
            text = text.replace("@InProceedings(talk", "@InProceedings{talk").replace("g})", "g}}")
            assert by_pandoc(normalize(text)[1]) == by_pandoc(text)


@pytest.mark.skipif(not shutil.which("bibtex"), reason="BibTeX is not installed")
def test_bibtex_prints_the_copy_as_it_prints_the_original(normalize, files, tmp_path):
    for text in files:
        assert by_bibtex(normalize(text)[1], tmp_path) == by_bibtex(text, tmp_path)


def test_real_files_give_their_expected_counts_and_no_error(normalize, corpus):
    expected = json.loads((corpus / "bib/expected.json").read_text())
    expected["../manuscripts/latex_sympy/paper.bib"] = {"entries": 302, "duplicate_keys": []}
    for name, facts in expected.items():
        trial, once = normalize((corpus / "bib" / name).read_bytes())
        data = trial.result.data["refs.bib"]
        assert (trial.status, data["entries"]) == ("PASS", facts["entries"])
        assert data["duplicate_keys"] == facts["duplicate_keys"]
        assert normalize(once)[1] == once
