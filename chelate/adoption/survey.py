"""Which of a project's files the gates should get, and which are to be left out."""

import glob
import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from chelate.readers.kinds import kinds_of
from chelate.workspace.layout import ENGINE_FOLDERS, WAIVERS
from chelate.workspace.patterns import walk

_BUILT = "made by a tool"
_FOLDERS = {
    _BUILT: r"_?build|dist|_site|_book|_freeze|_minted.*|htmlcov|site-packages|renv|packrat"
    r"|_targets|mlruns|wandb|lightning_logs",
    "older versions": r"_?(old|archived?|attic|backups?|bak|trash|deprecated)"
    r"([ _-](stuff|versions?|drafts?))?|旧版?|备份",
}
_READING = re.compile(
    r"(?:^|.*/)(?:lit|literature|refs|references|readings?|papers|articles|(?:参考)?文献)(?=/)",
    re.I,
)
_ABOUT = re.compile(
    r"(readme|change(s|log)|contributing|code_of_conduct|licen[cs]e|todo|agents|claude|gemini)"
    r"([._-]\w\w)?\.(md|txt)",
    re.I,
)
_TEX_LEFTOVERS = ".pdf .aux .log .out .toc .blg .fls .fdb_latexmk .synctex.gz .bcf .run.xml .dvi"
_KNITTED = ".pdf .html .docx .md .tex .log _files _cache"
_PRODUCTS = {
    ".tex": _TEX_LEFTOVERS,
    ".qmd": _KNITTED,
    ".rmd": _KNITTED,
    ".md": ".pdf .html",
    ".docx": ".pdf",
    ".ipynb": ".pdf .html _files",
}
_NOT_RESEARCH = {"script", "settings", "json"}
_NOT_DATA = {"script", "settings", "pdf", "bibliography"}
_ENGINES_OWN = re.compile(r"results/(promoted_\d|pipeline_report_\d|latest/|log\.jsonl)")


@dataclass(frozen=True)
class Survey:
    root: Path
    everything: list[str]
    """Every file, apart from environments and hidden files."""
    files: list[str]
    """Those that are not left out."""
    inputs: list[str]
    exclude: dict[str, str]
    """Each pattern, with the reason."""

    @cached_property
    def data(self) -> list[str]:
        """What code might read, where it does not say what it reads."""
        return [path for path in self.files if _may_be_data(self.root / path)]


def survey(root: Path) -> Survey:
    found = dict(walk(root, exclude=sorted(ENGINE_FOLDERS - {"results"})))
    paths = sorted(path for path in found if not _ENGINES_OWN.match(path + "/"))
    built = {
        stem + ending
        for stem, suffix in map(posixpath.splitext, paths)
        for ending in _PRODUCTS.get(suffix.lower(), "").split()
    }
    exclude: dict[str, str] = {}
    gone: set[str] = set()
    for path in paths:  # A folder comes before what it holds.
        if posixpath.dirname(path) in gone:
            gone.add(path)
        elif left_out := _left_out(root, path, found[path], built):
            gone.add(path)
            exclude.setdefault(*left_out)
    everything = [path for path in paths if found[path]]
    files = [path for path in everything if path not in gone]
    return Survey(root, everything, files, _inputs(root, files), exclude)


def covering(wanted: Iterable[str], unwanted: Iterable[str]) -> list[str]:
    """The fewest folders and files that hold every wanted path and no unwanted one."""
    mixed = {folder for path in unwanted for folder in _folders_of(path)} | {"results"}
    patterns = set()
    for path in wanted:
        folder = next((folder for folder in _folders_of(path) if folder not in mixed), None)
        patterns.add(f"{_literal(folder)}/**" if folder else _literal(path))
    return sorted(patterns)


def _literal(path: str) -> str:
    """A pattern for a name such as `data [raw]`. In chelate.toml, a backslash means a slash."""
    return glob.escape(path).replace("\\", "?")


def _may_be_data(file: Path) -> bool:
    kinds = kinds_of(file)
    if "document" in kinds:
        return file.suffix == ".txt"
    return kinds.isdisjoint(_NOT_DATA) or file.suffix in (".yaml", ".yml")


def _folders_of(path: str) -> list[str]:
    parts = path.split("/")
    return ["/".join(parts[:depth]) for depth in range(1, len(parts))]


def _left_out(root: Path, path: str, is_file: bool, built: set[str]) -> tuple[str, str] | None:
    name = posixpath.basename(path)
    if path in built:
        return _literal(path), "made from the document beside it"
    if not is_file:
        reasons = (why for why, names in _FOLDERS.items() if re.fullmatch(names, name, re.I))
        return next(((_literal(path), why) for why in reasons), None)
    if not (root / path).exists():
        return _literal(path), "a link to nothing"
    if _ABOUT.fullmatch(name):
        return f"**/{name}", "not a manuscript"
    if name.lower().endswith(".pdf") and (shelf := _READING.match(path)):
        return f"{_literal(shelf[0])}/**/*{name[-4:]}", "other people's work"
    return None


def _inputs(root: Path, files: list[str]) -> list[str]:
    """Folders and suffixes rather than names, so that a file added later is checked too."""
    patterns: set[str] = set()
    for path in files:
        top, _, rest = path.partition("/")
        pattern = covering([path], [])[0] if rest else f"*{_literal(posixpath.splitext(path)[1])}"
        if pattern in patterns or path == WAIVERS or top in ("tests", "test"):
            continue
        is_skill = top == "skills" and (root / top / rest.partition("/")[0] / "SKILL.md").exists()
        if not is_skill and kinds_of(root / path) - _NOT_RESEARCH:
            patterns.add(pattern)
    return sorted(patterns)
