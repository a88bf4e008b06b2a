import pytest

from chelate.errors import Unverifiable
from chelate.readers.documents import READABLE
from chelate.readers.includes import included_names


def texts(document, *kinds):
    return [passage.text for passage in document.of(*kinds or READABLE)]


def named(mentions):
    return [(mention.name, mention.place.line) for mention in mentions]


@pytest.mark.parametrize(
    ("source", "reads"),
    [
        (r"\textit{t}(28)~=~2.5, \emph{p}\,<\,.05", "t(28) = 2.5, p < .05"),
        (r"50\% of \textbf{R\&D} % hidden", "50% of R&D"),
        (r"M\"uller, \c{C}a, Stra\ss e, 3--5", "Müller, Ça, Straße, 3–5"),
        (r"H\textsubscript{2}O, 10\textsuperscript{-6}, 1\,000", "H₂O, 10⁻⁶, 1000"),
        (r"\SI{9.81}{\metre\per\second\squared}, \num{1.2e-3}", "9.81 m/s², 1.2 × 10⁻³"),
        (r"\qty{5}{\micro\gram\per\milli\litre}, \unit[3]{kg}", "5 µg/mL, 3 kg"),
        (r"\ce{2H2 + O2 -> 2H2O} burns", r"$\ce{2H2 + O2 -> 2H2O}$ burns"),
        (r"\(a\) and $b \text{ if $c$}$ cost \$5", r"$a$ and $b \text{ if $c$}$ cost $5"),
        (r"Use \verb|50% {| here", "Use `50% {` here"),
        (r"\url{http://a.org/b%20c} and \href{http://d.org}{this}", "http://a.org/b%20c and this"),
        (r"\textcolor{red}{kept} \noindent [1, 2] \vspace{2cm}", "kept [1, 2]"),
        (r"t = \minus 2 of \both{1}{2}", r"t = \minus 2 of 1 2"),
        (r"\citep[see][p.~3]{a, b} in \cref{x}", "[@a; @b] in @x"),
        ("温度为\n二十度", "温度为二十度"),
        ("shown \\iffalse a \\ifx b\\fi c\\else too\\fi", "shown too"),
        (r"M = \Sexpr{mean(x)}", "M = …"),
    ],
)
def test_prose_reads_as_it_prints(read, source, reads):
    assert texts(read("a.tex", source)) == [reads]


def test_every_word_keeps_its_line_through_comments_and_macros(read):
    source = (
        "\\newcommand{\\rev}[1]{%\n\\textcolor{blue}{#1}}\nw3 % c\nw4 \\rev{w4\nw5\n% c\nw7} w7\nw8"
    )
    (passage,) = read("a.tex", source).of("prose")
    assert passage.text == "w3 w4 w4 w5 w7 w7 w8"
    assert [passage.place(at).line for at in range(0, 20, 3)] == [3, 4, 4, 5, 7, 7, 8]


def test_macros_are_expanded_in_math_and_prose(read, write):
    write("own.sty", "\\newcommand{\\N}{42}\n")
    document = read(
        "a.tex",
        r"""\usepackage{own}\def\be{\begin{equation}}\def\ee{\end{equation}}
        \newcommand\pd[2][x]{\frac{d#2}{d#1}} \DeclareMathOperator{\tr}{tr} \newcommand\m{m}
        \let\old\sqrt \renewcommand{\sqrt}{\old} \newenvironment{eq}{\[}{\]}
        N = \N{} people \be \pd{f} = \pd[t]{\pd g} \cdot\m \label{e} \ee
        \begin{eq} \tr \sqrt{A} \end{eq}""",
    )
    assert texts(document) == ["N = 42 people"]
    assert texts(document, "math") == [
        r"\frac{df}{dx} = \frac{d\frac{dg}{dx}}{dt} \cdot m",
        r"\operatorname{tr} \sqrt{A}",
    ]
    assert named(document.labels) == [("e", 4)]


def test_only_the_title_and_abstract_of_a_preamble_are_text(read):
    document = read(
        "a.tex",
        "\\documentclass{x}\n\\setup{a=1}\\title{T}\\addbibresource{r.bib}\n"
        "\\begin{abstract}A\\end{abstract}\\more{b}\n\\begin{document}B\\end{document}\nnotes",
    )
    assert texts(document) == ["T", "A", "B"]
    assert texts(document, "comment") == ["notes"]
    assert named(document.bibliographies) == [("r.bib", 2)]


