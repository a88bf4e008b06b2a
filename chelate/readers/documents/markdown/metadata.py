"""YAML front matter, and the options of code chunks."""

import posixpath
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

import yaml

from chelate.gates.finding import Place
from chelate.readers.documents.latex.expansion import expanded
from chelate.readers.documents.markdown.inline import Inline
from chelate.readers.documents.model import Kind, Mention, Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.source import Input

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w#\"'])(.*?)\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.S)
_MAX_FRONT_MATTER = 200_000
_TEXT_FIELDS: dict[str, Kind] = {"title": "heading", "subtitle": "heading", "abstract": "prose"}
_CHUNK_NAME = re.compile(r"```\{\w+[ ,]+(?:label *= *)?[\"']?([\w.-]+)[\"']? *[,}]")
_CHUNK_ID = re.compile(r"(?<=[{ ])#([\w:.-]+)")
_LABEL = re.compile(r"^(?:#|//|%%)\| *(?:lst-)?label: *[\"']?([\w:.-]+)", re.MULTILINE)
_CAPTION = re.compile(
    r"""^#\| *(?:fig|tbl)[-.]cap: *["']?(?![|>\[])(.*[^"'\s])|fig\.cap *= *"([^"]*)\"""", re.M
)


def read_front_matter(reading: Reading, whole: Passage) -> Passage:
    """Read the front matter, if there is any, and return the text after it."""
    found = _FRONT_MATTER.match(whole.text, 0, _MAX_FRONT_MATTER)
    if not found:
        return whole
    matter = whole.cut(*found.span(1))
    if not (fields := list(_fields(matter.text))):
        return whole
    reading.code(matter, "yaml", display=True)
    for name, value in fields:
        _read_field(reading, name, value, matter)
    return whole.cut(found.end())


def read_project_settings(reading: Reading, source: Input) -> None:
    """A Quarto project names its bibliography once, for all the documents below it."""
    folders = [str(folder) for folder in PurePosixPath(source.path).parents]
    if not (settings := reading.find(["_quarto.yml", "_quarto.yaml"], folders)):
        return
    for name, value in _fields(reading.text_of(settings)[:_MAX_FRONT_MATTER]):
        if name == "bibliography":
            file = posixpath.join("/", posixpath.dirname(settings.path), value.value)
            place = Place(settings.path, value.start_mark.line + 1)
            named = Mention(posixpath.relpath(file, posixpath.join("/", folders[0])), place)
            reading.document.bibliographies.append(named)


def _fields(text: str) -> Iterator[tuple[str, yaml.ScalarNode]]:
    """Each top-level field's value, or each item of its list. Nothing, if the YAML is broken."""
    try:
        mapping = yaml.compose(text, yaml.SafeLoader)
    except yaml.YAMLError:
        return
    seen = set()
    for key, value in mapping.value if isinstance(mapping, yaml.MappingNode) else []:
        for item in value.value if isinstance(value, yaml.SequenceNode) else [value]:
            # An alias could repeat one long value any number of times.
            if isinstance(item, yaml.ScalarNode) and item.value and id(item) not in seen:
                seen.add(id(item))
                yield str(key.value), item


def _read_field(reading: Reading, name: str, value: yaml.ScalarNode, matter: Passage) -> None:
    start, end = value.start_mark.index, value.end_mark.index
    if value.style in ("|", ">"):
        start = matter.text.find("\n", start) + 1
    elif value.style:
        start, end = start + 1, end - 1
    written = matter.cut(start, end)
    if name == "bibliography":
        reading.document.bibliographies.append(Mention(value.value.strip(), written.place()))
    elif name == "header-includes":
        expanded(reading, written)
    elif name == "nocite":
        reading.document.cites_all |= "@*" in value.value
        with reading.block("comment"):
            Inline(reading, written).read()
    elif name in _TEXT_FIELDS:
        with reading.block(_TEXT_FIELDS[name]):
            Inline(reading, written).read()


def read_chunk_options(reading: Reading, header: Passage, body: Passage) -> None:
    """A chunk's label and caption, from its opening line or its `#|` comments."""
    labels = reading.document.labels
    if named := _CHUNK_NAME.match(header.text):
        # bookdown refers to a chunk's figure or table by its name with a prefix.
        labels += [Mention(kind + named[1], header.place()) for kind in ("", "fig:", "tab:")]
    for text, pattern in ((header, _CHUNK_ID), (body, _LABEL)):
        labels += [Mention(m[1], text.place(m.start())) for m in pattern.finditer(text.text)]
        for caption in _CAPTION.finditer(text.text):
            with reading.block("caption"):
                Inline(reading, text.cut(*caption.span(caption.lastindex or 0))).read()
