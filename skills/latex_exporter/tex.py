"""Writing the .tex, with fonts for whatever characters it holds, and compiling it."""

import os
import re
import shutil
import subprocess
import unicodedata
from pathlib import Path
from tempfile import TemporaryDirectory

from chelate.skill import Unverifiable

from . import pandoc
from .formulas import LABEL, symbols_in
from .pandoc import Node, node

_CHINESE = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af\uf900-\ufaff\uff00-\uffef]")
_IN_LATIN_MODERN = re.compile(r"[\x00-\u017f–—‘’“”„†‡•…‰€™]")
_PACKAGES = {
    r"\\(?:ce|pu)\{": r"\usepackage[version=4]{mhchem}",
    r"\\cancel\b": r"\usepackage{cancel}",
}
_PREAMBLE = r"""
\IfFileExists{fvextra.sty}{\usepackage{fvextra}
  \RecustomVerbatimEnvironment{verbatim}{Verbatim}{breaklines,breakanywhere,fontsize=\small}}{}
\providecommand{\coloneqq}{:=}
\providecommand{\cal}{\mathcal}
\usepackage{newunicodechar}
% microtype's tables cannot hold the characters that are defined below.
\IfFileExists{microtype.sty}{\microtypesetup{disable}}{}
\IfFontExistsTF{DejaVu Sans}{\newfontfamily\otherfont{DejaVu Sans}[Scale=MatchLowercase]}
  {\newfontfamily\otherfont{latinmodern-math.otf}}
\newcommand{\othercharacter}[1]{\ifmmode\text{\otherfont#1}\else{\otherfont#1}\fi}
"""
_CHINESE_PREAMBLE = r"""
\usepackage[CJKmath=true]{xeCJK}
\IfFontExistsTF{Noto Serif CJK SC}{\setCJKmainfont{Noto Serif CJK SC}
  \setCJKsansfont{Noto Serif CJK SC}\setCJKmonofont{Noto Serif CJK SC}}{}
"""
_TEXT = ("Str", "Code", "CodeBlock")
_TEX_ERROR = re.compile(r"^! (.*)", re.MULTILINE)


def write_tex(tree: Node, *, slides: bool) -> bytes:
    # A slide's heading has no number to refer to.
    tree = _with_numbered_references(
        tree, ["Table", "Figure", "Div", "Span", *["Header"] * (not slides)]
    )
    preamble = _preamble(tree)
    if slides:
        for heading in pandoc.nodes(tree["blocks"], "Header"):
            heading["c"][1][1].append("allowframebreaks")
        preamble += "\n\\setbeamertemplate{frametitle continuation}[from second]"
        layout = ["--to=beamer"]
    else:
        layout = ["--to=latex", "--number-sections", "--variable=geometry:margin=2.5cm"]
    tree["meta"]["header-includes"] = node("MetaBlocks", [node("RawBlock", "latex", preamble)])
    written = pandoc.write(tree, "--standalone", "--syntax-highlighting=none", *layout)
    return b"% !TeX program = xelatex\n" + written


def _with_numbered_references(tree: Node, numbered: list[str]) -> Node:
    """A copy. A reference to something that is not in it shows its label, rather than `??`."""
    labels = {found["c"][found["t"] == "Header"][0] for found in pandoc.nodes(tree, *numbered)}
    for formula in pandoc.nodes(tree, "Math"):
        labels.update(LABEL.findall(formula["c"][1]))

    def refer(element: Node) -> list[Node] | None:
        settings = dict(element["c"][0][2]) if element["t"] == "Link" else {}
        if not (label := settings.get("reference")):
            return None
        command = "eqref" if settings.get("reference-type") == "eqref" else "ref"
        raw = node("RawInline", "latex", f"\\{command}{{{label}}}")
        return [raw] if label in labels else pandoc.words(f"[{label}]")

    return dict(pandoc.rewrite(tree, refer))


def _preamble(tree: Node) -> str:
    math = " ".join(formula["c"][1] for formula in pandoc.nodes(tree, "Math"))
    symbols = symbols_in(math)
    texts = (n["c"] if n["t"] == "Str" else n["c"][1] for n in pandoc.nodes(tree, *_TEXT))
    characters = set("".join([*texts, math, *symbols.values()]))
    lines = [_PREAMBLE, *(line for use, line in _PACKAGES.items() if re.search(use, math))]
    if any(map(_CHINESE.match, characters)):
        lines.append(_CHINESE_PREAMBLE)
    lines += [
        f"\\newunicodechar{{{character}}}{{\\othercharacter{{{character}}}}}"
        for character in sorted(characters)
        if unicodedata.category(character)[0] in "LNPS"
        and not (_IN_LATIN_MODERN.match(character) or _CHINESE.match(character))
    ]
    lines += [
        f"\\AtBeginDocument{{\\providecommand{{\\{name}}}{{{character}}}}}"
        for name, character in sorted(symbols.items())
    ]
    return "\n".join(line.strip() for line in lines)


def compile_tex(file: Path) -> str | None:
    """Put the PDF beside the file. Gives TeX's first error, if it met any."""
    if not (xelatex := shutil.which("xelatex")):
        hint = "Install TeX Live; on Debian, texlive-xetex and texlive-lang-chinese."
        raise Unverifiable("xelatex is not installed", hint=hint, rule="not-compiled")
    environment = {
        **os.environ,
        "openin_any": "p",
        "SOURCE_DATE_EPOCH": "0",
        "FORCE_SOURCE_DATE": "1",
    }
    with TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(file.parent, Path(scratch, "export")))
        command = [xelatex, "-no-shell-escape", "-interaction=nonstopmode", file.name]
        for options in (["-no-pdf"], []):  # The first pass only finds the numbers to refer to.
            try:
                done = subprocess.run(
                    [command[0], *options, *command[1:]],
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    timeout=pandoc.TIMEOUT_S / 2,
                )
            except subprocess.TimeoutExpired:
                raise Unverifiable("xelatex took too long", rule="limit") from None
        if (pdf := folder / f"{file.stem}.pdf").exists():
            shutil.copy(pdf, file.parent)
    error = _TEX_ERROR.search(done.stdout.decode(errors="replace"))
    return None if not done.returncode else error[1] if error else f"exit status {done.returncode}"
