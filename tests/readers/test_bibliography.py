import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chelate.errors import Unverifiable
from chelate.readers.bibliography import parse_bibliography, read_bibliography, syntax
from chelate.readers.bibliography.identifiers import (
    find_arxiv_ids,
    find_dois,
    is_arxiv_id,
    parse_doi,
    wrong_standard_numbers,
)
from chelate.readers.bibliography.wording import plain, split_names, surname, words
from chelate.readers.source import Input


def parse(text):
    return parse_bibliography(text, "refs.bib")


def problems(text):
    return [(p.severity, p.rule, p.place.line) for p in parse(text).problems]


def test_real_files_give_their_expected_entries(corpus):
    for name, expected in json.loads((corpus / "bib/expected.json").read_text()).items():
        bibliography = read_bibliography(Input.of(corpus / "bib" / name))
        entries = bibliography.entries
        lines = bibliography.text.split("\n")
        assert [entry.key for entry in entries] == expected["keys"]
        assert all(entry.key in lines[entry.place.line - 1] for entry in entries)
        assert {entry.key: entry.doi for entry in entries if entry.doi} == expected["dois"]
        assert {e.key: e.parent.key for e in entries if e.parent} == expected["crossref"]
        assert len(bibliography.strings) == expected["strings"]
        assert bibliography.problems == []
        for key, authors in expected.get("authors", {}).items():
            assert next(e for e in entries if e.key == key).text("author") == authors


def test_strings_joins_and_crossrefs_are_worked_out():
    part, book = parse(r"""
        @preamble{"\newcommand{\x}{y}" # "z"}
        @String(pub = "Tide" # { Press})
        @InCollection{part, Title = "A {"}quoted{"} tide", crossref = {BOOK}, month = jan,
          note = PUB # ", " # 2}
        @book(book, editor = {M{\"u}ller, Eva}, title = {Tides}, date = {1999-04}, doi={10.1234/b})
    """).entries
    assert (part.type, part.title, part.place.line) == ("incollection", 'A "quoted" tide', 4)
    assert (part.get("note"), part.get("month")) == ("Tide Press, 2", "January")
    assert (part.year, part.text("editor"), part.doi) == (1999, "Müller, Eva", None)
    assert (book.doi, part.place_of("note").line) == ("10.1234/b", 5)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_the_encoding_and_line_ends_do_not_matter(write, encoding):
    text = "% Bücher\r\n@book{a,\r\n author = {Jörg Müller},\r\n title = {Über die Gezeiten}}\r\n"
    (entry,) = read_bibliography(Input.of(write("refs.bib", text.encode(encoding)))).entries
    assert (entry.place.line, entry.authors) == (2, ["Jörg Müller"])


def test_a_repeated_key_keeps_both_entries():
    entries = parse("@misc{a, title={One}}\n@misc{a, title={Two}}").entries
    assert [(e.key, e.title, e.place.line) for e in entries] == [("a", "One", 1), ("a", "Two", 2)]


def test_a_repeated_field_gives_one_entry_and_a_warning():
    text = "@misc{a,\n note={x},\n NOTE={y}}"
    assert [entry.get("note") for entry in parse(text).entries] == ["x"]
    assert problems(text) == [("warning", "duplicate-field", 3)]


@pytest.mark.parametrize(
    "text",
    [
        "@misc{a, file = {C:\\papers\\}}",
        "@misc{a, note = {ends in\\\n a backslash}}",
        "@misc{a, note = {cite it as\n@misc{b, title={B}}\n}}",
        "@misc {\n a ,\n title\n =\n {x} ,\n }",
        "@misc{a}",
        "@misc(a)",
        "Ask ada@example.org (or not).\n@misc{a,}",
        "% @misc{b,\n%  title={B}}\n@misc{a,}",
        "@comment{jabref-meta: {x};\n@misc{b, title={B}}\n}\n@misc{a,}",
        "@comment this is free text\n@misc{a, note = {100% sure}}",
    ],
)
def test_unusual_but_valid_files_have_no_problem(text):
    bibliography = parse(f"{text}\n@misc{{last,}}")
    assert [entry.key for entry in bibliography.entries] == ["a", "last"]
    assert bibliography.entries[-1].place.line == text.count("\n") + 2
    assert bibliography.problems == []


@pytest.mark.parametrize(
    ("broken", "line", "said"),
    [
        ("@misc{a,\n title={A}\n year=2000}", 2, "comma is missing before `year`"),
        ("@misc{a,\n title={A {B},\n year=2000}", 1, "never closed"),
        ("@misc{a,\n title={A {{B},\n year=2000}", 2, "`title` is never closed"),
        ('@misc{a,\n title="A,\n year=2000}', 2, "`title` is never closed"),
        ("@misc{a,\n title=,\n year=2000}", 2, "has no value"),
        ("@misc{a,\n year=20 00}", 2, "found `00}`"),
        ("@misc{a,\n title {A}}", 2, "expected `name = value`"),
        ("@misc{a 2020,\n title={A}}", 1, "found `2020,`"),
        ("@misc{a,\n title={A},", 1, "never closed"),
    ],
)
def test_a_broken_entry_is_an_error_that_costs_no_other_entry(broken, line, said):
    bibliography = parse(f'{broken}\n@misc{{b, title="B"}}\n@misc{{c, title={{C}}}}')
    assert [(e.key, e.whole) for e in bibliography.entries] == [
        ("a", False),
        ("b", True),
        ("c", True),
    ]
    (problem,) = bibliography.problems
    assert (problem.severity, problem.place.line) == ("error", line)
    assert said in problem.message


