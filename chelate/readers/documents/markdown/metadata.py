"""YAML front matter, and the options of code chunks."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from chelate.gates.finding import Place
from chelate.readers.documents.latex.expansion import expanded
from chelate.readers.documents.markdown.inline import Inline
from chelate.readers.documents.model import Kind, Mention, Passage
from chelate.readers.documents.reading import Reading
from chelate.readers.source import Input

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?=[\w#\"'])(.*?)\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.S)
_MAX_FRONT_MATTER = 200_000
_SETTINGS = ("_metadata.yml", "_metadata.yaml", "_quarto.yml", "_quarto.yaml")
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
    root = _composed(matter.text)
    if not (fields := list(_fields(root, set()))):
        return whole
    reading.code(matter, "yaml", display=True)
    for name, value in fields:
        if isinstance(value, yaml.ScalarNode):
            _read_field(reading, name, value, matter)
        elif name == "references":
            reading.document.inline_keys += _mentions(value, "id", matter)
    reading.document.bibliographies += _mentions(root, "bibliography", matter)
    return whole.cut(found.end())


def read_project_settings(reading: Reading, source: Input) -> None:
    """A Quarto project or folder names its bibliography once, for all the documents below it."""
    for up in range(source.path.count("/") + 1):
        for settings in filter(None, (source.beside("../" * up + name) for name in _SETTINGS)):
            root = _composed(reading.text_of(settings)[:_MAX_FRONT_MATTER])
            for file in _anywhere(root, "bibliography"):
                place = Place(settings.path, file.start_mark.line + 1)
                reading.document.bibliographies.append(Mention("../" * up + file.value, place))


def _composed(text: str) -> yaml.Node | None:
    """None if the YAML is broken."""
    with suppress(yaml.YAMLError):
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
        return root
    return None


def _fields(mapping: yaml.Node | None, seen: set[int]) -> Iterator[tuple[str, yaml.Node]]:
    """Each field's value, or each item of its list. An alias could repeat one without end."""
    for key, value in mapping.value if isinstance(mapping, yaml.MappingNode) else []:
        if id(value) in seen:
            continue
        items = value.value if isinstance(value, yaml.SequenceNode) else [value]
        for item in items:
            if item.value and id(item) not in seen:
                seen.add(id(item))
                yield key.value if isinstance(key, yaml.ScalarNode) else "", item
        seen.add(id(value))


def _anywhere(root: yaml.Node | None, wanted: str) -> Iterator[yaml.ScalarNode]:
    """The values of a field at any depth, since each output format can have its own."""
    seen: set[int] = set()
    pending = [root]
    while pending:
        for name, value in _fields(pending.pop(), seen):
            if not isinstance(value, yaml.ScalarNode):
                pending.append(value)
            elif name == wanted:
                yield value


def _mentions(root: yaml.Node | None, field: str, matter: Passage) -> list[Mention]:
    values = _anywhere(root, field)
    return [Mention(value.value.strip(), matter.place(value.start_mark.index)) for value in values]


def _read_field(reading: Reading, name: str, value: yaml.ScalarNode, matter: Passage) -> None:
    start, end = value.start_mark.index, value.end_mark.index
    if value.style in ("|", ">"):
        start = matter.text.find("\n", start) + 1
    elif value.style:
        start, end = start + 1, end - 1
    written = matter.cut(start, end)
    if name == "header-includes":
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