def test_a_table_gives_rows_and_a_footnote_does_not_split_its_sentence(read):
    document = read(
        "a.tex",
        r"""One\footnote{Aside.} two.
        \begin{table}[h]\caption{Cap}\begin{tabular}{lcc}\toprule
        & \multicolumn{2}{c}{Both} \\ \cmidrule(lr){2-3}
        \multicolumn{2}{c}{\makecell{a\\b}} & $1$ \\[2pt] \end{tabular}\end{table} After""",
    )
    assert [(p.kind, p.text) for p in document.of(*READABLE)] == [
        ("prose", "One two."),
        ("prose", "Aside."),
        ("caption", "Cap"),
        ("table", "\tBoth"),
        ("table", "a b\t\t$1$"),
        ("prose", "After"),
    ]


def test_citations_labels_and_listed_references(read):
    document = read(
        "a.tex",
        "\\cite{a,\nb}\\parencites[1]{c}[2]{d}\\nocite{*}% \\cite{no}\n\\eqref{e}\\citestyle{no}\n"
        "\\begin{verbatim}\\cite{no}\\end{verbatim}\n\\begin{thebibliography}{9}\n"
        "\\expandafter\\ifx\\csname urlstyle\\endcsname\\relax\\fi\n"
        "\\bibitem[A]{a} Ann. \\href{https://doi.org/10.1/x}{Title}\n\\end{thebibliography}",
    )
    assert named(document.citations) == [("a", 1), ("b", 2), ("c", 2), ("d", 2)]
    assert document.cites_all
    assert named(document.cross_references) == [("e", 3)]
    assert named(document.listed_keys) == [("a", 7)]
    assert texts(document, "reference") == ["Ann. Title https://doi.org/10.1/x"]


def test_parts_are_read_in_place_and_never_from_outside_the_project(read, write):
    write("../secret.tex", "secret")
    write("parts/one.tex", "one \\input{parts/two} \\input{main}")
    write("parts/two.tex", "\ntwo")
    write("deep/sub.tex", "\\documentclass{subfiles}\\begin{document}\\input{leaf}\\end{document}")
    write("deep/leaf.tex", "leaf")
    main = "\\input parts/one\n\n\\subfile{deep/sub} end\n%\\input{no}\n\\include{../secret}"
    document = read("main.tex", main)
    assert texts(document) == ["one two", "leaf", "end"]
    assert str(document.passages[0].place(4)) == "parts/two.tex:2"
    assert document.included == ["parts/one.tex", "parts/two.tex", "deep/sub.tex", "deep/leaf.tex"]
    assert named(document.missing_inputs) == [("../secret", 5)]
    assert included_names(write("main.tex", main)) == [
        "parts/one.tex",
        "deep/sub.tex",
        "../secret.tex",
    ]


def test_a_part_alone_finds_its_own_parts(read, write):
    write("parts/two.tex", "two")
    assert texts(read("parts/one.tex", "\\input{parts/two}")) == ["two"]


@pytest.mark.parametrize(
    "source",
    [
        "\\def\\a{\\b\\b}\\def\\b{\\a\\a}\\a",
        "\\def\\d#1{#1#1}" + "\\d{" * 40 + "x" * 1000 + "}" * 40,
        "\\section{" * 3000,
    ],
    ids=["recursion", "doubling", "unclosed"],
)
def test_markup_that_multiplies_is_refused(read, source):
    with pytest.raises(Unverifiable) as refusal:
        read("a.tex", source)
    assert refusal.value.rule == "limit"


@pytest.mark.parametrize(
    "text",
    [
        r"$x \text{\citealp[p.~3]{a}}$",
        r"\textcites(see)(and so on){a}",
        r"\volcite{2}[3]{a}",
        r"\blockcquote{a}{Words.}",
        r"\subfloat[From \cite{a}]{x}",
        r"\mcite{*a} \AtEveryCite{\x} \DeclareCiteCommand{\y}{}",
        r"\begin{theorem}[\cite{a}]\end{theorem}",
    ],
)
def test_a_key_is_found_wherever_a_package_puts_it(read, text):
    assert [key.name for key in read("a.tex", text).citations] == ["a"]


def test_options_that_are_printed_are_read(read):
    document = read("a.tex", r"\subfloat[Cells at 5 K]{x} \cite[see \ref{s}]{a}")
    assert [passage.text for passage in document.of("caption")] == ["Cells at 5 K"]
    assert [label.name for label in document.cross_references] == ["s"]


@pytest.mark.parametrize("option", ["!htb", "noitemsep, label=(a)", "width = 3cm", r"0.5\hsize"])
def test_an_environments_settings_are_no_title(read, option):
    document = read("a.tex", rf"\begin{{box}}[{option}] Text \end{{box}}")
    assert [passage.text for passage in document.passages] == ["Text"]