def test_what_only_some_programs_read_is_a_warning():
    assert problems("@misc{a,\n % note={x},\n title={A}}") == [("warning", "comment-in-entry", 2)]
    assert problems("@misc{a,\n journal=apj}") == [("warning", "undefined-string", 2)]
    text = "%@misc{live,\n title={A}}\n% @misc{dead,\n% title={B}}"
    assert list(parse(text).commented) == ["live"]


@pytest.mark.parametrize("piece", ["{", "@a{k,t={\n", '@a{k,t="\n', "@comment{\n", "%@a", "@a("])
def test_a_long_run_of_openings_is_read_to_its_end(piece):
    assert parse(piece * 5000 + "\n@misc{last,}").entries[-1].key == "last"


def test_strings_that_double_each_other_are_refused(monkeypatch):
    monkeypatch.setattr(syntax, "MAX_CHARACTERS", 10_000)
    text = '@string{s0 = "x"}' + "".join(f"@string{{s{n + 1} = s{n} # s{n}}}" for n in range(99))
    with pytest.raises(Unverifiable, match="expand"):
        parse(text)


@given(st.lists(st.sampled_from([*'@{}(),="#%\n \\a1', "@misc{", "@string{", "t="]), max_size=40))
def test_any_text_is_read_into_entries_that_do_not_overlap(pieces):
    bounds = [offset for entry in parse("".join(pieces)).entries for offset in entry.span]
    assert bounds == sorted(bounds)


@pytest.mark.parametrize(
    ("tex", "printed"),
    [
        (r"Erd{\H o}s and G\"odel, \c{C}a, Mart\'{\i}n", "Erdős and Gödel, Ça, Martín"),
        (r"{\O}re, Stra\ss e, {\L}ukasz", "Øre, Straße, Łukasz"),
        (r"{The \emph{DNA}} of R\&D~1--2 at 5\%", "The DNA of R&D 1–2 at 5%"),
        (r"$\alpha$-decay in {\LaTeX} \href{http://x}{here}", "α-decay in LaTeX here"),
    ],
)
def test_tex_reads_as_it_prints(tex, printed):
    assert plain(tex) == printed


def test_names_are_split_and_compared_without_their_spelling():
    names = split_names("van Dijk, Ada AND {Wind and Tide Inc.} and\n Bo Ørsted Jr. and others")
    assert [surname(plain(name)) for name in names] == ["dijk", "inc", "orsted"]
    assert words("Ｄéjà-vu 潮汐") == ["deja", "vu", "潮", "汐"]


@pytest.mark.parametrize(
    ("written", "doi"),
    [
        ("10.1016/S0140-6736(97)11096-0", "10.1016/s0140-6736(97)11096-0"),
        (r"https://dx.doi.org/10.1162/tacl\_a{\_}00276.", "10.1162/tacl_a_00276"),
        (r"\url{doi: 10.1234/a%3C1%3E}", "10.1234/a<1>"),
        (r"10.1234/a{\textless}1\textgreater 3;2-\#", "10.1234/a<1>3;2-#"),
        ("https://doi-org.proxy.example/10.1234/a", "10.1234/a"),
        *((bad, None) for bad in ["N/A", "10.1234", "10.12/a", "10.1234/a b", "110.1234/a"]),
    ],
)
def test_a_doi_field_is_read_as_people_fill_it(written, doi):
    assert parse_doi(written) == doi


def test_identifiers_are_found_whole_in_running_text():
    text = (
        "(doi:10.1016/S0140-6736(97)11096-0), [x](https://doi.org/10.1234/a?via=x); "
        "<https://doi.org/10.1234/b>. 见10.1234/c。10.1234/d,10.1234/e "
        "arXiv:2101.00001v2, arxiv.org/pdf/math.GT/0309136.pdf"
    )
    assert [doi[8:] for doi, _ in find_dois(text)] == ["s0140-6736(97)11096-0", *"abcde"]
    assert [name for name, _ in find_arxiv_ids(text)] == ["2101.00001v2", "math/0309136"]


def test_impossible_identifiers_are_told_from_possible_ones():
    assert all(map(is_arxiv_id, ["0704.0001", "1501.00001v12", "hep-th/9603067"]))
    assert not any(map(is_arxiv_id, ["2113.00001", "2101.0001", "1401.00001", "math/1201001"]))
    field = "0-306-40615-2 (cloth), 978-0-306-40615-7, 2434-561X, 0-306-40615-3, 2434-5610"
    assert wrong_standard_numbers(field) == ["0-306-40615-3", "2434-5610"]
