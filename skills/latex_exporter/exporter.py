"""The skill: each manuscript, then the run's reports, in each of the formats asked for."""

import posixpath
from dataclasses import replace
from typing import Literal

from pydantic import Field

from chelate.readers.documents import read_document
from chelate.readers.source import Files
from chelate.skill import Input, Job, Place, Result, SkillOptions, Unverifiable
from chelate.skill.brevity import fold_alike

from . import pandoc
from .citations import with_references
from .cleaning import cleaned
from .figures import find_picture, keep_picture, picture_bytes
from .manuscript import Warn, as_tree
from .office import write_office
from .pandoc import Node, node
from .reports import report_blocks
from .tex import compile_tex, write_tex

Format = Literal["tex", "docx", "slides", "pptx"]
_FILES: dict[Format, str] = {
    "tex": "export.tex",
    "docx": "export.docx",
    "slides": "slides.tex",
    "pptx": "slides.pptx",
}
_EDITOR = "ai-trace-remover"
_TITLE_PAGE = ("title", "subtitle", "author", "date", "abstract")


class Options(SkillOptions):
    formats: list[Format] = Field(default=["tex"], min_length=1)
    """What to write: `tex`, `docx`, `slides` (beamer) or `pptx`."""
    compile: bool = False
    """Also run XeLaTeX on each .tex, and keep the PDF."""
    reports: bool = True
    """End with the verdicts, findings and figures of the run's gates."""
    cleaned: bool = False
    """Export ai-trace-remover's cleaned copies in place of the originals."""


class _CleanedFiles(Files):
    """The project, with the cleaned copy of each document that has one."""

    def __init__(self, job: Job[Options]) -> None:
        super().__init__(job.files.root)
        self._job = job
        self._copies = {
            name for gate in job.gates if gate.skill == _EDITOR for name in gate.artifacts
        }

    def locate(self, path: str) -> Input | None:
        found = self._job.files.locate(path)
        return found and self.version_of(found)

    def version_of(self, source: Input) -> Input:
        copy = f"{_EDITOR}/{source.path}/{posixpath.basename(source.path)}"
        file = self._job.process / copy if self._job.process and copy in self._copies else None
        return replace(source, file=file or source.file, files=self)


def run(job: Job[Options]) -> Result:
    result, trees = Result(), {}
    if job.options.cleaned and not any(gate.skill == _EDITOR for gate in job.gates):
        message = f"`cleaned` is set, but {_EDITOR} did not run, so the originals are exported"
        result.warning("not-cleaned", message, Place())
    for source in job.inputs:
        job.progress(source.path)
        version = _CleanedFiles(job).version_of(source) if job.options.cleaned else source
        with result.reading(source.path):
            if tree := _manuscript(version, job, _warner(result, source.path)):
                trees[source.path] = tree
                result.checked(source.path)
    whole = _assembled(trees)
    if job.options.reports:
        whole["blocks"] += _reports(job, _warner(result, None))
    if trees or whole["blocks"]:
        for wanted in dict.fromkeys(job.options.formats):
            with result.reading(None):
                _write(whole, wanted, job, _warner(result, None))
    fold_alike(result, most=20)
    return result


def _warner(result: Result, path: str | None) -> Warn:
    said = set()

    def warn(rule: str, message: str) -> None:
        if message not in said:
            said.add(message)
            result.warning(rule, message, Place(path))

    return warn


def _manuscript(source: Input, job: Job[Options], warn: Warn) -> Node | None:
    document = read_document(source)
    if not document.passages and not document.figures:
        return None
    for missing in document.missing_inputs:
        warn("left-out", f"{missing.name}, which {missing.place} includes, is not in the project")

    def place_picture(name: str) -> str | None:
        return keep_picture(find_picture(source, name, document.included), job.output)

    try:
        job.progress(f"converting {source.path}")
        tree = as_tree(source, document, warn)
        job.progress(f"setting the references of {source.path}")
        _start_headings_at_one(tree)
        # Other fields could name files to read, or hold TeX for the preamble.
        tree["meta"] = _title_page(tree["meta"])
        tree = with_references(tree, source, document, warn)
        tree["meta"] = _title_page(tree["meta"])
        return dict(cleaned(tree, place_picture, warn))
    except RecursionError:
        raise Unverifiable("its markup is nested too deeply to export", rule="limit") from None


def _start_headings_at_one(tree: Node) -> None:
    """Or TeX would number them 0.1, 0.2 and so on."""
    headings = [heading["c"] for heading in pandoc.nodes(tree["blocks"], "Header")]
    top = min((heading[0] for heading in headings), default=1)
    for heading in headings:
        heading[0] -= top - 1


def _title_page(meta: Node) -> Node:
    if author := meta.get("author", meta.get("authors")):
        people = author["c"] if author["t"] == "MetaList" else [author]
        names = [p["c"].get("name") if p["t"] == "MetaMap" else p for p in people]
        meta["author"] = node("MetaList", [name for name in names if _is_text(name)])
    return {
        field: meta[field]
        for field in _TITLE_PAGE
        if field in meta and (field == "author" or _is_text(meta[field]))
    }


def _is_text(value: Node | None) -> bool:
    return value is not None and value["t"] in ("MetaInlines", "MetaBlocks")


def _assembled(trees: dict[str, Node]) -> Node:
    """One manuscript keeps its title page. Otherwise each gets a heading."""
    first = next(iter(trees.values()), None)
    if first and len(trees) == 1 and ("title" in first["meta"] or not first["meta"]):
        return first
    blocks = []
    for path, tree in trees.items():
        title = tree["meta"].get("title", {})
        named = title["c"] if title.get("t") == "MetaInlines" else pandoc.words(path)
        blocks.append(pandoc.heading(1, named))
        for field in _TITLE_PAGE[1:]:
            for text in pandoc.nodes(tree["meta"].get(field), "MetaInlines", "MetaBlocks"):
                blocks += text["c"] if text["t"] == "MetaBlocks" else [node("Para", text["c"])]
        blocks += tree["blocks"]
    return pandoc.document(blocks)


def _reports(job: Job[Options], warn: Warn) -> list[Node]:
    def place_picture(name: str) -> str | None:
        return keep_picture(picture_bytes(job.process / name), job.output) if job.process else None

    return list(cleaned(report_blocks(job.gates, job.process), place_picture, warn))


def _write(tree: Node, wanted: Format, job: Job[Options], warn: Warn) -> None:
    file = job.output / _FILES[wanted]
    job.progress(f"writing {file.name}")
    if wanted in ("docx", "pptx"):
        file.write_bytes(write_office(tree, wanted, job.output, warn))
        return
    file.write_bytes(write_tex(tree, slides=wanted == "slides"))
    if job.options.compile:
        job.progress(f"compiling {file.name}")
        if error := compile_tex(file):
            raise Unverifiable(f"{file.name} did not compile cleanly: {error}", rule="not-compiled")
